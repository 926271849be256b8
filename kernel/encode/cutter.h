// Finds safe cuts in UTF-8 text: the places that no step of the pipeline can see across.
#pragma once

#include "base/code_table.h"
#include "base/simd.h"
#include "models/model.h"

namespace tomak {

class Cutter {
  public:
    static constexpr size_t kWindow = simd::Window::kSize;
    static constexpr size_t kPadding = 8;  // copies of the last bound that follow it

    // Marks a bound as an inner cut: one within a run of a script such as Hangul or Han, where no token spans the
    // place.
    static constexpr u32 kInner = 1u << 31;
    // A character's third byte has a bit for the script that it is in, and its fourth for those whose runs it spoils
    // by following them. src/tomak/_steps/scripts.py has the proof.
    static constexpr int kScriptShift = 16, kSpoilerShift = 24;
    // The script of ASCII's letters, digits and signs. No ASCII character may spoil it.
    static constexpr u8 kAsciiScript = 4;

    // A character's low byte has a bit for each rule that allows a cut after it, and its second byte for
    // each that allows one before it. `kinds` and `context` are the rules on context, as in simd::CutRules.
    Cutter(CodeTable pairs, std::span<const u8> kinds, std::span<const u8> context) : pairs_(std::move(pairs)) {
        require(kinds.size() == sizeof ascii_.kinds && std::ranges::max(kinds) < 16 &&
                    context.size() == sizeof ascii_.context,
                "the rules on context have the wrong shape");
        for (char32_t c = 0; c < 128; ++c) {
            ascii_.ending[c] = pairs_[c], ascii_.starting[c] = pairs_[c] >> 8;
            ascii_spoilers_[c] = pairs_[c] >> kSpoilerShift;
        }
        for (u32 rules : pairs_.values())
            has_scripts_ |= (rules >> kScriptShift & 0xFF) != 0, spoiled_ |= rules >> kSpoilerShift;
        spoiled_ &= ~kAsciiScript;
        std::memcpy(ascii_.kinds, kinds.data(), kinds.size());
        std::memcpy(ascii_.context, context.data(), context.size());
    }

    // Adds the inner cuts between a letter or a digit and another kind of character, as in `fox,` or `x1`.
    void allow_ascii_cuts(const SpannedAscii& spanned);

    bool allows(char32_t before, char32_t after) const { return pairs_[before] & pairs_[after] >> 8 & 0xFF; }

    // Calls visit(bounds, count) with the bounds of the next `count` chunks.
    template <class Visit>
    void for_each_window(const u8* segment, size_t size, Visit visit) const {
        for_each_window(segment, size, nullptr, false,
                        [&](const u32* bounds, size_t count, bool) { visit(bounds, count); });
    }

    // The same, with the inner cuts that `model` allows if it is not null. With `marks`, those are marked as kInner,
    // and the third argument of `visit` says whether any bound may be.
    template <class Visit>
    void for_each_window(const u8* segment, size_t size, const Model* model, bool marks, Visit visit) const {
        u32 bounds[kWindow + simd::kOverrun + 2];
        bounds[0] = 0;
        Progress progress{has_scripts_ ? model : nullptr, marks};
        for (size_t begin = 0, end; begin < size; begin = end) {
            end = std::min(size, begin + kWindow);
            while (end < size && utf8::is_continuation(segment[end])) --end;
            progress.marked = bounds[0] & kInner;
            u32* last = list({segment, size}, begin, end, progress, bounds + 1) - 1;
            if (end == size) *++last = size;
            std::fill_n(last + 1, kPadding, *last);
            visit(bounds, last - bounds, progress.marked);
            bounds[0] = *last;
        }
    }

  private:
    struct Progress {
        const Model* model;
        bool marks, marked = false;
        u8 before = 0;       // the rules of the last character
        u32 word_start = 0;  // the last cut that was not an inner one
    };

    // Lists the cuts in segment[begin, end), a window of whole characters. Context ends with the window.
    u32* list(std::span<const u8> segment, size_t begin, size_t end, Progress& progress, u32* out) const;
    struct Rest {
        bool has_inner;
        u32 rules;  // of all its characters together
    };
    Rest classify_the_rest(std::span<const u8> text, size_t size, const Model* model, simd::Window& window,
                           u8* inner) const;
    void add_ascii_cuts(std::span<const u8> text, size_t size, size_t before, simd::Window& window, u8* inner) const;
    void take_back(const u8* text, size_t last, simd::Window& window, u8* inner) const;
    bool is_sound_to_its_end(std::span<const u8> text, size_t at, u8 script) const;

    bool has_scripts_ = false;
    u8 ascii_spoilers_[256] = {};  // by a character's first byte
    u8 spoiled_ = 0;               // the scripts whose runs some character spoils
    CodeTable pairs_;
    simd::CutRules ascii_;
    bool has_ascii_cuts_ = false, ascii_parts_[128][128] = {};
};

}  // namespace tomak
