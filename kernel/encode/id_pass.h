// The fast path: the ids of any number of texts.
//
// Memory is the cost here, so nothing waits for it alone. A chunk's cache line is asked for well before it is
// read. Plain hits are copied out without a branch, and the other chunks are set aside. Those are resolved
// some hundreds at a time, and their ids spliced in.
#pragma once

#include "encode/resolver.h"

namespace tomak {

// What is added is in worker.out after the next `settle`.
class IdPass {
  public:
    IdPass(const Encoder& encoder, Worker& worker);

    void add(Text text);
    // Reads no more of a text than it takes to have `enough` ids.
    void add_start(Text text, size_t enough);
    void add(std::span<const u32> ids) { worker_.hits.append(ids.data(), ids.size()); }
    // Has `position` set to the size that worker.out has with all that was added so far.
    void mark(i64& position) { worker_.marks.push({worker_.hits.size(), worker_.chunks.size(), &position}); }
    void settle();

  private:
    void add_segment(const u8* segment, size_t size, Place place, Guard guard);
    template <bool marked>
    void look_up(const u8* text, const u32* bounds, size_t count);

    const Encoder& encoder_;
    Worker& worker_;
    Resolver resolver_;
    // The last cut that was not an inner one, as far as the bounds have been read, and the segment's own place.
    u32 word_start_ = 0;
    Place segment_place_ = Place::kInside;
};

}  // namespace tomak
