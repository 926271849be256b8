// Expected counts are summed as whole numbers of a tiny unit. Such sums do not depend on their order, so
// neither the threads nor the order of the words can change a bit of the result.
#include "training/pieces.h"

#include <cmath>
#include <numeric>

#include "base/parallel.h"

namespace tomak::training {
namespace {

constexpr u32 kEdge = Corpus::kEdge;
constexpr size_t kTaskCells = 1 << 14, kLongestWord = 1 << 12;
constexpr double kLeastCount = 0.5;  // a piece that is expected less often is of no use
// Added to a piece's loss for each token that it saves. Likelihood alone leaves held-out text 2 to 3% longer.
constexpr double kTokenCost = 10;

// Scoring by digamma(count) instead of log(count) starves the rare pieces, as a sparse prior would.
double digamma(double x) {
    double sum = 0;
    for (; x < 8; ++x) sum -= 1 / x;
    double square = 1 / (x * x);
    return sum + std::log(x) - 0.5 / x - square * (1.0 / 12 - square * (1.0 / 120 - square / 252));
}

// Every way to cut a word into pieces.
class Lattice {
  public:
    // Calls add(piece, share) with the probability that a piece is used, for each place where it could be.
    template <class Add>
    void weigh(std::span<const u32> word, const Trie& trie, const std::vector<double>& probabilities, size_t longest,
               Add add) {
        size_t size = word.size();
        arcs_.clear();
        mass_.resize(size + 1);
        mass_[size] = 1;
        // From the end: the probability of the rest of the word, and each arc's share of it.
        for (size_t begin = size; begin--;) {
            Arc *first = arcs_.room(longest), *last = first;
            double sum = 0;
            Trie::Walk walk;
            for (size_t end = begin; end < size && trie.step(walk, word[end++]);) {
                if (walk.value == kNone) continue;
                *last = {probabilities[walk.value] * mass_[end], walk.value, u16(begin), u16(end)};
                sum += last++->share;
            }
            arcs_.end_at(last);
            for (double scale = 1 / sum; first < last; ++first) first->share *= scale;
            mass_[begin] = sum;
            if (sum < 1e-60)  // only ratios matter, and long words would underflow
                for (size_t at = begin; at <= std::min(size, begin + longest); ++at)
                    mass_[at] = std::min(mass_[at] / sum, 1e200);
        }
        // From the start: the probability of a cut at each place.
        std::fill(mass_.begin(), mass_.end(), 0);
        mass_[0] = 1;
        for (const Arc* arc = arcs_.end(); arc != arcs_.begin();) {
            --arc;
            double share = mass_[arc->begin] * arc->share;
            mass_[arc->end] += share;
            add(arc->piece, share);
        }
    }

  private:
    struct Arc {
        double share;
        u32 piece;
        u16 begin, end;
    };
    Buffer<Arc> arcs_;
    Buffer<double> mass_;
};

class PieceLearner {
  public:
    PieceLearner(const Corpus& corpus, const PieceOptions& options, Progress& progress)
        : corpus_(corpus), options_(options), progress_(progress), required_(options.required.size()) {
        std::vector<std::u32string> seeds = find_seeds(corpus, options, progress);
        pieces_.reserve(required_ + seeds.size());
        for (const std::u32string& text : options.required) pieces_.push_back({text});
        for (std::u32string& text : seeds) pieces_.push_back({std::move(text)});
        for (const ScoredPiece& piece : pieces_) longest_ = std::max(longest_, piece.text.size());
    }

    std::vector<ScoredPiece> run() {
        size_t wanted = required_ + options_.new_pieces, seeded = pieces_.size();
        progress_.begin("Pruning pieces", seeded - std::min(seeded, wanted));
        build_trie();
        count_occurrences();
        while (true) {
            for (size_t round = 0; round < options_.iterations; ++round) estimate();
            if (pieces_.size() <= wanted) return std::move(pieces_);
            prune(wanted);
            progress_.done = seeded - pieces_.size();
            build_trie();
        }
    }

  private:
    void build_trie() {
        trie_.reset();
        release_free_memory();
        Vocabulary vocabulary;
        Buffer<u8> space;
        for (size_t id = 0; id < pieces_.size(); ++id) vocabulary.add(utf8::encode(pieces_[id].text, space), id);
        progress_.poll();
        trie_.emplace(vocabulary);
    }

    // Sets each piece's count to the sum of what visit(word, lattice, add) adds for it, times the word's count.
    template <class Visit>
    void count_over_words(Visit visit) {
        const Buffer<u32>& cells = corpus_.cells;
        size_t tasks = (cells.size() + kTaskCells - 1) / kTaskCells, threads = std::min(options_.threads, tasks);
        double unit = std::ldexp(1.0, std::max(-30, std::ilogb(corpus_.weight() + 1) - 61));
        std::vector<std::vector<u64>> sums(threads, std::vector<u64>(pieces_.size()));
        auto poll = [&] { progress_.poll(); };
        run_tasks(tasks, threads, poll, [&](size_t task, size_t thread) {
            Corpus::Counts counts(corpus_);
            Lattice lattice;
            u64* sum = sums[thread].data();
            // A task has the words whose first edge lies in its part of the cells.
            const u32 *edge = &cells[task * kTaskCells],
                      *stop = &cells[std::min(cells.size() - 1, (task + 1) * kTaskCells)];
            for (edge = std::find(edge, stop, kEdge); edge < stop;) {
                const u32* begin = edge + 1;
                edge = std::find<const u32*>(begin, cells.end(), kEdge);
                double units = counts[begin - cells.data()] / unit;
                visit(std::span(begin, edge), lattice,
                      [&](u32 piece, double share) { sum[piece] += i64(units * share); });
            }
        });
        for (size_t id = 0; id < pieces_.size(); ++id) {
            for (size_t thread = 1; thread < threads; ++thread) sums[0][id] += sums[thread][id];
            pieces_[id].count = sums[0][id] * unit;
        }
    }

