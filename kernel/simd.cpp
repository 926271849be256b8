#include "simd.h"

#include <array>
#include <atomic>
#include <bit>

#include "utf8.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace tomak::simd {

template <class Unit>
u8* transcode_scalar(const Unit* text, size_t size, u8* out) {
    constexpr size_t kStep = 8 / sizeof(Unit);
    constexpr u64 kBeyondAscii = ~(~u64{0} / Unit(~Unit{0}) * 0x7F);
    for (size_t at = 0; at < size;) {
        if (at + kStep <= size && !(load<u64>(text + at) & kBeyondAscii)) {
            out = std::copy_n(text + at, kStep, out);
            at += kStep;
            continue;
        }
        for (size_t stop = std::min(size, at + kStep); at < stop; ++at) {
            if (!utf8::is_scalar(text[at])) return nullptr;
            out = utf8::write(out, text[at]);
        }
    }
    return out;
}
template u8* transcode_scalar(const u8*, size_t, u8*);
template u8* transcode_scalar(const u16*, size_t, u8*);
template u8* transcode_scalar(const u32*, size_t, u8*);

namespace {

// Writes eight positions at a time whether or not they exist: a loop per bit would mispredict.
[[gnu::always_inline]] inline u32* list_bits(u64 bits, size_t valid, u32 base, u32* out) {
    if (valid < 64) bits &= (u64{1} << valid) - 1;
    u32* end = out + std::popcount(bits);
    do {
        for (int i = 0; i < 8; ++i, bits &= bits - 1) *out++ = base + std::countr_zero(bits);
    } while (bits);
    return end;
}

void classify_scalar(const u8* text, size_t size, const u8* tables, u8* first, u8* second, u64* leads) {
    std::fill_n(leads, (size + 63) / 64, 0);
    for (size_t i = 0; i < size; ++i) {
        first[i] = text[i] < 128 ? tables[text[i]] : 0;
        second[i] = text[i] < 128 ? tables[128 + text[i]] : 0;
        leads[i / 64] |= u64{text[i] >= 0xC0} << i % 64;
    }
}

u32* overlaps_scalar(const u8* first, const u8* second, size_t size, u32 base, u32* out) {
    for (size_t i = 0; i < size; ++i) {
        *out = base + i;
        out += (first[i] & second[i]) != 0;
    }
    return out;
}

constexpr Loops kScalar{"scalar", classify_scalar, overlaps_scalar, transcode_scalar<u16>};

#if defined(__x86_64__)
#define AVX2 [[gnu::target("avx2,bmi,popcnt")]]

AVX2 inline __m256i load32(const void* from) { return _mm256_loadu_si256(static_cast<const __m256i*>(from)); }
AVX2 inline __m128i load16(const void* from) { return _mm_loadu_si128(static_cast<const __m128i*>(from)); }
AVX2 inline void store16(void* to, __m128i value) { _mm_storeu_si128(static_cast<__m128i*>(to), value); }

AVX2 void classify_avx2(const u8* text, size_t size, const u8* tables, u8* first, u8* second, u64* leads) {
    for (size_t at = 0; at < size; at += 32) {
        __m256i bytes = load32(text + at), a = _mm256_setzero_si256(), b = a;
        for (int row = 0; row < 128; row += 16) {
            // Bytes of other rows saturate past 0x7F, where the shuffle gives zero.
            __m256i index = _mm256_adds_epu8(bytes ^ _mm256_set1_epi8(row), _mm256_set1_epi8(0x70));
            a |= _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load16(tables + row)), index);
            b |= _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load16(tables + 128 + row)), index);
        }
        std::memcpy(first + at, &a, 32);
        std::memcpy(second + at, &b, 32);
        u64 bits = u32(_mm256_movemask_epi8(bytes & _mm256_add_epi8(bytes, bytes)));
        leads[at / 64] = at % 64 ? leads[at / 64] | bits << 32 : bits;
    }
}

AVX2 u32* overlaps_avx2(const u8* first, const u8* second, size_t size, u32 base, u32* out) {
    for (size_t at = 0; at < size; at += 64) {
        u64 apart = 0;
        for (size_t half : {0, 32}) {
            __m256i common = load32(first + at + half) & load32(second + at + half);
            apart |= u64{u32(_mm256_movemask_epi8(_mm256_cmpeq_epi8(common, _mm256_setzero_si256())))} << half;
        }
        out = list_bits(~apart, size - at, base + at, out);
    }
    return out;
}

