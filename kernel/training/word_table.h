// Counts strings. They lie end to end in one array, each after its count and size, so a word costs
// about 25 bytes more than its text.
#pragma once

#include <string_view>
#include <vector>

#include "base/buffer.h"

namespace tomak::training {

class WordTable {
  public:
    static u64 hash_of(std::string_view word) {
        const char* at = word.data();
        size_t size = word.size();
        u64 hash = size;
        if (size >= 8) {
            for (size_t done = 0; done + 8 < size; done += 8) hash = mix(hash, load<u64>(at + done));
            hash = mix(hash, load<u64>(at + size - 8));
        } else if (size >= 4) {
            hash = mix(hash, u64{load<u32>(at)} << 32 | load<u32>(at + size - 4));
        } else if (size) {
            hash = mix(hash, u8(at[0]) << 16 | u8(at[size / 2]) << 8 | u8(at[size - 1]));
        }
        return (hash ^ hash >> 32) * kGolden;
    }

    size_t size() const { return size_; }
    size_t text_size() const { return records_.size() - kHeader * size_; }

    // `add` reads a slot and then a record. These fetch them ahead, in that order.
    [[gnu::always_inline]] void prefetch_slot(u64 hash) const { __builtin_prefetch(slots_.data() + home(hash >> 26)); }
    [[gnu::always_inline]] void prefetch_record(u64 hash) const {
        Slot slot = slots_.empty() ? Slot{} : slots_[home(hash >> 26)];
        if (slot.record != kNone) __builtin_prefetch(records_.data() + (slot.tag == u32(hash >> 26) ? slot.record : 0));
    }

    // The hash's top bits are left to the caller, for choosing among tables.
    void add(std::string_view word, u64 hash, u64 count) {
        if (4 * size_ >= 3 * slots_.size()) grow();
        u32 tag = hash >> 26;
        size_t at = home(tag);
        for (; slots_[at].record != kNone; at = (at + 1) & (slots_.size() - 1)) {
            if (slots_[at].tag != tag || word_at(slots_[at].record) != word) continue;
            u8* record = records_.data() + slots_[at].record;
            require(!__builtin_add_overflow(count, load<u64>(record), &count), "a word's count exceeds 64 bits");
            std::memcpy(record, &count, sizeof count);
            return;
        }
        require(records_.size() + kHeader + word.size() < kNone, "there are too many words; set a memory_limit");
        u8* record = records_.room(kHeader + word.size());
        u32 size = word.size();
        std::memcpy(record, &count, sizeof count);
        std::memcpy(record + sizeof count, &size, sizeof size);
        slots_[at] = {tag, u32(records_.size())};
        records_.end_at(std::copy(word.begin(), word.end(), record + kHeader));
        ++size_;
    }

    // Calls visit(word, count).
    template <class Visit>
    void for_each(Visit visit) const {
        for (size_t record = 0; record < records_.size(); record += kHeader + word_at(record).size())
            visit(word_at(record), load<u64>(records_.data() + record));
    }

    void clear() {
        records_.clear();
        std::fill(slots_.begin(), slots_.end(), Slot{});
        size_ = 0;
    }

  private:
    static constexpr size_t kHeader = sizeof(u64) + sizeof(u32);
    struct Slot {
        u32 tag = 0, record = kNone;
    };

    size_t home(u32 tag) const { return u64{tag} * slots_.size() >> 32; }
    std::string_view word_at(size_t record) const {
        const u8* at = records_.data() + record;
        return {reinterpret_cast<const char*>(at + kHeader), load<u32>(at + sizeof(u64))};
    }

    void grow() {
        std::vector<Slot> old(std::max<size_t>(64, 2 * slots_.size()));
        old.swap(slots_);
        for (Slot slot : old) {
            if (slot.record == kNone) continue;
            size_t at = home(slot.tag);
            while (slots_[at].record != kNone) at = (at + 1) & (slots_.size() - 1);
            slots_[at] = slot;
        }
    }

    Buffer<u8> records_;
    std::vector<Slot> slots_;
    size_t size_ = 0;
};

}  // namespace tomak::training
