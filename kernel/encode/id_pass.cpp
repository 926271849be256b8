#include "encode/id_pass.h"

namespace tomak {
namespace {

constexpr size_t kEnoughAside = 256, kEnoughHits = 1 << 13, kTextSpace = 1 << 15;
constexpr size_t kAhead = 40;  // chunks between asking for a line and reading it

void copy_four(const u32* from, u32* to) { store(to, load<Four>(from) & (kIdLimit - 1)); }

void copy_four(const u16* from, u32* to) {
    using FourNarrow = u16 __attribute__((vector_size(8)));
    store(to, __builtin_convertvector(load<FourNarrow>(from), Four));
}

// Reads up to 16 values past the end: whole blocks seldom need a second turn of the loop.
void append_padded(const u32* ids, size_t count, Buffer<u32>& out) {
    u32 *to = out.room(count + 16), *end = to + count;
    do {
        for (size_t at : {0, 4, 8, 12}) copy_four(ids + at, to + at);
        ids += 16, to += 16;
    } while (to < end);
    out.end_at(end);
}

// Reads nothing past the end, where another thread may be writing.
template <class Id>
void append_exactly(const Id* ids, size_t count, Buffer<u32>& out) {
    u32* to = out.room(count + 1);
    if (count < 4) {
        for (size_t at = 0; at < count; ++at) to[at] = ids[at];
    } else {
        size_t last = count - 4;
        for (size_t at : {size_t{0}, std::min<size_t>(4, last), std::min<size_t>(8, last), last})
            copy_four(ids + at, to + at);
        for (size_t at = 12; at < last; at += 4) copy_four(ids + at, to + at);
    }
    out.end_at(to + count);
}

void append(cache::Values ids, Buffer<u32>& out) {
    ids.is_narrow ? append_exactly(ids.narrow(), ids.count, out) : append_exactly(ids.wide(), ids.count, out);
}

}  // namespace

IdPass::IdPass(const Encoder& encoder, Worker& worker)
    : encoder_(encoder), worker_(worker), resolver_(encoder, worker, Detail::kIds) {
    worker.utf8.clear();
    worker.hits.clear();
    worker.marks.clear();
}

void IdPass::add(Text text) {
    // The chunks that are set aside point into this buffer, so it must not move.
    Buffer<u8>& utf8 = worker_.utf8;
    if (utf8.size() + text.room_for_utf8() > kTextSpace) settle(), utf8.clear();
    if (utf8.empty()) utf8.room(kTextSpace);
    encoder_.for_each_segment(
        text, utf8, [&](auto... segment) { add_segment(segment...); },
        [&](const u8*, const u8*, u32 id) { worker_.hits.push(id); });
}

void IdPass::add_start(Text text, size_t enough) {
    auto likely_enough = [&](size_t ids) { return 4 * std::min(ids, text.size) + 32; };
    if (text.size <= likely_enough(enough)) return add(text);
    settle();
    const Buffer<u32>& out = worker_.out;
    for (size_t at = 0, end, first = out.size(); at < text.size && out.size() - first < enough; at = end) {
        end = encoder_.next_break(text, at + std::max(likely_enough(enough - (out.size() - first)), at / 2));
        add(text.slice(at, end));
        settle();
    }
}

void IdPass::add_segment(const u8* segment, size_t size, Place place, Guard guard) {
    size_t begin = 0;
    if (encoder_.needs_order()) settle(), begin = resolver_.begin_segment(guard);
    word_start_ = 0, segment_place_ = place;
    encoder_.parts().cutter.for_each_window(
        segment, size, encoder_.model_for_inner_cuts(), [&](const u32* bounds, size_t count, bool marked) {
            if (count && place != Place::kInside) {
                u8 edges = encoder_.edges(0, *++bounds).bits | u8(std::exchange(place, Place::kInside));
                resolver_.add(segment, *bounds & ~Cutter::kInner, {edges}, worker_.hits.size()), --count;
            }
            if (marked)
                simd::tuned([&] { look_up<true>(segment, bounds, count); });
            else
                simd::tuned([&] { look_up<false>(segment, bounds, count); });
            if (worker_.chunks.size() >= kEnoughAside || worker_.hits.size() >= kEnoughHits) settle();
        });
    if (encoder_.needs_order()) settle(), resolver_.end_segment(begin);
}

template <bool marked>
void IdPass::look_up(const u8* text, const u32* bounds, size_t count) {
    struct Probe {
        cache::Key key;
        const cache::Entry* line;
    } probes[Cutter::kWindow + 1];
    const cache::Handle::View view = resolver_.view();
    auto bound = [&](size_t i) { return marked ? bounds[i] & ~Cutter::kInner : bounds[i]; };
    auto edges = [&](size_t i) { return marked ? encoder_.edges(bounds[i], bounds[i + 1]) : cache::Edges{}; };
    auto ask = [&](size_t i) {
        cache::Key key = probes[i].key = cache::Key::of_short(text + bound(i), bound(i + 1) - bound(i)).with(edges(i));
        __builtin_prefetch(probes[i].line = view.line(key));
    };

    struct Other {
        u32 index, hits_before;
    } others[Cutter::kWindow + 1];
    size_t other_count = 0, hit_count = 0;
    u32* hits = worker_.hits.room(cache::kInline * count + 1);
    auto read = [&](size_t i) {
        auto [key, entry] = probes[i];
        entry += entry->low.load(std::memory_order_relaxed) != key.low;
        u64 distance = entry->distance(key), last = entry->word(1);
        size_t other = (distance | last >> 62) != 0;  // absent, further on, narrow or spilled
        store(hits + hit_count, entry->word(0));
        store(hits + hit_count + 2, last);  // the count in its top byte is masked off later
        others[other_count] = {u32(i), u32(hit_count)};
        other_count += other;
        hit_count += last >> 56 & (other - 1);
    };

    size_t ahead = std::min(count, kAhead), done = 0;
    for (size_t i = 0; i < ahead; ++i) ask(i);
    for (; done + ahead < count; ++done) ask(done + ahead), read(done);
    for (; done < count; ++done) read(done);

    size_t read_up_to = 0;
    auto find_word_start = [&](size_t i) {
        size_t at = i + 1;
        while (at > read_up_to && bounds[at - 1] & Cutter::kInner) --at;
        if (at > read_up_to) word_start_ = bounds[at - 1];
        read_up_to = i + 1;
    };
    for (auto [i, hits_before] : std::span(others, other_count)) {
        Chunk& chunk =
            resolver_.add(text + bound(i), bound(i + 1) - bound(i), edges(i), worker_.hits.size() + hits_before);
        if (!marked) continue;
        find_word_start(i);
        chunk.word_distance = bound(i) - word_start_, chunk.word_place = word_start_ ? Place::kInside : segment_place_;
    }
    find_word_start(count);
    worker_.hits.end_at(hits + hit_count);
}

void IdPass::settle() {
    Buffer<u32>&hits = worker_.hits, &out = worker_.out;
    const Worker::Mark* mark = worker_.marks.begin();
    size_t hits_done = 0, chunks_done = 0;
    auto copy_hits_up_to = [&](size_t end) {
        for (; mark < worker_.marks.end() && mark->chunks == chunks_done; ++mark)
            *mark->position = out.size() + mark->hits - hits_done;
        append_padded(hits.data() + hits_done, end - hits_done, out);
        hits_done = end;
    };
    hits.room(16);
    resolver_.resolve([&](const Chunk& chunk) { copy_hits_up_to(chunk.position); },
                      [&](const Chunk& chunk) { append(chunk.values, out), ++chunks_done; });
    copy_hits_up_to(hits.size());
    hits.clear();
    worker_.marks.clear();
}

}  // namespace tomak
