// Each thread counts the raw chunks between safe cuts, and then runs the pipeline's steps once for each
// distinct chunk. The work goes in rounds that depend on the texts alone, and words are dropped only between
// rounds, so the number of threads changes nothing.
#include "training/counting.h"

#include "base/parallel.h"
#include "training/chunk_table.h"

namespace tomak::training {
namespace {

constexpr size_t kTaskChars = 1 << 15, kRoundTasks = 40, kLongestChunk = 256;
constexpr size_t kMostWaiting = 200'000;  // distinct chunks in one thread, whose tables then take about 13 MB

using Task = std::vector<Text>;

std::vector<Task> plan_tasks(const Encoder& encoder, std::span<const Text> texts) {
    std::vector<Task> tasks;
    size_t chars = kTaskChars;
    for (Text text : texts)
        for (size_t begin = 0, end; begin < text.size; begin = end) {
            if (chars >= kTaskChars) tasks.emplace_back(), chars = 0;
            end = encoder.next_break(text, begin + kTaskChars);
            tasks.back().push_back(text.slice(begin, end));
            chars += end - begin;
        }
    return tasks;
}

}  // namespace

class WordCounter::Tally {
  public:
    Tally(const Encoder& encoder, WordCounts& counts, bool with_added, bool thrifty)
        : encoder_(encoder), counts_(counts), with_added_(with_added), thrifty_(thrifty) {}

    void add(Text text) {
        text_.clear();
        encoder_.for_each_segment(
            text, text_, [&](const u8* segment, size_t size, Place place, Guard) { add_segment(segment, size, place); },
            [&](const u8* begin, const u8* end, u32) {
                if (with_added_) counts_.add({reinterpret_cast<const char*>(begin), size_t(end - begin)}, 1);
            });
    }

    bool is_full() const { return short_chunks_.size() + chunks_.size() > kMostWaiting; }

    void flush() {
        short_chunks_.drain([&](std::string_view chunk, u64 count) { add_words(chunk, Place::kInside, count); });
        chunks_.for_each([&](std::string_view chunk, u64 count) { add_words(chunk, Place::kInside, count); });
        chunks_.clear();
        counts_.flush();
    }

  private:
    void add_segment(const u8* segment, size_t size, Place place) {
        bool repeatable = encoder_.parts().repeatable;
        encoder_.parts().cutter.for_each_window(
            segment, size, Cutter::Inner::kNone, [&](const u32* bounds, size_t count, bool) {
                keys_.clear();
                ChunkTable::Key* key = keys_.room(count);
                for (size_t at = 0; at < count; ++at, place = Place::kInside) {
                    const u8* start = segment + bounds[at];
                    std::string_view chunk(reinterpret_cast<const char*>(start), bounds[at + 1] - bounds[at]);
                    if (place != Place::kInside || !repeatable || chunk.size() > kLongestChunk)
                        add_words(chunk, place, 1);
                    else if (!thrifty_ && chunk.size() <= cache::kLongestKey)
                        *key++ = ChunkTable::Key::of_short(start, chunk.size());
                    else
                        chunks_.add(chunk, WordTable::hash_of(chunk), 1);
                }
                simd::tuned([&] { short_chunks_.add({keys_.data(), key}); });
            });
    }

    void add_words(std::string_view chunk, Place place, u64 count) {
        encoder_.run_steps(utf8::bytes(chunk), chunk.size(), place, false, buffer_);
        for (Piece piece : buffer_.pieces)
            if (with_added_ || piece.added == kNone) counts_.add(utf8::encode(buffer_.text(piece), word_), count);
    }

    const Encoder& encoder_;
    WordCounts::Batch counts_;
    bool with_added_;
    bool thrifty_;  // does without `short_chunks_`, which is faster than `chunks_` but takes twice the memory
    ChunkTable short_chunks_;
    WordTable chunks_;
    Buffer<ChunkTable::Key> keys_;
    StepBuffer buffer_;
    Buffer<u8> text_, word_;
};

WordCounter::WordCounter(const Encoder& encoder, WordCounts& counts, bool with_added, size_t threads,
                         std::optional<size_t> budget)
    : encoder_(encoder), counts_(counts), with_added_(with_added), threads_(threads), budget_(budget) {
    require(threads > 0, "counting needs a thread");
}

WordCounter::~WordCounter() = default;

void WordCounter::add(std::span<const Text> texts, Progress& progress) {
    std::vector<Task> tasks = plan_tasks(encoder_, texts);
    size_t threads = std::min({threads_, tasks.size(), kRoundTasks});
    while (tallies_.size() < threads)
        tallies_.push_back(std::make_unique<Tally>(encoder_, counts_, with_added_, bool(budget_)));
    std::function<void()> poll = [&] { progress.poll(); };
    for (size_t first = 0; first < tasks.size(); first += kRoundTasks) {
        run_tasks(std::min(kRoundTasks, tasks.size() - first), threads, poll, [&](size_t task, size_t thread) {
            for (Text text : tasks[first + task]) tallies_[thread]->add(text);
        });
        // With nothing to drop, chunks can wait from round to round, and meet the steps far less often.
        if (budget_ || std::ranges::any_of(tallies_, &Tally::is_full)) flush(progress);
        if (budget_ && counts_.bytes_needed(kCountingCost, progress) > *budget_)
            counts_.drop_to_fit(*budget_ / 2, kCountingCost, progress);
    }
    if (budget_) tallies_.clear();
}

void WordCounter::flush(Progress& progress) {
    run_tasks(
        tallies_.size(), tallies_.size(), [&] { progress.poll(); },
        [&](size_t task, size_t) { tallies_[task]->flush(); });
}

}  // namespace tomak::training
