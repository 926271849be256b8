// Finds safe cuts in UTF-8 text: the places that no step of the pipeline can see across.
#pragma once

#include <bit>

#include "base/code_table.h"
#include "base/simd.h"

namespace tomak {

class Cutter {
  public:
    static constexpr size_t kWindow = simd::Window::kSize;

    // A character's low byte has a bit for each rule that allows a cut after it, and its second byte for
    // each that allows one before it. `kinds` and `context` are the rules on context, as in simd::CutRules.
    Cutter(CodeTable pairs, std::span<const u8> kinds, std::span<const u8> context) : pairs_(std::move(pairs)) {
        require(kinds.size() == sizeof ascii_.kinds && std::ranges::max(kinds) < 16 &&
                    context.size() == sizeof ascii_.context,
                "the rules on context have the wrong shape");
        for (char32_t c = 0; c < 128; ++c) ascii_.ending[c] = pairs_[c], ascii_.starting[c] = pairs_[c] >> 8;
        std::memcpy(ascii_.kinds, kinds.data(), kinds.size());
        std::memcpy(ascii_.context, context.data(), context.size());
    }

    bool allows(char32_t before, char32_t after) const { return pairs_[before] & pairs_[after] >> 8 & 0xFF; }

    // Calls visit(bounds, count) with the bounds of the next `count` chunks.
    template <class Visit>
    void for_each_window(const u8* segment, size_t size, Visit visit) const {
        u32 bounds[kWindow + simd::kOverrun + 2];
        bounds[0] = 0;
        u8 before = 0;
        for (size_t begin = 0, end; begin < size; begin = end) {
            end = std::min(size, begin + kWindow);
            while (end < size && utf8::is_continuation(segment[end])) --end;
            u32* last = list(segment, begin, end, before, bounds + 1) - 1;
            if (end == size) *++last = size;
            visit(bounds, last - bounds);
            bounds[0] = *last;
        }
    }

  private:
    // Lists the cuts in text[begin, end), a window of whole characters. `before` carries the rules of the
    // last character from one window to the next, and starts as 0. Context ends with the window.
    u32* list(const u8* text, size_t begin, size_t end, u8& before, u32* out) const {
        const simd::Loops& loops = simd::loops();
        simd::Window window;
        u8 *ending = window.ending + window.kMargin, *starting = window.starting + window.kMargin,
           *kinds = window.kinds + window.kMargin;
        size_t size = end - begin;
        text += begin;
        loops.classify(text, size, ascii_, window);
        ending[-1] = before;
        kinds[-2] = kinds[-1] = kinds[size] = kinds[size + 1] = 0;
        if (size % 64) window.leads[size / 64] &= (u64{1} << size % 64) - 1;
        for (size_t block = 0; block < size; block += 64)
            for (u64 bits = window.leads[block / 64]; bits; bits &= bits - 1) {
                size_t start = block + std::countr_zero(bits);
                const u8* at = text + start;
                u32 rules = pairs_[utf8::read(at)];
                starting[start] = rules >> 8;
                ending[at - text - 1] = rules;
            }
        before = ending[size - 1];
        return loops.list_cuts(window, size, ascii_, begin, out);
    }

    CodeTable pairs_;
    simd::CutRules ascii_;
};

}  // namespace tomak
