// The fast path: the ids of one segment.
//
// Memory is the cost here, so nothing waits for it alone. One loop makes keys and asks for their cache
// lines; the next copies out the plain hits without a branch, and sets the other chunks aside. Those
// are settled some dozens at a time, and their ids spliced in.
#pragma once

#include "encoder.h"

namespace tomak {

class IdPass {
  public:
    IdPass(const Encoder& encoder, Worker& worker) : encoder_(encoder), worker_(worker) {}
    void run(const u8* segment, size_t size, Place place);

  private:
    static constexpr size_t kBatch = 128, kEnoughAside = 96, kEnoughHits = 2048;

    struct Aside {
        cache::Key key;
        const u8* chunk;
        const u32* ids;  // null until they are known
        u32 size, count;
        u32 hits_before;
        u32 fresh;      // where its ids are in worker.fresh_ids, or kNone if they are not to be cached
        u32 words_end;  // in the batch for the model, or 0 if it is not in it
    };

    void look_up(const u32* bounds, size_t count);
    void settle();
    void gather_words(Aside& chunk);
    void encode_gathered();
    void encode_alone(Aside& chunk);
    Place place_of(const Aside& chunk) const { return chunk.chunk == segment_ ? place_ : Place::kInside; }

    const Encoder& encoder_;
    Worker& worker_;
    const u8* segment_;
    Place place_;
    size_t hit_count_ = 0, aside_count_ = 0;
    u32 hits_[kEnoughHits + cache::kInline * kBatch + 16];
    Aside aside_[kEnoughAside + kBatch];
};

}  // namespace tomak
