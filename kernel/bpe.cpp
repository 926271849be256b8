#include "bpe.h"

#include <array>
#include <bit>

#include "batch_model.h"
#include "code_table.h"

namespace tomak {
namespace {

Span edge_chars(std::string_view token) {
    if (token.empty()) return {0, 0};
    const u8 *first = utf8::bytes(token), *last = first + token.size();
    return {utf8::read(first), utf8::read_back(last)};
}

// The first and last character of every id's token.
std::vector<Span> edges_by_id(const Vocabulary& vocabulary, std::span<const Merge> merges) {
    for (Merge merge : merges)
        require(std::max({merge.left, merge.right, merge.result}) < vocabulary.id_limit(),
                "a merge names a missing token");
    std::vector<Span> edges(vocabulary.id_limit());
    for (size_t entry = 0; entry < vocabulary.size(); ++entry)
        edges[vocabulary.id_at(entry)] = edge_chars(vocabulary.token_at(entry));
    return edges;
}

// Merging and reporting, for either way of finding a piece's first symbols.
class Bpe : public BatchModel {
  public:
    Bpe(VocabularyPtr vocabulary, std::span<const Merge> merges, BpeOptions options)
        : vocabulary_(std::move(vocabulary)),
          options_(std::move(options)),
          merges_(merges, options_.ranks, options_.banned),
          edges_(edges_by_id(*vocabulary_, merges)),
          joinable_(kFilterBits, !merges_concatenate()) {
        for (size_t entry = 0; entry < vocabulary_->size(); ++entry)
            longest_ = std::max(longest_, vocabulary_->token_at(entry).size());
        for (Merge merge : merges) joinable_[filter_bit(merge.left, merge.right)] = true;
    }

    // tokens.numbers runs beside the new ids, with the rank of each symbol and the next.
    void encode_all(Chars chars, std::span<u32> ends, Tokens& tokens) const override {
        constexpr size_t kGroup = 256;
        size_t first = tokens.ids.size(), begin = 0;
        tokens.numbers.clear();
        for (size_t done = 0; done < ends.size(); done += kGroup) {
            std::span<u32> group = ends.subspan(done, std::min(kGroup, ends.size() - done));
            u32 whole[kGroup];
            if (options_.whole_words) find_whole_words(chars, begin, group, whole, tokens.bytes);
            for (size_t word = 0; word < group.size(); ++word) {
                Chars piece = chars.subspan(begin, group[word] - begin);
                u32 id = options_.whole_words ? whole[word] : kNone;
                if (id != kNone && !std::binary_search(options_.banned.begin(), options_.banned.end(), id)) {
                    tokens.push(id, 0, piece.size());
                    tokens.numbers.push(Merges::kNoRank);
                } else {
                    push_symbols(piece, tokens);
                }
                begin = std::exchange(group[word], tokens.ids.size());
            }
        }
        merge(first, ends, tokens);
        close_gaps(first, ends, tokens);
    }

  protected:
    // Also pushes a rank for each symbol: kUnranked will do, but for the last it must be kNoRank.
    virtual void push_symbols(Chars piece, Tokens& tokens) const = 0;
    // Writes a piece as the vocabulary spells it, in at most 16 bytes a character.
    virtual u8* spell(Chars piece, u8* to) const {
        for (char32_t c : piece) to = utf8::write(to, c);
        return to;
    }
    // The shortcuts reason about token texts, so an id must have one text, and a merge must join two.
    bool merges_concatenate() const { return options_.prefix.empty() && vocabulary_->ids_are_unique(); }

    VocabularyPtr vocabulary_;
    BpeOptions options_;
    Merges merges_;
    std::vector<Span> edges_;

  private:
    static constexpr size_t kFilterBits = 1 << 20, kStretch = 24;

    size_t filter_bit(u32 left, u32 right) const {
        return (u64{edges_[left].end} << 21 | edges_[right].begin) * kGolden >> 44;
    }

    // Long pieces are merged in stretches, parted where no merge can ever join the two sides.
    size_t end_of_stretch(const u32* ids, size_t begin, size_t count) const {
        if (count - begin <= 2 * kStretch) return count;
        size_t end = begin + kStretch;
        while (end < count && joinable_[filter_bit(ids[end - 1], ids[end])]) ++end;
        return end;
    }

