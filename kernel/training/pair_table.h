// The pairs of neighbouring tokens that are candidates for a merge.
#pragma once

#include <bit>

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

    PairTable() { index(1024); }

    // A look-up reads a slot and then a record. These fetch them ahead, in that order.
    // Unless they are inlined first, GCC drops the calls as having no effect.
    [[gnu::always_inline]] void prefetch_slot(u32 left, u32 right) const {
        __builtin_prefetch(&slots_[home(tag_of(left, right))]);
    }
    [[gnu::always_inline]] void prefetch_record(u32 left, u32 right) const {
        u32 tag = tag_of(left, right);
        size_t at = home(tag);
        Slot slot = slots_[(at + (slots_[at].tag != tag)) & (slots_.size() - 1)];
        __builtin_prefetch(pairs.data() + (slot.tag == tag && slot.index != kNone ? slot.index : 0));
    }

    Pair* find(u32 left, u32 right) {
        u32 index = slot_for(left, right).index;
        return index == kNone ? nullptr : &pairs[index];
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
    // The tag, a part of the pair's hash, spares most look-ups the read of another pair's record.
    struct Slot {
        u32 tag = 0, index = kNone;
    };

    static u32 tag_of(u32 left, u32 right) { return mix(left, right) >> 32; }
    size_t home(u32 tag) const { return u64{tag} * slots_.size() >> 32; }

    Slot& slot_for(u32 left, u32 right) {
        u32 tag = tag_of(left, right);
        for (size_t at = home(tag);; at = (at + 1) & (slots_.size() - 1)) {
            Slot& slot = slots_[at];
            if (slot.index == kNone) return slot;
            if (slot.tag == tag && pairs[slot.index].left == left && pairs[slot.index].right == right) return slot;
        }
    }

    void place(u32 index) {
        const Pair& pair = pairs[index];
        slot_for(pair.left, pair.right) = {tag_of(pair.left, pair.right), index};
    }

    void index(size_t slots) {
        slots_ = {};
        slots_.resize(slots);
        std::fill(slots_.begin(), slots_.end(), Slot{});
        for (size_t at = 0; at < pairs.size(); ++at) {
            if (at + 16 < pairs.size()) prefetch_slot(pairs[at + 16].left, pairs[at + 16].right);
            place(at);
        }
    }

    Buffer<Slot> slots_;
};

}  // namespace tomak::training
