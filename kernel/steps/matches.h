// The order in which a text's matches are found, whichever engine finds them.
#pragma once

#include "base/buffer.h"

namespace tomak {

constexpr size_t kNoMatch = ~size_t{0};

// Calls found(begin, end) for each match, left to right. An empty match right after another is skipped.
// end_of_match(begin, search_start) tries one place; `\G` holds at `search_start`. After a failure, the places
// before the text's end where may_begin(place) is false are not tried.
template <class EndOfMatch, class MayBegin, class Found>
void find_matches(size_t size, EndOfMatch end_of_match, MayBegin may_begin, Found found) {
    for (size_t begin = 0, search_start = 0, last_end = kNoMatch; begin <= size;) {
        size_t end = end_of_match(begin, search_start);
        if (end == kNoMatch) {
            do ++begin;
            while (begin < size && !may_begin(begin));
        } else if (end == begin && end == last_end) {
            search_start = ++begin;
        } else {
            found(begin, end);
            search_start = begin = last_end = end;
        }
    }
}

}  // namespace tomak
