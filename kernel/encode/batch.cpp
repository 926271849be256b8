#include "encode/batch.h"

#include <numeric>
#include <optional>
#include <shared_mutex>

#include "base/parallel.h"
#include "encode/pass.h"

namespace tomak {
namespace {

// In characters. A thread costs tens of microseconds to start, and a task's ids should stay in its core's cache.
constexpr size_t kLeastPerThread = 1 << 14, kLargestTask = 1 << 16, kRowOverhead = 16;

struct Cursor {
    size_t row, at;
};

size_t weight_of(std::span<const Text> texts) {
    size_t total = 0;
    for (const Text& text : texts) total += text.size + kRowOverhead;
    return total;
}

// Where each task begins, and where the last one ends.
std::vector<Cursor> plan_tasks(const Encoder& encoder, std::span<const Text> texts, size_t target, bool may_break) {
    std::vector<Cursor> cursors{{0, 0}};
    size_t load = 0;
    for (size_t row = 0; row < texts.size(); ++row) {
        size_t at = 0;
        while (may_break && texts[row].size - at > 2 * target) {
            if ((at = encoder.next_break(texts[row], at + target)) < texts[row].size) cursors.push_back({row, at});
            load = at < texts[row].size ? 0 : target;
        }
        load += texts[row].size - at + kRowOverhead;
        if (load >= target || row + 1 == texts.size()) cursors.push_back({row + 1, 0}), load = 0;
    }
    return cursors;
}

// Joins the tasks' output in order, without making a thread wait for a slower one.
class Collector {
  public:
    Collector(Rows& rows, size_t tasks) : rows_(rows), parked_(tasks) {}

    // Takes `out` if earlier tasks are unfinished, and leaves a spare buffer in its place. Every caller then helps
    // with the copying that is due.
    void add(size_t task, Buffer<u32>& out) {
        std::unique_lock lock(mutex_);
        if (task == next_) {
            copy_next(out, lock);
        } else {
            parked_[task].emplace(std::move(out));
            if (!spare_.empty()) out = std::move(spare_.back()), spare_.pop_back();
        }
        while (next_ < parked_.size() && parked_[next_]) {
            Buffer<u32> waiting = std::move(*parked_[next_]);
            copy_next(waiting, lock);
            spare_.push_back(std::move(waiting));
        }
    }

  private:
    // Page faults make the copy slow, so it happens outside the lock.
    void copy_next(const Buffer<u32>& out, std::unique_lock<std::mutex>& lock) {
        Buffer<u32>& values = rows_.values;
        size_t at = values.size(), size = at + out.size();
        ++next_;
        if (size > values.capacity()) {
            std::unique_lock moving(moving_);
            size_t expected = size + size / next_ * (parked_.size() - next_) * 3 / 2;  // untouched pages cost nothing
            values.set_capacity(std::min(expected, std::max<size_t>(4 * size, 1 << 27)));
        }
        values.resize(size);
        {
            std::shared_lock staying(moving_);
            u32* to = values.data() + at;
            lock.unlock();
            std::copy(out.begin(), out.end(), to);
        }
        lock.lock();
    }

