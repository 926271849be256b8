// Counts chunks of up to 15 bytes. A slot holds the whole chunk, so counting one touches a single place in
// memory, which can be fetched ahead.
#pragma once

#include <bit>
#include <string_view>

#include "base/buffer.h"

namespace tomak::training {

class ChunkTable {
  public:
    static constexpr size_t kLongest = 15;
    static_assert(std::endian::native == std::endian::little);

    // The bytes, then zeros, and the size in the last byte.
    struct Key {
        u64 low, high;
        // `text` is readable for 16 bytes.
        static Key of(const u8* text, size_t size) {
            const u8* mask = kMask + 16 - size;
            return {load<u64>(text) & load<u64>(mask), (load<u64>(text + 8) & load<u64>(mask + 8)) | u64{size} << 56};
        }
    };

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
    static constexpr u8 kMask[32] = {255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255};
    struct Slot {
        Key key;
        u64 count;
    };

    size_t home(Key key) const { return (mix(key.low, key.high) >> 32) * slots_.size() >> 32; }

    [[gnu::always_inline]] void prefetch(Key key) const {
        const Slot* slot = &slots_[home(key)];
        __builtin_prefetch(slot), __builtin_prefetch(&slot->count);  // a slot may lie in two lines
    }

    Slot& slot_for(Key key) {
        size_t at = home(key);
        while (((slots_[at].key.low ^ key.low) | (slots_[at].key.high ^ key.high)) && slots_[at].count)
            at = (at + 1) & (slots_.size() - 1);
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
