// The normalizer that applies a charsmap by longest match, and tidies spaces in the same pass.
#include "charsmap.h"
#include "trie.h"

namespace tomak::steps {
namespace {

struct MapLongest final : Step {
    std::shared_ptr<const Charsmap> map;
    Trie kept;
    CodeTable starters;  // the characters that begin a key or a kept string
    SpaceRules rules;
    MapLongest(std::shared_ptr<const Charsmap> map, const Vocabulary& kept, CodeTable starters, SpaceRules rules)
        : map(std::move(map)), kept(kept), starters(std::move(starters)), rules(rules) {}

    bool depends_on_place() const override { return true; }

    size_t longest_kept(Chars text) const {
        size_t longest = 0, at = 0;
        for (Trie::Walk walk; at < text.size() && kept.step(walk, text[at++]);)
            if (walk.value != kNone) longest = at;
        return longest;
    }

    // Copies the characters that nothing replaces, for a caller who needs no spans. Returns where they end.
    size_t copy_plain(Work& work, size_t at, size_t end, bool& after_space, bool& blank) const {
        char32_t* to = work.new_chars.room(end - at);
        const char32_t* chars = work.chars.data();
        for (; at < end && !starters[chars[at]]; ++at) {
            bool is_space = chars[at] == ' ';
            *to = is_space ? rules.space : chars[at];
            to += !(is_space & after_space);
            after_space = is_space & rules.collapse;
            blank &= is_space;
        }
        work.new_chars.end_at(to);
        return at;
    }

    void rewrite(Work& work, Piece piece) const {
        size_t first = work.new_chars.size();
        bool opens = work.place != Place::kInside, after_space = opens && rules.collapse;
        bool has_dummy =
            rules.dummy == Dummy::kSegment ? opens : rules.dummy == Dummy::kText && work.place == Place::kTextStart;
        bool blank = rules.collapse;  // whether the text so far is all spaces that count for nothing
        if (has_dummy && !rules.dummy_last) work.emit(rules.space, {});
        // A replacement loses its leading spaces after a space, and keeps those inside it.
        auto emit = [&](char32_t c, Span from, bool& leading) {
            if ((leading &= c == ' ')) return;
            work.emit(c == ' ' ? rules.space : c, from);
            after_space = rules.collapse && c == ' ';
        };
        for (size_t at = piece.begin; at < piece.end;) {
            if (!work.tracked && (at = copy_plain(work, at, piece.end, after_space, blank)) == piece.end) break;
            Chars rest = work.text({u32(at), piece.end});
            bool leading = after_space, special = starters[rest[0]];
            size_t size = special ? longest_kept(rest) : 0;
            auto [matched, replacement] = special && !size ? map->longest(rest) : Charsmap::Match{};
            if (matched) {
                Span from{work.span(at).begin, work.span(at + matched - 1).end};
                for (const u8 *next = utf8::bytes(replacement), *end = next + replacement.size(); next < end;)
                    emit(utf8::read(next), from, leading);
                blank &= replacement == " ";
                at += matched;
                continue;
            }
            blank &= size <= 1 && rest[0] == ' ';
            for (size_t end = at + std::max<size_t>(size, 1); at < end; ++at)
                emit(work.chars[at], work.span(at), leading);
        }
        // No safe cut follows a space, so every chunk may be trimmed on the right.
        size_t size = work.new_chars.size();
        while (rules.collapse && size > first && work.new_chars[size - 1] == rules.space) --size;
        work.new_chars.resize(size);
        if (work.tracked) work.new_spans.resize(size);
        if (!has_dummy) return;
        if (rules.dummy_last && !blank)
            work.emit(rules.space, work.tracked && size > first ? work.new_spans.back() : work.span(piece.begin));
        else if (work.tracked && size > first)
            work.new_spans[first] = size > first + 1 ? work.new_spans[first + 1] : work.span(piece.begin);
    }

    void apply(Work& work) const override {
        work.rewrite([&](Piece piece) { rewrite(work, piece); });
    }
};

}  // namespace

StepPtr map_longest(std::shared_ptr<const Charsmap> map, const Vocabulary& kept, CodeTable starters, SpaceRules rules) {
    require(utf8::is_scalar(rules.space), "a space must be a character");
    return std::make_shared<MapLongest>(std::move(map), kept, std::move(starters), rules);
}

}  // namespace tomak::steps
