#include "base/simd.h"

#include <array>
#include <atomic>
#include <bit>

#include "base/lanes.h"
#include "base/utf8.h"

#if defined(__aarch64__)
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

// For each byte, the places of its bits.
alignas(32) constexpr auto kPlaces = [] {
    std::array<std::array<u32, 8>, 256> places{};
    for (u32 byte = 0; byte < 256; ++byte)
        for (u32 bit = 0, count = 0; bit < 8; ++bit)
            if (byte >> bit & 1) places[byte][count++] = bit;
    return places;
}();

// Writes eight positions at a time whether or not they exist: a loop per bit would mispredict.
[[gnu::always_inline]] inline u32* list_by_eights(const PlaceSet& places, const PlaceSet* marks, size_t size, u32 base,
                                                  u32* out) {
    using Eight = u32 __attribute__((vector_size(32)));
    u32* start = out;
    Eight first = Eight{} + base, found;
    for (u64 bits : std::span(places.words, PlaceSet::words_for(size)))
        for (int byte = 0; byte < 8; ++byte, bits >>= 8, first += 8) {
            std::memcpy(&found, &kPlaces[u8(bits)], sizeof found);
            found += first;
            std::memcpy(out, &found, sizeof found);
            out += std::popcount(u8(bits));
        }
    if (marks)
        for (u32& place : std::span(start, out)) place |= kMark * marks->has(place - base);
    return out;
}

u32* list_plain(const PlaceSet& places, const PlaceSet* marks, size_t size, u32 base, u32* out) {
    return list_by_eights(places, marks, size, base, out);
}

constexpr size_t kMargin = Window::kMargin;

void classify_scalar(const u8* text, size_t size, const CutRules& rules, Window& window) {
    std::fill_n(window.leads, (size + 63) / 64, 0);
    for (size_t i = 0; i < size; ++i) {
        bool ascii = text[i] < 128;
        window.ending[kMargin + i] = ascii ? rules.ending[text[i]] : 0;
        window.starting[kMargin + i] = ascii ? rules.starting[text[i]] : 0;
        window.kinds[kMargin + i] = ascii ? rules.kinds[text[i]] : 0;
        window.leads[i / 64] |= u64{text[i] >= 0xC0} << i % 64;
    }
}

void find_cuts_scalar(const Window& window, size_t size, const CutRules& rules, PlaceSet& cuts) {
    std::fill_n(cuts.words, PlaceSet::words_for(size), 0);
    for (size_t at = kMargin; at < kMargin + size; ++at) {
        u8 in_context = 0xFF;
        for (int place = 0; place < 5; ++place) in_context &= rules.context[place][window.kinds[at - 2 + place]];
        cuts.add(at - kMargin, (window.ending[at - 1] & window.starting[at]) | in_context);
    }
}

constexpr Loops kScalar{"scalar", classify_scalar, find_cuts_scalar, list_plain, transcode_scalar<u16>};

#if defined(__x86_64__)
#define AVX2 [[TOMAK_AVX2]]

AVX2 inline __m256i load32(const void* from) { return _mm256_loadu_si256(static_cast<const __m256i*>(from)); }
AVX2 inline __m128i load16(const void* from) { return _mm_loadu_si128(static_cast<const __m128i*>(from)); }
AVX2 inline void store16(void* to, __m128i value) { _mm_storeu_si128(static_cast<__m128i*>(to), value); }

AVX2 inline __m256i look_up(const u8* table, __m256i index) {
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load16(table)), index);
}

AVX2 void classify_avx2(const u8* text, size_t size, const CutRules& rules, Window& window) {
    for (size_t at = 0; at < size; at += 32) {
        __m256i bytes = load32(text + at), ending = _mm256_setzero_si256(), starting = ending, kinds = ending;
        for (int row = 0; row < 128; row += 16) {
            // Bytes of other rows saturate past 0x7F, where the shuffle gives zero.
            __m256i index = _mm256_adds_epu8(bytes ^ _mm256_set1_epi8(row), _mm256_set1_epi8(0x70));
            ending |= look_up(rules.ending + row, index);
            starting |= look_up(rules.starting + row, index);
            kinds |= look_up(rules.kinds + row, index);
        }
        std::memcpy(window.ending + kMargin + at, &ending, 32);
        std::memcpy(window.starting + kMargin + at, &starting, 32);
        std::memcpy(window.kinds + kMargin + at, &kinds, 32);
        u64 bits = u32(_mm256_movemask_epi8(bytes & _mm256_add_epi8(bytes, bytes)));
        window.leads[at / 64] = at % 64 ? window.leads[at / 64] | bits << 32 : bits;
    }
}