    void find_whole_words(Chars chars, size_t begin, std::span<const u32> ends, u32* ids, Buffer<u8>& text) const {
        text.clear();
        for (size_t word = 0; word < ends.size(); begin = ends[word++]) {
            size_t size = std::min(ends[word] - begin, longest_ + 1);  // that much already matches no token
            text.end_at(spell(chars.subspan(begin, size), text.room(16 * size + 4)));
            ids[word] = text.size();
        }
        vocabulary_->find_all(reinterpret_cast<const char*>(text.data()), {ids, ends.size()});
    }

    void merge(size_t first, std::span<const u32> ends, Tokens& tokens) const {
        std::fill_n(tokens.numbers.room(16), 16, Merges::kNoRank);
        u32 *ids = tokens.ids.data() + first, *ranks = tokens.numbers.data();
        merges_.rank_pairs(ids, {ranks, tokens.numbers.size()});
        Span group[Merges::kGroup];
        size_t waiting = 0;
        for (u32 begin = 0; size_t word_end : ends)
            for (u32 end; begin < word_end - first; begin = end) {
                end = options_.dropout > 0 ? word_end - first : end_of_stretch(ids, begin, word_end - first);
                if (end - begin > Merges::kShort || options_.dropout > 0) {
                    merges_.apply_long(ids + begin, end - begin, options_.dropout, tokens);
                    continue;
                }
                group[waiting] = {begin, end};
                if ((waiting += end - begin > 1) == Merges::kGroup)
                    merges_.apply_short(ids, ranks, {group, std::exchange(waiting, 0)});
            }
        merges_.apply_short(ids, ranks, {group, waiting});
    }

    static void close_gaps(size_t at, std::span<u32> ends, Tokens& tokens) {
        u32* ids = tokens.ids.data();
        size_t kept = at;
        if (tokens.tracked) {
            Span* to = tokens.spans.data() + at;
            for (size_t i = at; i < tokens.ids.size(); ++i)
                if (ids[i] != kNone)
                    *to++ = tokens.spans[i];
                else
                    to[-1].end = std::max(to[-1].end, tokens.spans[i].end);
            tokens.spans.end_at(to);
        }
        for (u32& end : ends) {
            for (size_t stop = end; at < stop; ++at) kept += (ids[kept] = ids[at]) != kNone;
            end = kept;
        }
        tokens.ids.resize(kept);
    }

    std::vector<bool> joinable_;
    size_t longest_ = 0;
};

class CharBpe final : public Bpe {
  public:
    CharBpe(VocabularyPtr vocabulary, std::span<const Merge> merges, BpeOptions options)
        : Bpe(std::move(vocabulary), merges, std::move(options)) {
        for (size_t entry = 0; entry < vocabulary_->size(); ++entry)
            for (int affixes = 0; affixes < 4; ++affixes) {
                std::string_view token = vocabulary_->token_at(entry), prefix = prefix_of(affixes),
                                 suffix = suffix_of(affixes);
                if (token.size() <= prefix.size() + suffix.size() || !token.starts_with(prefix) ||
                    !token.ends_with(suffix))
                    continue;
                const u8* at = utf8::bytes(token) + prefix.size();
                char32_t c = utf8::read(at);
                if (at + suffix.size() == utf8::bytes(token) + token.size())
                    symbols_[affixes].set(c, vocabulary_->id_at(entry) + 1);
            }
    }

    void push_symbols(Chars piece, Tokens& tokens) const override {
        size_t first = tokens.ids.size();
        Span unknown{0, 0};  // written only at the next known character, so fallback bytes overtake it
        auto flush_unknown = [&] {
            if (unknown.end) tokens.push(options_.unknown.get(), unknown.begin, std::exchange(unknown.end, 0));
        };
        for (u32 at = 0; at < piece.size(); ++at) {
            int affixes = (at > 0) | (at + 1 == piece.size()) << 1;
            if (u32 symbol = symbols_[affixes][piece[at]]) {
                flush_unknown();
                tokens.push(symbol - 1, at, at + 1);
            } else if (!push_bytes(piece[at], affixes, at, tokens) && options_.has_unknown) {
                if (!options_.fuse_unknown) flush_unknown();
                unknown = {unknown.end ? unknown.begin : at, at + 1};
            }
        }
        flush_unknown();
        for (size_t left = tokens.ids.size() - first; left--;)
            tokens.numbers.push(left ? Merges::kUnranked : Merges::kNoRank);
    }

