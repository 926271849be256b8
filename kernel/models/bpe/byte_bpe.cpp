#include <array>
#include <bit>
#include <set>

#include "base/code_table.h"
#include "base/simd.h"
#include "encode/cache.h"
#include "models/bpe/bpe_core.h"

namespace tomak {
namespace {

// Reads a piece's UTF-8 bytes, for a vocabulary with no affixes and no unknown token.
//
// A character starts out already merged when that cannot change the result: its own merges must all
// come before any merge that takes one of its finished tokens, and before any that could take part of
// it together with the neighbouring byte on either side.
class ByteBpe final : public Bpe {
  public:
    ByteBpe(VocabularyPtr vocabulary, std::span<const Merge> merges, BpeOptions options)
        : Bpe(std::move(vocabulary), merges, std::move(options)) {
        require(options_.alphabet.size() == 256, "a byte alphabet has 256 characters");
        for (int byte = 0; byte < 256; ++byte) {
            byte_of_.set(options_.alphabet[byte], byte);
            auto& [bytes, size] = letters_[byte];
            size = utf8::write(bytes, options_.alphabet[byte]) - bytes;
            byte_ids_[byte] = vocabulary_->find({reinterpret_cast<const char*>(bytes), size});
        }
        // A dropped byte would bring other neighbours together than those that were checked.
        for (int byte = 0; byte < 256; ++byte)
            complete_ &= byte_ids_[byte] != kNone || byte == 0xC0 || byte == 0xC1 || byte > 0xF4;
        if (merges_concatenate() && options_.dropout == 0) prepare_characters(merges);
    }

    void push_symbols(Chars piece, Tokens& tokens) const override {
        if (characters_.empty() || !has_every_byte(piece, tokens)) return push_bytes(piece, tokens);
        size_t most = 4 * piece.size() + 3;
        u32 *to = tokens.ids.room(most), *ranks = tokens.numbers.room(most);
        const bool tracked = tokens.tracked;
        for (u32 i = 0, theft_before = kLate; i < piece.size(); ++i) {
            // The last character is paired with itself, and that rank is thrown away.
            bool is_last = i + 1 == piece.size();
            char32_t c = piece[i], next = piece[i + !is_last];
            u32* from = to;
            if ((c | next) < 0x80) {
                *to++ = byte_ids_[c];
                *ranks++ = pair_of(c, next).rank;
            } else {
                BytePair edge = pair_of(utf8::last_byte(c), utf8::first_byte(next));
                u32 theft_after = is_last ? kLate : edge.theft;
                const Character& character = characters_[u16(c)];
                if (c - 0x80 < kPlane - 0x80 && character.after <= std::min(theft_before, theft_after)) {
                    size_t more = (character.ids[1] != kNone) + (character.ids[2] != kNone);
                    std::memcpy(to, character.ids, sizeof character.ids);
                    ranks[0] = ranks[1] = Merges::kNoRank;
                    to += 1 + more, ranks += more;
                } else {
                    u8 bytes[4], *at = bytes, *last = utf8::write(bytes, c) - 1;
                    for (; at < last; ++at) *to++ = byte_ids_[*at], *ranks++ = pair_of(at[0], at[1]).rank;
                    *to++ = byte_ids_[*last];
                }
                *ranks++ = edge.joinable ? Merges::kUnranked : Merges::kNoRank;
                theft_before = theft_after;
            }
            if (tracked)
                for (; from < to; ++from) tokens.spans.push({i, i + 1});
        }
        if (!piece.empty()) ranks[-1] = Merges::kNoRank;
        tokens.ids.end_at(to);
        tokens.numbers.end_at(ranks);
    }

    // Only in ASCII text are enough words tokens to pay for learning them early.
    Words common_words() const override {
        Words words;
        for (size_t entry = 0; entry < vocabulary_->size() && words.bounds.size() <= kMostCommonWords; ++entry) {
            std::string_view token = vocabulary_->token_at(entry);
            if (token.empty() || token.size() > 2 * cache::kLongestKey) continue;
            u8 *start = words.text.room(token.size() + simd::kOverrun), *to = start;
            bool usable = true;
            for (const u8 *at = utf8::bytes(token), *end = at + token.size(); at < end; ++to) {
                char32_t letter = utf8::read(at);
                *to = byte_of_[letter];
                usable &= (*to < 0x80) & (options_.alphabet[*to] == letter);
            }
            if (!usable || size_t(to - start) > cache::kLongestKey) continue;
            words.text.end_at(to);
            words.bounds.push_back(words.text.size());
        }
        return words;
    }

