// A model that hands the text to another in stretches, and mends the tokens that come back.
#pragma once

#include <array>
#include <unordered_map>

#include "model.h"

namespace tomak {

struct Mending {
    std::vector<u32> reserved;  // ids that are cut out of the text first, leftmost and then longest
    // What stands for an id in the output: other ids, each with its span within the token's own.
    std::unordered_map<u32, std::vector<std::array<u32, 3>>> expansions;
    u32 unknown = kNone;     // neighbours with this id fuse
    ByteTokens fallback;     // or else are spelled
    u32 word_start = kNone;  // if set, the inner model sees the text in words that begin at this character
};

ModelPtr mended(ModelPtr inner, const Vocabulary& vocabulary, Mending mending);

}  // namespace tomak
