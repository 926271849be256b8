// The innermost loop: looks chunks up in the cache, and copies out the values of plain hits without a branch.
//
// A plain hit is a short chunk with at most four values, in the first line that its key leads to. That line is asked
// for well before it is read.
#pragma once

#include "encode/cache.h"
#include "encode/cutter.h"

namespace tomak {

// The chunks of one window of a text.
struct Chunks {
    const u8* text;
    const u32* bounds;  // one more than there are chunks, and then Cutter::kPadding copies of the last
    size_t count;
    cache::Edges minded;  // none, unless some bound may be marked as an inner cut

    u32 bound(size_t at) const { return bounds[at] & ~Cutter::kInner; }
    cache::Edges edges(size_t at) const { return {u8(edge_bits(bounds[at], bounds[at + 1], minded))}; }

    template <class Bound>
    static Bound edge_bits(Bound begin, Bound end, cache::Edges minded) {
        return ((begin >> 31) * u8(Place::kInWord) | (end >> 31) * cache::Edges::kUnfinished) & minded.bits;
    }
};

// A chunk that is no plain hit, and the size that the hits had when it came.
struct Skipped {
    u32 index, hits_before;
};

// Appends to `hits`, where only the low 24 bits of a value count. Returns the end of what it wrote to `skipped`, which
// has room for one more than there are chunks.
Skipped* copy_hits(cache::Handle::View view, const Chunks& chunks, Buffer<u32>& hits, Skipped* skipped);

}  // namespace tomak