AVX2 void find_cuts_avx2(const Window& window, size_t size, const CutRules& rules, PlaceSet& cuts) {
    for (size_t block = 0; block < size; block += 64) {
        u64 joined = 0;
        for (size_t half : {0, 32}) {
            size_t at = kMargin + block + half;
            __m256i allowed = _mm256_set1_epi8(-1);
            for (int place = 0; place < 5; ++place)
                allowed &= look_up(rules.context[place], load32(window.kinds + at - 2 + place));
            allowed |= load32(window.ending + at - 1) & load32(window.starting + at);
            joined |= u64{u32(_mm256_movemask_epi8(_mm256_cmpeq_epi8(allowed, _mm256_setzero_si256())))} << half;
        }
        cuts.words[block / 64] = ~joined;
    }
}

AVX2 u32* list_avx2(const PlaceSet& places, const PlaceSet* marks, size_t size, u32 base, u32* out) {
    return list_by_eights(places, marks, size, base, out);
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

#define AVX512 [[TOMAK_AVX512]]

AVX512 void classify_avx512(const u8* text, size_t size, const CutRules& rules, Window& window) {
    for (size_t at = 0; at < size; at += 64) {
        __m512i bytes = _mm512_loadu_si512(text + at);
        _mm512_storeu_si512(window.ending + kMargin + at, lanes::look_up(rules.ending, bytes));
        _mm512_storeu_si512(window.starting + kMargin + at, lanes::look_up(rules.starting, bytes));
        _mm512_storeu_si512(window.kinds + kMargin + at, lanes::look_up(rules.kinds, bytes));
        window.leads[at / 64] = _mm512_cmpge_epu8_mask(bytes, _mm512_set1_epi8(char(0xC0)));
    }
}

AVX512 void find_cuts_avx512(const Window& window, size_t size, const CutRules& rules, PlaceSet& cuts) {
    for (size_t block = 0; block < size; block += 64) {
        size_t at = kMargin + block;
        __m512i allowed = _mm512_set1_epi8(-1);
        for (int place = 0; place < 5; ++place)
            allowed &= _mm512_shuffle_epi8(_mm512_maskz_broadcast_i32x4(-1, load16(rules.context[place])),
                                           _mm512_loadu_si512(window.kinds + at - 2 + place));
        allowed |= _mm512_loadu_si512(window.ending + at - 1) & _mm512_loadu_si512(window.starting + at);
        cuts.words[block / 64] = _mm512_test_epi8_mask(allowed, allowed);
    }
}

// A marked place has the top bit of its byte set, which spreads as the byte widens.
AVX512 u32* list_avx512(const PlaceSet& places, const PlaceSet* marks, size_t size, u32 base, u32* out) {
    const __m512i counting = _mm512_loadu_si512(&lanes::kCounting), marked = counting | _mm512_set1_epi8(char(0x80));
    for (size_t word = 0; word < PlaceSet::words_for(size); ++word, base += 64) {
        u64 bits = places.words[word];
        u8 found[64];
        _mm512_storeu_si512(found,
                            _mm512_maskz_compress_epi8(
                                bits, marks ? _mm512_mask_mov_epi8(counting, marks->words[word], marked) : counting));
        for (int first = 0; first < 32 || first < std::popcount(bits); first += 16) {  // few words have over 32
            auto wide = lanes::Lanes(_mm512_maskz_cvtepi8_epi32(-1, load16(found + first)));
            _mm512_storeu_si512(out + first, __m512i((wide & (kMark | 63)) + base));
        }
        out += std::popcount(bits);
    }
    return out;
}

// Each character's bytes are spread over a 32-bit lane, and then the gaps are closed.
AVX512 u8* transcode_avx512(const u16* text, size_t size, u8* out) {
    using Lanes = int __attribute__((vector_size(64)));
    for (size_t at = 0; at < size; at += 16) {
        u32 count = std::min<size_t>(size - at, 16);
        __m256i units = _mm256_maskz_loadu_epi16(_bzhi_u32(-1, count), text + at);
        if (_mm256_testz_si256(units, _mm256_set1_epi16(~0x7F))) {
            store16(out, _mm256_maskz_cvtepi16_epi8(-1, units));
            out += count;
            continue;
        }
        if (_mm256_cmpeq_epi16_mask(units & _mm256_set1_epi16(~0x7FF), _mm256_set1_epi16(-0x2800))) return nullptr;
        auto c = Lanes(_mm512_maskz_cvtepu16_epi32(-1, units));
        Lanes two = 0x80C0 | c >> 6 | (c & 0x3F) << 8;
        Lanes three = 0x8080E0 | c >> 12 | (c << 2 & 0x3F00) | (c & 0x3F) << 16;
        auto spread = __m512i(c > 0x7FF ? three : c > 0x7F ? two : c);
        u64 used = _bzhi_u64(_mm512_movepi8_mask(spread) | 0x1111111111111111, 4 * count);
        _mm512_storeu_si512(out, _mm512_maskz_compress_epi8(used, spread));
        out += std::popcount(used);
    }
    return out;
}

constexpr Loops kAvx2{"avx2", classify_avx2, find_cuts_avx2, list_avx2, transcode_avx2};
constexpr Loops kAvx512{"avx512", classify_avx512, find_cuts_avx512, list_avx512, transcode_avx512};

std::vector<const Loops*> supported() {
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) return {&kScalar};
    // The processors that have these also keep their clock speed while they use them.
    if (!__builtin_cpu_supports("avx512vbmi") || !__builtin_cpu_supports("avx512vbmi2") ||
        !__builtin_cpu_supports("avx512vl") || !__builtin_cpu_supports("avx512cd"))
        return {&kScalar, &kAvx2};
    return {&kScalar, &kAvx2, &kAvx512};
}

