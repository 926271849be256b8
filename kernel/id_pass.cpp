#include "id_pass.h"

namespace tomak {
namespace {

using Four = u32 __attribute__((vector_size(16)));

void copy_four_ids(const u32* from, u32* to) {
    Four ids = load<Four>(from) & (kIdLimit - 1);
    std::memcpy(to, &ids, sizeof ids);
}

// Reads up to 16 values past the end: whole blocks seldom need a second turn of the loop.
void append_ids(const u32* ids, size_t count, Buffer<u32>& out) {
    u32 *to = out.room(count + 16), *end = to + count;
    do {
        for (int i = 0; i < 4; ++i, ids += 4, to += 4) copy_four_ids(ids, to);
    } while (to < end);
    out.end_at(end);
}

}  // namespace

void IdPass::run(const u8* segment, size_t size, Place place) {
    segment_ = segment;
    place_ = place;
    encoder_.parts().cutter.for_each_window(segment, size, [&](const u32* bounds, size_t count) {
        for (size_t at = 0; at < count; at += kBatch) {
            look_up(bounds + at, std::min(kBatch, count - at));
            if (aside_count_ >= kEnoughAside || hit_count_ >= kEnoughHits) settle();
        }
    });
    settle();
}

void IdPass::look_up(const u32* bounds, size_t count) {
    Cache::Key keys[kBatch];
    const Cache::Entry* lines[kBatch];
    const Cache& cache = worker_.id_cache;
    const Cache::View view = cache.view();
    const u8* text = segment_;
    for (size_t i = 0; i < count; ++i) {
        Cache::Key key = keys[i] = Cache::key_of(text + bounds[i], bounds[i + 1] - bounds[i]);
        __builtin_prefetch(lines[i] = view.line(Cache::hash_of(key)));
    }
    if (!bounds[0] && place_ != Place::kInside) {
        Cache::mark(keys[0], place_);
        lines[0] = view.line(Cache::hash_of(keys[0]));
    }

    struct {
        u32 index, hits_before;
    } others[kBatch];
    size_t other_count = 0, hits = hit_count_;
    for (size_t i = 0; i < count; ++i) {
        const Cache::Entry* entry = lines[i] + (lines[i]->distance(keys[i]) != 0);
        size_t found = entry->count();
        bool plain = (entry->distance(keys[i]) | found >> 7) == 0;  // a spilled entry counts 255
        copy_four_ids(entry->value, hits_ + hits);
        others[other_count] = {u32(i), u32(hits)};
        other_count += !plain;
        hits += found & -size_t{plain};
    }
    hit_count_ = hits;

    for (auto [i, hits_before] : std::span(others, other_count)) {
        u64 hash = Cache::hash_of(keys[i]);
        cache.prepare(keys[i], hash);
        aside_[aside_count_++] = {keys[i], hash, text + bounds[i], nullptr, bounds[i + 1] - bounds[i], 0, hits_before,
                                  kNone,   0};
    }
}

void IdPass::settle() {
    std::span<Aside> chunks(aside_, aside_count_);
    Cache& cache = worker_.id_cache;
    worker_.word_chars.clear();
    worker_.word_ends.clear();
    worker_.fresh_ids.clear();
    for (Aside& chunk : chunks) {
        std::span<const u32> ids = cache.find(chunk.key, chunk.hash, chunk.chunk, chunk.size);
        chunk.ids = ids.data();
        chunk.count = ids.size();
        if (!chunk.ids && encoder_.batch_model()) gather_words(chunk);
    }
    if (!worker_.word_ends.empty()) encode_gathered();

    size_t hits_done = 0;
    for (Aside& chunk : chunks) {
        append_ids(hits_ + hits_done, chunk.hits_before - hits_done, worker_.out);
        hits_done = chunk.hits_before;
        if (chunk.words_end)
            chunk.ids = worker_.fresh_ids.data() + chunk.fresh;
        else if (!chunk.ids)
            encode_alone(chunk);
        append_ids(chunk.ids, chunk.count, worker_.out);
    }
    append_ids(hits_ + hits_done, hit_count_ - hits_done, worker_.out);
    hit_count_ = aside_count_ = 0;

    if (!encoder_.parts().repeatable) return;
    for (Aside& chunk : chunks)
        if (chunk.fresh != kNone &&
            !cache.find(chunk.key, chunk.hash, chunk.chunk, chunk.size).data())  // it may have come twice
            cache.insert(chunk.key, chunk.hash, chunk.chunk, chunk.size,
                         {worker_.fresh_ids.data() + chunk.fresh, chunk.count});
}

// Chunks with added tokens, or with nothing for the model, are left to `encode_alone`.
void IdPass::gather_words(Aside& chunk) {
    if (!encoder_.parts().repeatable || chunk.size > (1 << 20)) return;
    Work& work = worker_.work;
    encoder_.run_steps(chunk.chunk, chunk.size, place_of(chunk), false, work);
    auto is_added = [](Piece piece) { return piece.added != kNone; };
    if (work.pieces.empty() || std::any_of(work.pieces.begin(), work.pieces.end(), is_added)) return;
    for (Piece piece : work.pieces) {
        worker_.word_chars.append(work.chars.data() + piece.begin, piece.end - piece.begin);
        worker_.word_ends.push(worker_.word_chars.size());
    }
    chunk.words_end = worker_.word_ends.size();
}

void IdPass::encode_gathered() {
    Buffer<u32>& ends = worker_.word_ends;
    worker_.start_chunk(Detail::kIds);
    encoder_.batch_model()->encode_all({worker_.word_chars.data(), worker_.word_chars.size()},
                                       {ends.data(), ends.size()}, worker_.tokens);
    worker_.fresh_ids.swap(worker_.tokens.ids);
    worker_.fresh_ids.room(16);
    u32 done = 0;
    for (Aside& chunk : std::span(aside_, aside_count_))
        if (chunk.words_end) {
            chunk.fresh = std::exchange(done, ends[chunk.words_end - 1]);
            chunk.count = done - chunk.fresh;
        }
}

void IdPass::encode_alone(Aside& chunk) {
    Work& work = worker_.work;
    Tokens& tokens = worker_.tokens;
    encoder_.run_steps(chunk.chunk, chunk.size, place_of(chunk), false, work);
    worker_.start_chunk(Detail::kIds);
    for (Piece piece : work.pieces)
        piece.added == kNone ? encoder_.parts().model->encode(work.text(piece), tokens) : tokens.ids.push(piece.added);
    tokens.ids.room(16);
    chunk.ids = tokens.ids.data();
    chunk.count = tokens.ids.size();
    if (tokens.provisional || chunk.size > Cache::kLongestChunk) return;
    chunk.fresh = worker_.fresh_ids.size();
    append_ids(chunk.ids, chunk.count, worker_.fresh_ids);
}

}  // namespace tomak
