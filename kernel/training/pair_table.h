// The pairs of neighbouring tokens that are candidates for a merge.
#pragma once

#include <bit>
#include <vector>

#include "base/buffer.h"

namespace tomak::training {

struct Pair {
    u32 left, right;
    u64 count = 0;
    u64 queued = 0;           // the priority of its one valid entry in the queue
    u32 first = 0, size = 0;  // its part of the list of positions, some of which may be out of date
};

class PairTable {
  public:
    Buffer<Pair> pairs;

    Pair* find(u32 left, u32 right) {
        u32 index = slot_for(left, right);
        return index == kNone ? nullptr : &pairs[index];
    }

    // The result is valid until the next new pair.
    Pair& find_or_add(u32 left, u32 right) {
        if (Pair* known = find(left, right)) return *known;
        if (2 * pairs.size() >= slots_.size()) index(2 * slots_.size());
        slot_for(left, right) = pairs.size();
        pairs.push({left, right});
        return pairs.back();
    }

    void drop_below(u64 count) {
        pairs.end_at(std::remove_if(pairs.begin(), pairs.end(), [&](const Pair& pair) { return pair.count < count; }));
        pairs.set_capacity(pairs.size());
        index(std::bit_ceil(2 * pairs.size() + 2));
    }

  private:
    u32& slot_for(u32 left, u32 right) {
        size_t at = (mix(left, right) >> 32) * slots_.size() >> 32;
        while (slots_[at] != kNone && (pairs[slots_[at]].left != left || pairs[slots_[at]].right != right))
            at = (at + 1) & (slots_.size() - 1);
        return slots_[at];
    }

    void index(size_t slots) {
        slots_ = std::vector<u32>();
        slots_.assign(slots, kNone);
        for (size_t at = 0; at < pairs.size(); ++at) slot_for(pairs[at].left, pairs[at].right) = at;
    }

    std::vector<u32> slots_ = std::vector<u32>(1024, kNone);
};

}  // namespace tomak::training
