// Counts the words that an encoder makes of texts, which come in batches.
#pragma once

#include "encode/encoder.h"
#include "training/word_counts.h"

namespace tomak::training {

class WordCounter {
  public:
    // Counts `with_added` tokens or without. The rarest words go whenever they need more than `budget` bytes.
    WordCounter(const Encoder& encoder, WordCounts& counts, bool with_added, size_t threads,
                std::optional<size_t> budget);
    WordCounter(const WordCounter&) = delete;
    ~WordCounter();

    void add(std::span<const Text> texts, Progress& progress);
    // Only after this do the counts have all the words.
    void flush(Progress& progress);

  private:
    class Tally;
    const Encoder& encoder_;
    WordCounts& counts_;
    bool with_added_;
    size_t threads_;
    std::optional<size_t> budget_;
    std::vector<std::unique_ptr<Tally>> tallies_;
};

}  // namespace tomak::training
