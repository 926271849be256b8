// A set of places in a window of text: a bit for each byte, and one for the window's end.
#pragma once

#include <bit>

#include "base/buffer.h"

namespace tomak {

struct PlaceSet {
    static constexpr size_t kSize = 1024;
    u64 words[kSize / 64 + 1];  // not cleared unless asked for: a short text would notice

    static size_t words_for(size_t size) { return (size + 63) / 64; }

    bool has(size_t at) const { return words[at / 64] >> at % 64 & 1; }
    void add(size_t at, bool wanted = true) { words[at / 64] |= u64{wanted} << at % 64; }
    void remove(size_t at) { words[at / 64] &= ~(u64{1} << at % 64); }
    // The places from `first` on, which lies before the window's end.
    void add_64(size_t first, u64 bits) {
        words[first / 64] |= bits << first % 64;
        words[first / 64 + 1] |= bits >> 1 >> (63 - first % 64);
    }
    // Clears the rest of the word that `size` falls in.
    void trim(size_t size) { words[size / 64] = size % 64 ? words[size / 64] & ((u64{1} << size % 64) - 1) : 0; }

    // Both give `size` if there is none before it.
    size_t first(size_t size) const {
        for (size_t word = 0; word < words_for(size); ++word)
            if (words[word]) return 64 * word + std::countr_zero(words[word]);
        return size;
    }
    size_t last(size_t size) const {
        for (size_t word = words_for(size); word--;)
            if (words[word]) return 64 * word + 63 - std::countl_zero(words[word]);
        return size;
    }
};

}  // namespace tomak
