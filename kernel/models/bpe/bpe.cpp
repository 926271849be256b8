#include <array>

#include "base/code_table.h"
#include "models/bpe/bpe_core.h"

namespace tomak {
namespace {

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
        std::vector<bool> merging(vocabulary_->id_limit());
        for (Merge merge : merges) merging[merge.left] = merging[merge.right] = true;
        const std::vector<u32>& bytes = options_.fallback.ids();
        bytes_are_inert_ =
            !bytes.empty() && std::ranges::none_of(bytes, [&](u32 id) { return id == kNone || merging[id]; });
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
    // An unknown character fuses with its like, or is dropped, and then its neighbours meet.
    void list_spanned_pairs(SpannedPairs& pairs) const override {
        for (size_t entry = 0; entry < vocabulary_->size(); ++entry)
            pairs.add(utf8::span(vocabulary_->token_at(entry)));
        for (char32_t c = 0; c < 0x10000 && !bytes_are_inert_; ++c)
            if (!symbols_[0][c]) pairs.hold_on_to(c);
    }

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
    bool bytes_are_inert_;              // every character can fall back to bytes, and none of those merges
};

}  // namespace

ModelPtr bpe(VocabularyPtr vocabulary, std::span<const Merge> merges, BpeOptions options) {
    require(vocabulary->id_limit() <= Merges::kIdLimit, "a BPE id is too large");
    auto exists = [&](u32 id) { return id == kNone || id < vocabulary->id_limit(); };
    require(exists(options.unknown.id) && std::ranges::all_of(options.fallback.ids(), exists),
            "a BPE option names a missing token");
    std::sort(options.banned.begin(), options.banned.end());
    std::shared_ptr<Bpe> model;
    if (options.alphabet.empty())
        model = std::make_shared<CharBpe>(std::move(vocabulary), merges, std::move(options));
    else
        model = byte_bpe(std::move(vocabulary), merges, std::move(options));
    model->index_whole_words();
    return model;
}

std::vector<u32> junctions(const Vocabulary& vocabulary, std::span<const Merge> merges) {
    std::vector<Span> edges = edges_by_id(vocabulary, merges);
    std::vector<u32> pairs;
    for (Merge merge : merges) pairs.insert(pairs.end(), {edges[merge.left].end, edges[merge.right].begin});
    return pairs;
}

}  // namespace tomak