#elif defined(__aarch64__)

inline u64 to_bits(uint8x16_t flags) {
    const uint8x16_t weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    uint8x16_t bits = vandq_u8(flags, weights);
    return vaddv_u8(vget_low_u8(bits)) | vaddv_u8(vget_high_u8(bits)) << 8;
}

inline uint8x16_t look_up(const u8* table, uint8x16_t bytes) {
    uint8x16_t lower = vqtbl4q_u8(vld1q_u8_x4(table), bytes);
    return vqtbx4q_u8(lower, vld1q_u8_x4(table + 64), vsubq_u8(bytes, vdupq_n_u8(64)));
}

void classify_neon(const u8* text, size_t size, const CutRules& rules, Window& window) {
    for (size_t at = 0; at < size; at += 16) {
        uint8x16_t bytes = vld1q_u8(text + at);
        vst1q_u8(window.ending + kMargin + at, look_up(rules.ending, bytes));
        vst1q_u8(window.starting + kMargin + at, look_up(rules.starting, bytes));
        vst1q_u8(window.kinds + kMargin + at, look_up(rules.kinds, bytes));
        u64 bits = to_bits(vcgeq_u8(bytes, vdupq_n_u8(0xC0)));
        window.leads[at / 64] = at % 64 ? window.leads[at / 64] | bits << at % 64 : bits;
    }
}

void find_cuts_neon(const Window& window, size_t size, const CutRules& rules, PlaceSet& cuts) {
    for (size_t block = 0; block < size; block += 64) {
        u64 bits = 0;
        for (size_t part = 0; part < 64; part += 16) {
            size_t at = kMargin + block + part;
            uint8x16_t allowed = vdupq_n_u8(0xFF);
            for (int place = 0; place < 5; ++place)
                allowed &= vqtbl1q_u8(vld1q_u8(rules.context[place]), vld1q_u8(window.kinds + at - 2 + place));
            allowed |= vld1q_u8(window.ending + at - 1) & vld1q_u8(window.starting + at);
            bits |= to_bits(vtstq_u8(allowed, allowed)) << part;
        }
        cuts.words[block / 64] = bits;
    }
}

constexpr Loops kNeon{"neon", classify_neon, find_cuts_neon, list_plain, transcode_scalar<u16>};
std::vector<const Loops*> supported() { return {&kScalar, &kNeon}; }

#else
std::vector<const Loops*> supported() { return {&kScalar}; }
#endif

std::atomic<const Loops*> selected = supported().back();

}  // namespace

#if defined(__x86_64__)
static int bits_of(const Loops* loops) { return loops == &kAvx512 ? 512 : loops == &kAvx2 ? 256 : 0; }
std::atomic<int> vector_bits = bits_of(selected);
#endif

const Loops& loops() { return *selected.load(std::memory_order_relaxed); }

std::vector<std::string_view> available() {
    std::vector<std::string_view> names;
    for (const Loops* each : supported()) names.push_back(each->name);
    return names;
}

void select(std::string_view name) {
    std::vector<const Loops*> all = supported();
    auto found = std::ranges::find(all, name, &Loops::name);
    require(found != all.end(), "this processor has no such instruction set");
    selected = *found;
#if defined(__x86_64__)
    vector_bits = bits_of(selected);
#endif
}

}  // namespace tomak::simd
