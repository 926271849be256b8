// A chunk of text on its way through the steps of a pipeline.
#pragma once

#include "base/guard.h"
#include "base/utf8.h"

namespace tomak {

struct Piece {
    u32 begin, end;
    u32 added = kNone;                            // the id, if this piece is an added token
    bool lacks_start = false, lacks_end = false;  // if it is only part of a word; set after the steps

    Chars in(const char32_t* chars) const { return {chars + begin, chars + end}; }
};

// Where a chunk stands. A segment is the text between two added tokens that are matched unnormalized.
// kInWord is after an inner cut: the chunk's first piece is the rest of a word.
enum class Place : u8 { kInside, kSegmentStart, kTextStart, kInWord };

struct StepBuffer {
    Buffer<char32_t> chars, new_chars;
    Buffer<Span> spans, new_spans;  // each character's place in the chunk, kept only if `tracked`
    Buffer<Piece> pieces, new_pieces;
    Buffer<u64> scratch;
    std::string_view chunk;
    bool tracked = false;
    Place place = Place::kInside;
    Guard guard;  // by position in the chunk; right only if the chunk is a whole segment

    // Makes a chunk of UTF-8 the one piece.
    void start(const u8* bytes, size_t size, Place where, bool track) {
        chunk = {reinterpret_cast<const char*>(bytes), size};
        place = where;
        tracked = track;
        chars.clear();
        char32_t* to = chars.room(size);
        for (const u8* end = bytes + size; bytes < end;) *to++ = utf8::read(bytes);
        chars.end_at(to);
        spans.clear();
        if (tracked)
            for (u32 at = 0; at < chars.size(); ++at) spans.push({at, at + 1});
        pieces.clear();
        if (size) pieces.push({0, u32(chars.size())});
    }

    bool starts_segment() const { return place == Place::kSegmentStart || place == Place::kTextStart; }
    Chars text(Piece piece) const { return piece.in(chars.data()); }
    Span span(size_t at) const { return tracked ? spans[at] : Span{}; }

    void emit(char32_t c, Span from) {
        new_chars.push(c);
        if (tracked) new_spans.push(from);
    }
    void emit(Chars text, Span from) {
        check_growth();
        for (char32_t c : text) emit(c, from);
    }
    // Steps multiply each other's growth, so a tiny file could turn one letter into terabytes.
    static size_t longest_growth(size_t bytes) { return 65536 + 256 * bytes; }
    void check_growth() const {
        require(new_chars.size() <= longest_growth(chunk.size()),
                "The tokenizer's blocks grow a text past the limit of 256 times its length, plus 65,536 characters. "
                "Check its Replace and ByteLevel blocks.");
    }
    void keep(size_t begin, size_t end) {
        new_chars.append(chars.data() + begin, end - begin);
        if (tracked) new_spans.append(spans.data() + begin, end - begin);
    }

    // Replaces the text of every piece by what `write(piece)` emits and keeps.
    template <class Write>
    void rewrite(Write write) {
        new_chars.clear();
        new_spans.clear();
        Piece* out = pieces.begin();
        for (Piece piece : pieces) {
            u32 begin = new_chars.size();
            piece.added == kNone ? write(piece) : keep(piece.begin, piece.end);
            require(new_chars.size() < kNone, "a text grew past four billion characters; split it into documents");
            if (new_chars.size() > begin) *out++ = {begin, u32(new_chars.size()), piece.added};
        }
        check_growth();
        pieces.end_at(out);
        chars.swap(new_chars);
        spans.swap(new_spans);
    }

    // Replaces every piece by those that `cut(piece)` adds.
    template <class Cut>
    void split(Cut cut) {
        new_pieces.clear();
        for (Piece piece : pieces) piece.added == kNone ? cut(piece) : new_pieces.push(piece);
        pieces.swap(new_pieces);
    }
    void add_piece(size_t begin, size_t end, u32 added = kNone) {
        if (begin < end) new_pieces.push({u32(begin), u32(end), added});
    }
};

class Step {
  public:
    virtual ~Step() = default;
    virtual void apply(StepBuffer& buffer) const = 0;
    virtual bool depends_on_place() const { return false; }
    virtual bool reads_spans(Place) const { return false; }
};

}  // namespace tomak
