// A small hash table in one array, which is built once and then only read.
#pragma once

#include <bit>
#include <vector>

#include "base/buffer.h"

namespace tomak {

class FlatMap {
  public:
    struct Entry {
        u64 key;
        u32 value;  // never kNone
    };

    // Of two equal keys, the later wins.
    explicit FlatMap(std::span<const Entry> entries = {}) : slots_(std::bit_ceil(2 * entries.size() + 1), {0, kNone}) {
        for (Entry entry : entries) slots_[place_of(entry.key)] = entry;
    }

    u32 find(u64 key) const { return slots_[place_of(key)].value; }  // kNone if absent
    bool empty() const { return slots_.size() == 1; }

  private:
    size_t place_of(u64 key) const {
        for (size_t at = mix(key, 0) >> 32;; ++at)
            if (Entry entry = slots_[at &= slots_.size() - 1]; entry.value == kNone || entry.key == key) return at;
    }

    std::vector<Entry> slots_;
};

}  // namespace tomak
