// Text as Python holds it: code points of one, two or four bytes each.
#pragma once

#include <exception>

#include "base/guard.h"
#include "base/simd.h"

namespace tomak {

struct SurrogateFound : std::exception {};

struct Text {
    const void* data;
    size_t size;
    u8 width;
    bool ascii;
    bool continued = false;  // it goes on from an earlier text, after a break
    Guard guard = {};

    char32_t operator[](size_t at) const {
        if (width == 1) return static_cast<const u8*>(data)[at];
        return width == 2 ? static_cast<const u16*>(data)[at] : static_cast<const u32*>(data)[at];
    }

    Text slice(size_t begin, size_t end) const {
        return {static_cast<const u8*>(data) + begin * width,
                end - begin,
                width,
                ascii,
                continued || begin > 0,
                guard.after(begin)};
    }

    size_t room_for_utf8() const { return size * (ascii ? 1 : std::min(width + 1, 4)) + 2 * simd::kOverrun; }

    // The copy is followed by padding, so that loops may read whole blocks past its end.
    std::span<const u8> append_utf8(Buffer<u8>& space) const {
        u8* from = space.room(room_for_utf8());
        u8* to = ascii        ? std::copy_n(static_cast<const u8*>(data), size, from)
                 : width == 1 ? simd::transcode_scalar(static_cast<const u8*>(data), size, from)
                 : width == 2 ? simd::loops().transcode(static_cast<const u16*>(data), size, from)
                              : simd::transcode_scalar(static_cast<const u32*>(data), size, from);
        if (!to) throw SurrogateFound();
        require(to - from <= INT32_MAX, "over 2 GB of a text must be encoded in one piece; split it into documents");
        std::memset(to, 0, simd::kOverrun);
        space.end_at(to);
        return {from, to};
    }
};

}  // namespace tomak
