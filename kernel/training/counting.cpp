// Each thread counts the raw chunks between safe cuts, and then runs the pipeline's steps once for each
// distinct chunk. The work goes in rounds that depend on the texts alone, and words are dropped only between
// rounds, so the number of threads changes nothing.
#include "base/parallel.h"
#include "training/word_counts.h"

namespace tomak::training {
namespace {

constexpr size_t kTaskChars = 1 << 15, kRoundTasks = 40, kLongestChunk = 256;

using Task = std::vector<Text>;

class Tally {
  public:
    Tally(const Encoder& encoder, WordCounts& counts, bool with_added)
        : encoder_(encoder), counts_(counts), with_added_(with_added) {}

    void add(Text text) {
        text_.clear();
        encoder_.for_each_segment(
            text, text_, [&](const u8* segment, size_t size, Place place, Guard) { add_segment(segment, size, place); },
            [&](const u8* begin, const u8* end, u32) {
                if (with_added_) counts_.add({reinterpret_cast<const char*>(begin), size_t(end - begin)}, 1);
            });
    }

    void flush() {
        chunks_.for_each([&](std::string_view chunk, u64 count) { add_words(chunk, Place::kInside, count); });
        chunks_.clear();
    }

  private:
    void add_segment(const u8* segment, size_t size, Place place) {
        encoder_.parts().cutter.for_each_window(segment, size, [&](const u32* bounds, size_t count) {
            for (size_t at = 0; at < count; ++at, place = Place::kInside) {
                std::string_view chunk(reinterpret_cast<const char*>(segment) + bounds[at],
                                       bounds[at + 1] - bounds[at]);
                if (place == Place::kInside && chunk.size() <= kLongestChunk && encoder_.parts().repeatable)
                    chunks_.add(chunk, WordTable::hash_of(chunk), 1);
                else
                    add_words(chunk, place, 1);
            }
        });
    }

    void add_words(std::string_view chunk, Place place, u64 count) {
        encoder_.run_steps(utf8::bytes(chunk), chunk.size(), place, false, buffer_);
        for (Piece piece : buffer_.pieces)
            if (with_added_ || piece.added == kNone) counts_.add(utf8::encode(buffer_.text(piece), word_), count);
    }

    const Encoder& encoder_;
    WordCounts& counts_;
    bool with_added_;
    WordTable chunks_;
    StepBuffer buffer_;
    Buffer<u8> text_, word_;
};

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

void WordCounts::add_texts(const Encoder& encoder, std::span<const Text> texts, bool with_added, size_t threads,
                           size_t budget, Progress& progress) {
    std::vector<Task> tasks = plan_tasks(encoder, texts);
    threads = std::min({threads, tasks.size(), kRoundTasks});
    std::vector<Tally> tallies;
    while (tallies.size() < threads) tallies.emplace_back(encoder, *this, with_added);
    std::function<void()> poll = [&] { progress.poll(); };
    for (size_t first = 0; first < tasks.size(); first += kRoundTasks) {
        run_tasks(std::min(kRoundTasks, tasks.size() - first), threads, poll, [&](size_t task, size_t thread) {
            for (Text text : tasks[first + task]) tallies[thread].add(text);
        });
        run_tasks(threads, threads, poll, [&](size_t task, size_t) { tallies[task].flush(); });
        if (bytes_needed(kCountingCost, progress) > budget) drop_to_fit(budget / 2, kCountingCost, progress);
    }
}

}  // namespace tomak::training
