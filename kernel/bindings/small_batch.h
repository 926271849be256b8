// From a few short texts to the columns of a pretrained class's result, on the caller's thread.
#pragma once

#include "bindings/pool.h"
#include "bindings/rows.h"

namespace tomak::bindings {

// A way to encode such a batch. Python gives it as a tuple of these fields, in this order.
struct SmallBatch {
    PooledEncoder* encoder;
    const Frame* frame;
    size_t enough;
    std::vector<std::pair<nb::handle, Framed::Column>> columns;
    bool as_arrays;
    nb::handle convert;    // None, or what makes a tensor of an array
    nb::handle encodings;  // takes the texts, and gives an Encoding for each

    explicit SmallBatch(nb::handle given) {
        std::optional<size_t> most;
        std::tie(encoder, frame, most, columns, as_arrays, convert, encodings) = nb::cast<
            std::tuple<PooledEncoder*, const Frame*, decltype(most), decltype(columns), bool, nb::handle, nb::handle>>(
            given);
        require(encoder && frame, "a batch needs an encoder and a frame");
        enough = most.value_or(SIZE_MAX);
    }

    // A dict of the columns. Null if there is more to do, or to say, as of a row with over `longest` ids.
    nb::object encode(nb::handle strings, size_t longest) const {
        std::vector<Text> texts;
        size_t chars = 0;
        texts.reserve(nb::len(strings));
        for (nb::handle string : nb::borrow<nb::tuple>(strings)) {
            if (!PyUnicode_CheckExact(string.ptr())) return {};
            chars += texts.emplace_back(to_text(string)).size;
            texts.back().prefetch();
        }
        if (texts.empty() || threads_worth_starting(texts) > 1) return {};
        Rows rows = find_ids(texts, chars);
        Framed framed(*frame, rows, nullptr);
        if (framed.refused_row || framed.size() * framed.length(0) > kMostCells) return {};
        for (size_t row = 0; longest != SIZE_MAX && row < framed.size(); ++row)
            if (framed.length(row) > longest) return {};

        nb::dict data;
        for (auto [name, column] : columns) {
            nb::object values = as_arrays ? matrix_of(framed, column) : lists_of(framed, column);
            if (values.is_none()) return {};
            data[name] = convert.is_none() ? values : call(convert, values);
        }
        return data;
    }

    static constexpr size_t kMostRows = 1 << 10;

  private:
    static constexpr size_t kMostCells = 1 << 20;  // far below Python's limit on padding

    Rows find_ids(std::span<const Text> texts, size_t chars) const {
        Loan loan(*encoder);
        Worker* worker = &*loan;
        std::optional<WithoutGil> released;
        if (chars >= kWorthReleasing) released.emplace();
        return encode_batch(encoder->encoder, texts, {Detail::kIds, enough, true, {}, {}, 0}, {&worker, 1}, [] {});
    }
};

}  // namespace tomak::bindings
