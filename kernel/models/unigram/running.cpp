// Unigram with one 32-bit sum for a whole segment, so that rounding decides between near-equal paths.
//
// A chunk is always solved from the true sum so far, which is added up from the ids before it. It may be
// cached if its path leads every rival by more than rounding could ever make up; otherwise it is provisional.
#include <cmath>

#include "base/code_table.h"
#include "models/unigram/unigram.h"

namespace tomak {
namespace {

class RunningUnigram final : public Lattice {
  public:
    RunningUnigram(VocabularyPtr vocabulary, UnigramOptions options)
        : Lattice(*vocabulary, std::move(options)),
          vocabulary_(std::move(vocabulary)),
          scores_(options_.scores.begin(), options_.scores.end()),
          unknown_score_(options_.unknown_score),
          roles_(scores_.size(), kText) {
        require(options_.unknown.id < scores_.size() && scores_.size() < kUnknownRuns, "an id is out of range");
        for (u32 id : options_.banned)
            if (id < scores_.size()) set_role(id, kRestart, 0);
        size_t longest = 1;
        for (size_t entry = 0; entry < vocabulary_->size(); ++entry) {
            if (roles_[vocabulary_->id_at(entry)] != kText) continue;
            std::string_view token = vocabulary_->token_at(entry);
            size_t length = 0;
            for (const u8 *at = utf8::bytes(token), *end = at + token.size(); at < end;) {
                char32_t c = utf8::read(at);
                places_.set(c, places_[c] | (length++ ? kLater : kFirst));
            }
            longest = std::max(longest, length);
        }
        set_role(options_.unknown.id, kUnknown, unknown_score_);
        for (u32 byte = 0; u32 id : options_.fallback.ids()) {
            require(id < scores_.size(), "a byte token is missing");
            utf8::is_continuation(byte++) ? set_role(id, kTrailingByte, 0) : set_role(id, kUnknown, unknown_score_);
        }
        float largest = 0;
        for (float score : scores_) largest = std::max(largest, std::abs(score));
        // The best sums of two positions that one token spans differ by no more than this.
        float spread = 2 * longest * largest;
        calm_ = kRebase - spread;
        rounding_ = kRebase + spread < 0x1p17f ? 0x1p-8f : kInfinity;
    }

    bool reads_history() const override { return true; }

    void encode(Chars piece, Tokens& tokens) const override {
        bool continues = tokens.ids.empty() && !tokens.history.empty();
        float start = continues ? sum_of_history(tokens) : 0;
        Paths paths(piece.size(), tokens);
        auto [best, second] = search(piece, start, paths, tokens);

        // Both rivals may round once for each character and once on rebasing, here and wherever else they stand.
        float lead = kInfinity;
        for (size_t end = piece.size(); end > 0; end = paths.begins[end])
            lead = std::min(lead, (best[end] - second[end]) - 4 * (end + 1) * rounding_);
        tokens.provisional |= !(lead > 0);
        push_path(piece, paths, tokens, [&](size_t begin, size_t end) {
            // Ids must tell all that `sum_of_history` needs, or else the tally must have passed them already.
            u32 in_tokens = 0;
            for (char32_t c : piece.subspan(begin, end - begin)) in_tokens |= places_[c];
            tokens.provisional |= in_tokens != 0;
            if (tokens.ids.back() != options_.unknown.id) return;
            if (end - begin < kIdLimit - kUnknownRuns)
                tokens.ids.back() = kUnknownRuns + (end - begin);
            else
                tokens.provisional = true;
        });
        size_t count = tokens.history.size() / tokens.history_stride + tokens.ids.size();
        tokens.tally = {tokens.text_number, count, best[piece.size()]};
    }

    void finish(std::span<u32> ids, size_t stride) const override {
        auto settle = [unknown = options_.unknown.id](u32& id) { id = id < kUnknownRuns ? id : unknown; };
        if (stride == 1) return void(std::ranges::for_each(ids, settle));
        for (size_t at = 0; at < ids.size(); at += stride) settle(ids[at]);
    }

  private:
    static constexpr float kRebase = 100'000, kInfinity = std::numeric_limits<float>::infinity();
    static constexpr u32 kUnknownRuns = kIdLimit - 1024;  // plus n: the note for n unknown characters
    static constexpr char32_t kInNoToken = 0xD800;
    static constexpr size_t kStride = 48;  // ids that are added up between checks on the sum
    enum Standing : u32 { kFirst = 1, kLater = 2 };
    enum Role : u8 { kText, kUnknown, kTrailingByte, kRestart };

