// The few loops that have a version for each kind of processor. One is chosen at run time.
#pragma once

#include <atomic>
#include <string_view>
#include <vector>

#include "base/place_set.h"

namespace tomak::simd {

// Every loop may read and write this far past the size it is given.
constexpr size_t kOverrun = 64;

// Which cuts are safe. Each bit of a byte stands for one rule, and a cut needs one rule that all its bytes allow.
struct CutRules {
    u8 ending[128], starting[128];  // rules on two characters, by the ASCII character before the cut and after it
    u8 kinds[128];                  // 1 to 15
    u8 context[5][16];              // rules on five, by each one's kind; the cut comes before the third
};

// What the rules say of each byte of some text. Byte i has its entries at kMargin + i.
struct Window {
    static constexpr size_t kSize = PlaceSet::kSize, kMargin = 64;
    using Bytes = u8[kMargin + kSize + kOverrun + 2];
    alignas(64) Bytes ending, starting, kinds;
    u64 leads[kSize / 64];  // bit i % 64 of leads[i / 64]: whether byte i begins a longer character
};

constexpr u32 kMark = 1u << 31;

struct Loops {
    const char* name;
    // Looks each ASCII byte up in the rules, and gives 0 for other bytes.
    void (*classify)(const u8* text, size_t size, const CutRules& rules, Window& window);
    // Finds the bytes that a cut comes before.
    void (*find_cuts)(const Window& window, size_t size, const CutRules& rules, PlaceSet& cuts);
    // Lists base + i for every place i, with kMark if it is one of `marks`, which may be null.
    u32* (*list)(const PlaceSet& places, const PlaceSet* marks, size_t size, u32 base, u32* out);
    // Writes 16-bit characters as UTF-8. Returns null on a surrogate. Reads no further than `size`.
    u8* (*transcode)(const u16* text, size_t size, u8* out);
};

const Loops& loops();
std::vector<std::string_view> available();  // the best one last
void select(std::string_view name);

#if defined(__x86_64__)
#define TOMAK_AVX2 gnu::target("avx2,bmi,bmi2,lzcnt,popcnt")
#define TOMAK_AVX512 gnu::target("avx512f,avx512bw,avx512cd,avx512vl,avx512vbmi,avx512vbmi2,bmi,bmi2,lzcnt,popcnt")

extern std::atomic<int> vector_bits;  // of the chosen instruction set
inline bool uses_avx512() { return vector_bits.load(std::memory_order_relaxed) == 512; }

template <class Body>
[[TOMAK_AVX2, gnu::flatten]] auto with_avx2(Body body) {
    return body();
}
#endif

// Runs plain code as compiled for the chosen instruction set: x86's baseline lacks quick bit counts and minimums.
template <class Body>
auto tuned(Body body) {
#if defined(__x86_64__)
    if (vector_bits.load(std::memory_order_relaxed) >= 256) return with_avx2(body);
#endif
    return body();
}

// Writes characters of any width as UTF-8, or returns null on a surrogate.
template <class Unit>
u8* transcode_scalar(const Unit* text, size_t size, u8* out);

}  // namespace tomak::simd
