// How often each word occurs. Words come in no fixed order, so no result may depend on their order.
#pragma once

#include <array>
#include <mutex>

#include "encode/encoder.h"
#include "training/progress.h"
#include "training/word_table.h"

namespace tomak::training {

struct Word {
    std::string_view text;
    u64 count;
};

struct Character {
    enum Place : u32 { kInside = 0, kFirst = 1, kLast = 2 };  // a word of one character has both bits
    u64 count = 0;
    u32 places = 0;  // a bit for each Place where it occurs
};

// The memory that a word needs beyond its own text, in bytes.
struct WordCost {
    size_t per_word, per_char;
};
constexpr WordCost kCountingCost{34, 0};

// Hands freed memory back to the system, so that the phases' peaks do not add up.
void release_free_memory();

class WordCounts {
  public:
    struct Dropped {
        u64 words = 0, occurrences = 0, highest_count = 0;
    } dropped;

    // Threads may add at the same time.
    void add(std::string_view word, u64 count);
    class Batch;
    // Adds each count times `factor`. A word's hash rounds it up or down, so rare words get their due on average.
    void add_all(const WordCounts& other, double factor, Progress& progress);
    // Drops the rarest words until the rest fit. Among equally rare words, their hashes decide.
    void drop_to_fit(size_t budget, WordCost cost, Progress& progress);

    size_t size() const;
    size_t bytes_needed(WordCost cost, Progress& progress) const;
    std::vector<Word> most_common(size_t most, Progress& progress) const;  // ties go by text
    std::vector<Character> characters(Progress& progress) const;           // by code point

    template <class Visit>
    void for_each(Progress& progress, Visit visit) const {
        for (const Shard& shard : shards_)
            shard.table.for_each([&](std::string_view text, u64 count) {
                progress.tick(text.size());
                visit(Word{text, count});
            });
    }

  private:
    // Many small tables let threads add at once, and never double the memory while one grows.
    static constexpr int kShardBits = 6;
    struct Shard {
        std::mutex mutex;
        WordTable table;
    };
    std::array<Shard, 1 << kShardBits> shards_;
};

// One thread's words on their way into the counts. Those of a shard share its lock, and their waits for memory.
class WordCounts::Batch {
  public:
    explicit Batch(WordCounts& counts) : counts_(counts) {}
    void add(std::string_view word, u64 count);
    void flush();

  private:
    struct Waiting {
        u64 hash, count;
        size_t start, size;
    };
    WordCounts& counts_;
    std::string text_;
    std::array<std::vector<Waiting>, 1 << kShardBits> waiting_;
};

}  // namespace tomak::training
