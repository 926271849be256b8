// Runs a regular expression that has no automaton, such as one with a back reference, by trying its choices in order.
// Python compiles it from the same tree and character sets as an automaton, so no dialect is known here.
#pragma once

#include <bitset>
#include <chrono>
#include <functional>
#include <optional>
#include <vector>

#include "base/range_set.h"
#include "steps/matches.h"

namespace tomak {

class Backtracker {
  public:
    // An instruction that holds goes on to the next one, unless it says otherwise.
    enum class Op : u32 {
        kMatch,        // ends the regex, or the body of one of the three below
        kAtomic,       // runs the body that follows, keeps only its first match, and goes to `target`
        kLook,         // likewise, but stays in place
        kLookNot,      // goes to `target` if the body has no match
        kRead,         // one character of the set `operand`
        kReadMany,     // `least` to `most` of them, the most first
        kFork,         // tries the next instruction, and then `target`
        kJump,         // goes to `target`
        kEnterLoop,    // clears the count of the loop `operand`
        kLoop,         // goes round again, or else to `target`, as the count allows
        kLazyLoop,     // the same in the other order
        kCountRound,   // begins a round
        kOpenGroup,    // begins the group `operand`
        kCloseGroup,   // ends it
        kReadGroup,    // what it last matched, again
        kSearchStart,  // `\G`
    };
    struct Instruction {
        Op op;
        u32 backward, operand, target, least, most;  // a look-behind reads backward
    };

    // Called now and then with the seconds spent on a text, and its length. It throws to stop the search.
    using Watch = std::function<void(double, size_t)>;

    // `code` has the fields of the instructions, end to end. A set is the code points at which membership flips.
    Backtracker(std::span<const u32> code, std::span<const u32> set_sizes, std::span<const u32> flips, Watch watch);

    template <class Found>
    void for_each_match(Chars text, Found found) const {
        Search search(*this, text);
        find_matches(
            text.size(), [&](size_t at, size_t search_start) { return search.end_of_match(at, search_start); },
            [](size_t) { return true; }, found);
    }

  private:
    struct Set {
        std::bitset<256> low;
        std::vector<u32> flips;

        bool holds(char32_t c) const { return c < 256 ? low[c] : range_set::holds(flips, c); }
    };

    class Search {
      public:
        Search(const Backtracker& regex, Chars text);
        ~Search();
        size_t end_of_match(size_t at, size_t search_start);

      private:
        // A way on that is yet to be tried: instruction `next` at each place from `at` to `last`.
        // Or, if `next` is kUndo, the value `last` that register `at` had.
        struct Frame {
            u32 next, at, last;
        };
        static constexpr u32 kUndo = kNone;

        u32 run(u32 next, u32 at, u32 depth);
        bool go_back(size_t floor, u32& next, u32& at);
        bool reads(const Instruction& instruction, u32 at) const;
        bool read_group(const Instruction& instruction, u32& at);
        void push(Frame frame);
        void set(u32 number, u32 value);
        void look_at_clock();

        const Backtracker& regex_;
        Chars text_;
        size_t search_start_ = 0, most_frames_;
        i64 steps_left_;
        std::vector<u32> registers_;
        Buffer<Frame> frames_;
        std::optional<std::chrono::steady_clock::time_point> began_;
    };

    std::vector<Instruction> code_;
    std::vector<Set> sets_;
    size_t registers_ = 0;
    Watch watch_;
};

}  // namespace tomak
