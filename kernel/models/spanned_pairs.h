// Says of two neighbouring characters whether a token could reach from the first into the second.
//
// It knows the characters that take three bytes in UTF-8. A wrong "yes" only loses a cut, so whole pairs go into a
// bit filter. A byte-level token may also hold just the end of the first or the start of the second; each character
// has a mask for those.
#pragma once

#include <array>
#include <bitset>

#include "base/slots.h"
#include "base/utf8.h"

namespace tomak {

class SpannedPairs {
  public:
    // `token` is any bytes.
    void add(std::span<const u8> token) {
        for (size_t at = 1; at < token.size(); ++at) {
            const u8* second = token.data() + at;
            if ((second[0] & 0xF0) != 0xE0 || !utf8::is_continuation(second[-1])) continue;
            size_t known = std::min<size_t>(token.size() - at, 3);
            u32 least =
                (second[0] & 15) << 12 | (known > 1 ? (second[1] & 63) << 6 : 0) | (known > 2 ? second[2] & 63 : 0);
            u32 count = 1 << 6 * (3 - known);  // of the characters that begin like this
            if (at < 3 || (second[-3] & 0xF0) != 0xE0) {
                if (at >= 2 && !utf8::is_continuation(second[-2])) continue;  // the first has two bytes
                for (u32 c = least; c < least + count; ++c) masks_[c].last_bytes_before |= u64{1} << (second[-1] & 63);
                continue;
            }
            u16 first = (second[-3] & 15) << 12 | (second[-2] & 63) << 6 | (second[-1] & 63);
            if (known == 3)
                filter_[bit_of(first, least) / 64] |= u64{1} << bit_of(first, least) % 64;
            else
                masks_[first].middle_bytes_after |= known == 1 ? ~u64{0} : u64{1} << (second[1] & 63);
        }
    }

    // No cut falls beside this character.
    void hold_on_to(u16 c) { masks_[c] = {~u64{0}, ~u64{0}}; }

    struct Masks {
        u64 last_bytes_before, middle_bytes_after;
    };
    struct View {
        const u64* filter;
        const Masks* masks;

        explicit operator bool() const { return filter; }
        // By the masks, and by the filter.
        bool holds_on(u32 first, u32 second) const {
            return (masks[first].middle_bytes_after >> (second >> 6 & 63) |
                    masks[second].last_bytes_before >> (first & 63)) &
                   1;
        }
        bool may_join(u32 first, u32 second) const {
            u32 bit = bit_of(first, second);
            return filter[bit / 64] >> bit % 64 & 1;
        }
    };
    // For vectors of pairs: the two bits that `holds_on` reads of the masks, and the one of the filter.
    template <class Lanes>
    static void find_bits(const Lanes& first, const Lanes& second, Lanes& middle, Lanes& last, Lanes& pair) {
        middle = first * 128 + 64 + (second >> 6 & 63), last = second * 128 + (first & 63);
        pair = (first << 16 | second) * kSpread >> (32 - kFilterBits);
    }
    View view() const { return {filter_.begin(), masks_.begin()}; }

  private:
    static constexpr u32 kFilterBits = 20, kSpread = 0x9E3779B1;
    static u32 bit_of(u32 first, u32 second) { return (first << 16 | second) * kSpread >> (32 - kFilterBits); }

    Slots<u64> filter_{(1 << kFilterBits) / 64};
    Slots<Masks> masks_{1 << 16};
};

// The same for ASCII, where it is exact: by the first character, and then the second.
using SpannedAscii = std::array<std::bitset<128>, 128>;

}  // namespace tomak
