// Unigram: the best-scoring path, found with one best score per position.
#include "models/unigram/unigram.h"

namespace tomak {

void Lattice::push_unknown(Chars piece, size_t begin, size_t end, Tokens& tokens) const {
    Chars text = piece.subspan(begin, end - begin);
    u32 id = options_.unknown.id;
    Trie::Walk walk;
    bool listed = std::all_of(text.begin(), text.end(), [&](char32_t c) { return trie_.step(walk, c); });
    if (listed && walk.value != kNone) {
        id = walk.value;
    } else if (std::string_view bytes = utf8::encode(text, tokens.bytes); options_.fallback.can_spell(bytes)) {
        size_t stop = begin;
        for (u8 byte : bytes) {
            stop += !utf8::is_continuation(byte);
            Span span = options_.bytes_span_run ? Span{u32(begin), u32(end)} : Span{u32(stop - 1), u32(stop)};
            tokens.push(options_.fallback[byte], span.begin, span.end);
        }
        return;
    }
    tokens.push(id, begin, end);
    tokens.spell_last(text);
}

namespace {

struct Unigram final : Lattice {
    using Lattice::Lattice;

    void encode(Chars piece, Tokens& tokens) const override {
        Paths paths(piece.size(), tokens);
        tokens.scores.resize(piece.size() + 1);
        double* best = tokens.scores.data();
        const double* scores = options_.scores.data();
        std::fill_n(best, piece.size() + 1, -std::numeric_limits<double>::infinity());
        best[0] = 0;
        for (size_t begin = 0; begin < piece.size(); ++begin) {
            auto offer = [&, before = best[begin]](size_t end, u32 id, double score) {
                paths.set_if(before + score > best[end], begin, end, id);
                best[end] = std::max(best[end], before + score);
            };
            for_each_token(
                piece, begin, [&](size_t end, u32 id) { offer(end, id, scores[id]); },
                [&] {
                    if (best[begin] + options_.unknown_score > best[begin + 1])
                        offer(begin + 1, options_.unknown.get(), options_.unknown_score);
                });
        }
        push_path(piece, paths, tokens);
    }
};

}  // namespace

ModelPtr unigram(const Vocabulary& vocabulary, UnigramOptions options) {
    return std::make_shared<Unigram>(vocabulary, std::move(options));
}

}  // namespace tomak
