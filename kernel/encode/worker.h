// What one thread needs to encode. A worker serves one encoder, and outlives calls.
#pragma once

#include "encode/cache.h"
#include "encode/moves.h"
#include "models/model.h"

namespace tomak {

// How much is reported about each token.
enum class Detail { kIds, kAlignment, kSpellings };
using Spellings = std::vector<std::pair<size_t, std::u32string>>;

// The raw text between two safe cuts.
struct Chunk {
    cache::Key key;
    const u8* text;
    u32 size;
    u32 position = 0;        // in the output of the pass that made it
    cache::Values values{};  // its ids or its moves, once they are known
    // After an inner cut: how many bytes back the last other cut lies, and the place there.
    u16 word_distance = 0;
    Place word_place = Place::kInside;
    u32 miss = kNone;  // which of Worker::misses it equals
};

struct Worker {
    struct Miss {
        Chunk* chunk;
        size_t pieces_end, values_end;
    };
    struct Mark {
        size_t hits, chunks;
        i64* position;
    };
    // What comes between the queued chunks of two segments: ids, the end of a row, or else the second's start.
    struct Event {
        u32 gap;  // the chunk that stands for the space between them
        std::span<const u32> ids = {};
        i64* row_end = nullptr;
        u32 start = 0;
        Place place = Place::kInside;
    };

    cache::Handle id_cache, alignment_cache;

    // For the pass.
    Buffer<u8> utf8;
    Buffer<u32> hits;
    Buffer<Chunk> chunks;
    Buffer<Mark> marks;
    Buffer<u32> queue;  // the bounds in `utf8` of chunks that are not looked up yet
    Buffer<Event> events;
    size_t all_look_ups = 0;  // for tests of the queue

    // For the resolver.
    Buffer<Miss> misses;
    size_t all_misses = 0;                 // for tests of the cache
    std::array<u16, 2048> miss_by_hash{};  // never cleared: an entry counts only if its chunk is equal
    StepBuffer buffer, gathered;
    Tokens tokens;
    Buffer<u32> token_ends, values, batch_values, gained_values;

    Buffer<u32> out;
    size_t history_start = 0;  // in `out`; past its end if every word starts afresh
    Spellings spellings;       // by the token's position in `out`

    void shed_large_buffers() {
        constexpr size_t kLarge = 1 << 20;
        auto is_large = [](auto&... buffers) { return (buffers.capacity() | ...) > kLarge / 4; };
        if (is_large(buffer.chars, buffer.new_chars, gathered.chars, tokens.ids, values, batch_values, gained_values)) {
            buffer = StepBuffer(), gathered = StepBuffer();
            tokens.text_number = std::exchange(tokens, Tokens()).text_number;
            token_ends = {}, values = {}, batch_values = {}, gained_values = {};
        }
        if (utf8.capacity() > kLarge) utf8 = {};
        if (out.capacity() > kLarge) out = {}, hits = {};
    }
};

}  // namespace tomak
