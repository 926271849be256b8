// What BPE over characters and over bytes have in common.
#pragma once

#include "models/bpe/bpe.h"

namespace tomak {

inline Span edge_chars(std::string_view token) {
    if (token.empty()) return {0, 0};
    const u8 *first = utf8::bytes(token), *last = first + token.size();
    return {utf8::read(first), utf8::read_back(last)};
}

// The first and last character of every id's token.
inline std::vector<Span> edges_by_id(const Vocabulary& vocabulary, std::span<const Merge> merges) {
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

    void encode(Chars piece, Tokens& tokens) const override {
        Piece whole{0, u32(piece.size())};
        u32 end;
        encode_all(piece.data(), {&whole, 1}, &end, tokens);
    }

    // tokens.numbers runs beside the new ids, with the rank of each symbol and the next.
    void encode_all(const char32_t* chars, std::span<const Piece> pieces, u32* ends, Tokens& tokens) const override {
        size_t first = tokens.ids.size();
        tokens.numbers.clear();
        for (size_t done = 0; done < pieces.size(); done += kGroup) {
            std::span<const Piece> group = pieces.subspan(done, std::min(kGroup, pieces.size() - done));
            u32 whole[kGroup];
            find_whole_words(chars, group, whole, tokens);
            for (size_t word = 0; word < group.size(); ++word) {
                Chars piece = group[word].in(chars);
                if (whole[word] != kNone) {
                    tokens.push(whole[word], 0, piece.size());
                    tokens.numbers.push(Merges::kNoRank);
                } else {
                    push_symbols(piece, tokens);
                }
                ends[done + word] = tokens.ids.size();
            }
        }
        if (!merges_.empty()) {  // training has none, and starts from single characters
            merge(first, {ends, pieces.size()}, tokens);
            close_gaps(first, {ends, pieces.size()}, tokens);
        }
        for (size_t word = 0; tokens.spelled && word < pieces.size(); ++word)
            if (Chars text = pieces[word].in(chars); pieces[word].added != kNone)
                tokens.spellings.emplace_back(ends[word] - 1, std::u32string(text.begin(), text.end()));
    }

    // Tokens are made of neighbouring symbols, so where none spans a place, the two sides never meet.
    InnerCuts inner_cuts() const override {
        bool allowed = merges_concatenate() && options_.suffix.empty() && options_.dropout == 0;
        return {allowed, options_.whole_words, options_.whole_words};
    }

    // For `whole_words`: notes the pieces that are spelled like a token, in a filter that spares most look-ups.
    void index_whole_words() {
        if (!options_.whole_words) return;
        may_be_token_.resize(1 << kWordFilterBits);
        Buffer<char32_t> piece;
        for (size_t entry = 0; entry < vocabulary_->size(); ++entry)
            if (piece_of(vocabulary_->token_at(entry), piece)) may_be_token_[word_bit(piece)] = true;
    }

  protected:
    static constexpr size_t kGroup = 256;

    // The piece that is spelled like a token; false if there is none.
    virtual bool piece_of(std::string_view token, Buffer<char32_t>& piece) const {
        piece.clear();
        for (const u8 *at = utf8::bytes(token), *end = at + token.size(); at < end;) piece.push(utf8::read(at));
        return !piece.empty();
    }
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
    static constexpr size_t kFilterBits = 1 << 20, kWordFilterBits = 20, kStretch = 24;

    // From a few of its characters, with no loop to mispredict.
    static size_t word_bit(Chars piece) {
        size_t last = piece.size() - 1;
        u64 hash = last;
        for (size_t at : {size_t{0}, last / 4, last / 2, last - last / 3, last - (last > 0), last})
            hash = std::rotl(hash, 11) ^ piece[at];
        return hash * kGolden >> (64 - kWordFilterBits);
    }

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

    // Gives the id of each piece that is an added token or a whole word, and kNone for the others.
    void find_whole_words(const char32_t* chars, std::span<const Piece> pieces, u32* ids, Tokens& tokens) const {
        Buffer<u8>& text = tokens.bytes;
        u32 words[kGroup], found[kGroup];
        size_t count = 0;
        text.clear();
        for (size_t word = 0; word < pieces.size(); ++word) {
            Chars piece = pieces[word].in(chars);
            if ((ids[word] = pieces[word].added) != kNone || !options_.whole_words) continue;
            if (pieces[word].lacks_start || pieces[word].lacks_end) continue;
            if (piece.empty() || !may_be_token_[word_bit(piece)]) continue;
            text.end_at(spell(piece, text.room(16 * piece.size() + 4)));
            words[count] = word;
            found[count++] = text.size();
        }
        auto* spelled = reinterpret_cast<const char*>(text.data());
        tokens.spelled_words.clear();
        for (size_t i = 0; i < count; ++i)
            tokens.spelled_words.push({spelled + (i ? found[i - 1] : 0), spelled + found[i]});
        vocabulary_->find_all(tokens.spelled_words, found);
        for (size_t i = 0; i < count; ++i)
            if (!std::ranges::binary_search(options_.banned, found[i])) ids[words[i]] = found[i];
    }

    void merge(size_t first, std::span<const u32> ends, Tokens& tokens) const {
        std::fill_n(tokens.numbers.room(16), 16, Merges::kNoRank);
        u32 *ids = tokens.ids.data() + first, *ranks = tokens.numbers.data();
        merges_.rank_pairs(ids, {ranks, tokens.numbers.size()});
        tokens.stretches.clear();
        for (u32 begin = 0; size_t word_end : ends)
            for (u32 end; begin < word_end - first; begin = end) {
                end = options_.dropout > 0 ? word_end - first : end_of_stretch(ids, begin, word_end - first);
                if (end - begin > Merges::kShort || options_.dropout > 0) {
                    merges_.apply_long(ids + begin, end - begin, options_.dropout, tokens);
                } else {
                    Span* next = tokens.stretches.room(1);
                    *next = {begin, end};
                    tokens.stretches.end_at(next + (end - begin > 1));
                }
            }
        merges_.apply_short(ids, ranks, {tokens.stretches.begin(), tokens.stretches.end()});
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

    std::vector<bool> joinable_, may_be_token_;
};

std::shared_ptr<Bpe> byte_bpe(VocabularyPtr vocabulary, std::span<const Merge> merges, BpeOptions options);

}  // namespace tomak
