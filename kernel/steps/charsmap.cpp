#include "steps/charsmap.h"

#include <bit>

namespace tomak {

Charsmap::Charsmap(std::span<const u32> cells, std::string replacements)
    : cells_(cells.begin(), cells.end()), replacements_(std::move(replacements)) {}

std::string_view Charsmap::replacement(u32 at) const {
    size_t start = cell(at) & ~(1u << 31);
    require(start < replacements_.size() && !utf8::is_continuation(replacements_[start]),
            "the charsmap is damaged: a key points outside its replacements");
    return replacements_.c_str() + start;
}

Charsmap::Match Charsmap::longest(Chars text) const {
    Match found;
    u32 at = jump(cell(0)), label = kNone;
    for (size_t size = 0; size < text.size();) {
        for (u8 bytes[4], *byte = bytes, *end = utf8::write(bytes, text[size++]); byte < end; ++byte)
            if ((label = follow(at, *byte)) == kNone) return found;
        if (ends_key(label)) found = {size, replacement(at)};
    }
    return found;
}

template <class Found>
void Charsmap::for_each_key(size_t max_bytes, Found found) const {
    // Listing each node's children once is far quicker than trying every byte on each visit.
    std::vector<u32> first_child(cells_.size() + 256, kNone), sibling(cells_.size());
    for (u32 at = 0; at < cells_.size(); ++at)
        if (u8 byte = cells_[at]; byte && !(cells_[at] >> 31)) sibling[at] = std::exchange(first_child[at ^ byte], at);

    std::string key;
    // Nodes may share their children, so a few cells can spell billions of keys.
    size_t spelled = 0;
    auto count = [&](size_t bytes) {
        require((spelled += bytes) < (1 << 24) && key.size() < 1024,
                "the charsmap is damaged: its trie loops, or its rules are over the limit of 16 MB");
    };
    auto visit = [&](auto& visit, u32 from, int pending) -> void {
        for (u32 child = from < first_child.size() ? first_child[from] : kNone; child != kNone;
             child = sibling[child]) {
            count(1);
            u8 byte = child ^ from;
            if (utf8::is_continuation(byte) != bool(pending) || byte > 0xF4) continue;
            u32 at = from, label = follow(at, byte);
            int missing = pending ? pending - 1 : std::max(std::countl_one(byte) - 1, 0);
            require(!missing || !ends_key(label), "the charsmap is damaged: a key ends inside a character");
            key += char(byte);
            if (ends_key(label)) {
                count(key.size() + replacement(at).size());
                found(key, replacement(at));
            }
            if (key.size() + std::max(missing, 1) <= max_bytes) visit(visit, at, missing);
            key.pop_back();
        }
    };
    visit(visit, jump(cell(0)), 0);
}

Charsmap::Keys Charsmap::keys(size_t max_bytes, bool of_one_character) const {
    Keys keys;
    for_each_key(max_bytes, [&](const std::string& key, std::string_view text) {
        const u8* at = utf8::bytes(key);
        char32_t head = utf8::read(at);
        // A damaged trie may spell what no text can hold.
        if (!utf8::is_scalar(head) || utf8::length(head) != at - utf8::bytes(key)) return;
        if (of_one_character && at < utf8::bytes(key) + key.size()) return;
        size_t start = keys.outputs.size();
        for (at = utf8::bytes(text); at < utf8::bytes(text) + text.size();) keys.outputs.push(utf8::read(at));
        keys.heads.push(head);
        keys.lengths.push(keys.outputs.size() - start);
    });
    return keys;
}

Charsmap::Outline Charsmap::outline() const {
    Outline outline;
    std::vector<bool> is_tail(1 << 21);
    std::vector<u32> last_head(utf8::kCodePoints + 1);  // by first character; keys come grouped by their heads
    for_each_key(SIZE_MAX, [&](const std::string& key, std::string_view text) {
        const u8 *at = utf8::bytes(key), *end = at + key.size(), *result = utf8::bytes(text);
        u32 head = utf8::read(at), first = text.empty() ? kNone : utf8::read(result);
        if (at == end || !utf8::is_scalar(head)) return;
        if (std::exchange(last_head[std::min<u32>(first, utf8::kCodePoints)], head) != head)
            outline.heads.push_back(head), outline.firsts.push_back(first);
        while (at < end)
            if (char32_t c = utf8::read(at); !is_tail[c] && utf8::is_scalar(c))
                is_tail[c] = true, outline.tails.push_back(c);
    });
    return outline;
}

namespace steps {
namespace {

struct MapGraphemes final : Step {
    static constexpr size_t kLongestWhole = 5;  // in bytes
    std::shared_ptr<const Charsmap> map;
    AutomatonPtr graphemes;
    CodeTable kinds;

    // Replaces chars[begin, end) by what its shortest key says. False if it is too long or has no key.
    bool replace(StepBuffer& buffer, size_t begin, size_t end) const {
        u8 bytes[kLongestWhole + 4], *to = bytes;
        for (size_t at = begin; at < end; ++at)
            if ((to = utf8::write(to, buffer.chars[at])) > bytes + kLongestWhole) return false;
        bool replaced = false;
        map->for_each_prefix({bytes, to}, [&](size_t, std::string_view text) {
            size_t source = begin;
            for (const u8 *at = utf8::bytes(text), *stop = at + text.size(); at < stop; source += source + 1 < end) {
                char32_t c = utf8::read(at);
                buffer.emit(
                    c, {buffer.span(source).begin, buffer.span(at == stop && bytes[0] != '\r' ? end - 1 : source).end});
            }
            replaced = true;
            return false;
        });
        return replaced;
    }

    void replace_each(StepBuffer& buffer, size_t begin, size_t end) const {
        size_t done = begin;
        for (size_t at = begin; at < end; ++at)
            if (kinds[buffer.chars[at]] & kChanging) {
                buffer.keep(done, at);
                done = at + replace(buffer, at, at + 1);
            }
        buffer.keep(done, end);
    }

    void apply(StepBuffer& buffer) const override {
        u32 any = 0;
        for (char32_t c : buffer.chars) any |= kinds[c];
        if (!any) return;
        buffer.rewrite([&](Piece piece) {
            if (!(any & kJoining)) return replace_each(buffer, piece.begin, piece.end);
            graphemes->for_each_match(buffer.text(piece), [&](size_t begin, size_t end) {
                begin += piece.begin, end += piece.begin;
                if (end - begin == 1 || !replace(buffer, begin, end)) replace_each(buffer, begin, end);
            });
        });
    }
};

}  // namespace

StepPtr map_graphemes(std::shared_ptr<const Charsmap> map, AutomatonPtr graphemes, CodeTable kinds) {
    auto step = std::make_shared<MapGraphemes>();
    step->map = std::move(map);
    step->graphemes = std::move(graphemes);
    step->kinds = std::move(kinds);
    return step;
}

}  // namespace steps
}  // namespace tomak
