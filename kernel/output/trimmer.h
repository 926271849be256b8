// Moves tokens' offsets inward by the spaces at their ends. Python's `Run._trim` is the definition.
#pragma once

#include "base/code_table.h"
#include "base/text.h"
#include "steps/step_buffer.h"
#include "vocabulary/vocabulary.h"

namespace tomak {

class Trimmer {
  public:
    // `declined` are the ids whose text in an encoding may differ from the vocabulary's.
    Trimmer(const Vocabulary& vocabulary, CodeTable spaces, std::span<const u32> declined)
        : spaces_(std::move(spaces)), edges_(vocabulary.id_limit()) {
        std::u32string token;
        for (size_t id = 0; id < edges_.size(); ++id) {
            utf8::decode(vocabulary.token(id).value_or(""), token);
            size_t size = token.size(), leading = count_spaces(size, [&](size_t i) { return token[i]; }),
                   trailing = count_spaces(size, [&](size_t i) { return token[size - 1 - i]; });
            edges_[id] = {u8(leading), u8(trailing), leading == size, std::max(leading, trailing) > 255};
        }
        for (u32 id : declined) {
            require(id < kIdLimit, "an id is too large");
            edges_.resize(std::max<size_t>(edges_.size(), id + 1));
            edges_[id].declined = true;
        }
    }

    // Nothing if the token is declined.
    std::optional<Span> trim(u32 id, Span span, const Text& text, bool spares_one_space) const {
        Edges edges = id < edges_.size() ? edges_[id] : Edges{};
        if (edges.declined || span.begin > span.end || span.end > text.size) return std::nullopt;
        u32 leading = spares_one_space && edges.leading == 1 ? 0 : edges.leading, trailing = edges.trailing;
        // The usual token needs no branch on whether it starts with a space.
        if (!trailing && leading <= 1 && span.begin < span.end)
            return Span{span.begin + (leading & (spaces_[text[span.begin]] != 0)), span.end};
        if (!edges.blank) {
            u32 size = span.end - span.begin;
            leading = count_spaces(std::min(leading, size), [&](size_t i) { return text[span.begin + i]; });
            trailing = count_spaces(std::min(trailing, size), [&](size_t i) { return text[span.end - 1 - i]; });
        }
        u32 begin = std::min(span.begin + leading, span.end);
        return Span{begin, span.end >= trailing ? std::max(span.end - trailing, begin) : span.end};
    }

  private:
    struct Edges {
        u8 leading, trailing;
        bool blank, declined;
    };

    template <class CharAt>
    size_t count_spaces(size_t most, CharAt char_at) const {
        size_t count = 0;
        while (count < most && spaces_[char_at(count)]) ++count;
        return count;
    }

    CodeTable spaces_;
    std::vector<Edges> edges_;  // by id
};

}  // namespace tomak
