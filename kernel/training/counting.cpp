// Each thread counts the raw chunks between safe cuts, and then runs the pipeline's steps once for each
// distinct chunk. The work goes in rounds that depend on the texts alone, and words are dropped only between
// rounds, so the number of threads changes nothing.
#include "../parallel.h"
#include "word_counts.h"

namespace tomak::training {
namespace {

constexpr size_t kTaskChars = 1 << 15, kRoundTasks = 40, kLongestChunk = 256;

struct Slice {
    Text text;
    size_t begin, end;
};
using Task = std::vector<Slice>;

class Tally {
  public:
    Tally(const Encoder& encoder, WordCounts& counts, bool with_added)
        : encoder_(encoder), counts_(counts), with_added_(with_added) {}

    void add(Slice slice) {
        std::string_view text = to_utf8(slice);
        const u8 *start = utf8::bytes(text), *end = start + text.size(), *done = start;
        auto add_up_to = [&](const u8* stop) {
            Place place = done > start ? Place::kSegmentStart : slice.begin ? Place::kInside : Place::kTextStart;
            if (stop > done) add_segment(done, stop - done, place);
        };
        if (const auto& tokens = encoder_.parts().raw_tokens)
            tokens->for_each_match(start, end, [&](const u8* left, const u8* right, u32) {
                add_up_to(left);
                if (with_added_) counts_.add(text.substr(left - start, right - left), 1);
                done = right;
            });
        add_up_to(end);
    }

    void flush() {
        chunks_.for_each([&](std::string_view chunk, u64 count) { add_words(chunk, Place::kInside, count); });
        chunks_.clear();
    }

  private:
    std::string_view to_utf8(Slice slice) {
        text_.clear();
        u8* to = text_.room((slice.end - slice.begin) * (slice.text.ascii ? 1 : 4) + simd::kOverrun);
        if (slice.text.ascii) {
            to = std::copy_n(static_cast<const u8*>(slice.text.data) + slice.begin, slice.end - slice.begin, to);
        } else {
            for (size_t at = slice.begin; at < slice.end; ++at) {
                if (!utf8::is_scalar(slice.text[at])) throw SurrogateFound();
                to = utf8::write(to, slice.text[at]);
            }
        }
        std::memset(to, 0, simd::kOverrun);
        require(to - text_.data() < INT32_MAX, "over 2 GB of a text has no word break; split it into documents");
        return {reinterpret_cast<char*>(text_.data()), size_t(to - text_.data())};
    }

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
        encoder_.run_steps(utf8::bytes(chunk), chunk.size(), place, false, work_);
        for (Piece piece : work_.pieces)
            if (with_added_ || piece.added == kNone) counts_.add(utf8::encode(work_.text(piece), word_), count);
    }

    const Encoder& encoder_;
    WordCounts& counts_;
    bool with_added_;
    WordTable chunks_;
    Work work_;
    Buffer<u8> text_, word_;
};

std::vector<Task> plan_tasks(const Encoder& encoder, std::span<const Text> texts) {
    std::vector<Task> tasks;
    size_t chars = kTaskChars;
    for (Text text : texts)
        for (size_t begin = 0, end; begin < text.size; begin = end) {
            if (chars >= kTaskChars) tasks.emplace_back(), chars = 0;
            end = encoder.next_break(text, begin + kTaskChars);
            tasks.back().push_back({text, begin, end});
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
            for (Slice slice : tasks[first + task]) tallies[thread].add(slice);
        });
        run_tasks(threads, threads, poll, [&](size_t task, size_t) { tallies[task].flush(); });
        if (bytes_needed(kCountingCost, progress) > budget) drop_to_fit(budget / 2, kCountingCost, progress);
    }
}

}  // namespace tomak::training
