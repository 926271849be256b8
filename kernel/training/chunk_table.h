// Counts chunks of up to 15 bytes. A slot holds the whole chunk, so counting one touches a single place in
// memory, which can be fetched ahead.
#pragma once

#include <string_view>

#include "encode/cache.h"

namespace tomak::training {

class ChunkTable {
  public:
    using Key = cache::Key;  // of a short chunk, with no edges

    size_t size() const { return size_; }

    void add(std::span<const Key> keys) {
        while (2 * (size_ + keys.size()) > slots_.size()) grow();
        for (Key key : keys.first(std::min(kAhead, keys.size()))) prefetch(key);
        for (size_t at = 0; at < keys.size(); ++at) {
            if (at + kAhead < keys.size()) prefetch(keys[at + kAhead]);
            Slot& slot = slot_for(keys[at]);
            size_ += !slot.count++;
            slot.key = keys[at];
        }
    }

    // Calls visit(chunk, count), and forgets the chunk.
    template <class Visit>
    void drain(Visit visit) {
        for (Slot& slot : slots_)
            if (slot.count)
                visit(std::string_view(reinterpret_cast<const char*>(&slot.key), slot.key.high >> 56),
                      std::exchange(slot.count, 0));
        size_ = 0;
    }

  private:
    static constexpr size_t kAhead = 16;
    struct Slot {
        Key key;
        u64 count;
    };

    size_t home(Key key) const { return (key.hash() >> 32) * slots_.size() >> 32; }

    [[gnu::always_inline]] void prefetch(Key key) const {
        const Slot* slot = &slots_[home(key)];
        __builtin_prefetch(slot), __builtin_prefetch(&slot->count);  // a slot may lie in two lines
    }

    Slot& slot_for(Key key) {
        size_t at = home(key);
        auto is_other = [&](const Slot& slot) {
            return (((slot.key.low ^ key.low) | (slot.key.high ^ key.high)) != 0) & (slot.count != 0);
        };
        at = (at + is_other(slots_[at])) & (slots_.size() - 1);  // too common for a branch
        while (is_other(slots_[at])) at = (at + 1) & (slots_.size() - 1);
        return slots_[at];
    }

    void grow() {
        Buffer<Slot> old = std::move(slots_);
        slots_.resize(std::max<size_t>(1024, 2 * old.size()));
        std::fill(slots_.begin(), slots_.end(), Slot{});
        for (const Slot& slot : old)
            if (slot.count) slot_for(slot.key) = slot;
    }

    Buffer<Slot> slots_;
    size_t size_ = 0;
};

}  // namespace tomak::training
