// Remembers what each chunk of raw text became.
//
// An entry is 32 bytes, two to a cache line. A chunk of up to 15 bytes is its own key, and up to four
// ids are kept in the entry, so the usual hit touches one line. Longer values spill into an arena.
// A longer chunk is keyed by its two ends, and compared whole with a copy in the arena.
#pragma once

#include <array>
#include <bit>

#include "work.h"

namespace tomak {

class Cache {
  public:
    static constexpr size_t kLongestKey = 15, kLongestChunk = 256, kInline = 4;

    struct Key {
        u64 low, high;
    };
    struct Entry {
        Key key;
        u32 value[kInline];  // the top byte of the last counts them; if spilled: offset, count, chunk size

        u32 count() const { return value[kInline - 1] >> 24; }
        u64 distance(Key other) const { return (key.low ^ other.low) | (key.high ^ other.high); }
    };

    // Reads 16 bytes, however short the chunk.
    static Key key_of(const u8* chunk, size_t size) {
        static constexpr auto kMasks = [] {
            std::array<Key, 64> masks{};
            auto bytes = [](int count) { return count <= 0 ? 0 : count >= 8 ? ~u64{0} : (u64{1} << 8 * count) - 1; };
            for (int i = 0; i < 64; ++i) masks[i] = {bytes(i), bytes(std::min(i - 8, 7))};
            return masks;
        }();
        size_t tag = std::min<size_t>(size, 63);
        return {load<u64>(chunk) & kMasks[tag].low,
                (load<u64>(chunk + std::max(size, kLongestKey) - 7) & kMasks[tag].high) | u64{tag} << 56};
    }
    static void mark(Key& key, Place place) { key.high |= u64(place) << 62; }
    static u64 hash_of(Key key) { return mix(key.low, key.high); }

    // A snapshot for hot loops, valid until the next `insert`.
    struct View {
        const Entry* entries;
        int shift;
        const Entry* line(u64 hash) const { return entries + 2 * (hash >> shift); }
    };
    View view() const { return {entries_.begin(), shift_}; }

    void set_budget(size_t bytes) {
        if (bytes < budget_ && entries_.size() * sizeof(Entry) + 4 * arena_.capacity() > bytes) *this = Cache();
        budget_ = bytes;
    }

    // Starts to fetch what `find` will read beyond the entry's own line.
    void prepare(Key key, u64 hash) const {
        const Entry* entry = view().line(hash);
        entry += entry->distance(key) != 0;
        __builtin_prefetch(entry->distance(key) ? static_cast<const void*>(entry + 1)
                                                : arena_.data() + entry->value[0]);
    }

    // Null data means that the chunk is absent. The result holds until the next `insert`; it may be read 16
    // values past its end, and only the low 24 bits of a value count.
    std::span<const u32> find(Key key, u64 hash, const u8* chunk, size_t size) const {
        const Entry* entry = view().line(hash);
        for (const Entry* end = entry + kProbes; entry < end && entry->key.high; ++entry) {
            if (entry->distance(key)) continue;
            if (entry->count() <= kInline) return {entry->value, entry->count()};
            const u32* values = arena_.data() + entry->value[0];
            if (size <= kLongestKey || (entry->value[2] == size && !std::memcmp(values + entry->value[1], chunk, size)))
                return {values, entry->value[1]};
        }
        return {};
    }

    // Values are below kIdLimit.
    void insert(Key key, u64 hash, const u8* chunk, size_t size, std::span<const u32> values) {
        if (size > kLongestChunk || values.size() > 16 * kLongestChunk || !budget_) return;
        if (used_ > entries_.size() / 2 || 4 * arena_.size() > budget_ / 4) make_room();
        Entry entry{key, {}};
        if (size <= kLongestKey && values.size() <= kInline) {
            for (size_t i = 0; i < values.size(); ++i) entry.value[i] = values[i];
            entry.value[kInline - 1] |= values.size() << 24;
        } else {
            entry = {key, {u32(arena_.size()), u32(values.size()), u32(size), kNone}};
            size_t words = size > kLongestKey ? (size + 3) / 4 : 0;
            u32* to = std::copy(values.begin(), values.end(), arena_.room(values.size() + words + 16));
            if (words) std::memcpy(to, chunk, size);
            arena_.end_at(to + words);
        }
        place(entry, hash);
    }

  private:
    // Text chosen to collide costs misses, never long searches.
    static constexpr size_t kProbes = 12, kSlack = kProbes + 2, kFirstSize = 1 << 10;

    void place(const Entry& entry, u64 hash) {
        Entry* slot = &entries_[2 * (hash >> shift_)];
        for (Entry* last = slot + kProbes - 1; slot < last && slot->key.high;) ++slot;
        used_ += !slot->key.high;
        *slot = entry;
    }

    // Grows within half the budget, and starts afresh when the table or the arena is full.
    [[gnu::noinline]] void make_room() {
        size_t size = entries_.size() - kSlack, larger = size * (size < (1 << 18) ? 4 : 2);
        if (4 * arena_.size() > budget_ / 4 || larger * sizeof(Entry) > budget_ / 2) {
            std::fill(entries_.begin(), entries_.end(), Entry{});
            arena_.clear();
            used_ = 0;
            return;
        }
        Slots<Entry> old = std::exchange(entries_, Slots<Entry>(larger + kSlack));
        shift_ = shift_for(larger);
        used_ = 0;
        for (const Entry& entry : old)
            if (entry.key.high) place(entry, hash_of(entry.key));
    }
    static int shift_for(u64 size) { return std::countl_zero(size) + 2; }

    Slots<Entry> entries_{kFirstSize + kSlack};
    int shift_ = shift_for(kFirstSize);
    size_t used_ = 0, budget_ = 0;
    Buffer<u32> arena_;
};

}  // namespace tomak
