// The distinct words as one array of symbols, with an edge before and after each word.
//
// Words are sorted by count, so a short list of runs gives the count at any position.
#pragma once

#include "training/word_counts.h"

namespace tomak::training {

class Corpus {
  public:
    static constexpr u32 kEdge = (1u << 31) - 1;
    Buffer<u32> cells;

    // spell(characters, cells) appends a word's symbols, which may include edges.
    template <class Spell>
    Corpus(const WordCounts& counts, Progress& progress, Spell spell) {
        progress.begin("Preparing words", counts.size());
        std::u32string chars;
        double weight = 0;
        cells.push(kEdge);
        for (const Sorted& word : sorted(counts, progress)) {
            if (runs_.empty() || runs_.back().count != word.count) runs_.push_back({u32(cells.size()), 0, word.count});
            utf8::decode(word.text, chars);
            spell(Chars(chars), cells);
            cells.push(kEdge);
            require(cells.size() < kEdge, "the distinct words have over two billion characters; set a memory_limit");
            runs_.back().end = cells.size();
            weight += double(word.count) * word.text.size();
            ++progress.done;
            progress.tick(chars.size());
        }
        require(weight < 0x1p62, "the word counts are too large for 64 bits");
        weight_ = weight;
        release_free_memory();
    }

    // The bytes in the whole text: no count of anything in it is larger.
    double weight() const { return weight_; }

    // Gives the count of the word at a position, fastest if positions come in order.
    class Counts {
      public:
        explicit Counts(const Corpus& corpus) : corpus_(corpus) {}
        u64 operator[](u32 at) {
            if (at < run_.begin || at >= run_.end)
                run_ = *std::partition_point(corpus_.runs_.begin(), corpus_.runs_.end(),
                                             [&](const Run& run) { return run.end <= at; });
            return run_.count;
        }

      private:
        friend Corpus;
        struct Run {
            u32 begin, end;
            u64 count;
        };
        const Corpus& corpus_;
        Run run_{};
    };

  private:
    struct Sorted {
        u64 count, start;
        std::string_view text;
    };

    // Words that start alike end up together, which suits the processor's caches.
    static std::vector<Sorted> sorted(const WordCounts& counts, Progress& progress) {
        std::vector<Sorted> words;
        words.reserve(counts.size());
        counts.for_each(progress, [&](Word word) {
            u64 start = 0;
            for (size_t at = 0; at < 8; ++at) start = start << 8 | (at < word.text.size() ? u8(word.text[at]) : 0);
            words.push_back({word.count, start, word.text});
        });
        std::sort(words.begin(), words.end(), [&](const Sorted& a, const Sorted& b) {
            progress.tick();
            return a.count != b.count ? a.count > b.count : a.start < b.start;
        });
        return words;
    }

    std::vector<Counts::Run> runs_;
    double weight_ = 0;
};

}  // namespace tomak::training
