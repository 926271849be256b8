#include "encode/hits.h"

#include "base/lanes.h"

namespace tomak {
namespace {

constexpr size_t kAhead = 40;  // chunks between asking for a line and reading it
constexpr size_t kMostChunks = Cutter::kWindow + 1 + Cutter::kPadding;

template <bool marked>
Skipped* copy_one_by_one(cache::Handle::View view, Chunks chunks, Buffer<u32>& out, Skipped* skipped) {
    struct Probe {
        cache::Key key;
        const cache::Entry* line;
    } probes[kMostChunks];
    auto bound = [&](size_t i) { return marked ? chunks.bound(i) : chunks.bounds[i]; };
    auto ask = [&](size_t i) {
        cache::Key key = cache::Key::of_short(chunks.text + bound(i), bound(i + 1) - bound(i));
        probes[i].key = key = marked ? key.with(chunks.edges(i)) : key;
        __builtin_prefetch(probes[i].line = view.line(key));
    };

    u32* hits = out.data();
    size_t size = out.size();
    auto read = [&](size_t i) {
        auto [key, entry] = probes[i];
        entry += entry->low.load(std::memory_order_relaxed) != key.low;
        u64 distance = entry->distance(key), last = entry->word(1);
        size_t skips = (distance | last >> 62) != 0;  // absent, further on, narrow or spilled
        store(hits + size, entry->word(0));
        store(hits + size + 2, last);
        *skipped = {u32(i), u32(size)};
        skipped += skips;
        size += last >> 56 & (skips - 1);
    };
    size_t ahead = std::min(chunks.count, kAhead), done = 0;
    for (size_t i = 0; i < ahead; ++i) ask(i);
    for (; done + ahead < chunks.count; ++done) ask(done + ahead), read(done);
    for (; done < chunks.count; ++done) read(done);
    out.end_at(hits + size);
    return skipped;
}

#if defined(__x86_64__)

// Each of four chunks has a 16-byte lane of a vector, for its key and then for its values.
namespace four_at_once {

using lanes::WideLanes;
using Line = const __m512i*;

template <bool marked>
[[TOMAK_AVX512]] __m512i keys_of(const Chunks& chunks, size_t first) {
    const u32* bounds = chunks.bounds + first;
    auto text = [&](size_t i) { return load<__m128i>(chunks.text + (marked ? chunks.bound(first + i) : bounds[i])); };
    __m512i bytes = _mm512_zextsi128_si512(text(0));
    bytes = _mm512_inserti32x4(_mm512_inserti32x4(_mm512_inserti32x4(bytes, text(1), 1), text(2), 2), text(3), 3);

    // A long chunk's key says 16 for its size, as only those of spilled entries do. So does that of the padding, which
    // would else equal a free entry's, just before another thread fills that.
    Four begins = load<Four>(bounds), ends = load<Four>(bounds + 1), sizes = ends - begins;
    if (marked) sizes &= ~Cutter::kInner;
    Four tags = sizes = sizes - 1 < 16 ? sizes : 16;
    if (marked) tags |= Chunks::edge_bits(begins, ends, chunks.minded) << cache::Key::kSizeBits;

    constexpr u64 kOnes = ~u64{0} / 255;
    const auto own = __m512i(WideLanes{0, 0, 4, 4, 8, 8, 12, 12} * kOnes);
    const __m512i places = _mm512_set4_epi32(0x0F0E0D0C, 0x0B0A0908, 0x07060504, 0x03020100);
    __m512i ends_in_lanes = _mm512_maskz_permutexvar_epi8(-1, own, _mm512_zextsi128_si512(__m128i(sizes)));
    bytes = _mm512_maskz_mov_epi8(_mm512_cmplt_epu8_mask(places, ends_in_lanes), bytes);
    return _mm512_mask_permutexvar_epi8(bytes, 0x8000800080008000, own, _mm512_zextsi128_si512(__m128i(tags)));
}

[[TOMAK_AVX512]] void find_eight_lines(cache::Handle::View view, const __m512i* keys, Line* lines) {
    const WideLanes even = {0, 2, 4, 6, 8, 10, 12, 14};
    auto low = WideLanes(_mm512_permutex2var_epi64(keys[0], __m512i(even), keys[1]));
    auto high = WideLanes(_mm512_permutex2var_epi64(keys[0], __m512i(even + 1), keys[1]));
    cache::Key::fold(low, high);
    WideLanes found = (low >> view.shift) * sizeof(__m512i) + reinterpret_cast<std::uintptr_t>(view.entries);
    std::memcpy(lines, &found, sizeof found);
}

struct BothEntries {
    __m512i first, second;
};

// The keys of four lines, or their values.
template <bool keys>
[[TOMAK_AVX512, gnu::no_sanitize_thread]] BothEntries read(const Line* lines) {
    constexpr int kEven = 0x88, kOdd = 0xDD;
    __m512i front = _mm512_maskz_shuffle_i64x2(-1, *lines[0], *lines[1], keys ? kEven : kOdd);
    __m512i back = _mm512_maskz_shuffle_i64x2(-1, *lines[2], *lines[3], keys ? kEven : kOdd);
    return {_mm512_maskz_shuffle_i64x2(-1, front, back, kEven), _mm512_maskz_shuffle_i64x2(-1, front, back, kOdd)};
}

[[TOMAK_AVX512]] __mmask8 are_equal(__m512i keys, __m512i others) {
    __m512i distance = keys ^ others;
    distance |= _mm512_maskz_shuffle_epi32(-1, distance, _MM_PERM_BADC);
    return _mm512_testn_epi64_mask(distance, distance);
}

// A lane whose key is in neither entry looks spilled.
[[TOMAK_AVX512]] __m512i values_of(__m512i keys, const Line* lines) {
    // Another thread may be writing an entry. These processors read 16 aligned bytes at once and keep their reads in
    // order, so values that are read after a whole key are whole too.
    BothEntries found = read<true>(lines);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    BothEntries values = read<false>(lines);
    __m512i chosen = _mm512_mask_mov_epi64(_mm512_set1_epi8(-1), are_equal(keys, found.first), values.first);
    return _mm512_mask_mov_epi64(chosen, are_equal(keys, found.second), values.second);
}

template <bool marked>
[[TOMAK_AVX512, gnu::flatten]] Skipped* copy(cache::Handle::View view, Chunks chunks, Buffer<u32>& out,
                                             Skipped* skipped) {
    __m512i keys[kMostChunks / 4];
    Line lines[kMostChunks];
    for (size_t first = 0; first < chunks.count; first += 8) {
        for (size_t at : {first, first + 4}) keys[at / 4] = keys_of<marked>(chunks, at);
        find_eight_lines(view, keys + first / 4, lines + first);
    }
    auto ask = [&](size_t first) {
        for (size_t at : {0, 1, 2, 3}) __builtin_prefetch(lines[first + at]);
    };
    for (size_t first = 0; first < std::min(chunks.count, kAhead); first += 4) ask(first);

    // Four bits for each chunk: which values are kept, and whether it is a plain hit.
    u16 kept[kMostChunks / 4 + 4], plain[kMostChunks / 4 + 4];
    u32* hits = out.end();
    for (size_t first = 0; first < chunks.count; first += 4) {
        if (first + kAhead < chunks.count) ask(first + kAhead);
        __m512i values = values_of(keys[first / 4], lines + first);
        __m512i forms = _mm512_shuffle_epi8(values, _mm512_set1_epi32(0x8080800F));
        __mmask16 is_plain = plain[first / 4] = _mm512_cmple_epu32_mask(forms, _mm512_set1_epi32(cache::kInline));
        __mmask16 keeps = kept[first / 4] =
            _mm512_mask_cmpgt_epu32_mask(is_plain, forms, _mm512_set4_epi32(3, 2, 1, 0));
        lanes::keep(hits, keeps, lanes::Lanes(values));
        hits += std::popcount(keeps);
    }

    for (u32 first = 0, size = out.size(); first < chunks.count; first += 16) {
        u64 keeps = load<u64>(kept + first / 4), skips = ~load<u64>(plain + first / 4) & 0x1111111111111111;
        skips = _bzhi_u64(skips, 4 * std::min<size_t>(chunks.count - first, 16));
        auto take_next = [&] {
            *skipped = {first + std::countr_zero(skips) / 4, size + std::popcount(keeps & ~skips & (skips - 1))};
            skipped += skips != 0, skips &= skips - 1;
        };
        do take_next(), take_next();  // the second turn is rare enough to be foreseen
        while (skips);
        size += std::popcount(keeps);
    }
    out.end_at(hits);
    return skipped;
}

}  // namespace four_at_once

#endif

}  // namespace

Skipped* copy_hits(cache::Handle::View view, const Chunks& chunks, Buffer<u32>& hits, Skipped* skipped) {
    hits.room(cache::kInline * (chunks.count + Cutter::kPadding));
#if defined(__x86_64__)
    if (simd::uses_avx512())
        return (chunks.minded.bits ? four_at_once::copy<true> : four_at_once::copy<false>)(view, chunks, hits, skipped);
#endif
    if (chunks.minded.bits) return simd::tuned([&] { return copy_one_by_one<true>(view, chunks, hits, skipped); });
    return simd::tuned([&] { return copy_one_by_one<false>(view, chunks, hits, skipped); });
}

}  // namespace tomak
