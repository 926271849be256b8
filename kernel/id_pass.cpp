#include "id_pass.h"

namespace tomak {
namespace {

using Four = u32 __attribute__((vector_size(16)));

// Reads up to 16 values past the end: whole blocks seldom need a second turn of the loop.
void append_padded(const u32* ids, size_t count, Buffer<u32>& out) {
    u32 *to = out.room(count + 16), *end = to + count;
    do {
        std::memcpy(to, ids, 16 * sizeof(u32));
        ids += 16, to += 16;
    } while (to < end);
    out.end_at(end);
}

// Reads nothing past the end, where another thread may be writing.
void append_exactly(const u32* ids, size_t count, Buffer<u32>& out) {
    u32* to = out.room(count + 1);
    auto copy_four = [&](size_t at) {
        Four four = load<Four>(ids + at) & (kIdLimit - 1);
        std::memcpy(to + at, &four, sizeof four);
    };
    if (count < 4) {
        for (size_t at = 0; at < count; ++at) to[at] = ids[at];
    } else {
        size_t last = count - 4;
        for (size_t at : {0, 4, 8}) copy_four(std::min(at, last));
        for (size_t at = 12; at < last; at += 4) copy_four(at);
        copy_four(last);
    }
    out.end_at(to + count);
}

}  // namespace

void IdPass::run(const u8* segment, size_t size, Place place) {
    segment_ = segment;
    place_ = place;
    worker_.id_cache.refresh(encoder_.caches().ids);
    encoder_.parts().cutter.for_each_window(segment, size, [&](const u32* bounds, size_t count) {
        for (size_t at = 0; at < count; at += kBatch) {
            look_up(bounds + at, std::min(kBatch, count - at));
            if (aside_count_ >= kEnoughAside || hit_count_ >= kEnoughHits) settle();
        }
    });
    settle();
}

void IdPass::look_up(const u32* bounds, size_t count) {
    struct {
        cache::Key key;
        const cache::Entry* line;
    } probes[kBatch];
    const cache::Handle& cache = worker_.id_cache;
    const cache::Handle::View view = cache.view();
    const u8* text = segment_;
    for (size_t i = 0, begin = bounds[0]; i < count; ++i) {
        size_t end = bounds[i + 1];
        cache::Key key = probes[i].key = cache::Key::of_short(text + begin, end - begin);
        __builtin_prefetch(probes[i].line = view.line(key));
        begin = end;
    }
    if (!bounds[0] && place_ != Place::kInside)
        probes[0].line = view.line(probes[0].key = cache::Key::of(text, bounds[1], place_));

    struct {
        u32 index, hits_before;
    } others[kBatch];
    size_t other_count = 0, hits = hit_count_;
    for (size_t i = 0; i < count; ++i) {
        auto [key, entry] = probes[i];
        entry += entry->distance(key) != 0;
        u64 distance = entry->distance(key), first = entry->word(0), last = entry->word(1);
        size_t other = (distance | last >> 63) != 0;  // absent, further on, or spilled
        u64 ids[] = {first, last << 8 >> 8};
        std::memcpy(hits_ + hits, &ids[0], 8);
        std::memcpy(hits_ + hits + 2, &ids[1], 8);
        others[other_count] = {u32(i), u32(hits)};
        other_count += other;
        hits += last >> 56 & (other - 1);
    }
    hit_count_ = hits;

    for (auto [i, hits_before] : std::span(others, other_count)) {
        Aside& chunk = aside_[aside_count_++];
        chunk = {{}, text + bounds[i], nullptr, bounds[i + 1] - bounds[i], 0, hits_before, kNone, 0};
        __builtin_prefetch(view.line(chunk.key = cache::Key::of(chunk.chunk, chunk.size, place_of(chunk))));
    }
}

void IdPass::settle() {
    std::span<Aside> chunks(aside_, aside_count_);
    cache::Handle& cache = worker_.id_cache;
    worker_.word_chars.clear();
    worker_.word_ends.clear();
    worker_.fresh_ids.clear();
    for (Aside& chunk : chunks) cache.prepare(chunk.key);
    for (Aside& chunk : chunks) {
        std::span<const u32> ids = cache.find(chunk.key, chunk.chunk, chunk.size);
        chunk.ids = ids.data();
        chunk.count = ids.size();
        if (!chunk.ids && encoder_.batch_model()) gather_words(chunk);
    }
    if (!worker_.word_ends.empty()) encode_gathered();

    size_t hits_done = 0;
    for (Aside& chunk : chunks) {
        append_padded(hits_ + hits_done, chunk.hits_before - hits_done, worker_.out);
        hits_done = chunk.hits_before;
        if (chunk.words_end)
            append_padded(worker_.fresh_ids.data() + chunk.fresh, chunk.count, worker_.out);
        else if (chunk.ids)
            append_exactly(chunk.ids, chunk.count, worker_.out);
        else
            encode_alone(chunk);
    }
    append_padded(hits_ + hits_done, hit_count_ - hits_done, worker_.out);
    hit_count_ = aside_count_ = 0;

    if (!encoder_.parts().repeatable || chunks.empty()) return;
    for (Aside& chunk : chunks)
        if (chunk.fresh != kNone && !cache.find(chunk.key, chunk.chunk, chunk.size).data())  // it may have come twice
            cache.insert(chunk.key, chunk.chunk, chunk.size, {worker_.fresh_ids.data() + chunk.fresh, chunk.count});
    cache.refresh(encoder_.caches().ids);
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
    append_padded(tokens.ids.data(), chunk.count = tokens.ids.size(), worker_.out);
    if (tokens.provisional || chunk.size > cache::kLongestChunk) return;
    chunk.fresh = worker_.fresh_ids.size();
    append_padded(tokens.ids.data(), chunk.count, worker_.fresh_ids);
    worker_.fresh_ids.room(16);
}

}  // namespace tomak
