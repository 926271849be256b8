#pragma once

#include "bindings/convert.h"

namespace tomak::bindings {

// Texts that lie in other objects' memory, such as an Arrow array's, with no Python string for any of them.
struct Utf8Texts {
    std::vector<Text> texts;
    std::vector<Array<u8>> buffers;  // keeps that memory alive
};

inline Text str_or_bytes(nb::handle given, bool takes_bytes) {
    if (!takes_bytes || !PyBytes_Check(given.ptr())) return to_text(given);
    return {PyBytes_AS_STRING(given.ptr()), size_t(PyBytes_GET_SIZE(given.ptr())), 0, false};
}

}  // namespace tomak::bindings
