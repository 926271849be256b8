#pragma once

#include "bindings/convert.h"

namespace tomak::bindings {

// Texts that lie in other objects' memory, such as an Arrow array's, with no Python string for any of them.
struct Utf8Texts {
    std::vector<Text> texts;
    std::vector<Array<u8>> buffers;  // keeps that memory alive
};

}  // namespace tomak::bindings
