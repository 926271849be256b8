// Learns the pieces of a unigram model: seeds many, estimates their probabilities, and prunes the least useful.
#pragma once

#include "training/corpus.h"

namespace tomak::training {

struct PieceOptions {
    std::vector<std::u32string> required;  // never pruned; words are cut at any character that is not among them
    std::vector<std::u32string> refused;
    std::u32string plain;  // a new piece needs some other character than these
    size_t new_pieces, seeds, longest, iterations, threads;
    u64 least_count;
    double shrinking;
};

struct ScoredPiece {
    std::u32string text;
    double score = 0;  // the log of its probability
    double count = 0;  // as expected in the text
};

// The substrings that cover the most text, in order of their characters. The corpus holds code points.
std::vector<std::u32string> find_seeds(const Corpus& corpus, const PieceOptions& options, Progress& progress);

// The required pieces come first, in their order.
std::vector<ScoredPiece> learn_pieces(const WordCounts& counts, const PieceOptions& options, Progress& progress);

}  // namespace tomak::training