  private:
    static constexpr size_t kMostCommonWords = 1 << 17;
    static constexpr u32 kPlane = 0x10000, kLate = Merges::kNoRank;
    struct Character {
        u32 ids[3];
        u32 after;  // one more than the highest rank among its own merges, or kNone if it must start as bytes
    };

    struct BytePair {
        u32 rank = Merges::kNoRank;  // of the two bytes themselves
        u32 theft : 31 = kLate;      // the first merge between them that takes part of a character
        u32 joinable : 1 =
            false;  // whether any merge joins a token that ends in one to a token that starts with the other
    };

    void list_spanned_pairs(SpannedPairs& pairs) const override {
        // Only a token that holds the first byte of a character can span into it.
        std::set<char> leads;
        for (int byte = 0xE0; byte < 0xF0; ++byte) leads.insert(letters_[byte].bytes[0]);
        Buffer<u8> bytes;
        for (size_t entry = 0; entry < vocabulary_->size(); ++entry) {
            std::string_view token = vocabulary_->token_at(entry);
            if (std::ranges::none_of(leads, [&](char lead) { return token.find(lead) != token.npos; })) continue;
            u8* to = bytes.room(token.size() + 1);
            for (const u8 *at = utf8::bytes(token), *end = at + token.size(); at < end;)
                *to++ = byte_of_[utf8::read(at)];
            pairs.add({bytes.data(), to});
        }
        for (char32_t c = 0x800; c < kPlane && !complete_; ++c)
            for (u8 own[4], *at = own, *end = utf8::write(own, c); at < end; ++at)
                if (byte_ids_[*at] == kNone) pairs.hold_on_to(c);
    }

    // By the second byte first: few bytes begin a character, so those in use lie close together.
    const BytePair& pair_of(u8 first, u8 second) const { return pairs_[second << 8 | first]; }

    bool has_every_byte(Chars piece, Tokens& space) const {
        return complete_ ||
               std::ranges::all_of(utf8::encode(piece, space.bytes), [&](u8 byte) { return byte_ids_[byte] != kNone; });
    }

    // With no shortcuts. A byte that has no token is dropped.
    void push_bytes(Chars piece, Tokens& tokens) const {
        size_t first = tokens.ids.size();
        for (u32 i = 0; i < piece.size(); ++i)
            for (u8 bytes[4], *at = bytes, *end = utf8::write(bytes, piece[i]); at < end; ++at)
                if (byte_ids_[*at] != kNone)
                    tokens.push(byte_ids_[*at], i, i + 1), tokens.numbers.push(Merges::kUnranked);
        if (tokens.ids.size() > first) tokens.numbers.back() = Merges::kNoRank;
    }

    u8* spell(Chars piece, u8* to) const override {
        for (char32_t c : piece)
            for (u8 bytes[4], *at = bytes, *end = utf8::write(bytes, c); at < end; to += letters_[*at++].size)
                std::memcpy(to, letters_[*at].bytes, 4);
        return to;
    }

    bool piece_of(std::string_view token, Buffer<char32_t>& piece) const override {
        piece.clear();
        char32_t* to = piece.room(token.size());
        int missing = 0;
        for (const u8 *at = utf8::bytes(token), *end = at + token.size(); at < end;) {
            char32_t letter = utf8::read(at);
            u8 byte = byte_of_[letter];
            if (options_.alphabet[byte] != letter || utf8::is_continuation(byte) != (missing > 0)) return false;
            if (missing) {
                to[-1] = to[-1] << 6 | (byte & 0x3F), --missing;
            } else {
                missing = std::max(std::countl_one(byte) - 1, 0);
                *to++ = byte & (0x7F >> missing);
            }
        }
        piece.end_at(to);
        return !piece.empty() && !missing;
    }

