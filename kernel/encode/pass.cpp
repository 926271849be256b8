#include "encode/pass.h"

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

// Either bound may be an inner cut.
cache::Edges edges_between(u32 begin, u32 end, cache::Edges minded) {
    return {u8(((begin >> 31) * u8(Place::kInWord) | (end >> 31) * cache::Edges::kUnfinished) & minded.bits)};
}

}  // namespace

Pass::Pass(const Encoder& encoder, Worker& worker, Detail detail)
    : encoder_(encoder),
      worker_(worker),
      detail_(detail),
      minded_(encoder.minded_edges(detail != Detail::kIds)),
      resolver_(encoder, worker, detail) {
    worker.utf8.clear();
    worker.hits.clear();
    worker.marks.clear();
}

void Pass::add(Text text) {
    // The chunks that are set aside point into this buffer, so it must not move.
    Buffer<u8>& utf8 = worker_.utf8;
    if (utf8.size() + text.room_for_utf8() > kTextSpace) settle(), utf8.clear();
    if (utf8.empty()) utf8.room(kTextSpace);
    const u8* done = nullptr;
    encoder_.for_each_segment(
        text, utf8,
        [&](const u8* segment, size_t size, auto... rest) {
            add_segment(segment, size, rest...), done = segment + size;
        },
        [&](const u8* left, const u8* right, u32 id) { add_token(left, right, std::exchange(done, right), id); });
}

// An added token may take spaces that the one before it took too, and so begin before `done`.
void Pass::add_token(const u8* left, const u8* right, const u8* done, u32 id) {
    if (detail_ == Detail::kIds) return worker_.hits.push(id);
    if (detail_ == Detail::kSpellings) {
        settle();
        worker_.spellings.emplace_back(worker_.out.size() / kAlignmentWidth,
                                       utf8::decode({reinterpret_cast<const char*>(left), size_t(right - left)}));
    }
    u32 back = done && left < done ? utf8::count(left, done) : 0;
    Move{id, -back, u32(utf8::count(left, right)), Move::kNew}.write(worker_.hits);
}

void Pass::add_start(Text text, size_t enough) {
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

void Pass::add_segment(const u8* segment, size_t size, Place place, Guard guard) {
    size_t begin = 0;
    if (encoder_.needs_order()) settle(), begin = resolver_.begin_segment(guard);
    word_start_ = 0, segment_place_ = place;
    bool spells = detail_ == Detail::kSpellings;  // which the cache cannot
    encoder_.parts().cutter.for_each_window(
        segment, size, spells ? nullptr : encoder_.model_for_inner_cuts(), minded_.bits,
        [&](const u32* bounds, size_t count, bool marked) {
            for (; count && (spells || place != Place::kInside); ++bounds, --count) {
                u8 edges = edges_between(0, bounds[1], minded_).bits | u8(std::exchange(place, Place::kInside));
                u32 chunk_size = (bounds[1] & ~Cutter::kInner) - bounds[0];
                resolver_.add(segment + bounds[0], chunk_size, {edges}, worker_.hits.size());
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
void Pass::look_up(const u8* text, const u32* bounds, size_t count) {
    struct Probe {
        cache::Key key;
        const cache::Entry* line;
    } probes[Cutter::kWindow + 1];
    const cache::Handle::View view = resolver_.view();
    auto bound = [&](size_t i) { return marked ? bounds[i] & ~Cutter::kInner : bounds[i]; };
    auto edges = [&, minded = minded_](size_t i) {
        return marked ? edges_between(bounds[i], bounds[i + 1], minded) : cache::Edges{};
    };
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

void Pass::settle(auto write_hits, auto write_chunk) {
    Buffer<u32>& hits = worker_.hits;
    const Worker::Mark* mark = worker_.marks.begin();
    size_t hits_done = 0, chunks_done = 0;
    auto write_up_to = [&](size_t end) {
        write_hits(std::span<const u32>(hits.data() + hits_done, end - hits_done));
        hits_done = end;
    };
    auto reach = [&](size_t end) {
        for (; mark < worker_.marks.end() && mark->chunks == chunks_done; ++mark) {
            write_up_to(mark->hits);
            *mark->position = worker_.out.size() / resolver_.width();
            reader_ = {};
        }
        write_up_to(end);
    };
    hits.room(16);
    resolver_.resolve([&](const Chunk& chunk) { reach(chunk.position); },
                      [&](const Chunk& chunk) { chunk.values.visit(write_chunk), ++chunks_done; });
    reach(hits.size());
    hits.clear();
    worker_.marks.clear();
}

void Pass::settle() {
    Buffer<u32>& out = worker_.out;
    auto add_up = [&](auto moves) { reader_.read(moves, out); };
    if (detail_ != Detail::kIds) return settle(add_up, add_up);
    settle([&](auto ids) { append_padded(ids.data(), ids.size(), out); },
           [&](auto ids) { append_exactly(ids.data(), ids.size(), out); });
}

}  // namespace tomak
