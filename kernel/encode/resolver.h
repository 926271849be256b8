// Finds what chunks become: in the cache, or else through the steps and the model.
//
// One word waits for memory at every step of the model. With many in hand, the waits overlap.
#pragma once

#include "encode/encoder.h"
#include "encode/worker.h"

namespace tomak {

class Resolver {
  public:
    Resolver(const Encoder& encoder, Worker& worker, Detail detail)
        : encoder_(encoder),
          worker_(worker),
          detail_(detail),
          cache_(detail == Detail::kIds ? worker.id_cache : worker.alignment_cache) {
        worker.chunks.clear();
        refresh();
    }

    cache::Handle::View view() const { return cache_.view(); }

    // `position` is for the caller's own use. The text must be readable for 16 bytes.
    Chunk& add(const u8* text, u32 size, cache::Edges edges, u32 position = 0) {
        worker_.chunks.push({cache::Key::of(text, size, edges), text, size, position});
        __builtin_prefetch(view().line(worker_.chunks.back().key));
        return worker_.chunks.back();
    }

    void add_known(std::span<const u32> ids, u32 position) {
        worker_.chunks.push({{}, nullptr, 0, position, {ids.data(), u32(ids.size())}});
    }

    // Calls reach(chunk) and then write(chunk) for each of worker.chunks, in order, and forgets them. Only
    // `write` can count on a chunk's values: they may depend on what `reach` puts in worker.out.
    template <class Reach, class Write>
    void resolve(Reach reach, Write write) {
        if (worker_.chunks.empty()) return;
        resolve_together();
        for (Chunk& chunk : worker_.chunks) {
            reach(chunk);
            if (!chunk.values.data) resolve_alone(chunk);
            write(chunk);
        }
        worker_.chunks.clear();
        refresh();
    }

    // A model that reads history sees the tokens in worker.out from the start of the segment.
    size_t begin_segment(Guard guard);
    void end_segment(size_t begin);

    // How many numbers each token has in worker.out.
    size_t width() const { return detail_ == Detail::kIds ? 1 : kAlignmentWidth; }

  private:
    void refresh() { cache_.refresh(detail_ == Detail::kIds ? encoder_.caches().ids : encoder_.caches().alignments); }
    bool find(Chunk& chunk) const;
    void resolve_together();
    void resolve_alone(Chunk& chunk);
    void find_or_encode(Chunk& chunk);
    void resolve_with_its_word(Chunk& chunk);
    void note_miss(Chunk& chunk);
    void gather(const Chunk& chunk);
    void encode_misses();
    void run_model();
    void write_moves(size_t first_piece, size_t pieces_end, std::span<const u8> text);

    const Encoder& encoder_;
    Worker& worker_;
    Detail detail_;
    cache::Handle& cache_;
};

}  // namespace tomak
