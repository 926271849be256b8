// The fast path: the ids of any number of texts, or their alignments.
//
// Memory is the cost here, so nothing waits for it alone. Plain hits are copied out, and the other chunks are set
// aside. Those are resolved some hundreds at a time, and their values spliced in.
#pragma once

#include "encode/hits.h"
#include "encode/resolver.h"

namespace tomak {

// What is added is in worker.out after the next `settle`.
class Pass {
  public:
    Pass(const Encoder& encoder, Worker& worker, Detail detail = Detail::kIds);

    void add(Text text);
    // These two are for ids alone. The first reads no more of a text than it takes to have `enough`.
    void add_start(Text text, size_t enough);
    void add(std::span<const u32> ids) { worker_.hits.append(ids.data(), ids.size()); }
    // Has `position` set to the number of tokens in worker.out with all that was added so far.
    void end_row(i64& position) { worker_.marks.push({worker_.hits.size(), worker_.chunks.size(), &position}); }
    void settle();

  private:
    void add_segment(const u8* segment, size_t size, Place place, Guard guard);
    void add_token(const u8* left, const u8* right, const u8* done, u32 id);
    void look_up(const Chunks& chunks);
    void settle(auto write_hits, auto write_chunk);

    const Encoder& encoder_;
    Worker& worker_;
    Detail detail_;
    cache::Edges minded_;
    Resolver resolver_;
    MoveReader reader_;
    // The last cut that was not an inner one, as far as the bounds have been read, and the segment's own place.
    u32 word_start_ = 0;
    Place segment_place_ = Place::kInside;
};

}  // namespace tomak
