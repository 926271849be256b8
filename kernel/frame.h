// Truncates rows of ids, sets them in a template and pads them.
#pragma once

#include <array>

#include "batch.h"

namespace tomak {

struct Frame {
    enum Source : u32 { kFirst, kSecond, kSpecial };
    struct Slot {
        Source source;
        u32 id, type_id;
    };
    enum class Cut { kLongestFirst, kOnlyFirst, kOnlySecond };

    std::vector<Slot> slots;
    size_t budget = SIZE_MAX, stride = 0;  // the budget is for the texts' own tokens
    Cut cut = Cut::kLongestFirst;
    bool cut_left = false;
    bool pad = false, pad_left = false;
    size_t pad_length = SIZE_MAX, pad_multiple = 1;  // by default, the longest row
    u32 pad_id = 0, pad_type_id = 0;
};

class Framed {
  public:
    enum class Column { kIds, kTypeIds, kAttentionMask, kSpecialTokensMask };

    // The frame and the rows must outlive this object.
    Framed(const Frame& frame, const Rows& first, const Rows* second) : frame_(frame), sides_{&first, second} {
        require(!second || second->size() == first.size(), "a pair needs as many second texts as first ones");
        for (Frame::Slot slot : frame.slots)
            require(slot.source <= Frame::kSpecial && (second || slot.source != Frame::kSecond),
                    "a template names a missing text");
        kept_.resize(first.size());
        for (size_t row = 0; row < size(); ++row) {
            if (!truncate(kept_[row] = {first.length(row), second ? second->length(row) : 0}) && !refused_row)
                refused_row = row;
            width_ = std::max(width_, unpadded_length(row));
        }
        if (frame.pad_length != SIZE_MAX) width_ = frame.pad_length;
        size_t multiple = std::max<size_t>(frame.pad_multiple, 1);
        width_ = frame.pad ? (width_ + multiple - 1) / multiple * multiple : 0;
    }

    std::optional<size_t> refused_row;  // the first that cannot be truncated as asked

    size_t size() const { return kept_.size(); }
    size_t length(size_t row) const { return std::max(width_, unpadded_length(row)); }

    size_t padding(size_t row) const { return length(row) - unpadded_length(row); }
    // The range of a text's tokens that truncation leaves.
    std::pair<size_t, size_t> kept(size_t row, size_t side) const {
        size_t count = kept_[row][side], start = frame_.cut_left && count ? sides_[side]->length(row) - count : 0;
        return {start, start + count};
    }

    template <class Number>
    void write(size_t row, Column column, Number* to) const {
        auto choose = [&](u32 id, u32 type_id, u32 attention, u32 special) {
            return std::array{id, type_id, attention, special}[size_t(column)];
        };
        u32 pad = choose(frame_.pad_id, frame_.pad_type_id, 0, 1);
        if (frame_.pad_left) to = std::fill_n(to, padding(row), pad);
        for (Frame::Slot slot : frame_.slots) {
            if (slot.source == Frame::kSpecial) {
                *to++ = choose(slot.id, slot.type_id, 1, 1);
                continue;
            }
            size_t count = kept_[row][slot.source];
            if (column != Column::kIds) {
                to = std::fill_n(to, count, choose(0, slot.type_id, 1, 0));
                continue;
            }
            const Rows& side = *sides_[slot.source];
            const u32* from = side.row(row) + kept(row, slot.source).first * side.width;
            if (side.width == 1)
                to = std::copy_n(from, count, to);
            else
                for (size_t i = 0; i < count; ++i) *to++ = from[i * side.width];
        }
        if (!frame_.pad_left) std::fill_n(to, padding(row), pad);
    }

  private:
    using Lengths = std::array<size_t, 2>;

    size_t unpadded_length(size_t row) const {
        size_t total = 0;
        for (Frame::Slot slot : frame_.slots) total += slot.source == Frame::kSpecial ? 1 : kept_[row][slot.source];
        return total;
    }

    bool truncate(Lengths& kept) const {
        Lengths whole = kept;
        size_t budget = frame_.budget;
        if (whole[0] + whole[1] <= budget) return true;
        if (budget == 0) return kept = {0, 0}, true;
        if (frame_.cut == Frame::Cut::kLongestFirst) {
            bool longer = whole[1] >= whole[0];
            kept[!longer] = std::min(whole[!longer], budget / 2);
            kept[longer] = budget - kept[!longer];
        } else {
            bool side = frame_.cut == Frame::Cut::kOnlySecond;
            if (whole[!side] >= budget) return false;
            kept[side] = budget - whole[!side];
        }
        for (int side : {0, 1})
            if (kept[side] && kept[side] < whole[side] && kept[side] <= frame_.stride) return false;
        return true;
    }

    const Frame& frame_;
    std::array<const Rows*, 2> sides_;
    std::vector<Lengths> kept_;
    size_t width_ = 0;
};

}  // namespace tomak
