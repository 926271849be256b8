// A table of string replacements, with its keys in a double-array trie over UTF-8 bytes.
#pragma once

#include <optional>

#include "steps/steps.h"
#include "vocabulary/vocabulary.h"

namespace tomak {

class Charsmap {
  public:
    // `replacements` is valid UTF-8 in which each string ends with a NUL.
    Charsmap(std::span<const u32> cells, std::string replacements);

    // Calls found(size, replacement) for each key that `text` starts with, shortest first, while it returns true.
    template <class Found>
    void for_each_prefix(std::span<const u8> text, Found found) const {
        u32 at = jump(cell(0));
        for (size_t size = 0; size < text.size();) {
            u32 label = follow(at, text[size++]);
            if (label == kNone || (ends_key(label) && !found(size, replacement(at)))) return;
        }
    }

    struct Match {
        size_t size = 0;  // in characters; 0 if `text` starts with no key
        std::string_view replacement;
    };
    Match longest(Chars text) const;

    // What the keys of two or more characters look like, in brief.
    struct Outline {
        std::vector<u32> heads, firsts;  // each first character, with the first of a replacement or kNone
        std::vector<u32> tails;          // the characters after the first
    };
    Outline outline() const;

    // Keys of up to `max_bytes`, by their first characters, with their replacements end to end.
    struct Keys {
        Buffer<u32> heads, lengths, outputs;
    };
    Keys keys(size_t max_bytes, bool of_one_character) const;

  private:
    static u32 jump(u32 cell) { return cell >> 10 << (cell >> 6 & 8); }
    static bool ends_key(u32 cell) { return cell >> 8 & 1; }
    u32 cell(u32 at) const { return at < cells_.size() ? cells_[at] : 1u << 31; }

    u32 follow(u32& at, u8 byte) const {
        u32 next = cell(at ^= byte);
        if (!byte || (next & (1u << 31 | 0xFF)) != byte) return kNone;
        at ^= jump(next);
        return next;
    }
    std::string_view replacement(u32 at) const;
    template <class Found>
    void for_each_key(size_t max_bytes, Found found) const;

    std::vector<u32> cells_;
    std::string replacements_;
};

namespace steps {
// Replaces short graphemes whole and other text character by character. Graphemes need finding only
// where a character is `joining`, and looking up only where one is `changing`.
StepPtr map_graphemes(std::shared_ptr<const Charsmap> map, AutomatonPtr graphemes, CodeTable kinds);
enum GraphemeKind : u32 { kChanging = 1, kJoining = 2 };

enum class Dummy { kSegment, kText, kNever };
struct SpaceRules {
    char32_t space;   // what a space is written as
    bool collapse;    // whether runs become one, and those at the edges none
    Dummy dummy;      // what gets one more space
    bool dummy_last;  // after its text instead of before
};
// Replaces the longest key at each place, except where one of `kept` stands.
StepPtr map_longest(std::shared_ptr<const Charsmap> map, const Vocabulary& kept, CodeTable parts, SpaceRules rules);
// A key of its own or the start of a kept string; the first character of a longer key; a later one.
enum KeyPart : u32 { kWhole = 1, kHead = 2, kTail = 4 };
}  // namespace steps

}  // namespace tomak
