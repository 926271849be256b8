// Truncates rows of ids, sets them in a template and pads them.
#pragma once

#include <array>

#include "encode/batch.h"

namespace tomak {

struct Frame {
    struct Slot {
        u32 text;  // 0 or 1, or kNone for the special token `id`
        u32 id, type_id;
    };
    enum class Strategy { kLongestFirst, kOnlyFirst, kOnlySecond };

    std::vector<Slot> slots;
    size_t budget = SIZE_MAX, stride = 0;  // the budget is for the texts' own tokens
    Strategy strategy = Strategy::kLongestFirst;
    bool cut_left = false;
    bool pad = false, pad_left = false;
    size_t pad_length = SIZE_MAX, pad_multiple = 1;  // by default, the longest row
    u32 pad_id = 0, pad_type_id = 0;
};

class Framed {
  public:
    enum class Column { kIds, kTypeIds, kAttentionMask, kSpecialTokensMask };

    // The frame and the rows must outlive this object.
    Framed(const Frame& frame, const Rows& first, const Rows* second) : frame_(frame), texts_{&first, second} {
        require(!second || second->size() == first.size(), "a pair needs as many second texts as first ones");
        for (Frame::Slot slot : frame.slots)
            require(slot.text == kNone || slot.text < (second ? 2 : 1), "a template names a missing text");
        if (!frame.pad && frame.budget == SIZE_MAX) return;
        kept_.reserve(size());
        for (size_t row = 0; row < size(); ++row) {
            if (!truncate(kept_.emplace_back(Lengths{whole_length(row, 0), whole_length(row, 1)})) && !refused_row)
                refused_row = row;
            width_ = std::max(width_, unpadded_length(row));
        }
        if (frame.pad_length != SIZE_MAX) width_ = frame.pad_length;
        size_t multiple = std::max<size_t>(frame.pad_multiple, 1);
        width_ = frame.pad ? (width_ + multiple - 1) / multiple * multiple : 0;
    }

    std::optional<size_t> refused_row;  // the first that cannot be truncated as asked

    size_t size() const { return texts_[0]->size(); }
    size_t length(size_t row) const { return std::max(width_, unpadded_length(row)); }

    size_t padding(size_t row) const { return length(row) - unpadded_length(row); }
    // The range of a text's tokens that truncation leaves.
    std::pair<size_t, size_t> kept(size_t row, size_t text) const {
        size_t count = kept_length(row, text), start = frame_.cut_left && count ? whole_length(row, text) - count : 0;
        return {start, start + count};
    }

    // The first texts' rows, if they need no more work.
    const Rows* finished_rows() const {
        const Rows& rows = *texts_[0];
        bool as_they_are = !texts_[1] && rows.width == 1 && !frame_.pad && frame_.budget == SIZE_MAX;
        return as_they_are && frame_.slots.size() == rows.before + 1 + rows.after &&
                       frame_.slots[rows.before].text == 0 &&
                       std::ranges::count(frame_.slots, 0u, &Frame::Slot::text) == 1
                   ? &rows
                   : nullptr;
    }

    template <class Number>
    void write(size_t row, Column column, Number* to) const {
        size_t pads = padding(row);
        std::fill_n(frame_.pad_left ? to : to + unpadded_length(row), pads, pad_of(column));
        write_unpadded(row, column, to + pads * frame_.pad_left);
    }

    // All rows, which have one length. Loops as short as a row's padding would each end in a misprediction.
    void write_matrix(Column column, i64* to) const {
        size_t width = size() ? length(0) : 0;
        std::fill_n(to, size() * width, pad_of(column));
        auto is_like_padding = [&](Frame::Slot slot) { return slot.type_id == frame_.pad_type_id; };
        if (column == Column::kTypeIds && std::ranges::all_of(frame_.slots, is_like_padding)) return;
        for (size_t row = 0; row < size(); ++row, to += width)
            write_unpadded(row, column, frame_.pad_left ? to + padding(row) : to);
    }

    // Writes each id of an unpadded row, and its offsets. adjust(position, token) gives those of a text's token.
    template <class Adjust>
    void write_with_offsets(size_t row, u32* ids, Span* offsets, Adjust adjust) const {
        for (Frame::Slot slot : frame_.slots) {
            if (slot.text == kNone) {
                *ids++ = slot.id, *offsets++ = {};
                continue;
            }
            const Rows& rows = *texts_[slot.text];
            require(rows.width == kAlignmentWidth && rows.has_values() && !frame_.pad,
                    "these rows have no offsets to write");
            auto [start, stop] = kept(row, slot.text);
            const u32* token = rows.row(row) + start * kAlignmentWidth;
            for (size_t at = 0; at < stop - start; ++at, token += kAlignmentWidth)
                *ids++ = token[0], *offsets++ = adjust(at, token);
        }
    }

  private:
    using Lengths = std::array<size_t, 2>;

    u32 pad_of(Column column) const { return std::array{frame_.pad_id, frame_.pad_type_id, 0u, 1u}[size_t(column)]; }

    template <class Number>
    void write_unpadded(size_t row, Column column, Number* to) const {
        auto choose = [&](u32 id, u32 type_id, u32 attention, u32 special) {
            return std::array{id, type_id, attention, special}[size_t(column)];
        };
        for (Frame::Slot slot : frame_.slots) {
            if (slot.text == kNone) {
                *to++ = choose(slot.id, slot.type_id, 1, 1);
                continue;
            }
            auto [start, stop] = kept(row, slot.text);
            size_t count = stop - start;
            if (column != Column::kIds) {
                to = std::fill_n(to, count, choose(0, slot.type_id, 1, 0));
                continue;
            }
            const Rows& rows = *texts_[slot.text];
            require(rows.has_values(), "these rows were only counted");
            const u32* from = rows.row(row) + (rows.before + start) * rows.width;
            if (rows.width == 1)
                to = std::copy_n(from, count, to);
            else
                for (size_t i = 0; i < count; ++i) *to++ = from[i * rows.width];
        }
    }

    size_t whole_length(size_t row, size_t text) const {
        const Rows* rows = texts_[text];
        return rows ? rows->length(row) - rows->before - rows->after : 0;
    }

    size_t kept_length(size_t row, size_t text) const {
        return kept_.empty() ? whole_length(row, text) : kept_[row][text];
    }

    size_t unpadded_length(size_t row) const {
        size_t total = 0;
        for (Frame::Slot slot : frame_.slots) total += slot.text == kNone ? 1 : kept_length(row, slot.text);
        return total;
    }

    // False if the texts cannot be cut as asked. Python's `Truncation.kept` is the definition.
    bool truncate(Lengths& kept) const {
        size_t budget = frame_.budget;
        if (kept[0] + kept[1] <= budget) return true;
        Lengths whole = kept;
        if (budget == 0) return kept = {0, 0}, true;
        if (frame_.strategy == Frame::Strategy::kLongestFirst) {
            bool longer = whole[1] >= whole[0];
            kept[!longer] = std::min(whole[!longer], budget / 2);
            kept[longer] = budget - kept[!longer];
        } else {
            bool text = frame_.strategy == Frame::Strategy::kOnlySecond;
            if (whole[!text] >= budget) return false;
            kept[text] = budget - whole[!text];
        }
        for (int text : {0, 1})
            if (kept[text] && kept[text] < whole[text] && kept[text] <= frame_.stride) return false;
        return true;
    }

    const Frame& frame_;
    std::array<const Rows*, 2> texts_;
    std::vector<Lengths> kept_;  // by row, if there is truncation or padding
    size_t width_ = 0;
};

}  // namespace tomak
