// BPE over characters or over bytes.
#pragma once

#include "models/bpe/merges.h"

namespace tomak {

struct BpeOptions {
    Unknown unknown;
    bool has_unknown = false;  // if not, unknown characters are dropped
    bool fuse_unknown = false;
    ByteTokens fallback;
    std::string prefix, suffix;
    bool whole_words = false;  // a piece that is a token needs no merges
    double dropout = 0;
    // If not empty, the character that stands for each byte: the model then reads a piece's bytes.
    std::u32string alphabet;
    std::vector<u32> banned;
    std::vector<u32> ranks = {};  // one for each merge and below their count; by default, their positions
};

ModelPtr bpe(VocabularyPtr vocabulary, std::span<const Merge> merges, BpeOptions options);

// For each merge, the last character of its left side and the first of its right side.
std::vector<u32> junctions(const Vocabulary& vocabulary, std::span<const Merge> merges);

}  // namespace tomak