    template <class Log>
    void score_by(Log log) {
        total_ = kLeastCount;
        for (const ScoredPiece& piece : pieces_) total_ += piece.count;
        double whole = log(total_);
        for (ScoredPiece& piece : pieces_) piece.score = log(std::max(piece.count, kLeastCount)) - whole;
    }

    // The first guess: a piece is as likely as the text that it could cover.
    void count_occurrences() {
        count_over_words([&](std::span<const u32> word, Lattice&, auto add) {
            for (size_t begin = 0; begin < word.size(); ++begin) {
                Trie::Walk walk;
                for (size_t end = begin; end < word.size() && trie_->step(walk, word[end]); ++end)
                    if (walk.value != kNone) add(walk.value, 1);
            }
        });
        for (ScoredPiece& piece : pieces_) piece.count *= piece.text.size();
        score_by([](double count) { return std::log(count); });
    }

    // One round of expectation and maximization.
    void estimate() {
        std::vector<double> probabilities;
        for (const ScoredPiece& piece : pieces_) probabilities.push_back(std::exp(piece.score));
        count_over_words([&](std::span<const u32> word, Lattice& lattice, auto add) {
            lattice.weigh(word, *trie_, probabilities, longest_, add);
        });
        score_by(digamma);
    }

    // The best way to spell a piece with others.
    void respell(u32 id, std::vector<u32>& parts) {
        const std::u32string& text = pieces_[id].text;
        best_.assign(text.size() + 1, {-HUGE_VAL, kNone});
        best_[0].first = 0;
        for (size_t begin = 0; begin < text.size(); ++begin) {
            Trie::Walk walk;
            for (size_t end = begin; end < text.size() && trie_->step(walk, text[end++]);)
                if (walk.value != kNone && walk.value != id)
                    best_[end] = std::max(best_[end], {best_[begin].first + pieces_[walk.value].score, walk.value});
        }
        parts.clear();
        for (size_t end = text.size(); end; end -= pieces_[parts.back()].text.size())
            parts.push_back(best_[end].second);
    }

    // How far the text's log likelihood would fall if a piece's uses went to the pieces that respell it.
    double loss_without(u32 id, std::vector<u32>& parts) {
        double count = pieces_[id].count;
        if (count < kLeastCount) return count - kLeastCount - 1e100;
        respell(id, parts);
        double loss = std::log(count / total_), new_total = total_ + count * (parts.size() - 1);
        for (u32 part : parts) loss -= std::log((pieces_[part].count + count) / new_total);
        return count * (loss + kTokenCost * (parts.size() - 1));
    }

    void prune(size_t wanted) {
        std::vector<std::pair<double, u32>> ranking;  // the greatest loss first
        std::vector<u32> parts;
        size_t used = 0;
        for (u32 id = required_; id < pieces_.size(); ++id) {
            ranking.emplace_back(-loss_without(id, parts), id);
            used += pieces_[id].count >= kLeastCount;
            progress_.tick(16);
        }
        size_t kept = std::max<size_t>(wanted - required_, used * options_.shrinking);
        std::nth_element(ranking.begin(), ranking.begin() + kept, ranking.end());
        for (size_t at = kept; at < ranking.size(); ++at) pieces_[ranking[at].second].text.clear();
        std::erase_if(pieces_, [](const ScoredPiece& piece) { return piece.text.empty(); });
    }

    const Corpus& corpus_;
    const PieceOptions& options_;
    Progress& progress_;
    size_t required_, longest_ = 1;
    std::vector<ScoredPiece> pieces_;
    std::optional<Trie> trie_;
    std::vector<std::pair<double, u32>> best_;
    double total_ = 0;
};

}  // namespace

std::vector<ScoredPiece> learn_pieces(const WordCounts& counts, const PieceOptions& options, Progress& progress) {
    require(options.shrinking > 0 && options.shrinking < 1 && options.threads && options.longest <= 1024,
            "an option of the unigram trainer is out of range");
    std::vector<bool> known(utf8::kCodePoints);
    for (const std::u32string& piece : options.required) {
        require(!piece.empty(), "a piece is empty");
        if (piece.size() == 1) known[piece[0]] = true;
    }
    auto spell = [&](Chars word, Buffer<u32>& cells) {
        for (size_t at = 0; at < word.size(); ++at) {
            if (at && at % kLongestWord == 0) cells.push(kEdge);
            cells.push(known[word[at]] ? u32(word[at]) : kEdge);
        }
    };
    Corpus corpus(counts, options.threads, progress, [&] { return spell; });
    return PieceLearner(corpus, options, progress).run();
}

}  // namespace tomak::training
