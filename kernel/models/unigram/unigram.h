// What the Unigram searches share: the tokens that could stand at each place, and how a path becomes tokens.
#pragma once

#include <limits>

#include "models/model.h"
#include "vocabulary/trie.h"

namespace tomak {

struct UnigramOptions {
    std::vector<double> scores;
    double unknown_score = 0;
    Unknown unknown;
    ByteTokens fallback;
    std::vector<u32> banned;
    bool bytes_span_run = true;  // if not, a fallback byte has the span of just its character
};

// The path with the highest sum.
ModelPtr unigram(VocabularyPtr vocabulary, UnigramOptions options);
// The same, but summed in 32 bits from the start of the segment.
ModelPtr running_unigram(VocabularyPtr vocabulary, UnigramOptions options);
// A path drawn with weight exp(alpha * sum), from the `best` highest or, if that is 0, from all.
ModelPtr sampling_unigram(const Vocabulary& vocabulary, UnigramOptions options, double alpha, size_t best);

class Lattice : public Model {
  public:
    Lattice(const Vocabulary& vocabulary, UnigramOptions options)
        : options_(std::move(options)), trie_(vocabulary, options_.banned) {
        require(options_.scores.size() >= vocabulary.id_limit(), "a Unigram token has no score");
    }

  protected:
    // For each position, the last token of a path to it and where that token begins.
    struct Paths {
        u32 *ids, *begins, *ends;
        Paths(size_t size, Tokens& space) {
            space.numbers.resize(3 * ++size);
            ids = space.numbers.data(), begins = ids + size, ends = begins + size;
            std::fill_n(ids, 2 * size, 0);
        }
        void set_if(bool better, size_t begin, size_t end, u32 id) const {
            u32 change = -u32{better};  // a branch here would be a coin toss
            ids[end] ^= (ids[end] ^ id) & change;
            begins[end] ^= (begins[end] ^ begin) & change;
        }
    };

    // Calls token(end, id) for each token that starts at `begin`, and unknown() if none is one character long.
    template <class Token, class Missing>
    void for_each_token(Chars piece, size_t begin, Token token, Missing unknown) const {
        Trie::Walk walk;
        bool known = trie_.step(walk, piece[begin]);
        known&& walk.value != kNone ? token(begin + 1, walk.value) : unknown();
        for (size_t end = begin + 1; known && end < piece.size() && trie_.step(walk, piece[end++]);)
            if (walk.value != kNone) token(end, walk.value);
    }

    // The end of the run of characters from `begin` on that no token holds. Every path takes it in unknown steps.
    size_t end_of_foreign(Chars piece, size_t begin) const {
        while (begin < piece.size() && trie_.is_foreign(piece[begin])) ++begin;
        return begin;
    }

    // Writes the path that reaches the end, and calls after_unknown(begin, end) for each run of unknown characters.
    template <class AfterUnknown>
    void push_path(Chars piece, Paths paths, Tokens& tokens, AfterUnknown after_unknown) const {
        auto [ids, begins, ends] = paths;
        for (size_t end = piece.size(); end > 0; end = begins[end]) ends[begins[end]] = end;
        for (size_t begin = 0, end; begin < piece.size(); begin = end) {
            end = ends[begin];
            if (ids[end] != options_.unknown.id) {
                tokens.push(ids[end], begin, end);
                continue;
            }
            while (end < piece.size() && ids[ends[end]] == options_.unknown.id) end = ends[end];
            push_unknown(piece, begin, end, tokens);
            after_unknown(begin, end);
        }
    }
    void push_path(Chars piece, Paths paths, Tokens& tokens) const {
        push_path(piece, paths, tokens, [](size_t, size_t) {});
    }

    UnigramOptions options_;
    Trie trie_;

  private:
    void push_unknown(Chars piece, size_t begin, size_t end, Tokens& tokens) const;
};

}  // namespace tomak
