// The distinct words as one array of symbols, with an edge before and after each word.
//
// Words are sorted by count, so a short list of runs gives the count at any position.
#pragma once

#include "base/parallel.h"
#include "training/word_counts.h"

namespace tomak::training {

class Corpus {
  public:
    static constexpr u32 kEdge = (1u << 31) - 1;
    Buffer<u32> cells;

    // Each task calls make_spell() for a function spell(characters, cells), which appends a word's symbols.
    // These may include edges.
    template <class MakeSpell>
    Corpus(const WordCounts& counts, size_t threads, Progress& progress, MakeSpell make_spell) {
        progress.begin("Preparing words", counts.size());
        std::vector<Sorted> words = sorted(counts, threads, progress);
        std::vector<Part> parts;
        double weight = 0;
        cells.push(kEdge);
        for (size_t next = 0; next < words.size(); progress.done = next) {
            parts.clear();
            while (parts.size() < kRoundParts && next < words.size()) {
                size_t first = next;
                for (size_t bytes = 0; bytes < kPartBytes && next < words.size(); ++next) {
                    bytes += words[next].text.size();
                    weight += double(words[next].count) * words[next].text.size();
                }
                parts.emplace_back().words = {&words[first], next - first};
            }
            run_tasks(
                parts.size(), std::min(threads, parts.size()), [&] { progress.poll(); },
                [&](size_t task, size_t) { parts[task].spell_words(make_spell()); });
            for (const Part& part : parts) append(part);
            progress.poll();
        }
        words = std::vector<Sorted>();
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

    static constexpr size_t kPartBytes = 1 << 14, kRoundParts = 16;

    // Some of the words, spelled by one thread.
    struct Part {
        std::span<const Sorted> words;
        Buffer<u32> cells;
        std::vector<Counts::Run> runs;

        template <class Spell>
        void spell_words(Spell spell) {
            std::u32string chars;
            Buffer<u32> spelled;  // not `cells`, which shares a cache line with another thread's part
            std::vector<Counts::Run> found;
            for (const Sorted& word : words) {
                if (&word + 8 < words.data() + words.size()) __builtin_prefetch((&word)[8].text.data());
                if (found.empty() || found.back().count != word.count) found.push_back({0, 0, word.count});
                utf8::decode(word.text, chars);
                spell(Chars(chars), spelled);
                spelled.push(kEdge);
                found.back().end = spelled.size();
            }
            cells = std::move(spelled), runs = std::move(found);
        }
    };

    void append(const Part& part) {
        require(cells.size() + part.cells.size() < kEdge,
                "the distinct words have over two billion characters; set a memory_limit");
        for (Counts::Run run : part.runs) {
            if (runs_.empty() || runs_.back().count != run.count)
                runs_.push_back({runs_.empty() ? 1 : runs_.back().end, 0, run.count});
            runs_.back().end = cells.size() + run.end;
        }
        cells.append(part.cells.data(), part.cells.size());
    }

    // Words that start alike end up together, which suits the processor's caches.
    static std::vector<Sorted> sorted(const WordCounts& counts, size_t threads, Progress& progress) {
        std::vector<Sorted> words;
        words.reserve(counts.size());
        counts.for_each(progress, [&](Word word) {
            u64 start = 0;
            for (size_t at = 0; at < 8; ++at) start = start << 8 | (at < word.text.size() ? u8(word.text[at]) : 0);
            words.push_back({word.count, start, word.text});
        });
        // About half of all words occur once, so two threads can sort the two kinds side by side.
        auto once = std::partition(words.begin(), words.end(), [](const Sorted& word) { return word.count > 1; });
        run_tasks(
            2, std::min<size_t>(threads, 2), [&] { progress.poll(); },
            [&](size_t task, size_t thread) {
                std::sort(task ? once : words.begin(), task ? words.end() : once,
                          [&](const Sorted& a, const Sorted& b) {
                              if (thread == 0) progress.tick();
                              return a.count != b.count ? a.count > b.count : a.start < b.start;
                          });
            });
        return words;
    }

    std::vector<Counts::Run> runs_;
    double weight_ = 0;
};

}  // namespace tomak::training
