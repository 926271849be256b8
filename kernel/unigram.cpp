// Unigram: the best-scoring path, found with one best score per position and no lattice.
#include <limits>

#include "model.h"
#include "trie.h"

namespace tomak {
namespace {

struct Unigram final : Model {
    Trie trie;
    std::vector<double> scores;
    double unknown_score = 0;
    Unknown unknown;
    ByteTokens fallback;
    Unigram(const Vocabulary& vocabulary, std::vector<u32> banned) : trie(vocabulary, std::move(banned)) {}

    // Fills in, for each position, the last token of the best path to it and where that token begins.
    void find_best_paths(Chars piece, double* best, u32* ids, u32* begins) const {
        std::fill_n(best, piece.size() + 1, -std::numeric_limits<double>::infinity());
        best[0] = 0;
        for (size_t begin = 0; begin < piece.size(); ++begin) {
            auto offer = [&, before = best[begin]](size_t end, u32 id, double score) {
                bool better = before + score > best[end];
                best[end] = std::max(best[end], before + score);
                u32 change = -u32{better};  // a branch here would be a coin toss
                ids[end] ^= (ids[end] ^ id) & change;
                begins[end] ^= (begins[end] ^ begin) & change;
            };
            Trie::Walk walk;
            bool known = trie.step(walk, piece[begin]);
            if (known && walk.value != kNone)
                offer(begin + 1, walk.value, scores[walk.value]);
            else if (best[begin] + unknown_score > best[begin + 1])
                offer(begin + 1, unknown.get(), unknown_score);
            for (size_t end = begin + 1; known && end < piece.size() && trie.step(walk, piece[end++]);)
                if (walk.value != kNone) offer(end, walk.value, scores[walk.value]);
        }
    }

    void push_unknown(Chars piece, size_t begin, size_t end, Tokens& tokens) const {
        Chars text = piece.subspan(begin, end - begin);
        u32 id = unknown.id;
        Trie::Walk walk;
        bool listed = std::all_of(text.begin(), text.end(), [&](char32_t c) { return trie.step(walk, c); });
        if (listed && walk.value != kNone) {
            id = walk.value;
        } else if (std::string_view bytes = utf8::encode(text, tokens.bytes); fallback.can_spell(bytes)) {
            for (u8 byte : bytes) tokens.push(fallback[byte], begin, end);
            return;
        }
        tokens.push(id, begin, end);
        tokens.spell_last(text);
    }

    void encode(Chars piece, Tokens& tokens) const override {
        size_t places = piece.size() + 1;
        tokens.scores.resize(places);
        tokens.numbers.resize(3 * places);
        u32 *ids = tokens.numbers.data(), *begins = ids + places, *ends = begins + places;
        std::fill_n(ids, 2 * places, 0);
        find_best_paths(piece, tokens.scores.data(), ids, begins);
        for (size_t end = piece.size(); end > 0; end = begins[end]) ends[begins[end]] = end;
        for (size_t begin = 0, end; begin < piece.size(); begin = end) {
            end = ends[begin];
            if (ids[end] != unknown.id) {
                tokens.push(ids[end], begin, end);
                continue;
            }
            while (end < piece.size() && ids[ends[end]] == unknown.id) end = ends[end];
            push_unknown(piece, begin, end, tokens);
        }
    }
};

}  // namespace

ModelPtr unigram(const Vocabulary& vocabulary, std::span<const double> scores, double unknown_score, Unknown unknown,
                 ByteTokens fallback, std::vector<u32> banned) {
    require(scores.size() >= vocabulary.id_limit(), "a Unigram token has no score");
    auto model = std::make_shared<Unigram>(vocabulary, std::move(banned));
    model->scores.assign(scores.begin(), scores.end());
    model->unknown_score = unknown_score;
    model->unknown = std::move(unknown);
    model->fallback = std::move(fallback);
    return model;
}

}  // namespace tomak
