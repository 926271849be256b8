// Subword regularization: a path drawn at random, the better ones more often.
#include <cmath>

#include "models/unigram/unigram.h"

namespace tomak {
namespace {

class SamplingUnigram final : public Lattice {
  public:
    SamplingUnigram(const Vocabulary& vocabulary, UnigramOptions options, double alpha, size_t best)
        : Lattice(vocabulary, std::move(options)), alpha_(alpha), best_(best) {}

    void encode(Chars piece, Tokens& tokens) const override {
        Paths paths(piece.size(), tokens);
        best_ ? draw_from_best(piece, paths, tokens.random) : draw_from_all(piece, paths, tokens);
        push_path(piece, paths, tokens);
    }

  private:
    static constexpr size_t kMostKept = 1 << 26;
    static constexpr double kNever = -std::numeric_limits<double>::infinity();

    template <class Offer>
    void for_each_scored(Chars piece, size_t begin, Offer offer) const {
        for_each_token(
            piece, begin, [&](size_t end, u32 id) { offer(end, id, options_.scores[id]); },
            [&] { offer(begin + 1, options_.unknown.get(), options_.unknown_score); });
    }

    // Adds a weight to a total, both as logarithms, and says yes with the probability of its share.
    static bool wins(double weight, double& total, Random& random) {
        if (total == kNever) return total = weight, true;
        total = std::max(total, weight) + std::log1p(std::exp(-std::abs(total - weight)));
        return random.uniform() < std::exp(weight - total);
    }

    // Each position draws its last token by the weight of all paths that end with it.
    void draw_from_all(Chars piece, Paths paths, Tokens& space) const {
        space.scores.resize(piece.size() + 1);
        double* totals = space.scores.data();
        std::fill_n(totals, piece.size() + 1, kNever);
        totals[0] = 0;
        for (size_t begin = 0; begin < piece.size(); ++begin)
            for_each_scored(piece, begin, [&](size_t end, u32 id, double score) {
                paths.set_if(wins(totals[begin] + alpha_ * score, totals[end], space.random), begin, end, id);
            });
    }

    void draw_from_best(Chars piece, Paths paths, Random& random) const {
        struct Path {
            double sum;
            u32 id, begin, previous;  // `previous` is a rank among the paths to `begin`
        };
        auto better = [](const Path& one, const Path& other) { return one.sum > other.sum; };
        std::vector<std::vector<Path>> to(piece.size() + 1);
        to[0].push_back({});
        for (size_t begin = 0, kept = 0; begin < piece.size(); ++begin) {
            require((kept += to[begin].size()) < kMostKept,
                    "the text is too long for so large an nbest_size; lower that, or split the text");
            for_each_scored(piece, begin, [&](size_t end, u32 id, double score) {
                std::vector<Path>& ranked = to[end];
                size_t known = ranked.size();
                for (u32 rank = 0; rank < to[begin].size(); ++rank)
                    ranked.push_back({to[begin][rank].sum + score, id, u32(begin), rank});
                std::inplace_merge(ranked.begin(), ranked.begin() + known, ranked.end(), better);
                ranked.resize(std::min(ranked.size(), best_));
            });
        }
        u32 chosen = 0;
        double total = kNever;
        for (u32 rank = 0; rank < to.back().size(); ++rank)
            if (wins(alpha_ * to.back()[rank].sum, total, random)) chosen = rank;
        for (size_t end = piece.size(); end > 0;) {
            Path path = to[end][chosen];
            paths.set_if(true, path.begin, end, path.id);
            end = path.begin, chosen = path.previous;
        }
    }

    double alpha_;
    size_t best_;
};

}  // namespace

ModelPtr sampling_unigram(const Vocabulary& vocabulary, UnigramOptions options, double alpha, size_t best) {
    return std::make_shared<SamplingUnigram>(vocabulary, std::move(options), alpha, best);
}

}  // namespace tomak
