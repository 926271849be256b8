#include "bindings/rows.h"

#include "output/trimmer.h"

namespace tomak::bindings {
namespace {

using namespace nb::literals;

// Some of a row's tokens, with at least `width` numbers each.
struct Slice {
    const u32* first;
    size_t count;

    Slice(const Rows& rows, size_t row, size_t start, std::optional<size_t> stop, size_t width) {
        require(row < rows.size() && rows.width >= width && rows.has_values(), "these rows do not hold that");
        size_t end = stop.value_or(rows.length(row));
        require(start <= end && end <= rows.length(row), "the row has no such tokens");
        first = rows.row(row) + start * rows.width, count = end - start;
    }
};

nb::object ids_of(const Rows& rows, size_t row, size_t start, std::optional<size_t> stop) {
    auto [tokens, count] = Slice(rows, row, start, stop, 1);
    return to_list(tokens, count, rows.width);
}

nb::object words_of(const Rows& rows, size_t row, size_t start, std::optional<size_t> stop) {
    auto [tokens, count] = Slice(rows, row, start, stop, kAlignmentWidth);
    return to_list(tokens + 3, count, kAlignmentWidth);
}

nb::object offsets_of(const Rows& rows, size_t row, size_t start, std::optional<size_t> stop) {
    Slice slice(rows, row, start, stop, kAlignmentWidth);
    return make_list(slice.count, [&](size_t at) {
        const u32* token = slice.first + at * kAlignmentWidth;
        return new_span({token[1], token[2]});
    });
}

// `at` counts the tokens of the text that come before this one.
std::optional<Span> trimmed(const Trimmer& trimmer, const u32* token, size_t at, const Text& text,
                            bool spares_first_space) {
    return trimmer.trim(token[0], {token[1], token[2]}, text, spares_first_space && (at == 0 || token[1] == 0));
}

// None if the trimmer declines one of the tokens.
nb::object trimmed_offsets_of(const Rows& rows, size_t row, size_t start, size_t stop, nb::str string,
                              const Trimmer& trimmer, bool spares_first_space) {
    auto [token, count] = Slice(rows, row, start, stop, kAlignmentWidth);
    Text text = to_text(string);
    nb::object list = checked(PyList_New(count));
    for (size_t at = 0; at < count; ++at, token += kAlignmentWidth) {
        std::optional<Span> span = trimmed(trimmer, token, at, text, spares_first_space);
        if (!span) return nb::none();
        PyList_SET_ITEM(list.ptr(), at, new_span(*span));
    }
    return list;
}

nb::dict spellings_of(const Rows& rows, size_t row) {
    size_t count = Slice(rows, row, 0, {}, 1).count;
    nb::dict found;
    size_t first = rows.starts[row];
    auto at = std::ranges::lower_bound(rows.spellings, first, {}, &Spellings::value_type::first);
    for (; at != rows.spellings.end() && at->first < first + count; ++at)
        found[nb::int_(at->first - first)] = to_str(at->second);
    return found;
}

nb::object framed_row(const Framed& framed, size_t row, Framed::Column column, Buffer<u32>& space) {
    require(row < framed.size(), "there is no such row");
    space.resize(framed.length(row));
    framed.write(row, column, space.data());
    return to_list(space.data(), space.size());
}

auto starts_of(const Framed& framed) {
    Buffer<i64> starts;
    if (const Rows* rows = framed.finished_rows()) {
        starts.append(rows->starts.data(), rows->starts.size());
    } else {
        starts.push(0);
        for (size_t row = 0; row < framed.size(); ++row) starts.push(starts.back() + framed.length(row));
    }
    return to_array(std::move(starts), {framed.size() + 1});
}

// All ids, end to end. Rows that need no more work are not copied.
nb::ndarray<nb::numpy, u32> flat_ids_of(const Framed& framed) {
    if (const Rows* rows = framed.finished_rows(); rows && rows->has_values() && !rows->values.empty())
        return {rows->values.data(), {rows->values.size()}, nb::find(rows)};
    size_t size = 0;
    for (size_t row = 0; row < framed.size(); ++row) size += framed.length(row);
    Buffer<u32> ids;
    u32* to = ids.room(size);
    for (size_t row = 0; row < framed.size(); to += framed.length(row++)) framed.write(row, Framed::Column::kIds, to);
    return to_array(std::move(ids), {size});
}

// All ids and their offsets, end to end, and the rows in which the trimmer declined a token. It trims if it is given.
nb::tuple flat_alignment_of(const Framed& framed, nb::tuple strings, const Trimmer* trimmer, bool spares_first_space,
                            nb::callable count_threads) {
    constexpr size_t kTask = 1 << 16;  // tokens
    require(!trimmer || strings.size() == framed.size(), "trimming needs each row's text");
    std::vector<Text> texts;
    for (size_t row = 0; trimmer && row < framed.size(); ++row) texts.push_back(to_text(strings[row]));
    std::vector<size_t> starts{0}, first_rows{0};  // of each row, and of each task
    for (size_t row = 0; row < framed.size();) {
        starts.push_back(starts.back() + framed.length(row++));
        if (starts.back() - starts[first_rows.back()] >= kTask || row == framed.size()) first_rows.push_back(row);
    }
    size_t size = starts.back(), tasks = first_rows.size() - 1;
    size_t threads = tasks > 1 ? std::min(tasks, nb::cast<size_t>(call(count_threads))) : 1;
    Buffer<u32> ids, offsets;
    ids.resize(size), offsets.resize(2 * size);
    std::vector<u8> is_declined(framed.size());
    auto write = [&](size_t row) {
        u32* own_ids = ids.data() + starts[row];
        Span* spans = reinterpret_cast<Span*>(offsets.data()) + starts[row];
        if (!trimmer)
            return framed.write_with_offsets(row, own_ids, spans,
                                             [](size_t, const u32* token) { return load<Span>(token + 1); });
        framed.write_with_offsets(row, own_ids, spans, [&](size_t at, const u32* token) {
            std::optional<Span> span = trimmed(*trimmer, token, at, texts[row], spares_first_space);
            if (!span) is_declined[row] = true;
            return span.value_or(Span{});
        });
    };
    {
        WithoutGil released;
        run_tasks(tasks, threads, signal_poller(), [&](size_t task, size_t) {
            for (size_t row = first_rows[task]; row < first_rows[task + 1]; ++row) write(row);
        });
    }
    nb::list declined;
    for (size_t row = 0; row < framed.size(); ++row)
        if (is_declined[row]) declined.append(row);
    return nb::make_tuple(to_array(std::move(ids), {size}), to_array(std::move(offsets), {size, 2}), declined);
}

}  // namespace

nb::object lists_of(const Framed& framed, Framed::Column column) {
    Buffer<u32> space;
    nb::list lists;
    for (size_t row = 0; row < framed.size(); ++row) lists.append(framed_row(framed, row, column, space));
    return lists;
}

nb::object matrix_of(const Framed& framed, Framed::Column column) {
    size_t width = framed.size() ? framed.length(0) : 0;
    for (size_t row = 1; row < framed.size(); ++row)
        if (framed.length(row) != width) return nb::none();
    Buffer<i64> cells;
    cells.resize(framed.size() * width);
    simd::tuned([&] { framed.write_matrix(column, cells.data()); });
    return nb::cast(to_array(std::move(cells), {framed.size(), width}));
}

void bind_rows(nb::module_& module) {
    nb::class_<Trimmer>(module, "Trimmer").def(nb::init<const Vocabulary&, CodeTable, std::vector<u32>>());
    nb::class_<Rows>(module, "Rows")
        .def("__len__", &Rows::size)
        .def("ids", &ids_of, "row"_a, "start"_a = 0, "stop"_a = nb::none())
        .def("words", &words_of, "row"_a, "start"_a = 0, "stop"_a = nb::none())
        .def("length",
             [](const Rows& self, size_t row) {
                 require(row < self.size(), "there is no such row");
                 return self.length(row);
             })
        .def("offsets", &offsets_of, "row"_a, "start"_a = 0, "stop"_a = nb::none())
        .def("trimmed_offsets", &trimmed_offsets_of)
        .def("spellings", &spellings_of)
        .def("group", [](Rows& self, std::vector<u32> sizes) { self.group(sizes); });

    nb::class_<Frame>(module, "Frame")
        .def("__init__",
             [](Frame* self, std::vector<std::tuple<std::optional<u32>, u32, u32>> slots) {
                 Frame frame;
                 for (auto [text, id, type_id] : slots) frame.slots.push_back({text.value_or(kNone), id, type_id});
                 new (self) Frame(std::move(frame));
             })
        .def("truncate",
             [](Frame& self, u32 budget, u32 stride, Frame::Strategy strategy, bool left) {
                 self.budget = budget, self.stride = stride, self.strategy = strategy, self.cut_left = left;
             })
        .def(
            "pad",
            [](Frame& self, std::optional<u32> length, u32 multiple, bool left, u32 id, u32 type_id) {
                self.pad = true, self.pad_length = length ? *length : SIZE_MAX, self.pad_multiple = multiple;
                self.pad_left = left, self.pad_id = id, self.pad_type_id = type_id;
            },
            "length"_a.none(), "multiple"_a, "left"_a, "id"_a, "type_id"_a);

    nb::class_<Framed>(module, "Framed")
        .def(nb::init<const Frame&, const Rows&, const Rows*>(), "frame"_a, "first"_a, "second"_a.none(),
             nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>(), nb::keep_alive<1, 4>())
        .def_ro("refused_row", &Framed::refused_row)
        .def("length",
             [](const Framed& self, size_t row) {
                 require(row < self.size(), "there is no such row");
                 return self.length(row);
             })
        .def("extents",
             [](const Framed& self, size_t row) {
                 require(row < self.size(), "there is no such row");
                 return std::pair(std::pair(self.kept(row, 0), self.kept(row, 1)), self.padding(row));
             })
        .def("row",
             [](const Framed& self, size_t row, Framed::Column column) {
                 Buffer<u32> space;
                 return framed_row(self, row, column, space);
             })
        .def("lists", &lists_of)
        .def("starts", &starts_of)
        .def("flat_ids", &flat_ids_of)
        .def("flat_alignment", &flat_alignment_of, "texts"_a, "trimmer"_a.none(), "spares_first_space"_a,
             "count_threads"_a)
        .def("matrix", &matrix_of);
}

}  // namespace tomak::bindings