    void set_role(u32 id, Role role, float score) { roles_[id] = role, scores_[id] = score; }
    Role role(u32 id) const { return id < roles_.size() ? roles_[id] : id < kUnknownRuns ? kRestart : kUnknown; }

    // Returns the best and the second best sum of each position.
    std::pair<float*, float*> search(Chars piece, float start, Paths paths, Tokens& space) const {
        size_t places = piece.size() + 1, reached = 0;
        space.sums.resize(2 * places);
        float *best = space.sums.data(), *second = best + places;
        std::fill_n(best, 2 * places, -kInfinity);
        best[0] = start;
        for (size_t begin = 0; begin < piece.size(); ++begin) {
            if (size_t end = end_of_foreign(piece, begin); end > begin) {
                float sum = best[begin];
                for (size_t at = begin; at < end; ++at) sum = (std::abs(sum) > kRebase ? 0 : sum) + unknown_score_;
                paths.set_if(true, begin, end, options_.unknown.id);
                best[end] = sum;
                if ((begin = end) == piece.size()) break;
            }
            float before = best[begin];
            if (std::abs(before) > kRebase) [[unlikely]] {
                for (size_t at = begin; at <= std::max(reached, begin); ++at) best[at] -= before, second[at] -= before;
                before = 0;
            }
            auto offer = [&](size_t end, u32 id, float score) {
                float sum = before + score;
                paths.set_if(sum > best[end], begin, end, id);
                second[end] = std::max(second[end], std::min(best[end], sum));
                best[end] = std::max(best[end], sum);
                reached = std::max(reached, end);
            };
            for_each_token(
                piece, begin, [&](size_t end, u32 id) { offer(end, id, scores_[id]); },
                [&] { offer(begin + 1, options_.unknown.id, unknown_score_); });
        }
        return {best, second};
    }

    // Whether no token could span the place before this one.
    bool stands_clear(u32 id) const {
        std::string_view token = vocabulary_->token(id).value_or("");
        const u8* at = utf8::bytes(token);
        return role(id) == kText ? !token.empty() && !(places_[utf8::read(at)] & kLater) : role(id) != kTrailingByte;
    }

    float sum_of_history(Tokens& tokens) const {
        size_t stride = tokens.history_stride, count = tokens.history.size() / stride;
        auto id_at = [&, ids = tokens.history.data()](size_t at) { return ids[at * stride]; };
        if (tokens.tally.text_number != tokens.text_number || tokens.tally.count > count) tokens.tally = {};
        float sum = tokens.tally.sum;
        for (size_t begin = tokens.tally.count, end; begin < count; begin = end) {
            for (end = std::min(count, begin + kStride); end < count && !stands_clear(id_at(end));) ++end;
            float after = sum, peak = std::abs(sum);
            for (size_t at = begin; at < end; ++at) {
                u32 id = id_at(at);
                if (id < scores_.size() && (scores_[id] != 0 || role(id) != kRestart)) [[likely]]
                    after += scores_[id];
                else if (id < kUnknownRuns)
                    after = 0;
                else
                    for (; id > kUnknownRuns; --id) after += unknown_score_;
                peak = std::max(peak, std::abs(after));
            }
            sum = peak < calm_ ? after : search_again(id_at, begin, end, sum, tokens);
        }
        return sum;
    }

    // Any position may set off a rebasing, on the best path or not, so near one only a search gives the sum.
    template <class IdAt>
    float search_again(IdAt id_at, size_t begin, size_t end, float sum, Tokens& space) const {
        std::u32string text;
        for (size_t at = begin; at < end; ++at) {
            u32 id = id_at(at);
            if (role(id) == kText) text += utf8::decode(vocabulary_->token(id).value_or(""));
            if (role(id) == kUnknown) text.append(id < kUnknownRuns ? 1 : id - kUnknownRuns, kInNoToken);
            if (role(id) == kRestart) text.clear(), sum = 0;
        }
        return search(text, sum, Paths(text.size(), space), space).first[text.size()];
    }

    VocabularyPtr vocabulary_;
    std::vector<float> scores_;  // what each id adds to the sum
    float unknown_score_;
    std::vector<Role> roles_;
    CodeTable places_;  // where in tokens each character stands
    float calm_;        // no rebasing happens while the best path's sum is smaller
    float rounding_;    // the most that one addition can be off by
};

}  // namespace

ModelPtr running_unigram(VocabularyPtr vocabulary, UnigramOptions options) {
    return std::make_shared<RunningUnigram>(std::move(vocabulary), std::move(options));
}

}  // namespace tomak
