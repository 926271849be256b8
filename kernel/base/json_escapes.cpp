#include "base/json_escapes.h"

#include <bit>

#include "base/lanes.h"

namespace tomak::json {
namespace {

// A bit for each of 64 bytes spares a search after each escape.
char* copy_between_marks(const char*& from, const char* end, char* to) {
    const char* at = from;
    auto copy_up_to = [&](const char* stop) { std::memcpy(to, at, 64), to += stop - at, at = stop; };
    while (end - at > 2 * 64) {
        const char* block = at;
        u64 marks = 0;
        for (int place = 0; place < 64;)
            for (u64 eight : marks_in(block + place))
                marks |= (eight & 0x8040201008040201) * 0x0101010101010101 >> 56 << place, place += 8;
        for (; marks; marks &= ~((marks & -marks) * 3)) {
            copy_up_to(block + std::countr_zero(marks));
            if (at[0] != '\\' || !kMeanings[u8(at[1])]) return from = at, to;
            *to++ = kMeanings[u8(at[1])], at += 2;
        }
        copy_up_to(std::max(at, block + 64));
    }
    return from = at, to;
}

#if defined(__x86_64__)
// Translates the bytes after backslashes, and closes the gaps. Two backslashes in a row stop it.
[[TOMAK_AVX512]] char* copy_in_vectors(const char*& from, const char* end, char* to) {
    const char* at = from;
    for (; end - at >= 64; at += 64) {
        __m512i bytes = _mm512_loadu_si512(at);
        u64 slashes = _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('\\')), escaped = slashes << 1;
        __m512i meanings = _mm512_maskz_mov_epi8(~slashes, lanes::look_up(&kMeanings, bytes));
        u64 stops = (_mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('"')) & ~escaped) |
                    _mm512_cmplt_epu8_mask(bytes, _mm512_set1_epi8(' ')) |
                    (slashes & ~(_mm512_test_epi8_mask(meanings, meanings) >> 1));
        u64 kept = ~slashes & ~stops & (stops - 1);
        _mm512_storeu_si512(to, _mm512_maskz_compress_epi8(kept, _mm512_mask_mov_epi8(bytes, escaped, meanings)));
        to += std::popcount(kept);
        if (stops) return from = at + std::countr_zero(stops), to;
    }
    return from = at, to;
}
#endif

}  // namespace

char* copy_with_escapes(const char*& from, const char* end, char* to) {
#if defined(__x86_64__)
    if (simd::uses_avx512()) return copy_in_vectors(from, end, to);
#endif
    return copy_between_marks(from, end, to);
}

}  // namespace tomak::json
