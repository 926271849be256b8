#include "encoder.h"

#include "id_pass.h"

namespace tomak {
namespace {

constexpr size_t kLongestText = 1u << 31;

// The copy is padded, so that loops may read whole blocks past its end.
std::span<const u8> to_utf8(Text text, size_t begin, size_t end, Buffer<u8>& space) {
    size_t size = end - begin;
    space.clear();
    u8* from = space.room(size * (text.ascii ? 1 : std::min(text.width + 1, 4)) + 2 * simd::kOverrun);
    u8* to = text.ascii        ? std::copy_n(static_cast<const u8*>(text.data) + begin, size, from)
             : text.width == 1 ? simd::transcode_scalar(static_cast<const u8*>(text.data) + begin, size, from)
             : text.width == 2 ? simd::loops().transcode(static_cast<const u16*>(text.data) + begin, size, from)
                               : simd::transcode_scalar(static_cast<const u32*>(text.data) + begin, size, from);
    if (!to) throw SurrogateFound();
    require(size_t(to - from) < kLongestText,
            "over 2 GB of a text must be encoded in one piece; split it into documents");
    std::memset(to, 0, simd::kOverrun);
    return {from, to};
}

// A traced chunk begins with these numbers, and goes on with its tokens.
enum TraceHeader { kChars, kWords, kStartsInText, kEndsInText, kHeaderSize };

}  // namespace

void Worker::start_chunk(Detail detail) {
    tokens.ids.clear();
    tokens.spans.clear();
    tokens.spellings.clear();
    tokens.tracked = detail != Detail::kIds;
    tokens.spelled = detail == Detail::kSpelledTrace;
    tokens.history = {out.data() + std::min(history_start, out.size()), out.end()};
    tokens.history_stride = tokens.tracked ? kTraceWidth : 1;
    tokens.provisional = false;
}

void Worker::shed_large_buffers() {
    constexpr size_t kLarge = 1 << 20;
    if (std::max(work.chars.capacity(), work.new_chars.capacity()) > kLarge / 4) work = Work(), traced = {};
    if (tokens.ids.capacity() > kLarge / 4)
        tokens.text_number = std::exchange(tokens, Tokens()).text_number, word_chars = {}, fresh_ids = {};
    if (utf8.capacity() > kLarge) utf8 = {};
    if (out.capacity() > kLarge) out = {};
}

Encoder::Encoder(Parts parts)
    : parts_(std::move(parts)),
      batch_model_(parts_.model->reads_history() ? nullptr : dynamic_cast<const BatchModel*>(parts_.model.get())) {
    for (const auto& step : parts_.steps) {
        depends_on_place_ |= step->depends_on_place();
        for (int place = 0; place < 3; ++place) reads_spans_[place] |= step->reads_spans(Place(place));
    }
}

size_t Encoder::next_break(Text text, size_t at) const {
    if (parts_.model->reads_history()) return text.size;
    for (at = std::max<size_t>(at, 1); at < text.size; ++at) {
        char32_t before = text[at - 1], after = text[at];
        if (parts_.cutter.allows(before, after) && !(parts_.raw_tokens && parts_.raw_tokens->may_reach(before, after)))
            return at;
    }
    return text.size;
}

void Encoder::run_steps(const u8* chunk, size_t size, Place place, bool tracked, Work& work) const {
    work.start(chunk, size, place, tracked || reads_spans_[int(place)]);
    for (const auto& step : parts_.steps) step->apply(work);
}

struct Encoder::Position {
    u32 chars = 0, words = 0;
    bool in_word = false;
};

void Encoder::trace_chunk(const u8* chunk, size_t size, Place place, bool spelled, Worker& worker) const {
    Work& work = worker.work;
    Tokens& tokens = worker.tokens;
    run_steps(chunk, size, place, true, work);
    worker.start_chunk(spelled ? Detail::kSpelledTrace : Detail::kTrace);

    u32 words = work.pieces.size();
    u32 header[kHeaderSize] = {u32(utf8::count(chunk, chunk + size)), words, words && work.pieces[0].added == kNone,
                               words && work.pieces.back().added == kNone};
    worker.traced.clear();
    worker.traced.append(header, kHeaderSize);
    for (u32 word = 0; word < words; ++word) {
        Piece piece = work.pieces[word];
        size_t first = tokens.ids.size();
        if (piece.added == kNone) {
            parts_.model->encode(work.text(piece), tokens);
        } else {
            tokens.push(piece.added, 0, piece.end - piece.begin);
            tokens.spell_last(work.text(piece));
        }
        const Span* spans = work.spans.data() + piece.begin;
        for (size_t at = first; at < tokens.ids.size(); ++at) {
            u32 token[] = {tokens.ids[at], spans[tokens.spans[at].begin].begin, spans[tokens.spans[at].end - 1].end,
                           word};
            worker.traced.append(token, kTraceWidth);
        }
    }
    for (auto& [at, text] : tokens.spellings)
        worker.spellings.emplace_back(worker.out.size() / kTraceWidth + at, std::move(text));
}

void Encoder::trace_segment(const u8* segment, size_t size, Place place, bool spelled, Position& position,
                            Worker& worker) const {
    parts_.cutter.for_each_window(segment, size, [&](const u32* bounds, size_t count) {
        cache::Handle& cache = worker.trace_cache;
        cache.refresh(caches_->traces);
        auto place_at = [&](size_t i) { return bounds[i] ? Place::kInside : place; };
        auto key_at = [&](size_t i) {
            return cache::Key::of(segment + bounds[i], bounds[i + 1] - bounds[i], place_at(i));
        };
        for (size_t i = 0; i < count; ++i) __builtin_prefetch(cache.view().line(key_at(i)));
        for (size_t i = 0; i < count; ++i) cache.prepare(key_at(i));
        for (size_t i = 0; i < count; ++i) {
            const u8* chunk = segment + bounds[i];
            size_t length = bounds[i + 1] - bounds[i];
            auto trace = spelled ? std::span<const u32>{} : cache.find(key_at(i), chunk, length);
            if (!trace.data()) {
                trace_chunk(chunk, length, place_at(i), spelled, worker);
                trace = {worker.traced.data(), worker.traced.size()};
                if (parts_.repeatable && !spelled && !worker.tokens.provisional)
                    cache.insert(key_at(i), chunk, length, trace);
            }
            position.words -= !parts_.cuts_part_words && position.in_word && trace[kStartsInText];
            u32* to = worker.out.room(trace.size());
            for (const u32* token = trace.data() + kHeaderSize; token < trace.data() + trace.size();
                 token += kTraceWidth) {
                *to++ = token[0];
                *to++ = token[1] + position.chars;
                *to++ = token[2] + position.chars;
                *to++ = token[3] + position.words;
            }
            worker.out.end_at(to);
            position.chars += trace[kChars];
            position.words += trace[kWords];
            if (trace[kWords]) position.in_word = trace[kEndsInText] & 1;
        }
    });
}

void Encoder::encode(Text text, size_t begin, size_t end, Detail detail, Worker& worker) const {
    std::span<const u8> bytes = to_utf8(text, begin, end, worker.utf8);
    const u8 *start = bytes.data(), *done = start;
    Position position;
    auto encode_up_to = [&](const u8* stop) {
        if (stop <= done) return;
        Place place = done > start              ? Place::kSegmentStart
                      : begin || text.continued ? Place::kInside
                                                : Place::kTextStart;
        if (!depends_on_place_) place = Place::kInside;
        size_t first = worker.out.size();
        worker.history_start = parts_.cuts_part_words ? SIZE_MAX : first;
        ++worker.tokens.text_number;
        if (detail == Detail::kIds)
            IdPass(*this, worker).run(done, stop - done, place);
        else
            trace_segment(done, stop - done, place, detail == Detail::kSpelledTrace, position, worker);
        parts_.model->finish({worker.out.data() + first, worker.out.end()}, detail == Detail::kIds ? 1 : kTraceWidth);
    };
    auto add_token = [&](const u8* left, const u8* right, u32 id) {
        encode_up_to(left);
        if (detail == Detail::kSpelledTrace)
            worker.spellings.emplace_back(worker.out.size() / kTraceWidth,
                                          utf8::decode({reinterpret_cast<const char*>(left), size_t(right - left)}));
        worker.out.push(id);
        if (detail != Detail::kIds) {
            if (left < done) position.chars -= utf8::count(left, done);  // spaces that the last token absorbed
            worker.out.push(position.chars);
            worker.out.push(position.chars += utf8::count(left, right));
            worker.out.push(position.words++);
            position.in_word = false;
        }
        done = right;
    };
    if (parts_.raw_tokens) parts_.raw_tokens->for_each_match(start, start + bytes.size(), add_token);
    encode_up_to(start + bytes.size());
}

}  // namespace tomak
