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

    // A look-up reads a slot and then a record. These fetch them ahead, in that order.
    // Unless they are inlined first, GCC drops the calls as having no effect.
    [[gnu::always_inline]] void prefetch_slot(u32 left, u32 right) const {
        __builtin_prefetch(&slots_[hash_of(left, right) & mask_]);
    }
    [[gnu::always_inline]] void prefetch_record(u32 left, u32 right) const {
        u32 hash = hash_of(left, right), slot = slots_[(hash + !may_hold(slots_[hash & mask_], hash)) & mask_];
        __builtin_prefetch(pairs.data() + (slot != kNone && may_hold(slot, hash) ? slot & mask_ : 0));
    }

    Pair* find(u32 left, u32 right) {
        u32 slot = slot_for(left, right);
        return slot == kNone ? nullptr : &pairs[slot & mask_];
    }

    // The result is valid until the next new pair.
    Pair& find_or_add(u32 left, u32 right) {
        if (Pair* known = find(left, right)) return *known;
        if (2 * pairs.size() >= slots_.size()) index(2 * slots_.size());
        pairs.push({left, right});
        place(pairs.size() - 1);
        return pairs.back();
    }

    void drop_below(u64 count) {
        pairs.end_at(std::remove_if(pairs.begin(), pairs.end(), [&](const Pair& pair) { return pair.count < count; }));
        pairs.set_capacity(pairs.size());
        index(std::bit_ceil(2 * pairs.size() + 2));
    }

  private:
    static u32 hash_of(u32 left, u32 right) { return mix(left, right) >> 32; }

    // The bits that a pair's index leaves free in its slot come from its hash. They spare most look-ups the read
    // of another pair's record.
    bool may_hold(u32 slot, u32 hash) const { return (slot ^ hash) <= mask_; }

    u32& slot_for(u32 left, u32 right) {
        for (u32 hash = hash_of(left, right), at = hash;; ++at) {
            u32& slot = slots_[at & mask_];
            if (slot == kNone) return slot;
            if (may_hold(slot, hash) && pairs[slot & mask_].left == left && pairs[slot & mask_].right == right)
                return slot;
        }
    }

    void place(u32 index) {
        const Pair& pair = pairs[index];
        slot_for(pair.left, pair.right) = (hash_of(pair.left, pair.right) & ~mask_) | index;
    }

    void index(size_t slots) {
        slots_ = std::vector<u32>();
        slots_.assign(slots, kNone);
        mask_ = slots - 1;
        for (size_t at = 0; at < pairs.size(); ++at) {
            if (at + 16 < pairs.size()) prefetch_slot(pairs[at + 16].left, pairs[at + 16].right);
            place(at);
        }
    }

    std::vector<u32> slots_ = std::vector<u32>(1024, kNone);
    u32 mask_ = slots_.size() - 1;
};

}  // namespace tomak::training
