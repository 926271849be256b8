// WordLevel and WordPiece.
#include <optional>

#include "models/model.h"
#include "vocabulary/trie.h"

namespace tomak {
namespace {

struct WordLevel final : Model {
    VocabularyPtr vocabulary;
    Unknown unknown;
    std::vector<u32> banned;

    void encode(Chars piece, Tokens& tokens) const override {
        u32 id = vocabulary->find(utf8::encode(piece, tokens.bytes));
        if (id == kNone || std::binary_search(banned.begin(), banned.end(), id)) id = unknown.get();
        tokens.push(id, 0, piece.size());
    }
};

struct WordPiece final : Model {
    VocabularyPtr vocabulary;
    Trie trie;
    Unknown unknown;
    size_t longest_word = 0;
    Trie::Walk after_prefix;
    WordPiece(VocabularyPtr given, std::vector<u32> banned)
        : vocabulary(std::move(given)), trie(*vocabulary, std::move(banned)) {}

    bool spell(Chars piece, Trie::Walk walk, Tokens& tokens) const {
        for (size_t begin = 0, end = 0; begin < piece.size(); begin = end, walk = after_prefix) {
            u32 id = kNone;
            for (size_t at = begin; at < piece.size() && trie.step(walk, piece[at++]);) {
                end = walk.value == kNone ? end : at;
                id = walk.value == kNone ? id : walk.value;
            }
            if (id == kNone) return false;
            tokens.push(id, begin, end);
        }
        return true;
    }

    void encode_from(Trie::Walk start, Chars piece, Tokens& tokens) const {
        size_t ids = tokens.ids.size(), spans = tokens.spans.size();
        if (piece.size() <= longest_word && spell(piece, start, tokens)) return;
        tokens.ids.resize(ids);
        tokens.spans.resize(spans);
        tokens.push(unknown.get(), 0, piece.size());
    }

    void encode(Chars piece, Tokens& tokens) const override { encode_from({}, piece, tokens); }

    void encode_all(const char32_t* chars, std::span<const Piece> pieces, u32* ends, Tokens& tokens) const override {
        for (Piece piece : pieces) {
            if (piece.added != kNone)
                tokens.push_added(piece.added, piece.in(chars));
            else
                encode_from(piece.lacks_start ? after_prefix : Trie::Walk{}, piece.in(chars), tokens);
            *ends++ = tokens.ids.size();
        }
    }

    // The longest match stops at a place that no token spans. But one part that cannot be spelled would make the whole
    // word unknown, so every letter of the word must be a token, with the prefix and without it.
    InnerCuts inner_cuts() const override {
        return {.allowed = longest_word >= InnerCuts::kLongestRun, .minds_start = true, .whole_runs = true};
    }

    void list_spanned_pairs(SpannedPairs& pairs) const override {
        for (size_t entry = 0; entry < vocabulary->size(); ++entry) pairs.add(utf8::span(vocabulary->token_at(entry)));
        auto is_token = [&](Trie::Walk walk, char32_t c) { return trie.step(walk, c) && walk.value != kNone; };
        for (char32_t c = 0x800; c < 0x10000; ++c)
            if (!is_token({}, c) || !is_token(after_prefix, c)) pairs.hold_on_to(c);
    }
};

}  // namespace

ModelPtr word_level(VocabularyPtr vocabulary, Unknown unknown, std::vector<u32> banned) {
    auto model = std::make_shared<WordLevel>();
    std::sort(banned.begin(), banned.end());
    model->vocabulary = std::move(vocabulary);
    model->unknown = std::move(unknown);
    model->banned = std::move(banned);
    return model;
}

ModelPtr word_piece(VocabularyPtr vocabulary, Unknown unknown, std::u32string prefix, size_t longest_word,
                    std::vector<u32> banned) {
    auto model = std::make_shared<WordPiece>(std::move(vocabulary), std::move(banned));
    model->unknown = std::move(unknown);
    model->longest_word = longest_word;
    for (char32_t c : prefix)
        if (!model->trie.step(model->after_prefix, c)) model->after_prefix.children = 0;
    return model;
}

}  // namespace tomak
