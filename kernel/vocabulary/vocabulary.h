// Tokens and their ids, looked up in both directions.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/slots.h"

namespace tomak {

class Vocabulary {
  public:
    void add(std::string_view token, u32 id);
    void index();  // after the last `add`; of two equal tokens or ids, the later wins

    size_t size() const { return records_.size(); }
    size_t id_limit() const { return record_of_id_.size(); }
    bool ids_are_unique() const { return ids_are_unique_; }
    bool tokens_are_unique() const { return tokens_are_unique_; }
    u32 id_at(size_t entry) const { return id_in(records_[entry]); }
    std::string_view token_at(size_t entry) const { return token_in(records_[entry]); }

    u32 find(std::string_view token) const { return find(token, hash_of(token)); }  // kNone if absent
    std::optional<std::string_view> token(size_t id) const {
        if (id >= id_limit() || record_of_id_[id] == kNone) return std::nullopt;
        return token_in(record_of_id_[id]);
    }

    // Writes each token's id, or kNone. The cache misses overlap.
    void find_all(std::span<const std::string_view> tokens, u32* ids) const;

  private:
    struct Slot {
        u32 tag, record;
    };
    static u64 hash_of(std::string_view text);
    u32 id_in(u32 record) const { return load<u32>(&data_[record]); }
    std::string_view token_in(u32 record) const { return {&data_[record] + 8, load<u32>(&data_[record + 4])}; }
    Slot& home(u64 hash, size_t probe = 0) const { return slots_[((hash >> 38) + probe) & (slots_.size() - 1)]; }
    Slot& slot_for(std::string_view token, u64 hash) const;
    u32 find(std::string_view token, u64 hash) const;

    Buffer<char> data_;  // a record is a token's id, its size and its bytes
    std::vector<u32> records_, record_of_id_;
    Slots<Slot> slots_{1, 0xFF};
    bool ids_are_unique_ = true, tokens_are_unique_ = true;
};

}  // namespace tomak
