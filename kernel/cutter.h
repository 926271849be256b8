// Finds safe cuts in UTF-8 text: the places that no step of the pipeline can see across.
#pragma once

#include <array>
#include <bit>

#include "code_table.h"
#include "simd.h"

namespace tomak {

class Cutter {
  public:
    static constexpr size_t kWindow = 1024;

    // A character's low byte has a bit for each rule that allows a cut after it, and its second
    // byte for each that allows one before it. A cut needs one rule on both sides.
    explicit Cutter(CodeTable rules) : rules_(std::move(rules)) {
        for (char32_t c = 0; c < 128; ++c) ascii_[c] = rules_[c], ascii_[128 + c] = rules_[c] >> 8;
    }

    bool allows(char32_t before, char32_t after) const { return rules_[before] & rules_[after] >> 8 & 0xFF; }

    // Lists the cuts in text[begin, end), a window of whole characters. `before` carries the rules of the
    // last character from one window to the next, and starts as 0.
    u32* list(const u8* text, size_t begin, size_t end, u8& before, u32* out) const {
        const simd::Loops& loops = simd::loops();
        u8 ending[1 + kWindow + simd::kOverrun], starting[kWindow + simd::kOverrun];
        u64 leads[kWindow / 64];
        const u8* window = text + begin;
        size_t size = end - begin;
        ending[0] = before;
        loops.classify(window, size, ascii_.data(), ending + 1, starting, leads);
        if (size % 64) leads[size / 64] &= (u64{1} << size % 64) - 1;
        for (size_t block = 0; block < size; block += 64)
            for (u64 bits = leads[block / 64]; bits; bits &= bits - 1) {
                size_t start = block + std::countr_zero(bits);
                const u8* at = window + start;
                u32 rules = rules_[utf8::read(at)];
                starting[start] = rules >> 8;
                ending[at - window] = rules;
            }
        before = ending[size];
        return loops.overlaps(ending, starting, size, begin, out);
    }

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
    CodeTable rules_;
    std::array<u8, 256> ascii_;
};

}  // namespace tomak
