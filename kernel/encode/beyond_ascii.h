// Looks up the rules of a window's characters beyond ASCII, and finds the runs that those of one script make.
#pragma once

#include "base/code_table.h"
#include "base/simd.h"
#include "models/model.h"

namespace tomak {

// What the cutter knows of each character.
struct CharRules {
    // The low byte has a bit for each rule that allows a cut after the character, and the second for each that allows
    // one before it. The third has a bit for the script that it is in, and the fourth for those whose runs it spoils by
    // following them. src/tomak/_steps/scripts.py has the proof.
    static constexpr int kStartingShift = 8, kScriptShift = 16, kSpoilerShift = 24;
    // The script of ASCII's letters, digits and signs. No ASCII character may spoil it.
    static constexpr u8 kAsciiScript = 4;
    static constexpr size_t kLetter = 3;  // the bytes of each character of the other scripts

    explicit CharRules(CodeTable given) : table(std::move(given)) {
        for (char32_t c = 0; c < 128; ++c) ascii_spoilers[c] = table[c] >> kSpoilerShift;
        for (u32 rules : table.values()) scripts |= rules >> kScriptShift, spoiled |= rules >> kSpoilerShift;
        spoiled &= ~kAsciiScript;
    }

    CodeTable table;
    u8 ascii_spoilers[256] = {};  // by a character's first byte
    u8 scripts = 0, spoiled = 0;  // the second are those beyond ASCII whose runs some character spoils
};

struct Runs {
    PlaceSet inside{};  // between two letters of one script
    PlaceSet cuts{};    // those where no rule allows a cut and no token spans, unless the run is spoiled
    bool has_any = false;
    u32 all_rules = 0;  // of the window's characters beyond ASCII together

    void add_64(size_t first, u64 more_inside, u64 more_cuts) {
        inside.add_64(first, more_inside), cuts.add_64(first, more_cuts);
    }
    // Removes the cuts of a run from `at` on, in the direction of `step`.
    void take_back(size_t at, int step = -int(CharRules::kLetter)) {
        for (; inside.has(at); at += step) cuts.remove(at);
    }
};

// For the first `size` bytes of the rest of a segment, whose ASCII is in `window` already. There are no runs without a
// model. With `known_letters`, a run ends at each letter that the model holds on to.
void classify_beyond_ascii(const CharRules& rules, std::span<const u8> text, size_t size, const Model* model,
                           bool known_letters, simd::Window& window, Runs& runs);

}  // namespace tomak