    void prepare_characters(std::span<const Merge> merges) {
        enum : u8 { kHead = 1, kTail = 2 };  // a token that is only the start, or only the end, of a character
        std::vector<u8> partial(vocabulary_->id_limit());
        std::u32string token;
        for (size_t entry = 0; entry < vocabulary_->size(); ++entry) {
            std::string_view text = vocabulary_->token_at(entry);
            if (text.empty() || text.size() > 12 || byte_of_[edges_[vocabulary_->id_at(entry)].begin] < 0x80) continue;
            utf8::decode(text, token);
            bool tail =
                std::all_of(token.begin(), token.end(), [&](char32_t c) { return utf8::is_continuation(byte_of_[c]); });
            bool head = !tail && size_t(std::countl_one(u8(byte_of_[token[0]]))) > token.size();
            partial[vocabulary_->id_at(entry)] = head * kHead | tail * kTail;
        }

        pairs_ = Slots<BytePair>(1 << 16);
        std::ranges::fill(pairs_, BytePair{});
        std::vector<u32> first_use(vocabulary_->id_limit(), kLate);
        for (u32 index = 0; index < merges.size(); ++index) {
            auto [left, right, result] = merges[index];
            u32 rank = options_.ranks.empty() ? index : options_.ranks[index];
            u32 before = byte_of_[edges_[left].end], after = byte_of_[edges_[right].begin];
            BytePair& pair = pairs_[after << 8 | before];
            pair.joinable = true;
            if (left == byte_ids_[before] && right == byte_ids_[after]) pair.rank = merges_.rank(left, right);
            if (partial[left] & kTail || partial[right] & kHead) pair.theft = std::min<u32>(pair.theft, rank);
            for (u32 id : {left, right}) first_use[id] = std::min(first_use[id], rank);
        }
        characters_ = Slots<Character>(kPlane);
        for (char32_t c = 0x80; c < kPlane; ++c) characters_[c] = merge_alone(c, first_use);

        std::vector<bool> may_be_first(vocabulary_->id_limit());
        auto note = [&](std::span<const u32> ids) {
            for (u32 id : ids)
                if (id < may_be_first.size()) may_be_first[id] = true;
        };
        note(byte_ids_);
        for (const Character& character : characters_) note(character.ids);
        merges_.screen_first_pairs(merges, may_be_first);
    }

    Character merge_alone(char32_t c, const std::vector<u32>& first_use) const {
        u8 bytes[4];
        size_t count = utf8::write(bytes, c) - bytes;
        Character merged{{kNone, kNone, kNone}, 0};
        u32* ids = merged.ids;
        for (size_t i = 0; i < count; ++i)
            if ((ids[i] = byte_ids_[bytes[i]]) == kNone) return {{}, kNone};
        u32 first = pair_of(bytes[0], bytes[1]).rank, second = count > 2 ? pair_of(bytes[1], bytes[2]).rank : kLate;
        for (u32 rank; (rank = std::min(first, second)) != kLate;) {
            size_t at = first != rank;
            ids[at] = merges_.result(rank, ids[at], ids[at + 1]);
            if (at == 0) ids[1] = ids[2];
            ids[--count] = kNone;
            merged.after = std::max(merged.after, rank + 1);
            first = count > 1 ? merges_.rank(ids[0], ids[1]) : kLate, second = kLate;
        }
        // Merges that take one of several tokens are thefts, and are checked where they could happen.
        if (count == 1 && first_use[ids[0]] < merged.after) merged.after = kNone;
        return merged;
    }

    std::array<u32, 256> byte_ids_;
    CodeTable byte_of_;
    bool complete_ = true;
    struct Letter {
        u8 bytes[4], size;
    };
    std::array<Letter, 256> letters_{};  // the alphabet in UTF-8
    Slots<Character> characters_;
    Slots<BytePair> pairs_;
};

}  // namespace

std::shared_ptr<Bpe> byte_bpe(VocabularyPtr vocabulary, std::span<const Merge> merges, BpeOptions options) {
    return std::make_shared<ByteBpe>(std::move(vocabulary), merges, std::move(options));
}

}  // namespace tomak
