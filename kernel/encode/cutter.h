// Finds safe cuts in UTF-8 text: the places that no step of the pipeline can see across.
#pragma once

#include <bit>

#include "base/code_table.h"
#include "base/simd.h"
#include "models/model.h"

namespace tomak {

class Cutter {
  public:
    static constexpr size_t kWindow = simd::Window::kSize;

    // Marks a bound as an inner cut: one within a run of a script such as Hangul or Han, where no token spans the
    // place.
    static constexpr u32 kInner = 1u << 31;
    // A character's third byte has a bit for the script that it is in, and its fourth for those whose runs it spoils
    // by following them. src/tomak/_steps/scripts.py has the proof.
    static constexpr int kScriptShift = 16, kSpoilerShift = 24;

    // A character's low byte has a bit for each rule that allows a cut after it, and its second byte for
    // each that allows one before it. `kinds` and `context` are the rules on context, as in simd::CutRules.
    Cutter(CodeTable pairs, std::span<const u8> kinds, std::span<const u8> context) : pairs_(std::move(pairs)) {
        require(kinds.size() == sizeof ascii_.kinds && std::ranges::max(kinds) < 16 &&
                    context.size() == sizeof ascii_.context,
                "the rules on context have the wrong shape");
        for (char32_t c = 0; c < 128; ++c) ascii_.ending[c] = pairs_[c], ascii_.starting[c] = pairs_[c] >> 8;
        for (u32 rules : pairs_.values())
            has_scripts_ |= (rules >> kScriptShift & 0xFF) != 0, spoilers_ |= rules >> kSpoilerShift;
        std::memcpy(ascii_.kinds, kinds.data(), kinds.size());
        std::memcpy(ascii_.context, context.data(), context.size());
    }

    bool allows(char32_t before, char32_t after) const { return pairs_[before] & pairs_[after] >> 8 & 0xFF; }

    // Calls visit(bounds, count) with the bounds of the next `count` chunks.
    template <class Visit>
    void for_each_window(const u8* segment, size_t size, Visit visit) const {
        for_each_window(segment, size, nullptr, [&](const u32* bounds, size_t count, bool) { visit(bounds, count); });
    }

    // The same, with the inner cuts that `model` allows if it is not null. The third argument of `visit` says
    // whether any bound is marked as kInner.
    template <class Visit>
    void for_each_window(const u8* segment, size_t size, const Model* model, Visit visit) const {
        u32 bounds[kWindow + simd::kOverrun + 2];
        bounds[0] = 0;
        Progress progress{has_scripts_ ? model : nullptr};
        for (size_t begin = 0, end; begin < size; begin = end) {
            end = std::min(size, begin + kWindow);
            while (end < size && utf8::is_continuation(segment[end])) --end;
            progress.marked = bounds[0] & kInner;
            u32* last = list({segment, size}, begin, end, progress, bounds + 1) - 1;
            if (end == size) *++last = size;
            visit(bounds, last - bounds, progress.marked);
            bounds[0] = *last;
        }
    }

  private:
    static constexpr size_t kLongestPeek = 3 * 256;

    struct Progress {
        const Model* model;
        u8 before = 0;  // the rules of the last character
        bool marked = false;
        u32 word_start = 0;  // the last cut that was not an inner one
    };

    // Lists the cuts in segment[begin, end), a window of whole characters. Context ends with the window.
    u32* list(std::span<const u8> segment, size_t begin, size_t end, Progress& progress, u32* out) const {
        const simd::Loops& loops = simd::loops();
        simd::Window window;
        u8 *ending = window.ending + window.kMargin, *starting = window.starting + window.kMargin,
           *kinds = window.kinds + window.kMargin;
        size_t size = end - begin;
        const u8* text = segment.data() + begin;
        loops.classify(text, size, ascii_, window);
        ending[-1] = progress.before;
        kinds[-2] = kinds[-1] = kinds[size] = kinds[size + 1] = 0;
        if (size % 64) window.leads[size / 64] &= (u64{1} << size % 64) - 1;

        Letter letters[kWindow / 2 + 1];
        size_t count = 0;
        for (size_t block = 0; block < size; block += 64)
            for (u64 bits = window.leads[block / 64]; bits; bits &= bits - 1) {
                size_t start = block + std::countr_zero(bits);
                const u8* at = text + start;
                char32_t c = utf8::read(at);
                u32 rules = pairs_[c];
                starting[start] = rules >> 8;
                ending[at - text - 1] = rules;
                letters[count] = {u16(start), u16(c), u8(rules >> kScriptShift)};
                count += letters[count].script != 0;
            }
        progress.before = ending[size - 1];
        if (!progress.model || count < 2) {
            u32* last = loops.list_cuts(window, size, ascii_, begin, out);
            if (last > out) progress.word_start = last[-1];
            return last;
        }

        u8 inner[kWindow] = {};
        simd::tuned([&] {
            add_inner_cuts(segment.subspan(begin), {letters, count}, progress.model->spanned_pairs(), ending, starting,
                           inner);
        });
        u32 *last = loops.list_cuts(window, size, ascii_, begin, out), *to = out;
        Model::InnerCuts needs = progress.model->inner_cuts();
        u32 word_start = progress.word_start;
        for (u32 cut : std::span(out, last)) {
            bool is_inner = inner[cut - begin];
            word_start = is_inner ? word_start : cut;
            *to = cut | kInner * is_inner;
            to += cut - word_start <= needs.reach;
        }
        progress.word_start = word_start, progress.marked = true;
        return to;
    }

    struct Letter {  // a character of one of the scripts; it has three bytes
        u16 start, c;
        u8 script;
    };

    // `text` goes on to the end of the segment. Backwards, so that each run's end comes first.
    void add_inner_cuts(std::span<const u8> text, std::span<const Letter> letters, const SpannedPairs& pairs,
                        u8* ending, u8* starting, u8* inner) const {
        bool sound = is_sound_to_its_end(text, letters.back());
        for (size_t at = letters.size() - 1; at > 0; --at) {
            Letter first = letters[at - 1], second = letters[at];
            bool in_run = (first.start + 3 == second.start) & (first.script == second.script);
            bool cuts = in_run & sound & !pairs.may_span(first.c, second.c) &
                        !(ending[second.start - 1] & starting[second.start]);
            inner[second.start] = cuts;
            ending[second.start - 1] |= cuts, starting[second.start] |= cuts;
            if (!spoilers_) continue;
            const u8* next = text.data() + first.start + 3;
            sound = in_run ? sound : !(pairs_[utf8::read(next)] >> kSpoilerShift & first.script);
        }
    }

    // Whether the run that goes on from this letter ends in sight, and not at a character that spoils it.
    bool is_sound_to_its_end(std::span<const u8> text, Letter letter) const {
        if (!(spoilers_ & letter.script)) return true;
        for (const u8 *at = text.data() + letter.start + 3, *end = text.data() + text.size(); at < end;) {
            if (size_t(at - text.data()) > letter.start + kLongestPeek) return false;
            u32 rules = pairs_[utf8::read(at)];
            if (u8(rules >> kScriptShift) != letter.script) return !(rules >> kSpoilerShift & letter.script);
        }
        return true;
    }

    bool has_scripts_ = false;
    u8 spoilers_ = 0;  // the scripts whose runs some character spoils
    CodeTable pairs_;
    simd::CutRules ascii_;
};

}  // namespace tomak
