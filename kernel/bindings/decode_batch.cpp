// Decodes many lists of ids on several threads. Reading the ints is the largest cost, so the helpers do it, in place.
// That is safe while the caller holds the GIL and runs no Python. Meanwhile it makes strings of the finished bytes.
#include "bindings/numbers.h"
#include "bindings/quick_decoder.h"

namespace tomak::bindings {
namespace {

// In ids. Other Python threads get a turn after each round.
constexpr size_t kTask = 1 << 14, kRound = 1 << 20, kRowOverhead = 16;

using Items = std::span<PyObject* const>;

// Nothing for a row that only the calling thread can read.
Items items_of(PyObject* row) {
    if (!kHasGil || !(PyList_CheckExact(row) || PyTuple_CheckExact(row))) return {};
    Items items(PySequence_Fast_ITEMS(row), PySequence_Fast_GET_SIZE(row));
    return items.size() <= kRound ? items : Items{};
}

bool read_small_ints(Items items, Buffer<u32>& ids) {
    constexpr size_t kAhead = 96;
    ids.resize(items.size());
    for (size_t at = 0; at < items.size(); ++at) {
        __builtin_prefetch(items[std::min(at + kAhead, items.size() - 1)]);
        if (!read_small_int(items[at], ids[at])) return false;
    }
    return !items.empty();
}

struct Task {
    size_t first_row;
    std::vector<Items> rows = {};
    Buffer<u8> bytes = {};
    std::vector<std::optional<std::pair<size_t, size_t>>> places = {};  // of each row that was decoded, in `bytes`

    void run(const QuickDecoder& quick, bool skip_special) {
        bool may_run_python = quick.errors != "replace";  // for bytes that are not UTF-8
        Buffer<u32> ids;
        for (Items row : rows) {
            size_t start = bytes.size();
            bool is_done = read_small_ints(row, ids);
            if (is_done) quick.decoder.decode(ids, skip_special, bytes);
            is_done = is_done && (!may_run_python || utf8::is_valid(bytes.data() + start, bytes.size() - start));
            places.push_back(is_done ? std::optional(std::pair(start, bytes.size() - start)) : std::nullopt);
        }
    }
};

// Fills in the texts that it can, from row `next` on. Returns the row after its last.
size_t decode_round(const QuickDecoder& quick, Items rows, size_t next, bool skip_special, size_t threads,
                    std::vector<nb::object>& texts) {
    std::vector<Task> tasks;
    for (size_t total = 0, load = kTask; next < rows.size() && total < kRound; ++next) {
        if (load >= kTask) tasks.push_back({next}), load = 0;
        size_t weight = tasks.back().rows.emplace_back(items_of(rows[next])).size() + kRowOverhead;
        load += weight, total += weight;
    }
    std::vector<std::atomic<bool>> finished(tasks.size());
    size_t taken = 0;
    auto take_finished = [&] {
        for (; taken < tasks.size() && finished[taken]; tasks[taken++].bytes = {})
            for (size_t row = tasks[taken].first_row; auto place : tasks[taken].places) {
                if (place) texts[row] = quick.text_of({tasks[taken].bytes.data() + place->first, place->second});
                ++row;
            }
    };
    run_tasks(tasks.size(), std::min(threads, tasks.size()), take_finished,
              [&](size_t task, size_t) { tasks[task].run(quick, skip_special), finished[task] = true; });
    take_finished();
    return next;
}

}  // namespace

nb::object decode_batch(const QuickDecoder& quick, nb::tuple given, bool skip_special, nb::callable count_threads) {
    Items rows(PySequence_Fast_ITEMS(given.ptr()), given.size());
    size_t ids = 0;
    for (PyObject* row : rows) ids += items_of(row).size();
    size_t threads = ids >= 4 * kTask ? nb::cast<size_t>(call(count_threads)) : 1;
    std::vector<nb::object> texts(rows.size());
    for (size_t row = 0; row < rows.size();) {
        for (size_t end = decode_round(quick, rows, row, skip_special, threads, texts); row < end; ++row) {
            if (!texts[row].is_valid()) texts[row] = quick.text_of(decode_any(quick.decoder, rows[row], skip_special));
            if (PyErr_CheckSignals() < 0) throw nb::python_error();
        }
        if (row < rows.size()) WithoutGil turn;
    }
    return make_list(texts.size(), [&](size_t row) { return texts[row].release().ptr(); });
}

}  // namespace tomak::bindings
