// Copies the body of a JSON string that has many short escapes, as source code has.
#pragma once

#include <array>

#include "base/buffer.h"

namespace tomak::json {

// What each byte stands for after a backslash, or 0.
inline constexpr auto kMeanings = [] {
    std::array<char, 256> meanings{};
    for (size_t at = 0; at < 8; ++at) meanings[u8("\"\\/bfnrt"[at])] = "\"\\/\b\f\n\r\t"[at];
    return meanings;
}();

// Of 16 bytes, all ones for each mark: a byte that a string cannot hold as it is.
inline std::array<u64, 2> marks_in(const char* text) {
    using Sixteen = u8 __attribute__((vector_size(16)));
    Sixteen bytes = load<Sixteen>(text);
    auto marks = (bytes == '"') | (bytes == '\\') | (bytes < ' ');
    return load<std::array<u64, 2>>(&marks);
}

// Copies plain bytes and short escapes from `from` on, and moves it past them. It may stop early, and does so near
// `end`. `to` has room for all up to there. Returns its new end.
char* copy_with_escapes(const char*& from, const char* end, char* to);

}  // namespace tomak::json
