#include "models/sentencepiece_rules.h"

#include "vocabulary/trie.h"

namespace tomak {
namespace {

Vocabulary selection(const Vocabulary& vocabulary, const std::vector<u32>& ids) {
    Vocabulary selected;
    for (u32 id : ids)
        if (auto token = vocabulary.token(id)) selected.add(*token, id);
    selected.index();
    return selected;
}

class UnderRules final : public Model {
  public:
    UnderRules(ModelPtr inner, const Vocabulary& vocabulary, SentencePieceRules rules)
        : inner_(std::move(inner)), rules_(std::move(rules)), reserved_(selection(vocabulary, rules_.reserved)) {}

    void encode(Chars piece, Tokens& tokens) const override {
        size_t first = tokens.ids.size(), done = 0;
        for (size_t at = 0; at < piece.size();) {
            auto [id, end] = longest_reserved(piece, at);
            if (id != kNone || piece[at] == rules_.word_start)
                encode_stretch(piece, std::exchange(done, at), at, first, tokens);
            if (id != kNone) tokens.push(id, at, done = end);
            at = end;
        }
        encode_stretch(piece, done, piece.size(), first, tokens);
    }

  private:
    std::pair<u32, size_t> longest_reserved(Chars piece, size_t at) const {
        std::pair<u32, size_t> found{kNone, at + 1};
        for (Trie::Walk walk; at < piece.size() && reserved_.step(walk, piece[at++]);)
            if (walk.value != kNone) found = {walk.value, at};
        return found;
    }

    void encode_stretch(Chars piece, size_t begin, size_t end, size_t first, Tokens& tokens) const {
        if (begin == end) return;
        size_t ids = tokens.ids.size(), spans = tokens.spans.size();
        bool tracked = std::exchange(tokens.tracked, true);
        tokens.spans.resize(ids);  // spans run parallel to ids
        inner_->encode(piece.subspan(begin, end - begin), tokens);
        tokens.tracked = tracked;

        Buffer<u32>& found = tokens.numbers;  // an id and a span for each token
        found.clear();
        for (size_t at = 0; ids + at < tokens.ids.size(); ++at) {
            Span span = tokens.spans[ids + at];
            for (size_t value : {size_t{tokens.ids[ids + at]}, begin + span.begin, begin + span.end}) found.push(value);
        }
        tokens.ids.resize(ids);
        tokens.spans.resize(spans);
        for (const u32* token = found.begin(); token < found.end(); token += 3) {
            auto expansion = rules_.expansions.find(token[0]);
            if (!expansion) {
                push(piece, token[0], token[1], token[2], first, tokens);
                continue;
            }
            for (auto [id, from, to] : *expansion) {
                require(from < to && to <= token[2] - token[1], "an expansion lies outside its token");
                push(piece, id, token[1] + from, token[1] + to, first, tokens);
            }
        }
    }

    void push(Chars piece, u32 id, size_t begin, size_t end, size_t first, Tokens& tokens) const {
        if (id != rules_.unknown) return tokens.push(id, begin, end);
        if (rules_.fallback.can_spell(utf8::encode(piece.subspan(begin, end - begin), tokens.bytes))) {
            for (size_t at = begin; at < end; ++at)
                for (u8 byte : utf8::encode(piece.subspan(at, 1), tokens.bytes))
                    tokens.push(rules_.fallback[byte], at, at + 1);
        } else if (tokens.ids.size() == first || tokens.ids.back() != id) {
            tokens.push(id, begin, end);
        } else if (tokens.tracked) {
            tokens.spans.back().end = end;
        }
    }

    ModelPtr inner_;
    SentencePieceRules rules_;
    Trie reserved_;
};

}  // namespace

ModelPtr under_sentencepiece_rules(ModelPtr inner, const Vocabulary& vocabulary, SentencePieceRules rules) {
    return std::make_shared<UnderRules>(std::move(inner), vocabulary, std::move(rules));
}

}  // namespace tomak
