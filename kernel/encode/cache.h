// Remembers what each chunk of raw text became. All threads of an encoder share one table: with one
// each, every thread would encode every word, and the tables would crowd each other out of the processor.
//
// An entry is 32 bytes, two to a cache line. A chunk of up to 15 bytes is its own key, and up to four
// ids are kept in the entry, so the usual hit touches one line. More are narrowed to 16 bits if they all
// fit; the entry then holds seven. Longer values spill into an arena.
// A longer chunk is keyed by its two ends, and compared whole with a copy in the arena.
//
// Entries are written once, so readers need no lock. A full table is replaced, never changed: by a
// larger copy while the budget allows, and then by a new generation. That starts empty, but a miss looks in the
// generation before it and takes the entry over, so only chunks that a whole generation never saw are forgotten.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <memory>

#include "steps/step_buffer.h"

namespace tomak::cache {

constexpr size_t kLongestKey = 15, kLongestChunk = 256, kInline = 4, kInlineNarrow = 7;

// How a chunk begins, and whether its last word goes on in the next chunk. Its tokens may depend on both.
struct Edges {
    static constexpr u8 kUnfinished = 4;
    u8 bits = 0;

    Place place() const { return Place(bits & 3); }
    bool is_unfinished() const { return bits & kUnfinished; }
};

struct Key {
    static constexpr int kSizeBits = 5;
    u64 low, high;  // the top byte is the size, up to 31, and the chunk's edges

    // Both read 16 bytes, however short the chunk. For a long chunk, `of_short` gives a key that no entry has.
    static Key of_short(const u8* chunk, size_t size) {
        struct Mask {
            u64 low, high, tag, padding;
        };
        static constexpr auto kMasks = [] {
            std::array<Mask, kLongestKey + 2> masks{};
            auto bytes = [](int count) { return count <= 0 ? 0 : count >= 8 ? ~u64{0} : (u64{1} << 8 * count) - 1; };
            for (int i = 0; i <= int(kLongestKey); ++i) masks[i] = {bytes(i), bytes(i - 8), u64(i) << 56, 0};
            masks.back().tag = 1;
            return masks;
        }();
        const Mask& mask = kMasks[std::min(size, kLongestKey + 1)];
        return {load<u64>(chunk) & mask.low, (load<u64>(chunk + 8) & mask.high) | mask.tag};
    }
    static Key of(const u8* chunk, size_t size, Edges edges) {
        Key key = of_short(chunk, size);
        if (size > kLongestKey) {
            u64 middle = mix(load<u64>(chunk + size / 2 - 4), load<u64>(chunk + size - 16));
            key = {load<u64>(chunk) ^ middle, load<u64>(chunk + size - 8) >> 8 | std::min<u64>(size, 31) << 56};
        }
        return key.with(edges);
    }
    Key with(Edges edges) const { return {low, high | u64{edges.bits} << (56 + kSizeBits)}; }
    Edges edges() const { return {u8(high >> (56 + kSizeBits))}; }
    u64 hash() const {
        u64 folded = low;
        return fold(folded, high), folded;
    }
    // Leaves the hash in `low`. A word may be a vector of them.
    template <class Word>
    static void fold(Word& low, const Word& high) {
        low = (low + (high << 29 | high >> 35)) * kGolden;
    }
};

// Only the low 24 bits of a wide value count.
struct Values {
    const void* data = nullptr;  // null if they are not known
    u32 count = 0;
    u32 is_narrow = false;  // as a bool, it would be copied in overlapping parts, which stalls the next read

    const u32* wide() const { return static_cast<const u32*>(data); }
    const u16* narrow() const { return static_cast<const u16*>(data); }
    void visit(auto read) const { is_narrow ? read(std::span(narrow(), count)) : read(std::span(wide(), count)); }
    size_t bytes() const { return size_t{count} << (is_narrow ? 1 : 2); }
};

struct Entry {
    static constexpr u64 kFree = 0, kBeingWritten = 2;
    enum Form : u8 { kCountBits = 7, kNarrow = 0x40, kSpilled = 0x80 };  // in the top byte of `value`

    std::atomic<u64> low, high;
    // The ids, and their count and form. If spilled: an address; the count, the chunk's size and the form.
    std::atomic<u64> value[2];

    u64 distance(Key key) const {
        u64 found = high.load(std::memory_order_acquire);
        return (found ^ key.high) | (low.load(std::memory_order_relaxed) ^ key.low);
    }
    u64 word(int index) const { return value[index].load(std::memory_order_relaxed); }
};
static_assert(sizeof(Entry) == 32 && std::endian::native == std::endian::little);

struct Table;

// The current table of an encoder.
class Shared {
  public:
    void raise_budget(size_t bytes) {
        if (bytes > budget_.load(std::memory_order_relaxed)) budget_.store(bytes, std::memory_order_relaxed);
    }

  private:
    friend class Handle;
    std::shared_ptr<Table> table_;
    std::atomic<size_t> budget_ = 0;
};

// One thread's way into a shared table.
class Handle {
  public:
    struct View {
        const Entry* entries;
        int shift;
        const Entry* line(Key key) const { return entries + 2 * (key.hash() >> shift); }
    };

    // Moves on to the current table, or replaces a full one. What `find` gave before is void afterwards.
    void refresh(Shared& shared);
    // Makes room for this many entries and as many again. False if the budget does not allow it.
    bool reserve(Shared& shared, size_t count);
    void release_if_replaced();
    View view() const { return view_; }

    // Starts to fetch what `find` will read beyond the entry's own line.
    void prepare(Key key) const {
        const Entry* entry = view_.line(key);
        entry += entry->distance(key) != 0;
        if (older_.entries && entry->distance(key)) __builtin_prefetch(older_.line(key));
        __builtin_prefetch(entry->distance(key) ? entry + 1 : reinterpret_cast<const Entry*>(entry->word(0)));
    }

    Values find(Key key, const u8* chunk, size_t size) {
        Values values = find_in(view_, key, chunk, size);
        return values.data || !older_.entries ? values : promote(key, chunk, size);
    }

    // Values are below kIdLimit.
    void insert(Key key, const u8* chunk, size_t size, std::span<const u32> values);

    // Text chosen to collide costs misses, never long searches.
    static constexpr size_t kProbes = 24;

  private:
    static Values find_in(View view, Key key, const u8* chunk, size_t size) {
        const Entry* entry = view.line(key);
        for (const Entry* end = entry + kProbes; entry < end; ++entry) {
            if (entry->distance(key)) {
                if (entry->high.load(std::memory_order_relaxed) == Entry::kFree) break;
                continue;
            }
            u64 last = entry->word(1);
            u32 form = last >> 56;
            bool narrow = form & Entry::kNarrow;
            if (!(form & Entry::kSpilled)) return {entry->value, form & Entry::kCountBits, narrow};
            auto* spilled = reinterpret_cast<const u8*>(entry->word(0));
            Values values{spilled, u32(last), narrow};
            if (size <= kLongestKey || (u16(last >> 32) == size && !std::memcmp(spilled + values.bytes(), chunk, size)))
                return values;
        }
        return {};
    }

    Values promote(Key key, const u8* chunk, size_t size);
    void take(std::shared_ptr<Table> table);
    void replace(Shared& shared, size_t size);

    std::shared_ptr<Table> table_;
    View view_{}, older_{};
    size_t unreported_ = 0;  // entries that the table has not counted yet
    bool accepting_ = false;
    std::span<u32> free_space_;  // in the arena
};

}  // namespace tomak::cache
