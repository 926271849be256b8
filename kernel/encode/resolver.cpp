#include "encode/resolver.h"

namespace tomak {
namespace {

constexpr size_t kLongestGathered = 1 << 12;

bool same_text(const Chunk& a, const Chunk& b) {
    return a.key.low == b.key.low && a.key.high == b.key.high && a.size == b.size &&
           (a.size <= cache::kLongestKey || !std::memcmp(a.text, b.text, a.size));
}

}  // namespace

size_t Resolver::begin_segment(Guard guard) {
    worker_.buffer.guard = worker_.gathered.guard = guard;
    worker_.history_start = encoder_.parts().cuts_part_words ? SIZE_MAX : worker_.out.size();
    ++worker_.tokens.text_number;
    return worker_.out.size();
}

void Resolver::end_segment(size_t begin) {
    encoder_.parts().model->finish({worker_.out.data() + begin, worker_.out.end()}, width());
}

bool Resolver::find(Chunk& chunk) const {
    if (detail_ == Detail::kSpellings) return false;
    chunk.values = cache_.find(chunk.key, chunk.text, chunk.size);
    return chunk.values.data;
}

void Resolver::resolve_together() {
    bool may_gather = !encoder_.needs_order() && detail_ != Detail::kSpellings;
    worker_.misses.clear();
    for (Chunk& chunk : worker_.chunks) cache_.prepare(chunk.key);
    for (Chunk& chunk : worker_.chunks)
        if (!chunk.values.data && !find(chunk) && may_gather && chunk.size <= kLongestGathered) note_miss(chunk);
    if (worker_.misses.empty()) return;
    encode_misses();
    worker_.batch_values.swap(worker_.values);
    for (Chunk& chunk : worker_.chunks)
        if (chunk.miss != kNone) chunk.values = worker_.misses[chunk.miss].chunk->values;
}

void Resolver::resolve_alone(Chunk& chunk) {
    if (chunk.miss == kNone) find_or_encode(chunk);  // it may have come before in this batch
    if (!chunk.values.data) resolve_with_its_word(chunk);
}

void Resolver::find_or_encode(Chunk& chunk) {
    if (find(chunk)) return;
    worker_.misses.clear();
    worker_.misses.push({&chunk, 0, 0});
    encode_misses();
    for (auto& [at, text] : worker_.tokens.spellings)
        worker_.spellings.emplace_back(worker_.out.size() / kAlignmentWidth + at, std::move(text));
}

// For a chunk that the model is unsure of alone. Its values are what the start of its word gains by it.
void Resolver::resolve_with_its_word(Chunk& chunk) {
    auto values_of_word = [&](u32 size) {
        const u8* start = chunk.text - chunk.word_distance;
        Chunk word{cache::Key::of(start, size, {u8(chunk.word_place)}), start, size};
        find_or_encode(word);
        return word.values;
    };
    size_t before = values_of_word(chunk.word_distance).count;
    Buffer<u32>& gained = worker_.gained_values;
    gained.clear(), gained.room(1);  // null would mean unknown
    values_of_word(chunk.word_distance + chunk.size).visit([&](auto values) {
        for (u32 value : values.subspan(before)) gained.push(value & (kIdLimit - 1));
    });
    chunk.values = {gained.data(), u32(gained.size())};
}

// A new word tends to come again at once.
void Resolver::note_miss(Chunk& chunk) {
    Buffer<Worker::Miss>& misses = worker_.misses;
    u16& earlier = worker_.miss_by_hash[(chunk.key.hash() >> 32) * worker_.miss_by_hash.size() >> 32];
    if (earlier >= misses.size() || !same_text(*misses[earlier].chunk, chunk)) {
        earlier = misses.size();
        misses.push({&chunk, 0, 0});
    }
    chunk.miss = earlier;
}

void Resolver::gather(const Chunk& chunk) {
    StepBuffer &buffer = worker_.buffer, &all = worker_.gathered;
    bool tracked = detail_ != Detail::kIds, first = all.pieces.empty();
    cache::Edges edges = chunk.key.edges();
    encoder_.run_steps(chunk.text, chunk.size, edges.place(), tracked, first ? all : buffer);
    if (Buffer<Piece>& pieces = (first ? all : buffer).pieces; !pieces.empty())
        pieces[0].lacks_start = edges.place() == Place::kInWord, pieces.back().lacks_end = edges.is_unfinished();
    if (first) return;
    u32 shift = all.chars.size();
    require(shift + buffer.chars.size() < kNone, "a text grew past four billion characters; split it into documents");
    all.chars.append(buffer.chars.data(), buffer.chars.size());
    if (tracked) all.spans.append(buffer.spans.data(), buffer.spans.size());
    for (Piece piece : buffer.pieces)
        all.pieces.push({piece.begin + shift, piece.end + shift, piece.added, piece.lacks_start, piece.lacks_end});
}

// Leaves the values in worker.values, and in the cache.
void Resolver::encode_misses() {
    StepBuffer& all = worker_.gathered;
    all.pieces.clear();
    worker_.all_misses += worker_.misses.size();
    for (Worker::Miss& miss : worker_.misses) {
        gather(*miss.chunk);
        miss.pieces_end = all.pieces.size();
    }

    run_model();
    Tokens& tokens = worker_.tokens;
    if (detail_ == Detail::kIds) {
        for (Worker::Miss& miss : worker_.misses) miss.values_end = worker_.token_ends[miss.pieces_end];
        worker_.values.swap(tokens.ids);
    } else {
        worker_.values.clear();
        for (size_t first = 0; Worker::Miss& miss : worker_.misses) {
            write_moves(std::exchange(first, miss.pieces_end), miss.pieces_end, {miss.chunk->text, miss.chunk->size});
            miss.values_end = worker_.values.size();
        }
    }

    bool lasting = encoder_.parts().repeatable && detail_ != Detail::kSpellings && !tokens.provisional;
    worker_.values.room(1);  // null would mean unknown
    // The model has pushed these lines out of the processor's caches again.
    for (Worker::Miss& miss : worker_.misses) __builtin_prefetch(view().line(miss.chunk->key), 1);
    size_t begin = 0;
    const u32* unsure = tokens.unsure.begin();
    for (auto [chunk, pieces_end, end] : worker_.misses) {
        std::span values(worker_.values.data() + std::exchange(begin, end), worker_.values.data() + end);
        require(values.size() < kNone, "a word has over four billion values; split the text into documents");
        if (unsure < tokens.unsure.end() && *unsure < pieces_end) {  // only a chunk's first piece can be
            ++unsure;
            continue;
        }
        chunk->values = {values.data(), u32(values.size())};
        if (lasting) cache_.insert(chunk->key, chunk->text, chunk->size, values);
    }
}

// On all of worker.gathered. A piece's tokens begin at its place in worker.token_ends.
void Resolver::run_model() {
    const StepBuffer& all = worker_.gathered;
    Tokens& tokens = worker_.tokens;
    Buffer<u32>&out = worker_.out, &ends = worker_.token_ends;
    tokens.start(detail_ != Detail::kIds, detail_ == Detail::kSpellings);
    tokens.history = {out.data() + std::min(worker_.history_start, out.size()), out.end()};
    tokens.history_stride = width();
    ends.resize(1 + all.pieces.size());
    ends[0] = 0;
    encoder_.parts().model->encode_all(all.chars.data(), all.pieces, ends.data() + 1, tokens);
}

// Appends to worker.values the moves from the start of `text` to its end, through the tokens of its pieces.
void Resolver::write_moves(size_t first_piece, size_t pieces_end, std::span<const u8> text) {
    const Tokens& tokens = worker_.tokens;
    u32 done = 0;
    for (size_t at = first_piece; at < pieces_end; ++at) {
        Piece piece = worker_.gathered.pieces[at];
        Move::Word word = at == first_piece ? Move::kNewUnlessOpen : Move::kNewAndOpen;
        if (encoder_.parts().cuts_part_words || piece.added != kNone) word = Move::kNew;
        if (piece.lacks_start) word = Move::kSame;
        const Span* spans = worker_.gathered.spans.data() + piece.begin;
        for (u32 token = worker_.token_ends[at]; token < worker_.token_ends[at + 1]; ++token) {
            u32 begin = spans[tokens.spans[token].begin].begin, end = spans[tokens.spans[token].end - 1].end;
            Move{tokens.ids[token], begin - done, end - begin, word}.write(worker_.values);
            done = end, word = Move::kSame;
        }
        if (word != Move::kSame) Move{kNone, 0, 0, word}.write(worker_.values);  // a word with no tokens counts too
    }
    u32 left = utf8::count(text.data(), text.data() + text.size()) - done;
    if (left) Move{kNone, left, 0, Move::kSame}.write(worker_.values);
}

}  // namespace tomak
