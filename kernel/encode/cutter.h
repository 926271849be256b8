// Finds safe cuts in UTF-8 text: the places that no step of the pipeline can see across.
#pragma once

#include "encode/beyond_ascii.h"

namespace tomak {

class Cutter {
  public:
    static constexpr size_t kWindow = PlaceSet::kSize;
    static constexpr size_t kPadding = 8;  // copies of the last bound that follow it

    // An inner cut lies within a run of a script such as Hangul or Han, where no token spans the place.
    enum class Inner { kNone, kUnmarked, kMarked };
    static constexpr u32 kInner = simd::kMark;

    // `table` is that of CharRules. `kinds` and `context` are the rules on context, as in simd::CutRules.
    Cutter(CodeTable table, std::span<const u8> kinds, std::span<const u8> context);
    // The model must outlive this object.
    void allow_inner_cuts(const Model& model, Model::InnerCuts allowed);

    bool allows(char32_t before, char32_t after) const {
        return u8(rules_.table[before] & rules_.table[after] >> CharRules::kStartingShift);
    }

    // Calls visit(bounds, count, marked) with the bounds of the next `count` chunks. The third argument says whether
    // any of them may be marked as kInner.
    template <class Visit>
    void for_each_window(const u8* segment, size_t size, Inner inner, Visit visit) const {
        u32 bounds[kWindow + simd::kOverrun + 2];
        bounds[0] = 0;
        Progress progress{inner};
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
        Inner inner;
        bool marked = false;
        u8 before = 0;       // the rules of the last character
        u32 word_start = 0;  // the last cut that was not an inner one
    };

    // Lists the cuts in segment[begin, end), a window of whole characters. Context ends with the window.
    u32* list(std::span<const u8> segment, size_t begin, size_t end, Progress& progress, u32* out) const;
    void add_ascii_cuts(std::span<const u8> text, size_t size, size_t before, const PlaceSet& outer,
                        PlaceSet& inner) const;

    CharRules rules_;
    simd::CutRules ascii_;
    const Model* model_ = nullptr;  // if there are inner cuts
    Model::InnerCuts allowed_;
    bool has_ascii_cuts_ = false, ascii_parts_[128][128] = {};
};

}  // namespace tomak