// For four characters spread over 32-bit lanes: the shuffle that closes the gaps. Bits i and i + 4
// of the index say whether character i has a second and a third byte.
constexpr auto kPackings = [] {
    std::array<std::array<u8, 16>, 256> shuffles{};
    for (int index = 0; index < 256; ++index)
        for (int lane = 0, to = 0; lane < 4; ++lane)
            for (int byte = 0; byte < 1 + (index >> lane & 1) + (index >> (lane + 4) & 1); ++byte)
                shuffles[index][to++] = 4 * lane + byte;
    return shuffles;
}();

AVX2 u8* transcode_avx2(const u16* text, size_t size, u8* out) {
    using Lanes = int __attribute__((vector_size(32)));
    size_t at = 0;
    for (; at + 16 <= size; at += 16) {
        __m256i units = load32(text + at);
        if (_mm256_testz_si256(units, _mm256_set1_epi16(~0x7F))) {
            store16(out, _mm_packus_epi16(load16(text + at), load16(text + at + 8)));
            out += 16;
            continue;
        }
        __m256i surrogates = _mm256_cmpeq_epi16(units & _mm256_set1_epi16(~0x7FF), _mm256_set1_epi16(-0x2800));
        if (_mm256_movemask_epi8(surrogates)) return nullptr;
        for (size_t half : {0, 8}) {
            auto c = Lanes(_mm256_cvtepu16_epi32(load16(text + at + half)));
            Lanes has_second = c > 0x7F, has_third = c > 0x7FF;
            Lanes two = 0x80C0 | c >> 6 | (c & 0x3F) << 8;
            Lanes three = 0x8080E0 | c >> 12 | (c << 2 & 0x3F00) | (c & 0x3F) << 16;
            auto spread = __m256i(has_third ? three : has_second ? two : c);
            u32 second = _mm256_movemask_ps(__m256(has_second)), third = _mm256_movemask_ps(__m256(has_third));
            u32 low = (second & 15) | (third & 15) << 4, high = second >> 4 | (third & 0xF0);
            store16(out, _mm_shuffle_epi8(_mm256_castsi256_si128(spread), load16(&kPackings[low])));
            out += 4 + std::popcount(low);
            store16(out, _mm_shuffle_epi8(_mm256_extracti128_si256(spread, 1), load16(&kPackings[high])));
            out += 4 + std::popcount(high);
        }
    }
    return transcode_scalar(text + at, size - at, out);
}

constexpr Loops kVector{"avx2", classify_avx2, overlaps_avx2, transcode_avx2};

const Loops* best() {
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") ? &kVector : &kScalar;
}

#elif defined(__aarch64__)

inline u64 to_bits(uint8x16_t flags) {
    const uint8x16_t weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    uint8x16_t bits = vandq_u8(flags, weights);
    return vaddv_u8(vget_low_u8(bits)) | vaddv_u8(vget_high_u8(bits)) << 8;
}

void classify_neon(const u8* text, size_t size, const u8* tables, u8* first, u8* second, u64* leads) {
    uint8x16x4_t rows[4];
    for (int i = 0; i < 4; ++i) rows[i] = vld1q_u8_x4(tables + 64 * i);
    for (size_t at = 0; at < size; at += 16) {
        uint8x16_t bytes = vld1q_u8(text + at), upper = vsubq_u8(bytes, vdupq_n_u8(64));
        vst1q_u8(first + at, vqtbx4q_u8(vqtbl4q_u8(rows[0], bytes), rows[1], upper));
        vst1q_u8(second + at, vqtbx4q_u8(vqtbl4q_u8(rows[2], bytes), rows[3], upper));
        u64 bits = to_bits(vcgeq_u8(bytes, vdupq_n_u8(0xC0)));
        leads[at / 64] = at % 64 ? leads[at / 64] | bits << at % 64 : bits;
    }
}

u32* overlaps_neon(const u8* first, const u8* second, size_t size, u32 base, u32* out) {
    for (size_t at = 0; at < size; at += 64) {
        u64 bits = 0;
        for (size_t i = 0; i < 64; i += 16)
            bits |= to_bits(vtstq_u8(vld1q_u8(first + at + i), vld1q_u8(second + at + i))) << i;
        out = list_bits(bits, size - at, base + at, out);
    }
    return out;
}

constexpr Loops kVector{"neon", classify_neon, overlaps_neon, transcode_scalar<u16>};
const Loops* best() { return &kVector; }

#else
const Loops* best() { return &kScalar; }
#endif

std::atomic<const Loops*> selected = best();

}  // namespace

const Loops& loops() { return *selected.load(std::memory_order_relaxed); }

std::vector<std::string_view> available() {
    if (best() == &kScalar) return {kScalar.name};
    return {kScalar.name, best()->name};
}

void select(std::string_view name) {
    require(name == kScalar.name || name == best()->name, "this processor has no such instruction set");
    selected = name == kScalar.name ? &kScalar : best();
}

}  // namespace tomak::simd
