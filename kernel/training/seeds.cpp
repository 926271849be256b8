// Sorts the suffixes of the distinct words one character at a time, which visits each substring with all its
// occurrences. A branch is left as soon as nothing in it can beat the worst seed so far.
#include <queue>
#include <unordered_set>

#include "training/pieces.h"

namespace tomak::training {
namespace {

class SeedFinder {
  public:
    SeedFinder(const Corpus& corpus, const PieceOptions& options, Progress& progress)
        : cells_(corpus.cells), counts_(corpus), options_(options), progress_(progress) {
        for (const auto* texts : {&options.required, &options.refused}) taken_.insert(texts->begin(), texts->end());
    }

    std::vector<std::u32string> run() {
        suffixes_.set_capacity(cells_.size());
        for (size_t at = 0; at < cells_.size(); ++at)
            if (cells_[at] != Corpus::kEdge) suffixes_.push(at);
        progress_.begin("Finding pieces", suffixes_.size());
        if (options_.seeds && !suffixes_.empty()) branch(suffixes_.begin(), suffixes_.end(), 0);
        suffixes_ = {};
        std::vector<std::u32string> seeds;
        seeds.reserve(best_.size());
        for (; !best_.empty(); best_.pop()) seeds.push_back(text_of(best_.top().at, best_.top().length));
        std::sort(seeds.begin(), seeds.end(), [&](const auto& a, const auto& b) { return progress_.tick(), a < b; });
        return seeds;
    }

  private:
    struct Seed {
        double coverage;
        u64 order;
        u32 at, length;
        bool operator<(const Seed& other) const {  // the worst is on top
            return coverage != other.coverage ? coverage > other.coverage : order < other.order;
        }
    };

    std::u32string text_of(u32 at, size_t length) const { return {&cells_[at], &cells_[at] + length}; }
    bool could_enter(double coverage) const { return best_.size() < options_.seeds || coverage > best_.top().coverage; }

    void offer(u32 at, u32 length, u64 count) {
        double coverage = double(count) * length;
        if (!could_enter(coverage)) return;
        std::u32string text = text_of(at, length);
        if (taken_.contains(text) || text.find_first_not_of(options_.plain) == text.npos) return;
        if (best_.size() == options_.seeds) best_.pop();
        best_.push({coverage, offered_++, at, length});
    }

    // The suffixes in [first, last) share `length` characters. Each has its position in its low half.
    void branch(u64* first, u64* last, u32 length) {
        u64 count = 0;
        for (u64* suffix = first; suffix < last; ++suffix) {
            u32 at = *suffix;
            count += counts_[at];
            *suffix = u64{cells_[at + length]} << 32 | at;
        }
        progress_.tick(last - first);
        if (count < options_.least_count || !could_enter(double(count) * options_.longest)) return;
        if (length == options_.longest) return offer(*first, length, count);
        std::sort(first, last, [&](u64 a, u64 b) { return progress_.tick(), a < b; });
        // A substring that always goes on in the same way is of no use beside the longer one.
        if (length > 1 && (*first >> 32 != last[-1] >> 32 || *first >> 32 == Corpus::kEdge))
            offer(*first, length, count);
        for (u64* end; first < last && *first >> 32 != Corpus::kEdge; first = end) {
            end = std::find_if(first, last, [&](u64 suffix) { return suffix >> 32 != *first >> 32; });
            progress_.done = first - suffixes_.begin();
            branch(first, end, length + 1);
        }
    }

    const Buffer<u32>& cells_;
    Corpus::Counts counts_;
    const PieceOptions& options_;
    Progress& progress_;
    std::unordered_set<std::u32string_view> taken_;
    Buffer<u64> suffixes_;
    std::priority_queue<Seed> best_;
    u64 offered_ = 0;
};

}  // namespace

std::vector<std::u32string> find_seeds(const Corpus& corpus, const PieceOptions& options, Progress& progress) {
    return SeedFinder(corpus, options, progress).run();
}

}  // namespace tomak::training