  private:
    std::string_view prefix_of(int affixes) const { return affixes & 1 ? options_.prefix : std::string_view{}; }
    std::string_view suffix_of(int affixes) const { return affixes & 2 ? options_.suffix : std::string_view{}; }

    bool push_bytes(char32_t c, int affixes, u32 at, Tokens& tokens) const {
        std::array parts{prefix_of(affixes), utf8::encode({&c, 1}, tokens.bytes), suffix_of(affixes)};
        for (std::string_view part : parts)
            if (!options_.fallback.can_spell(part)) return false;
        for (std::string_view part : parts)
            for (u8 byte : part) tokens.push(options_.fallback[byte], at, at + 1);
        return true;
    }

    std::array<CodeTable, 4> symbols_;  // id + 1, by whether the prefix and the suffix are on
};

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
        std::string_view text = utf8::encode(piece, tokens.bytes);
        const u8 *at = utf8::bytes(text), *end = at + text.size();
        u32 *to = tokens.ids.room(text.size() + 3), *ranks = tokens.numbers.room(text.size() + 3);
        const bool plain = !characters_.empty() &&
                           (complete_ || std::all_of(at, end, [&](u8 byte) { return byte_ids_[byte] != kNone; }));
        const bool tracked = tokens.tracked;
        // The last byte is paired with itself, and that rank is thrown away.
        auto pair_at = [&](const u8* byte) -> const BytePair& { return pairs_[byte[0] << 8 | byte[byte + 1 < end]]; };
        for (u32 i = 0, theft_before = kLate; at < end; ++i) {
            char32_t c = piece[i];
            const u8* next = at + utf8::length(c);
            u32* from = to;
            if (!plain) {
                for (; at < next; ++at)
                    if (byte_ids_[*at] != kNone) *to++ = byte_ids_[*at], *ranks++ = Merges::kUnranked;
            } else if (c < 0x80 && (next == end || *next < 0x80)) {
                *to++ = byte_ids_[c];
                *ranks++ = pair_at(at++).rank;
            } else {
                const BytePair& edge = pair_at(next - 1);
                u32 theft_after = next < end ? edge.theft : kLate;
                if (c - 0x80 < kPlane - 0x80 && characters_[c].after <= std::min(theft_before, theft_after)) {
                    std::memcpy(to, characters_[c].ids, sizeof(Character::ids));
                    ranks[0] = ranks[1] = Merges::kNoRank;
                    to += 1 + (to[1] != kNone) + (to[2] != kNone);
                    ranks += to - from;
                    at = next;
                }
                for (; at < next; ++at) *to++ = byte_ids_[*at], *ranks++ = pair_at(at).rank;
                ranks[-1] = edge.joinable ? Merges::kUnranked : Merges::kNoRank;
                theft_before = theft_after;
            }
            if (tracked)
                for (; from < to; ++from) tokens.spans.push({i, i + 1});
        }
        if (to > tokens.ids.end()) ranks[-1] = Merges::kNoRank;
        tokens.ids.end_at(to);
        tokens.numbers.end_at(ranks);
    }

  private:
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

    u8* spell(Chars piece, u8* to) const override {
        for (char32_t c : piece)
            for (u8 bytes[4], *at = bytes, *end = utf8::write(bytes, c); at < end; to += letters_[*at++].size)
                std::memcpy(to, letters_[*at].bytes, 4);
        return to;
    }

