// The stretches of a text in which guarded tokens are not matched, such as a user's part of a chat.
#pragma once

#include <vector>

#include "base/buffer.h"

namespace tomak {

struct Guard {
    const std::vector<Span>* spans = nullptr;  // in characters; ascending, and none is empty
    size_t shift = 0;                          // where position 0 of `touches` lies among them

    Guard after(size_t chars) const { return {spans, shift + chars}; }

    bool touches(size_t begin, size_t end) const {
        if (!spans) return false;
        auto next = std::ranges::upper_bound(*spans, shift + begin, {}, [](Span span) { return size_t{span.end}; });
        return next != spans->end() && next->begin < shift + end;
    }
};

}  // namespace tomak
