// Runs a regular expression that Python has compiled to a deterministic automaton.
#pragma once

#include <memory>
#include <unordered_set>

#include "base/code_table.h"

namespace tomak {

class Automaton {
  public:
    // `moves` has a row per state, with a column per character class and one for the end of the text.
    // A move is twice the next state, plus 1 if a match ends before the character. State 0 is dead.
    // `starts` has the first state after each class, and then the one for the start of the text.
    Automaton(CodeTable classes, std::span<const u32> moves, std::span<const u32> starts)
        : classes_(std::move(classes)), end_class_(starts.size() - 1) {
        size_t width = starts.size();
        require(width > 1 && moves.size() % width == 0 && moves.size() < (1 << 30), "an automaton has ragged rows");
        for (u32 value : classes_.values()) require(value < end_class_, "an automaton names a missing class");
        auto row_of = [&](u32 state) -> u32 {
            require(state < moves.size() / width, "an automaton names a missing state");
            return state * width;
        };
        for (u32 move : moves) moves_.push_back(row_of(move >> 1) << 1 | (move & 1));
        for (u32 state : starts) starts_.push_back(row_of(state));
        looks_behind_ = std::count(starts.begin(), starts.end(), starts[0]) != i64(width);
    }

    // Calls found(begin, end) for each match, left to right. An empty match right after another is skipped.
    template <class Found>
    void for_each_match(Chars text, Found found) const {
        std::unique_ptr<DeadEnds> dead_ends;
        size_t last_end = kNoMatch;
        for (size_t begin = 0; begin <= text.size();) {
            size_t end = match_at(text, begin, dead_ends);
            if (end != kNoMatch && (end > begin || end != last_end)) found(begin, last_end = end);
            begin = end == kNoMatch || end == begin ? begin + 1 : end;
        }
    }

  private:
    static constexpr size_t kNoMatch = ~size_t{0}, kStretch = 64;
    // Places and states from which no match follows. Without them `a*b` is quadratic on a run of `a`.
    using DeadEnds = std::unordered_set<u64>;

    size_t match_at(Chars text, size_t at, std::unique_ptr<DeadEnds>& dead_ends) const {
        u32 row = starts_[looks_behind_ && at ? classes_[text[at - 1]] : end_class_];
        size_t end = kNoMatch;
        for (size_t stop = std::min(text.size(), (at | (kStretch - 1)) + 1 + kStretch); at < stop; ++at) {
            u32 move = moves_[row + classes_[text[at]]];
            end = move & 1 ? at : end;
            if (!(row = move >> 1)) return end;
        }
        if (at < text.size()) return finish_long_match(text, at, row, end, dead_ends);
        return moves_[row + end_class_] & 1 ? at : end;
    }

    [[gnu::noinline]] size_t finish_long_match(Chars text, size_t at, u32 row, size_t end,
                                               std::unique_ptr<DeadEnds>& dead_ends) const {
        if (!dead_ends) dead_ends = std::make_unique<DeadEnds>();
        std::vector<u64> since_match;
        for (; row && at <= text.size(); ++at) {
            if (at % kStretch == 0) {
                since_match.push_back(at / kStretch << 32 | row);
                if (dead_ends->contains(since_match.back())) break;
            }
            u32 move = moves_[row + (at < text.size() ? classes_[text[at]] : end_class_)];
            if (move & 1) end = at, since_match.clear();
            row = move >> 1;
        }
        dead_ends->insert(since_match.begin(), since_match.end());
        return end;
    }

    CodeTable classes_;
    u32 end_class_;
    std::vector<u32> moves_, starts_;
    bool looks_behind_;
};

}  // namespace tomak
