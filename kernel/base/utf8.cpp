#include "base/utf8.h"

#include "base/simd.h"

namespace tomak::utf8 {
namespace {

// Judges each byte by the three before it. With no branch, so that the compiler can take many bytes at once.
inline bool has_fault(const u8* text, size_t size) {
    u8 fault = 0;
    for (const u8* at = text; at < text + size; ++at) {
        u8 byte = at[0], before = at[-1];
        u8 must_continue = (before >= 0xC0) | (at[-2] >= 0xE0) | (at[-3] >= 0xF0);
        fault |= must_continue ^ u8((byte & 0xC0) == 0x80);
        fault |= ((byte & 0xFE) == 0xC0) | (byte > 0xF4);
        // Longer than need be; a surrogate; or past the last code point.
        fault |= ((before == 0xE0) & (byte < 0xA0)) | ((before == 0xF0) & (byte < 0x90));
        fault |= ((before == 0xED) & (byte > 0x9F)) | ((before == 0xF4) & (byte > 0x8F));
    }
    return fault;
}

// The same, but passes over the stretches that are all ASCII.
inline bool has_fault_beyond_ascii(const u8* text, size_t size) {
    constexpr size_t kStretch = 256;
    for (; size >= kStretch; text += kStretch, size -= kStretch) {
        u64 bits = text[-3] | text[-2] | text[-1];
        for (size_t at = 0; at < kStretch; at += 8) bits |= load<u64>(text + at);
        if (bits & 0x8080808080808080 && has_fault(text, kStretch)) return true;
    }
    return has_fault(text, size);
}

}  // namespace

bool is_valid(const u8* text, size_t size) {
    // The two ends are judged in copies, with zeros before and after.
    size_t edge = std::min<size_t>(size, 3);
    u8 first[6] = {}, last[6] = {};
    std::copy_n(text, edge, first + 3);
    std::copy_n(text + size - edge, edge, last + 3 - edge);
    return !has_fault(first + 3, edge) && !has_fault(last + 3, 3) &&
           !simd::tuned([&] { return has_fault_beyond_ascii(text + edge, size - edge); });
}

}  // namespace tomak::utf8