    Rows& rows_;
    std::mutex mutex_;
    std::shared_mutex moving_;
    std::vector<std::optional<Buffer<u32>>> parked_;
    std::vector<Buffer<u32>> spare_;
    size_t next_ = 0;
};

// Fills worker.out, and sets the ends of the rows as positions in it.
void encode_task(const Encoder& encoder, std::span<const Text> texts, Cursor start, Cursor stop,
                 const BatchOptions& options, i64* ends, Worker& worker) {
    bool limited = options.enough != SIZE_MAX;
    Pass pass(encoder, worker, options.detail, stop.row > start.row + 1);
    for (auto [row, at] = start; row < stop.row || at < stop.at; ++row, at = 0) {
        worker.tokens.random.state = mix(options.seed, row);
        Text text = texts[row].slice(at, row == stop.row ? stop.at : texts[row].size);
        if (at == 0) pass.add(options.before);
        limited ? pass.add_start(text, options.enough) : pass.add(text);
        if (row == stop.row) break;
        pass.add(options.after);
        pass.end_row(ends[row]);
    }
    pass.settle();
}

}  // namespace

void Rows::group(std::span<const u32> sizes) {
    require(std::accumulate(sizes.begin(), sizes.end(), size_t{0}) == size(), "the groups do not add up to the rows");
    std::vector<i64> grouped{0};
    size_t row = 0;
    for (u32 count : sizes) {
        for (u32 word = 0; word < count; ++word, ++row)
            if (width == kAlignmentWidth)
                for (i64 token = starts[row]; token < starts[row + 1]; ++token) values[token * width + 3] = word;
        grouped.push_back(starts[row]);
    }
    starts = std::move(grouped);
}

size_t threads_worth_starting(std::span<const Text> texts) {
    return std::max<size_t>(weight_of(texts) / kLeastPerThread, 1);
}

void learn_common_words(const Encoder& encoder, size_t threads) {
    constexpr size_t kPerTask = 256, kTasksPerThread = 64;
    Words words = encoder.needs_order() ? Words{} : encoder.parts().model->common_words();
    size_t count = words.bounds.size() - 1, tasks = (count + kPerTask - 1) / kPerTask;
    if (!count || !cache::Handle().reserve(encoder.caches().ids, count)) return;
    std::vector<Worker> workers(std::clamp<size_t>(tasks / kTasksPerThread, 1, std::max<size_t>(threads, 1)));
    run_tasks(
        tasks, workers.size(), [] {},
        [&](size_t task, size_t thread) {
            Resolver resolver(encoder, workers[thread], Detail::kIds);
            for (size_t i = task * kPerTask; i < std::min(count, (task + 1) * kPerTask); ++i)
                resolver.add(words.text.data() + words.bounds[i], words.bounds[i + 1] - words.bounds[i], {});
            resolver.resolve([](const Chunk&) {}, [](const Chunk&) {});
        });
}

Rows encode_batch(const Encoder& encoder, std::span<const Text> texts, const BatchOptions& options,
                  std::span<Worker* const> workers, const std::function<void()>& poll) {
    bool aligned = options.detail != Detail::kIds, limited = options.enough != SIZE_MAX;
    require(!aligned || (!limited && options.before.empty() && options.after.empty()),
            "an alignment covers just the whole text");
    size_t target =
        workers.size() == 1 ? kLargestTask : std::min(weight_of(texts) / (4 * workers.size()), kLargestTask);
    std::vector<Cursor> cursors = plan_tasks(encoder, texts, target, !aligned && !limited);
    size_t tasks = cursors.size() - 1;

    Rows rows;
    rows.width = aligned ? kAlignmentWidth : 1;
    rows.before = options.before.size(), rows.after = options.after.size();
    rows.starts.resize(texts.size() + 1);
    std::vector<size_t> sizes(tasks);
    std::vector<Spellings> spellings(tasks);
    Collector collector(rows, tasks);
    run_tasks(tasks, std::min(workers.size(), tasks), poll, [&](size_t task, size_t thread) {
        Worker& worker = *workers[thread];
        worker.out.clear();
        worker.spellings.clear();
        encode_task(encoder, texts, cursors[task], cursors[task + 1], options, rows.starts.data() + 1, worker);
        sizes[task] = worker.out.size() / rows.width;
        spellings[task].swap(worker.spellings);
        if (options.keep_ids) collector.add(task, worker.out);
    });

    // So far, positions count from the start of their task.
    for (size_t task = 0, base = 0; task < tasks; base += sizes[task++]) {
        for (size_t row = cursors[task].row; row < cursors[task + 1].row; ++row) rows.starts[row + 1] += base;
        for (auto& [at, text] : spellings[task]) rows.spellings.emplace_back(base + at, std::move(text));
    }
    if (rows.values.capacity() != rows.values.size() || rows.values.empty())
        rows.values.set_capacity(rows.values.size());
    return rows;
}

}  // namespace tomak
