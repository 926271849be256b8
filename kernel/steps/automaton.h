// Runs a regular expression that Python has compiled to a deterministic automaton.
#pragma once

#include <memory>
#include <unordered_set>

#include "base/code_table.h"
#include "steps/matches.h"

namespace tomak {

class Automaton {
  public:
    // A second automaton, which reads the text from its end in state 0. It tells each place's outcome: which of
    // the regex's long look-aheads hold there. Both tables are by state and the class of the character before.
    struct LookAheads {
        std::span<const u32> targets, outcomes;
    };

    // `moves` has a row per state. For each outcome it has a column per character class, and one for the text's end.
    // A move is twice the next state, plus 1 if a match ends before the character. State 0 is dead.
    // `starts` has the first state after each class, and then the one for the start of the text.
    // `search_starts` is the same for the place where `\G` holds.
    Automaton(CodeTable classes, std::span<const u32> moves, std::span<const u32> starts,
              std::span<const u32> search_starts, LookAheads looks)
        : classes_(std::move(classes)), end_class_(starts.size() - 1) {
        size_t columns = starts.size();
        size_t width = columns * (looks.outcomes.empty() ? 1 : std::ranges::max(looks.outcomes) + size_t{1});
        require(columns > 1 && search_starts.size() == columns && moves.size() % width == 0 &&
                    looks.targets.size() % columns == 0 && looks.targets.size() == looks.outcomes.size() &&
                    std::max(moves.size(), looks.targets.size()) < (1 << 30),
                "an automaton has ragged rows");
        for (u32 value : classes_.values()) require(value < end_class_, "an automaton names a missing class");
        auto row_of = [](u32 state, size_t size, size_t width) -> u32 {
            require(state < size / width, "an automaton names a missing state");
            return state * width;
        };
        for (u32 move : moves) moves_.push_back(row_of(move >> 1, moves.size(), width) << 1 | (move & 1));
        for (auto states : {starts, search_starts})
            for (u32 state : states) starts_.push_back(row_of(state, moves.size(), width));
        may_begin_.resize(width);
        for (u32 row : std::unordered_set(starts_.begin(), starts_.end()))
            for (size_t column = 0; column < width; ++column) may_begin_[column] |= moves_[row + column] != 0;
        starts_differ_ = std::ranges::count(starts_, starts_[0]) != i64(starts_.size());
        for (size_t at = 0; width > columns && at < looks.targets.size(); ++at)
            moves_back_.push_back(
                {row_of(looks.targets[at], looks.targets.size(), columns), u32(looks.outcomes[at] * columns)});
    }

    template <class Found>
    void for_each_match(Chars text, Found found) const {
        if (moves_back_.empty()) return search(text, [&](size_t at) { return classes_[text[at]]; }, end_class_, found);
        Buffer<u32> columns = read_backwards(text);
        search(text, [&](size_t at) { return columns[at]; }, columns[text.size()], found);
    }

  private:
    static constexpr size_t kStretch = 64;
    // Places and states from which no match follows. Without them `a*b` is quadratic on a run of `a`.
    using DeadEnds = std::unordered_set<u64>;
    struct MoveBack {
        u32 row, first_column;
    };

    // The column of `moves_` for each character, and for the end of the text.
    Buffer<u32> read_backwards(Chars text) const {
        Buffer<u32> columns;
        columns.resize(text.size() + 1);
        u32 row = 0, after = end_class_;
        for (size_t at = text.size() + 1; at--;) {
            u32 before = at ? classes_[text[at - 1]] : end_class_;
            MoveBack move = moves_back_[row + before];
            columns[at] = move.first_column + std::exchange(after, before);
            row = move.row;
        }
        return columns;
    }

    template <class Column, class Found>
    void search(Chars text, Column column, u32 end_column, Found& found) const {
        std::unique_ptr<DeadEnds> dead_ends;
        auto end_of_match = [&](size_t at, size_t search_start) {
            u32 row = starts_[starts_differ_ ? start_index(text, at, search_start) : 0];
            size_t end = kNoMatch;
            for (size_t stop = std::min(text.size(), (at | (kStretch - 1)) + 1 + kStretch); at < stop; ++at) {
                u32 move = moves_[row + column(at)];
                end = move & 1 ? at : end;
                if (!(row = move >> 1)) return end;
            }
            if (at < text.size()) return finish_long_match(text.size(), column, end_column, at, row, end, dead_ends);
            return moves_[row + end_column] & 1 ? at : end;
        };
        find_matches(text.size(), end_of_match, [&](size_t at) { return may_begin_[column(at)]; }, found);
    }

    size_t start_index(Chars text, size_t at, size_t search_start) const {
        return (at ? classes_[text[at - 1]] : end_class_) + (at == search_start ? end_class_ + 1 : 0);
    }

    template <class Column>
    [[gnu::noinline]] size_t finish_long_match(size_t size, Column column, u32 end_column, size_t at, u32 row,
                                               size_t end, std::unique_ptr<DeadEnds>& dead_ends) const {
        if (!dead_ends) dead_ends = std::make_unique<DeadEnds>();
        std::vector<u64> since_match;
        for (; row && at <= size; ++at) {
            if (at % kStretch == 0) {
                since_match.push_back(at / kStretch << 32 | row);
                if (dead_ends->contains(since_match.back())) break;
            }
            u32 move = moves_[row + (at < size ? column(at) : end_column)];
            if (move & 1) end = at, since_match.clear();
            row = move >> 1;
        }
        dead_ends->insert(since_match.begin(), since_match.end());
        return end;
    }

    CodeTable classes_;
    u32 end_class_;
    std::vector<u32> moves_, starts_;
    std::vector<MoveBack> moves_back_;
    std::vector<u8> may_begin_;  // by column
    bool starts_differ_;
};

}  // namespace tomak
