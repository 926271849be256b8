// Offsets and words as moves from the token before, which are right wherever their chunk stands. So they are
// cached and copied just as ids are, and added up last.
//
// A record is two numbers: an id and a move of 16 bits. Some records only move, as over a space that is dropped.
#pragma once

#include "base/buffer.h"

namespace tomak {

// An alignment has four numbers a token: id, begin, end and word.
constexpr size_t kAlignmentWidth = 4;

struct Move {
    // A word is open if the next chunk may go on with it.
    enum Word : u32 { kSame, kNew, kNewAndOpen, kNewUnlessOpen };
    static constexpr u32 kWordBits = 3, kHasToken = 4, kFar = 8;
    static constexpr int kSkipShift = 4, kLengthShift = 9;
    static constexpr u32 kSkips = 1 << (kLengthShift - kSkipShift), kMostBack = kSkips / 2,
                         kLengths = 1 << (16 - kLengthShift);

    u32 id;            // or kNone
    u32 skip, length;  // in characters; a skip backwards wraps around
    Word word;

    // A far move is followed by the halves of its skip and its length.
    void write(Buffer<u32>& out) const {
        u32* to = out.room(6);
        u32 flags = word | (id == kNone ? 0 : kHasToken);
        *to++ = id == kNone ? 0 : id;
        if (skip + kMostBack < kSkips && length < kLengths) {
            *to++ = flags | (skip + kMostBack) << kSkipShift | length << kLengthShift;
        } else {
            for (u32 half : {flags | kFar, skip, skip >> 16, length, length >> 16}) *to++ = u16(half);
        }
        out.end_at(to);
    }
};

// Adds up the moves of one text.
class MoveReader {
  public:
    template <class Number>
    void read(std::span<const Number> records, Buffer<u32>& alignment) {
        u32 *to = alignment.room(kAlignmentWidth * records.size() / 2), end = end_, word = word_, open = open_;
        for (const Number *at = records.data(), *stop = at + records.size(); at < stop; at += 2) {
            u32 id = at[0], move = u16(at[1]), kind = move & Move::kWordBits;
            u32 skip = (move >> Move::kSkipShift) % Move::kSkips - Move::kMostBack, length = move >> Move::kLengthShift;
            if (move & Move::kFar) [[unlikely]]
                skip = whole(at += 2), length = whole(at += 2);
            word += (kind != Move::kSame) - ((kind == Move::kNewUnlessOpen) & open);
            open = (kind >> 1) | (open & (kind == Move::kSame));
            to[0] = id, to[1] = end += skip, to[2] = end += length, to[3] = word;
            to += move & Move::kHasToken ? kAlignmentWidth : 0;
        }
        alignment.end_at(to);
        end_ = end, word_ = word, open_ = open;
    }

  private:
    static u32 whole(const auto* halves) { return u16(halves[0]) | u32{u16(halves[1])} << 16; }

    u32 end_ = 0, word_ = kNone, open_ = false;
};

}  // namespace tomak
