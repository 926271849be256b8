#include "bpe.h"

#include <array>
#include <bit>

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
class Bpe : public Model {
  public:
    Bpe(VocabularyPtr vocabulary, std::span<const Merge> merges, BpeOptions options)
        : vocabulary_(std::move(vocabulary)),
          options_(std::move(options)),
          merges_(merges, options_.ranks, options_.banned),
          edges_(edges_by_id(*vocabulary_, merges)),
          joinable_(kFilterBits, !merges_concatenate()) {
        for (Merge merge : merges) joinable_[filter_bit(merge.left, merge.right)] = true;
    }

  protected:
    // The shortcuts reason about token texts, so an id must have one text, and a merge must join two.
    bool merges_concatenate() const { return options_.prefix.empty() && vocabulary_->ids_are_unique(); }

    bool push_whole(std::string_view text, size_t size, Tokens& tokens) const {
        u32 id = vocabulary_->find(text);
        if (id == kNone || std::binary_search(options_.banned.begin(), options_.banned.end(), id)) return false;
        tokens.push(id, 0, size);
        return true;
    }

    // Merges the last `count` tokens in place.
    void merge_last(size_t count, Tokens& tokens) const {
        u32* ids = tokens.ids.end() - count;
        Span* spans = tokens.tracked ? tokens.spans.end() - count : nullptr;
        size_t kept = 0;
        auto keep = [&](size_t first, size_t end) {
            if (spans) spans[kept] = {spans[first].begin, std::max(spans[first].end, spans[end - 1].end)};
            ids[kept++] = ids[first];
        };
        for (size_t begin = 0, end; begin < count; begin = end) {
            end = options_.dropout > 0 ? count : end_of_stretch(ids, begin, count);
            if (end - begin <= Merges::kShort && options_.dropout == 0) {
                for (u64 starts = merges_.apply_short(ids + begin, end - begin); starts;) {
                    size_t first = begin + std::countr_zero(starts);
                    starts &= starts - 1;
                    keep(first, starts ? begin + std::countr_zero(starts) : end);
                }
                continue;
            }
            merges_.apply_long(ids + begin, end - begin, options_.dropout, tokens);
            for (size_t first = begin, next; first < end; first = next) {
                for (next = first + 1; next < end && ids[next] == kNone;) ++next;
                keep(first, next);
            }
        }
        tokens.ids.end_at(ids + kept);
        if (spans) tokens.spans.end_at(spans + kept);
    }

    VocabularyPtr vocabulary_;
    BpeOptions options_;
    Merges merges_;
    std::vector<Span> edges_;

  private:
    static constexpr size_t kFilterBits = 1 << 20, kStretch = 12;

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

    std::vector<bool> joinable_;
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

    void encode(Chars piece, Tokens& tokens) const override {
        if (options_.whole_words && push_whole(utf8::encode(piece, tokens.bytes), piece.size(), tokens)) return;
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
        merge_last(tokens.ids.size() - first, tokens);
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
        Buffer<u8> space;
        for (int byte = 0; byte < 256; ++byte)
            byte_ids_[byte] = vocabulary_->find(utf8::encode({&options_.alphabet[byte], 1}, space));
        // A dropped byte would bring other neighbours together than those that were checked.
        for (int byte = 0; byte < 256; ++byte)
            complete_ &= byte_ids_[byte] != kNone || byte == 0xC0 || byte == 0xC1 || byte > 0xF4;
        if (merges_concatenate() && options_.dropout == 0) prepare_characters(merges);
    }

    void encode(Chars piece, Tokens& tokens) const override {
        if (options_.whole_words && piece.size() <= longest_ &&
            push_whole(in_alphabet(piece, tokens.bytes), piece.size(), tokens))
            return;
        const u8* at = utf8::bytes(utf8::encode(piece, tokens.bytes));
        bool shortcut = !characters_.empty() && (complete_ || all_known(at, piece));
        u32* to = tokens.ids.room(4 * piece.size() + 3);
        for (u32 i = 0; i < piece.size(); ++i) {
            char32_t c = piece[i];
            const u8* next = at + utf8::length(c);
            u32* from = to;
            if (shortcut && c - 0x80 < kPlane - 0x80 &&
                characters_[c].after <= std::min(i ? theft_[at[-1] << 8 | at[0]] : kLate,
                                                 i + 1 < piece.size() ? theft_[next[-1] << 8 | next[0]] : kLate)) {
                std::memcpy(to, characters_[c].ids, sizeof(Character::ids));
                to += 1 + (to[1] != kNone) + (to[2] != kNone);
                at = next;
            }
            for (; at < next; ++at) to += (*to = byte_ids_[*at]) != kNone;
            if (tokens.tracked)
                for (; from < to; ++from) tokens.spans.push({i, i + 1});
        }
        size_t count = to - tokens.ids.end();
        tokens.ids.end_at(to);
        merge_last(count, tokens);
    }

  private:
    static constexpr u32 kPlane = 0x10000, kLate = Merges::kNoRank;
    struct Character {
        u32 ids[3];
        u32 after;  // one more than the highest rank among its own merges, or kNone if it must start as bytes
    };

    bool all_known(const u8* at, Chars piece) const {
        for (char32_t c : piece)
            for (int i = utf8::length(c); i--;)
                if (byte_ids_[*at++] == kNone) return false;
        return true;
    }

    std::string_view in_alphabet(Chars piece, Buffer<u8>& space) const {
        space.clear();
        u8* to = space.room(16 * piece.size());
        for (char32_t c : piece)
            for (u8 bytes[4], *at = bytes, *end = utf8::write(bytes, c); at < end; ++at)
                to = utf8::write(to, options_.alphabet[*at]);
        return {reinterpret_cast<char*>(space.data()), size_t(to - space.data())};
    }

    void prepare_characters(std::span<const Merge> merges) {
        CodeTable byte_of;
        for (int byte = 0; byte < 256; ++byte) byte_of.set(options_.alphabet[byte], byte);
        enum : u8 { kHead = 1, kTail = 2 };  // a token that is only the start, or only the end, of a character
        std::vector<u8> partial(vocabulary_->id_limit());
        std::u32string token;
        longest_ = 0;
        for (size_t entry = 0; entry < vocabulary_->size(); ++entry) {
            std::string_view text = vocabulary_->token_at(entry);
            longest_ = std::max(longest_, text.size());
            if (text.empty() || text.size() > 12) continue;
            utf8::decode(text, token);
            bool tail =
                std::all_of(token.begin(), token.end(), [&](char32_t c) { return utf8::is_continuation(byte_of[c]); });
            bool head = !tail && size_t(std::countl_one(u8(byte_of[token[0]]))) > token.size();
            partial[vocabulary_->id_at(entry)] = head * kHead | tail * kTail;
        }

        theft_.assign(kPlane, kLate);
        std::vector<u32> first_use(vocabulary_->id_limit(), kLate);
        for (u32 index = 0; index < merges.size(); ++index) {
            auto [left, right, result] = merges[index];
            auto lower = [rank = options_.ranks.empty() ? index : options_.ranks[index]](u32& least) {
                least = std::min(least, rank);
            };
            if (partial[left] & kTail || partial[right] & kHead)
                lower(theft_[byte_of[edges_[left].end] << 8 | byte_of[edges_[right].begin]]);
            lower(first_use[left]);
            lower(first_use[right]);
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
    size_t longest_ = kNone;
    std::vector<Character> characters_;
    std::vector<u32> theft_;  // by pair of bytes: the first merge there that takes part of a character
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
