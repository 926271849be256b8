// Unigram: the best-scoring path, found with one best score per position.
#include "models/unigram/unigram.h"

namespace tomak {

void Lattice::push_unknown(Chars piece, size_t begin, size_t end, Tokens& tokens) const {
    Chars text = piece.subspan(begin, end - begin);
    u32 id = options_.unknown.id;
    Trie::Walk walk;
    bool listed = std::all_of(text.begin(), text.end(), [&](char32_t c) { return trie_.step(walk, c); });
    if (listed && walk.value != kNone) {
        id = walk.value;
    } else if (std::string_view bytes; !options_.fallback.ids().empty() &&
                                       options_.fallback.can_spell(bytes = utf8::encode(text, tokens.bytes))) {
        size_t stop = begin;
        for (u8 byte : bytes) {
            stop += !utf8::is_continuation(byte);
            Span span = options_.bytes_span_run ? Span{u32(begin), u32(end)} : Span{u32(stop - 1), u32(stop)};
            tokens.push(options_.fallback[byte], span.begin, span.end);
        }
        return;
    }
    tokens.push(id, begin, end);
    tokens.spell_last(text);
}

namespace {

// Every path passes through a place that no token spans, so a word may be cut there. But the sums after the cut then
// start from 0, and round a little differently. That can change a choice only between nearly equal sums, so a part
// that has such a choice is reported as unsure, and is encoded again with the start of its word.
class Unigram final : public Lattice {
  public:
    Unigram(VocabularyPtr vocabulary, UnigramOptions options)
        : Lattice(*vocabulary, std::move(options)), vocabulary_(std::move(vocabulary)) {
        largest_score_ = std::abs(options_.unknown_score);
        for (double score : options_.scores) largest_score_ = std::max(largest_score_, std::abs(score));
        list_spanned_ascii();
    }

    InnerCuts inner_cuts() const override { return {true, true, false, kReach, &spanned_ascii_}; }

    void encode(Chars piece, Tokens& tokens) const override { search<false>(piece, tokens); }

    void encode_all(const char32_t* chars, std::span<const Piece> pieces, u32* ends, Tokens& tokens) const override {
        for (u32 at = 0; at < pieces.size(); ends[at++] = tokens.ids.size()) {
            Chars piece = pieces[at].in(chars);
            if (pieces[at].added != kNone)
                tokens.push_added(pieces[at].added, piece);
            else if (!pieces[at].lacks_start)
                search<false>(piece, tokens);
            else if (search<true>(piece, tokens) <= most_rounding(piece.size()))
                tokens.unsure.push(at);
        }
    }

  private:
    static constexpr size_t kReach = 4096;

    // Two paths, each summed in two ways, make up to 4 * size additions. Each is off by 2^-53 of the largest sum.
    double most_rounding(size_t size) const {
        double longest_word = StepBuffer::longest_growth(kReach) + size;
        return 4 * size * 0x1p-53 * longest_word * largest_score_;
    }

    void list_spanned_pairs(SpannedPairs& pairs) const override {
        for (size_t entry = 0; entry < vocabulary_->size(); ++entry)
            pairs.add(utf8::span(vocabulary_->token_at(entry)));
        for (char32_t c = 0x800; c < 0x10000; ++c)
            if (may_be_unknown(c)) pairs.hold_on_to(c);
    }

    void list_spanned_ascii() {
        std::vector<bool> seen(1 << 16);
        for (size_t entry = 0; entry < vocabulary_->size(); ++entry) {
            std::span<const u8> token = utf8::span(vocabulary_->token_at(entry));
            for (size_t at = 1; at < token.size(); ++at) seen[token[at - 1] << 8 | token[at]] = true;
        }
        std::bitset<128> unknown;
        for (char32_t c = 0; c < 128; ++c) unknown[c] = may_be_unknown(c);
        for (size_t first = 0; first < 128; ++first)
            for (size_t second = 0; second < 128; ++second)
                spanned_ascii_[first][second] = seen[first << 8 | second] || (unknown[first] && unknown[second]);
    }

    // Such neighbours fuse.
    bool may_be_unknown(char32_t c) const {
        Trie::Walk walk;
        return !trie_.step(walk, c) || walk.value == kNone || walk.value == options_.unknown.id;
    }

    // With `measures`, returns the least difference between two sums that were compared.
    template <bool measures>
    double search(Chars piece, Tokens& tokens) const {
        double closest = std::numeric_limits<double>::infinity();
        Paths paths(piece.size(), tokens);
        tokens.scores.resize(piece.size() + 1);
        double* best = tokens.scores.data();
        const double* scores = options_.scores.data();
        std::fill_n(best, piece.size() + 1, -std::numeric_limits<double>::infinity());
        best[0] = 0;
        for (size_t begin = 0; begin < piece.size(); ++begin) {
            if (size_t end = end_of_foreign(piece, begin); end > begin) {
                double sum = best[begin];
                for (size_t at = begin; at < end; ++at) sum += options_.unknown_score;
                paths.set_if(true, begin, end, options_.unknown.get());
                best[end] = sum;
                if ((begin = end) == piece.size()) break;
            }
            auto offer = [&, before = best[begin]](size_t end, u32 id, double score) {
                if (measures) closest = std::min(closest, std::abs(before + score - best[end]));
                paths.set_if(before + score > best[end], begin, end, id);
                best[end] = std::max(best[end], before + score);
            };
            for_each_token(
                piece, begin, [&](size_t end, u32 id) { offer(end, id, scores[id]); },
                [&] {
                    if (measures)
                        closest = std::min(closest, std::abs(best[begin] + options_.unknown_score - best[begin + 1]));
                    if (best[begin] + options_.unknown_score > best[begin + 1])
                        offer(begin + 1, options_.unknown.get(), options_.unknown_score);
                });
        }
        push_path(piece, paths, tokens);
        return closest;
    }

    VocabularyPtr vocabulary_;
    double largest_score_;
    SpannedAscii spanned_ascii_;
};

}  // namespace

ModelPtr unigram(VocabularyPtr vocabulary, UnigramOptions options) {
    return std::make_shared<Unigram>(std::move(vocabulary), std::move(options));
}

}  // namespace tomak
