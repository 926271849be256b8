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
    // With `many_texts`, the chunks of short ones are looked up together.
    Pass(const Encoder& encoder, Worker& worker, Detail detail = Detail::kIds, bool many_texts = false);

    void add(Text text);
    // These two are for ids alone. The first reads no more of a text than it takes to have `enough`.
    void add_start(Text text, size_t enough);
    void add(std::span<const u32> ids);  // they must last until `settle`
    // Has `position` set to the number of tokens in worker.out with all that was added so far.
    void end_row(i64& position);
    void settle();

  private:
    void add_segment(const u8* segment, size_t size, Place place, Guard guard);
    void add_token(const u8* left, const u8* right, const u8* done, u32 id);
    void enqueue(const u8* segment, size_t size, Place place);
    void look_up_the_queue();
    void look_up(const Chunks& chunks, std::span<const Worker::Event> events = {});
    void handle(const Worker::Event& event, const Chunks& chunks, u32 hits_before);
    Cutter::Inner inner_cuts() const;
    void settle(auto write_hits, auto write_chunk);

    const Encoder& encoder_;
    Worker& worker_;
    Detail detail_;
    cache::Edges minded_;
    Resolver resolver_;
    MoveReader reader_;
    bool queues_, queue_is_marked_ = false;
    // The last cut that was not an inner one, as far as the bounds have been read, and the place there.
    u32 word_start_ = 0;
    Place word_place_ = Place::kInside;
};

}  // namespace tomak
