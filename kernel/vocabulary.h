// Tokens and their ids, looked up in both directions.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "buffer.h"

namespace tomak {

class Vocabulary {
  public:
    void add(std::string_view token, u32 id);
    void index();  // after the last `add`; of two equal tokens or ids, the later wins

    size_t size() const { return ids_.size(); }
    size_t id_limit() const { return entry_of_id_.size(); }
    bool ids_are_unique() const { return ids_are_unique_; }
    u32 id_at(size_t entry) const { return ids_[entry]; }
    std::string_view token_at(size_t entry) const {
        return {text_.data() + starts_[entry], starts_[entry + 1] - starts_[entry]};
    }

    u32 find(std::string_view token) const;  // kNone if absent
    std::optional<std::string_view> token(size_t id) const {
        if (id >= id_limit() || entry_of_id_[id] == kNone) return std::nullopt;
        return token_at(entry_of_id_[id]);
    }

  private:
    struct Slot {
        u32 tag, entry;
    };
    Slot& slot_for(std::string_view token, u64 hash) const;

    std::string text_;
    std::vector<u32> starts_{0}, ids_, entry_of_id_;
    Slots<Slot> slots_{1, 0xFF};
    bool ids_are_unique_ = true;
};

}  // namespace tomak
