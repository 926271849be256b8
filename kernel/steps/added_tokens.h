// Finds added tokens, leftmost and then longest, in raw UTF-8 or in normalized code points.
#pragma once

#include <array>
#include <bitset>

#include "base/code_table.h"
#include "base/text.h"
#include "steps/step_buffer.h"
#include "vocabulary/trie.h"

namespace tomak {

class AddedTokens final : public Step {
  public:
    enum Flag : u32 { kSingleWord = 1, kLeftStrip = 2, kRightStrip = 4, kBanned = 8, kGuarded = 16 };
    enum Kind : u32 { kSpace = 1, kWord = 2 };

    // The ids of `spellings` are positions in `ids` and `flags`.
    AddedTokens(const Vocabulary& spellings, std::vector<u32> ids, std::vector<u32> flags, CodeTable kinds)
        : trie_(spellings), ids_(std::move(ids)), flags_(std::move(flags)), kinds_(std::move(kinds)) {
        require(ids_.size() == flags_.size() && spellings.id_limit() <= ids_.size(),
                "an added token lacks its id or flags");
        for (u32 id : ids_) require(id < kIdLimit, "the id of an added token is too large");
        for (size_t entry = 0; entry < spellings.size(); ++entry) {
            std::string_view token = spellings.token_at(entry);
            if (token.empty()) continue;
            const u8* at = utf8::bytes(token);
            first_bytes_[at[0]] = last_bytes_[at[token.size() - 1]] = true;
            for (size_t i = 1; i < token.size(); ++i) byte_pairs_[at[i - 1] << 8 | at[i]] = true;
            first_chars_.set(utf8::read(at), 1);
        }
        for (int byte = 0; byte < 256; ++byte)
            if (first_bytes_[byte]) starters_.push_back(byte);
    }

    // Calls found(begin, end, id) for each token, with the spaces that it absorbs. A guarded token is passed
    // over where is_guarded(begin, end) holds for its own characters.
    template <class Unit, class IsGuarded, class Found>
    void for_each_match(const Unit* begin, const Unit* end, IsGuarded is_guarded, Found found) const {
        const Unit* done = begin;
        for (const Unit* start = begin; (start = next_candidate(start, end)) != end;) {
            auto [stop, index] = longest_at(start, end);
            const Unit *left = start, *right = stop;
            start = stop;
            if (index == kNone) continue;
            u32 flags = flags_[index];
            if (flags & kBanned || (flags & kGuarded && is_guarded(left, right))) continue;
            if (flags & kSingleWord && (skip_left(left, begin, kWord) || skip_right(right, end, kWord))) continue;
            if (flags & kLeftStrip) {
                left = std::max(left, done);
                while (skip_left(left, done, kSpace)) {
                }
            }
            if (flags & kRightStrip) {
                right = std::max(right, done);  // those spaces are already known
                while (skip_right(right, end, kSpace)) {
                }
            }
            if (left >= right) continue;
            found(left, right, ids_[index]);
            done = right;
        }
    }

    bool reads_spans(Place) const override {
        return std::ranges::any_of(flags_, [](u32 flags) { return flags & kGuarded; });
    }

    void apply(StepBuffer& buffer) const override {
        if (next_candidate(buffer.chars.data(), buffer.chars.end()) == buffer.chars.end()) return;
        buffer.split([&](Piece piece) {
            const char32_t* text = buffer.chars.data();
            size_t done = piece.begin;
            auto is_guarded = [&](const char32_t* begin, const char32_t* end) {
                return buffer.guard.touches(buffer.span(begin - text).begin, buffer.span(end - text - 1).end);
            };
            for_each_match(text + piece.begin, text + piece.end, is_guarded,
                           [&](const char32_t* begin, const char32_t* end, u32 id) {
                               buffer.add_piece(done, begin - text);
                               buffer.add_piece(begin - text, done = end - text, id);
                           });
            buffer.add_piece(done, piece.end);
        });
    }

    // A quick look at a text's storage, whatever its width: it has the low byte of each ASCII character.
    bool may_begin_in(const Text& text) const {
        const u8 *start = static_cast<const u8*>(text.data), *end = start + text.size * std::max<u8>(text.width, 1);
        return !starters_.empty() && (starters_.back() >= 0x80 || next_candidate(start, end) != end);
    }

    // False if no match can span, touch or absorb the place between these two characters.
    bool may_reach(char32_t before, char32_t after) const {
        u8 last = utf8::last_byte(before), first = utf8::first_byte(after);
        return kinds_[before] & kSpace || last_bytes_[last] || first_bytes_[first] || byte_pairs_[last << 8 | first];
    }

  private:
    static char32_t read(const u8*& at) { return utf8::read(at); }
    static char32_t read(const char32_t*& at) { return *at++; }
    static char32_t read_back(const u8*& at) { return utf8::read_back(at); }
    static char32_t read_back(const char32_t*& at) { return *--at; }

    const u8* next_candidate(const u8* at, const u8* end) const {
        if (starters_.size() == 1) {
            const void* found = std::memchr(at, starters_[0], end - at);
            return found ? static_cast<const u8*>(found) : end;
        }
        if (starters_.size() == 2) {
            using Sixteen = u8 __attribute__((vector_size(16)));
            for (; end - at >= 16; at += 16) {
                auto found = (load<Sixteen>(at) == starters_[0]) | (load<Sixteen>(at) == starters_[1]);
                if (auto [low, high] = load<std::array<u64, 2>>(&found); low | high) break;
            }
        }
        return std::find_if(at, end, [&](u8 byte) { return first_bytes_[byte]; });
    }
    const char32_t* next_candidate(const char32_t* at, const char32_t* end) const {
        while (at < end && !first_chars_[*at]) ++at;
        return at;
    }

    // The end and index of the longest token here, or else the end of one character and kNone.
    template <class Unit>
    std::pair<const Unit*, u32> longest_at(const Unit* at, const Unit* end) const {
        std::pair<const Unit*, u32> best{at, kNone};
        read(best.first);
        for (Trie::Walk walk; at < end && trie_.step(walk, read(at));)
            if (walk.value != kNone) best = {at, walk.value};
        return best;
    }

    template <class Unit>
    bool skip_left(const Unit*& at, const Unit* limit, Kind kind) const {
        const Unit* next = at;
        return at > limit && kinds_[read_back(next)] & kind && (at = next);
    }
    template <class Unit>
    bool skip_right(const Unit*& at, const Unit* limit, Kind kind) const {
        const Unit* next = at;
        return at < limit && kinds_[read(next)] & kind && (at = next);
    }

    Trie trie_;
    std::vector<u32> ids_, flags_;
    CodeTable kinds_, first_chars_;
    std::array<bool, 256> first_bytes_{}, last_bytes_{};
    std::bitset<65536> byte_pairs_;
    std::vector<u8> starters_;  // the first bytes, listed
};

}  // namespace tomak