    void prepare_characters(std::span<const Merge> merges) {
        CodeTable byte_of;
        for (int byte = 0; byte < 256; ++byte) byte_of.set(options_.alphabet[byte], byte);
        enum : u8 { kHead = 1, kTail = 2 };  // a token that is only the start, or only the end, of a character
        std::vector<u8> partial(vocabulary_->id_limit());
        std::u32string token;
        for (size_t entry = 0; entry < vocabulary_->size(); ++entry) {
            std::string_view text = vocabulary_->token_at(entry);
            if (text.empty() || text.size() > 12) continue;
            utf8::decode(text, token);
            bool tail =
                std::all_of(token.begin(), token.end(), [&](char32_t c) { return utf8::is_continuation(byte_of[c]); });
            bool head = !tail && size_t(std::countl_one(u8(byte_of[token[0]]))) > token.size();
            partial[vocabulary_->id_at(entry)] = head * kHead | tail * kTail;
        }

        pairs_.resize(1 << 16);
        std::vector<u32> first_use(vocabulary_->id_limit(), kLate);
        for (u32 index = 0; index < merges.size(); ++index) {
            auto [left, right, result] = merges[index];
            u32 rank = options_.ranks.empty() ? index : options_.ranks[index];
            u32 before = byte_of[edges_[left].end], after = byte_of[edges_[right].begin];
            BytePair& pair = pairs_[before << 8 | after];
            pair.joinable = true;
            if (left == byte_ids_[before] && right == byte_ids_[after]) pair.rank = merges_.rank(left, right);
            if (partial[left] & kTail || partial[right] & kHead) pair.theft = std::min<u32>(pair.theft, rank);
            for (u32 id : {left, right}) first_use[id] = std::min(first_use[id], rank);
        }
        characters_.resize(kPlane);
        for (char32_t c = 0x80; c < kPlane; ++c) characters_[c] = merge_alone(c, first_use);
    }

    Character merge_alone(char32_t c, const std::vector<u32>& first_use) const {
        u8 bytes[4];
        size_t count = utf8::write(bytes, c) - bytes;
        Character merged{{kNone, kNone, kNone}, 0};
        u32* ids = merged.ids;
        for (size_t i = 0; i < count; ++i)
            if ((ids[i] = byte_ids_[bytes[i]]) == kNone) return {{}, kNone};
        while (count > 1) {
            u32 first = merges_.rank(ids[0], ids[1]), second = count > 2 ? merges_.rank(ids[1], ids[2]) : kLate;
            u32 rank = std::min(first, second);
            if (rank == kLate) break;
            size_t at = first != rank;
            ids[at] = merges_.result(rank, ids[at], ids[at + 1]);
            if (at == 0) ids[1] = ids[2];
            ids[--count] = kNone;
            merged.after = std::max(merged.after, rank + 1);
        }
        // Merges that take one of several tokens are thefts, and are checked where they could happen.
        if (count == 1 && first_use[ids[0]] < merged.after) merged.after = kNone;
        return merged;
    }

    std::array<u32, 256> byte_ids_;
    bool complete_ = true;
    struct Letter {
        u8 bytes[4], size;
    };
    std::array<Letter, 256> letters_{};  // the alphabet in UTF-8
    std::vector<Character> characters_;
    std::vector<BytePair> pairs_;
};

}  // namespace

ModelPtr bpe(VocabularyPtr vocabulary, std::span<const Merge> merges, BpeOptions options) {
    require(vocabulary->id_limit() <= Merges::kIdLimit, "a BPE id is too large");
    auto exists = [&](u32 id) { return id == kNone || id < vocabulary->id_limit(); };
    require(exists(options.unknown.id) && std::ranges::all_of(options.fallback.ids(), exists),
            "a BPE option names a missing token");
    std::sort(options.banned.begin(), options.banned.end());
    if (options.alphabet.empty()) return std::make_shared<CharBpe>(std::move(vocabulary), merges, std::move(options));
    return std::make_shared<ByteBpe>(std::move(vocabulary), merges, std::move(options));
}

std::vector<u32> junctions(const Vocabulary& vocabulary, std::span<const Merge> merges) {
    std::vector<Span> edges = edges_by_id(vocabulary, merges);
    std::vector<u32> pairs;
    for (Merge merge : merges) pairs.insert(pairs.end(), {edges[merge.left].end, edges[merge.right].begin});
    return pairs;
}

}  // namespace tomak
