// UTF-8 that the kernel wrote itself or took from Python, and so knows to be valid.
#pragma once

#include <bit>
#include <string>
#include <string_view>

#include "base/buffer.h"

namespace tomak::utf8 {

constexpr char32_t kCodePoints = 0x110000;

inline bool is_continuation(u8 byte) { return (byte & 0xC0) == 0x80; }
inline bool is_scalar(char32_t c) { return c < kCodePoints && (c & ~0x7FFu) != 0xD800; }
inline int length(char32_t c) { return 1 + (c >= 0x80) + (c >= 0x800) + (c >= 0x10000); }

inline u8 first_byte(char32_t c) {
    return c < 0x80 ? c : c < 0x800 ? 0xC0 | c >> 6 : c < 0x10000 ? 0xE0 | c >> 12 : 0xF0 | c >> 18;
}
inline u8 last_byte(char32_t c) { return c < 0x80 ? c : 0x80 | (c & 0x3F); }

inline char32_t read(const u8*& at) {
    const u8* p = at;
    if (p[0] < 0x80) return *at++;
    if (p[0] < 0xE0) return at += 2, (p[0] & 0x1F) << 6 | (p[1] & 0x3F);
    if (p[0] < 0xF0) return at += 3, (p[0] & 0x0F) << 12 | (p[1] & 0x3F) << 6 | (p[2] & 0x3F);
    return at += 4, (p[0] & 0x07) << 18 | (p[1] & 0x3F) << 12 | (p[2] & 0x3F) << 6 | (p[3] & 0x3F);
}

inline char32_t read_back(const u8*& at) {
    while (is_continuation(*--at)) {
    }
    const u8* start = at;
    return read(start);
}

inline u8* write(u8* to, char32_t c) {
    if (c < 0x80) return *to = c, to + 1;
    if (c < 0x800) {
        *to++ = 0xC0 | c >> 6;
    } else {
        if (c < 0x10000) {
            *to++ = 0xE0 | c >> 12;
        } else {
            *to++ = 0xF0 | c >> 18;
            *to++ = 0x80 | (c >> 12 & 0x3F);
        }
        *to++ = 0x80 | (c >> 6 & 0x3F);
    }
    *to++ = 0x80 | (c & 0x3F);
    return to;
}

inline size_t count(const u8* begin, const u8* end) {
    return std::count_if(begin, end, [](u8 byte) { return !is_continuation(byte); });
}

// For bytes from outside: no overlong form, surrogate or number past the last code point.
bool is_valid(const u8* at, size_t size);

inline const u8* bytes(std::string_view text) { return reinterpret_cast<const u8*>(text.data()); }

inline std::span<const u8> span(std::string_view text) { return {bytes(text), text.size()}; }

inline void decode(std::string_view text, std::u32string& chars) {
    chars.clear();
    for (const u8 *at = bytes(text), *end = at + text.size(); at < end;) chars += read(at);
}

inline std::u32string decode(std::string_view text) {
    std::u32string chars;
    decode(text, chars);
    return chars;
}

inline std::string_view encode(Chars chars, Buffer<u8>& space) {
    space.clear();
    u8* to = space.room(4 * chars.size());
    for (char32_t c : chars) to = write(to, c);
    return {reinterpret_cast<char*>(space.data()), size_t(to - space.data())};
}

}  // namespace tomak::utf8
