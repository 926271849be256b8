// The normalizer that applies a charsmap by longest match, and tidies spaces in the same pass.
#include "steps/charsmap.h"
#include "vocabulary/trie.h"

namespace tomak::steps {
namespace {

struct MapLongest final : Step {
    std::shared_ptr<const Charsmap> map;
    Trie kept;
    CodeTable parts;  // each character's KeyParts
    SpaceRules rules;
    MapLongest(std::shared_ptr<const Charsmap> map, const Vocabulary& kept, CodeTable parts, SpaceRules rules)
        : map(std::move(map)), kept(kept), parts(std::move(parts)), rules(rules) {}

    bool depends_on_place() const override { return true; }

    // Most letters begin a key, with an accent after them. So the next character is looked at before the trie is.
    bool may_begin_key(const char32_t* at, const char32_t* end) const {
        u32 own = parts[*at], next = at + 1 < end ? parts[at[1]] : 0;
        return bool(own & kWhole) | (bool(own & kHead) & bool(next & kTail));
    }

    size_t longest_kept(Chars text) const {
        size_t longest = 0, at = 0;
        for (Trie::Walk walk; at < text.size() && kept.step(walk, text[at++]);)
            if (walk.value != kNone) longest = at;
        return longest;
    }

    // Copies the characters that nothing replaces, for a caller who needs no spans. Returns where they end.
    size_t copy_plain(StepBuffer& buffer, size_t at, size_t end, bool& after_space, bool& blank) const {
        char32_t* to = buffer.new_chars.room(end - at);
        const char32_t* chars = buffer.chars.data();
        for (; at < end && !may_begin_key(chars + at, chars + end); ++at) {
            bool is_space = chars[at] == ' ';
            *to = is_space ? rules.space : chars[at];
            to += !(is_space & after_space);
            after_space = is_space & rules.collapse;
            blank &= is_space;
        }
        buffer.new_chars.end_at(to);
        return at;
    }

    void rewrite(StepBuffer& buffer, Piece piece) const {
        size_t first = buffer.new_chars.size();
        bool opens = buffer.starts_segment(), after_space = opens && rules.collapse;
        bool has_dummy =
            rules.dummy == Dummy::kSegment ? opens : rules.dummy == Dummy::kText && buffer.place == Place::kTextStart;
        bool blank = rules.collapse;  // whether the text so far is all spaces that count for nothing
        if (has_dummy && !rules.dummy_last) buffer.emit(rules.space, {});
        // A replacement loses its leading spaces after a space, and keeps those inside it.
        auto emit = [&](char32_t c, Span from, bool& leading) {
            if ((leading &= c == ' ')) return;
            buffer.emit(c == ' ' ? rules.space : c, from);
            after_space = rules.collapse && c == ' ';
        };
        for (size_t at = piece.begin; at < piece.end;) {
            if (!buffer.tracked && (at = copy_plain(buffer, at, piece.end, after_space, blank)) == piece.end) break;
            Chars rest = buffer.text({u32(at), piece.end});
            bool leading = after_space, special = may_begin_key(rest.data(), rest.data() + rest.size());
            size_t size = special ? longest_kept(rest) : 0;
            auto [matched, replacement] = special && !size ? map->longest(rest) : Charsmap::Match{};
            if (matched) {
                Span from{buffer.span(at).begin, buffer.span(at + matched - 1).end};
                for (const u8 *next = utf8::bytes(replacement), *end = next + replacement.size(); next < end;)
                    emit(utf8::read(next), from, leading);
                blank &= replacement == " ";
                at += matched;
                continue;
            }
            blank &= size <= 1 && rest[0] == ' ';
            for (size_t end = at + std::max<size_t>(size, 1); at < end; ++at)
                emit(buffer.chars[at], buffer.span(at), leading);
        }
        // No safe cut follows a space, so every chunk may be trimmed on the right.
        size_t size = buffer.new_chars.size();
        while (rules.collapse && size > first && buffer.new_chars[size - 1] == rules.space) --size;
        buffer.new_chars.resize(size);
        if (buffer.tracked) buffer.new_spans.resize(size);
        if (!has_dummy) return;
        if (rules.dummy_last && !blank)
            buffer.emit(rules.space,
                        buffer.tracked && size > first ? buffer.new_spans.back() : buffer.span(piece.begin));
        else if (buffer.tracked && size > first)
            buffer.new_spans[first] = size > first + 1 ? buffer.new_spans[first + 1] : buffer.span(piece.begin);
    }

    void apply(StepBuffer& buffer) const override {
        buffer.rewrite([&](Piece piece) { rewrite(buffer, piece); });
    }
};

}  // namespace

StepPtr map_longest(std::shared_ptr<const Charsmap> map, const Vocabulary& kept, CodeTable parts, SpaceRules rules) {
    require(utf8::is_scalar(rules.space), "a space must be a character");
    return std::make_shared<MapLongest>(std::move(map), kept, std::move(parts), rules);
}

}  // namespace tomak::steps
