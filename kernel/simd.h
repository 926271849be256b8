// The few loops that have a version for each kind of processor. One is chosen at run time.
#pragma once

#include <string_view>
#include <vector>

#include "buffer.h"

namespace tomak::simd {

// Every loop may read and write this far past the size it is given.
constexpr size_t kOverrun = 64;

struct Loops {
    const char* name;
    // Looks each ASCII byte up in two tables of 128 entries, and gives 0 for other bytes.
    // Bit i % 64 of leads[i / 64] says whether text[i] begins a longer character.
    void (*classify)(const u8* text, size_t size, const u8* tables, u8* first, u8* second, u64* leads);
    // Lists base + i for every i at which the two arrays have a bit in common.
    u32* (*overlaps)(const u8* first, const u8* second, size_t size, u32 base, u32* out);
    // Writes 16-bit characters as UTF-8. Returns null on a surrogate. Reads no further than `size`.
    u8* (*transcode)(const u16* text, size_t size, u8* out);
};

const Loops& loops();
std::vector<std::string_view> available();  // the best one last
void select(std::string_view name);

// Writes characters of any width as UTF-8, or returns null on a surrogate.
template <class Unit>
u8* transcode_scalar(const Unit* text, size_t size, u8* out);

}  // namespace tomak::simd
