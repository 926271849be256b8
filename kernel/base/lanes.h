// Vectors of AVX-512, for the loops that have a version in it. Call those only if simd::uses_avx512().
//
// The masked forms of some intrinsics stand where the plain ones would do: GCC warns of the undefined values in those.
#pragma once

#include <array>
#include <numeric>

#include "base/simd.h"

#if defined(__x86_64__)
#include <immintrin.h>

namespace tomak::lanes {

using Bytes = u8 __attribute__((vector_size(64)));
using Lanes = u32 __attribute__((vector_size(64)));
using WideLanes = u64 __attribute__((vector_size(64)));

inline constexpr auto kCounting = [] {
    std::array<u8, 64> numbers{};
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
}();

[[TOMAK_AVX512]] inline __mmask16 any(Lanes bits, u32 of = ~0u) {
    return _mm512_test_epi32_mask(__m512i(bits), _mm512_set1_epi32(of));
}

[[TOMAK_AVX512]] inline Lanes gather(const void* table, Lanes index, __mmask16 wanted, u32 otherwise = 0) {
    return Lanes(_mm512_mask_i32gather_epi32(_mm512_set1_epi32(otherwise), wanted, __m512i(index), table, 4));
}

// Writes the wanted lanes one after another, and may overwrite all 16 places.
[[TOMAK_AVX512]] inline void keep(u32* to, __mmask16 wanted, Lanes values) {
    _mm512_storeu_si512(to, _mm512_maskz_compress_epi32(wanted, __m512i(values)));
}

// In a table of 128 bytes. Zero for the bytes beyond ASCII.
[[TOMAK_AVX512]] inline __m512i look_up(const void* table, __m512i bytes) {
    auto* halves = static_cast<const u8*>(table);
    return _mm512_maskz_permutex2var_epi8(~_mm512_movepi8_mask(bytes), _mm512_loadu_si512(halves), bytes,
                                          _mm512_loadu_si512(halves + 64));
}

}  // namespace tomak::lanes
#endif
