#include "encode/pass.h"

namespace tomak {
namespace {

constexpr size_t kEnoughAside = 256, kEnoughHits = 1 << 13, kTextSpace = 1 << 15;
constexpr size_t kLongestQueued = Cutter::kWindow / 2, kEnoughQueued = Cutter::kWindow / 2 - 1;
constexpr size_t kGap = cache::kLongestKey + 1;  // before each text; as a chunk, that is never a plain hit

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

}  // namespace

Pass::Pass(const Encoder& encoder, Worker& worker, Detail detail, bool many_texts)
    : encoder_(encoder),
      worker_(worker),
      detail_(detail),
      minded_(encoder.minded_edges(detail != Detail::kIds)),
      resolver_(encoder, worker, detail),
      queues_(many_texts && !encoder.needs_order() && detail != Detail::kSpellings) {
    worker.utf8.clear();
    worker.hits.clear();
    worker.marks.clear();
    worker.queue.clear();
    worker.events.clear();
}

void Pass::add(std::span<const u32> ids) {
    if (worker_.queue.empty()) return worker_.hits.append(ids.data(), ids.size());
    if (!ids.empty()) worker_.events.push({.gap = u32(worker_.queue.size() - 1), .ids = ids});
}

void Pass::end_row(i64& position) {
    if (worker_.queue.empty()) return worker_.marks.push({worker_.hits.size(), worker_.chunks.size(), &position});
    worker_.events.push({.gap = u32(worker_.queue.size() - 1), .row_end = &position});
}

void Pass::add(Text text) {
    // The chunks that are set aside point into this buffer, so it must not move.
    Buffer<u8>& utf8 = worker_.utf8;
    if (utf8.size() + kGap + text.room_for_utf8() > kTextSpace) settle(), utf8.clear();
    if (utf8.empty()) utf8.room(kTextSpace);
    store(utf8.end(), std::array<u8, kGap>{}), utf8.resize(utf8.size() + kGap);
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
    look_up_the_queue();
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

Cutter::Inner Pass::inner_cuts() const {
    if (detail_ == Detail::kSpellings) return Cutter::Inner::kNone;
    return minded_.bits ? Cutter::Inner::kMarked : Cutter::Inner::kUnmarked;
}

void Pass::add_segment(const u8* segment, size_t size, Place place, Guard guard) {
    auto settle_if_due = [&] {
        if (worker_.chunks.size() >= kEnoughAside || worker_.hits.size() >= kEnoughHits) settle();
    };
    bool is_queued = queues_ && size <= kLongestQueued && worker_.utf8.size() <= kTextSpace;
    if (!is_queued || worker_.queue.size() >= kEnoughQueued) look_up_the_queue(), settle_if_due();
    if (is_queued) return enqueue(segment, size, place);

    size_t begin = 0;
    if (encoder_.needs_order()) settle(), begin = resolver_.begin_segment(guard);
    word_start_ = 0, word_place_ = place;
    bool spells = detail_ == Detail::kSpellings;  // which the cache cannot
    encoder_.parts().cutter.for_each_window(
        segment, size, inner_cuts(), [&](const u32* bounds, size_t count, bool marked) {
            Chunks chunks{segment, bounds, count, marked ? minded_ : cache::Edges{}};
            for (; chunks.count && (spells || place != Place::kInside); ++chunks.bounds, --chunks.count) {
                u8 edges = chunks.edges(0).bits | u8(std::exchange(place, Place::kInside));
                resolver_.add(segment + chunks.bound(0), chunks.bound(1) - chunks.bound(0), {edges},
                              worker_.hits.size());
            }
            look_up(chunks);
            settle_if_due();
        });
    if (encoder_.needs_order()) settle(), resolver_.end_segment(begin);
}

// A short text alone has too few chunks for their waits to overlap. The queue is empty or ends with an earlier text.
void Pass::enqueue(const u8* segment, size_t size, Place place) {
    Buffer<u32>& queue = worker_.queue;
    u32 start = segment - worker_.utf8.data();
    if (queue.empty()) queue.push(start - kGap);
    worker_.events.push({.gap = u32(queue.size() - 1), .start = start, .place = place});
    auto append = [&](const u32* bounds, size_t count, bool marked) {
        if (place == Place::kInside)
            ++count;
        else
            ++bounds;  // a first chunk that minds its place joins the gap
        u32* to = queue.room(count + Cutter::kPadding);
        for (size_t at = 0; at < count; at += 8)
            for (size_t four : {at, at + 4}) store(to + four, load<Four>(bounds + four) + start);
        queue.end_at(to + count);
        queue_is_marked_ |= marked;
    };
    encoder_.parts().cutter.for_each_window(segment, size, inner_cuts(), append);
}

void Pass::look_up_the_queue() {
    Buffer<u32>& queue = worker_.queue;
    if (queue.empty()) return;
    u32 last = queue.back();
    std::fill_n(queue.room(Cutter::kPadding), Cutter::kPadding, last);
    cache::Edges minded = std::exchange(queue_is_marked_, false) ? minded_ : cache::Edges{};
    look_up({worker_.utf8.data(), queue.data(), queue.size() - 1, minded}, worker_.events);
    queue.clear(), worker_.events.clear();
}

void Pass::handle(const Worker::Event& event, const Chunks& chunks, u32 hits_before) {
    if (event.row_end) return worker_.marks.push({hits_before, worker_.chunks.size(), event.row_end});
    if (!event.ids.empty()) return resolver_.add_known(event.ids, hits_before);
    word_start_ = event.start, word_place_ = event.place;
    if (event.place == Place::kInside) return;
    u8 edges = chunks.edges(event.gap).bits | u8(event.place);
    resolver_.add(chunks.text + event.start, chunks.bound(event.gap + 1) - event.start, {edges}, hits_before);
}

void Pass::look_up(const Chunks& chunks, std::span<const Worker::Event> events) {
    size_t read_up_to = 0;
    auto find_word_start = [&](size_t i) {
        size_t at = i + 1;
        while (at > read_up_to && chunks.bounds[at - 1] & Cutter::kInner) --at;
        if (at > read_up_to && chunks.bounds[at - 1] > word_start_)
            word_start_ = chunks.bounds[at - 1], word_place_ = Place::kInside;
        read_up_to = i + 1;
    };
    ++worker_.all_look_ups;
    auto event = events.begin();
    Skipped skipped[Cutter::kWindow + 2];
    for (auto [i, hits_before] : std::span(skipped, copy_hits(resolver_.view(), chunks, worker_.hits, skipped))) {
        if (event != events.end() && event->gap == i) {
            while (event != events.end() && event->gap == i) handle(*event++, chunks, hits_before);
            continue;
        }
        u32 begin = chunks.bound(i);
        Chunk& chunk = resolver_.add(chunks.text + begin, chunks.bound(i + 1) - begin, chunks.edges(i), hits_before);
        if (!chunks.minded.bits) continue;
        find_word_start(i);
        chunk.word_distance = begin - word_start_, chunk.word_place = word_place_;
    }
    while (event != events.end()) handle(*event++, chunks, worker_.hits.size());
    find_word_start(chunks.count);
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
    look_up_the_queue();
    Buffer<u32>& out = worker_.out;
    auto add_up = [&](auto moves) { reader_.read(moves, out); };
    if (detail_ != Detail::kIds) return settle(add_up, add_up);
    settle([&](auto ids) { append_padded(ids.data(), ids.size(), out); },
           [&](auto ids) { append_exactly(ids.data(), ids.size(), out); });
}

}  // namespace tomak
