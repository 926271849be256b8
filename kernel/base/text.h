// Text as Python holds it: code points of one, two or four bytes each. Or else UTF-8.
#pragma once

#include <exception>
#include <optional>

#include "base/guard.h"
#include "base/simd.h"
#include "base/utf8.h"

namespace tomak {

// A lone surrogate, or bytes that are not UTF-8.
struct InvalidText : std::exception {};

struct Text {
    const void* data;
    size_t size;
    u8 width;                // 0 for UTF-8, whose size and positions count bytes
    bool is_utf8;            // valid UTF-8 just as it is, as ASCII is
    bool continued = false;  // it goes on from an earlier text, after a break
    Guard guard = {};

    char32_t operator[](size_t at) const {
        if (width <= 1) return static_cast<const u8*>(data)[at];
        return width == 2 ? static_cast<const u16*>(data)[at] : static_cast<const u32*>(data)[at];
    }

    // The characters on both sides of a place, or nothing if it is not between two.
    std::optional<std::pair<char32_t, char32_t>> neighbours(size_t at) const {
        if (width) return std::pair((*this)[at - 1], (*this)[at]);
        const u8 *start = static_cast<const u8*>(data), *after = start + at, *before = after - 1;
        while (before > start && after - before < 4 && utf8::is_continuation(*before)) --before;
        size_t second = std::max(std::countl_one(*after), 1);
        if (second > size - at || utf8::is_continuation(*after) || !utf8::is_valid(before, after - before + second))
            return std::nullopt;
        return std::pair(utf8::read(before), utf8::read(after));
    }

    // For a short text, whose first bytes came with its object.
    [[gnu::always_inline]] void prefetch() const {
        const char* start = static_cast<const char*>(data);
        __builtin_prefetch(start + 64), __builtin_prefetch(start + size * std::max<u8>(width, 1));
    }

    Text slice(size_t begin, size_t end) const {
        return {static_cast<const u8*>(data) + begin * std::max<u8>(width, 1),
                end - begin,
                width,
                is_utf8,
                continued || begin > 0,
                guard.after(begin)};
    }

    size_t room_for_utf8() const { return size * (is_utf8 ? 1 : std::min(width + 1, 4)) + 2 * simd::kOverrun; }

    // The copy is followed by padding, so that loops may read whole blocks past its end.
    std::span<const u8> append_utf8(Buffer<u8>& space) const {
        u8* from = space.room(room_for_utf8());
        if (!width && !is_utf8 && !utf8::is_valid(static_cast<const u8*>(data), size)) throw InvalidText();
        u8* to = is_utf8 || !width ? std::copy_n(static_cast<const u8*>(data), size, from)
                 : width == 1      ? simd::transcode_scalar(static_cast<const u8*>(data), size, from)
                 : width == 2      ? simd::loops().transcode(static_cast<const u16*>(data), size, from)
                                   : simd::transcode_scalar(static_cast<const u32*>(data), size, from);
        if (!to) throw InvalidText();
        require(to - from <= INT32_MAX, "over 2 GB of a text must be encoded in one piece; split it into documents");
        std::memset(to, 0, simd::kOverrun);
        space.end_at(to);
        return {from, to};
    }
};

}  // namespace tomak
