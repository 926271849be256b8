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
    Trie trie;
    Unknown unknown;
    size_t longest_word = 0;
    Trie::Walk after_prefix;
    WordPiece(const Vocabulary& vocabulary, std::vector<u32> banned) : trie(vocabulary, std::move(banned)) {}

    bool spell(Chars piece, Tokens& tokens) const {
        Trie::Walk walk;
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

    void encode(Chars piece, Tokens& tokens) const override {
        size_t ids = tokens.ids.size(), spans = tokens.spans.size();
        if (piece.size() <= longest_word && spell(piece, tokens)) return;
        tokens.ids.resize(ids);
        tokens.spans.resize(spans);
        tokens.push(unknown.get(), 0, piece.size());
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

ModelPtr word_piece(const Vocabulary& vocabulary, Unknown unknown, std::u32string prefix, size_t longest_word,
                    std::vector<u32> banned) {
    auto model = std::make_shared<WordPiece>(vocabulary, std::move(banned));
    model->unknown = std::move(unknown);
    model->longest_word = longest_word;
    for (char32_t c : prefix)
        if (!model->trie.step(model->after_prefix, c)) model->after_prefix.children = 0;
    return model;
}

}  // namespace tomak
