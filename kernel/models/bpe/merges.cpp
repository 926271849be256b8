#include "models/bpe/merges.h"

#include <bit>
#include <functional>

#include "base/simd.h"

namespace tomak {

Merges::Merges(std::span<const Merge> merges, std::span<const u32> ranks, const std::vector<u32>& banned)
    : buckets_(std::bit_ceil(merges.size() * 7 / 12 + 2), 0xFF), shift_(std::countl_zero(u64{buckets_.size()}) + 1) {
    require(merges.size() < kNoRank, "there are more merges than the limit of 4,194,302");
    require(ranks.empty() || ranks.size() == merges.size(), "every merge needs one rank");
    auto rank_at = [&](size_t index) -> u32 { return ranks.empty() ? index : ranks[index]; };
    results_.assign(merges.size(), kNone);
    for (size_t index = 0; index < merges.size(); ++index) {
        auto [left, right, result] = merges[index];
        u32 rank = rank_at(index);
        if (index + 16 < merges.size()) prefetched(key(merges[index + 16].left, merges[index + 16].right));
        require(std::max({left, right, result}) < kIdLimit && rank < merges.size(),
                "a merge has too large an id or rank");
        results_[rank] = results_[rank] == kNone || results_[rank] == result ? result : kTied;
        if (std::binary_search(banned.begin(), banned.end(), result)) continue;
        u64 pair = key(left, right);
        for (size_t at = 4 * home(pair);; ++at) {
            u64& slot = buckets_[at / 4 & (buckets_.size() - 1)].slots[at % 4];
            if (slot != kEmpty && (slot ^ pair) > kNoRank) continue;
            slot = pair | rank;
            break;
        }
    }
    std::vector<FlatMap::Entry> tied;
    for (size_t index = 0; index < merges.size(); ++index)
        if (results_[rank_at(index)] == kTied)
            tied.push_back({key(merges[index].left, merges[index].right), merges[index].result});
    tied_results_ = FlatMap(tied);
    for (size_t first = 0; first < results_.size(); first += 64) {
        Rise rise{0, results_[first] < kIdLimit ? results_[first] : kNone};
        for (size_t at = first + 1; at < std::min(first + 64, results_.size()); ++at) {
            u32 step = results_[at] - results_[at - 1];
            if (step > 1 || results_[at] >= kIdLimit) rise.first = kNone;
            rise.steps |= u64{step == 1} << at % 64;
        }
        rises_.push_back(rise);
    }
}

namespace {

// A candidate is its rank and then its position, so the least one is the next to apply.
constexpr u32 kNothing = Merges::kNoRank << 6, kBlock = 16, kGroup = 48;

using Lanes = int __attribute__((vector_size(16)));

struct Stretch {
    u32 candidates[Merges::kShort];
    u32* ids;
    u64 alive, left_pair, right_pair;
    u32 count, best, before, at;

    void start(u32* symbols, const u32* ranks, u32 size) {
        ids = symbols;
        count = size;
        alive = ~u64{0} >> (64 - size);
        Lanes places = {0, 1, 2, 3};
        for (u32 at = 0; at < size;)
            for (u32 end = at + kBlock; at < end; at += 4, places += 4) {
                Lanes lanes = load<Lanes>(ranks + at) << 6 | places | ((places >= int(size - 1)) & int{kNothing});
                std::memcpy(candidates + at, &lanes, sizeof lanes);
            }
    }

    u32 least_candidate() const {
        auto lower = [](Lanes a, Lanes b) { return a < b ? a : b; };
        Lanes least = Lanes{} + int{kNothing};
        for (const u32* block = candidates; block + 1 < candidates + count; block += kBlock)
            least = lower(least, lower(lower(load<Lanes>(block), load<Lanes>(block + 4)),
                                       lower(load<Lanes>(block + 8), load<Lanes>(block + 12))));
        return std::min({least[0], least[1], least[2], least[3]});
    }
};

}  // namespace

void Merges::screen_first_pairs(std::span<const Merge> merges, const std::vector<bool>& may_be_first) {
    std::ranges::fill(screen_, 0);
    for (auto [left, right, result] : merges)
        if (size_t bit = screen_bit(left, right); may_be_first[left] && may_be_first[right])
            screen_[bit / 64] |= u64{1} << bit % 64;
}

void Merges::rank_pairs(const u32* ids, std::span<u32> ranks) const {
    constexpr size_t kAtOnce = 128;
    for (size_t first = 0; first < ranks.size(); first += kAtOnce) {
        u32 wanted[kAtOnce];
        size_t count = 0;
        for (size_t at = first; at < std::min(first + kAtOnce, ranks.size()); ++at) {
            wanted[count] = at;
            count += ranks[at] == kUnranked;
        }
        for (u32 at : std::span(wanted, std::exchange(count, 0))) {
            size_t bit = screen_bit(ids[at], ids[at + 1]);
            ranks[at] = kNoRank;
            wanted[count] = at;
            count += screen_[bit / 64] >> bit % 64 & 1;
        }
        u64 pairs[kAtOnce];
        for (size_t i = 0; i < count; ++i) pairs[i] = prefetched(key(ids[wanted[i]], ids[wanted[i] + 1]));
        for (size_t i = 0; i < count; ++i) ranks[wanted[i]] = rank(pairs[i]);
    }
}

void Merges::apply_short(u32* ids, u32* ranks, std::span<Span> stretches) const {
#if defined(__x86_64__)
    // Gathers take signed places.
    if (simd::uses_avx512() && tied_results_.empty() && stretches.size() >= 8 && stretches.back().end < INT32_MAX) {
        auto longer = std::partition(stretches.begin(), stretches.end(),
                                     [](Span stretch) { return stretch.end - stretch.begin <= kShortInLanes; });
        run_rounds_in_lanes(ids, ranks, {stretches.begin(), longer});
        stretches = {longer, stretches.end()};
    }
#endif
    if (!stretches.empty()) simd::tuned([&] { run_rounds(ids, ranks, stretches); });
}

// Each round makes one merge in every active stretch. Its loops ask for memory that only the next one reads.
void Merges::run_rounds(u32* symbols, const u32* ranks, std::span<const Span> given) const {
    Stretch stretches[kGroup], *slots[kGroup];  // the active ones first
    for (size_t i = 0; i < std::min<size_t>(kGroup, given.size()); ++i) slots[i] = &stretches[i];
    size_t count = 0;
    for (auto next = given.begin(); count || next != given.end();) {
        for (; count < kGroup && next != given.end(); ++next)
            slots[count++]->start(symbols + next->begin, ranks + next->begin, next->end - next->begin);
        for (Stretch*& slot : std::span(slots, std::exchange(count, 0))) {
            bool merges = (slot->best = slot->least_candidate()) < kNothing;
            std::swap(slot, slots[count]);
            count += merges;
        }
        for (Stretch* stretch : std::span(slots, count)) {
            u32 at = stretch->at = stretch->best & 63, *ids = stretch->ids;
            u64 later = stretch->alive & ~u64{1} << at, earlier = stretch->alive & ~(~u64{0} << at);
            u32 absorbed = std::countr_zero(later);
            stretch->alive ^= later & -later;
            later &= later - 1;
            ids[at] = result(stretch->best >> 6, ids[at], std::exchange(ids[absorbed], kNone));
            stretch->candidates[absorbed] = kNothing;
            // With no neighbour the symbol stands in for it, and that pair is not wanted: it saves a branch.
            stretch->before = 63 - std::countl_zero(earlier | 1);
            u32 after = std::countr_zero(later | u64{later == 0} << at);
            stretch->left_pair = prefetched(key(ids[stretch->before], ids[at]), earlier != 0);
            stretch->right_pair = prefetched(key(ids[at], ids[after]), later != 0);
        }
        for (Stretch* stretch : std::span(slots, count)) {
            u32 before = stretch->before, at = stretch->at;
            stretch->candidates[before] = rank(stretch->left_pair) << 6 | before;
            stretch->candidates[at] = rank(stretch->right_pair) << 6 | at;
        }
    }
}

namespace {

// Gives the least candidate first. A long run of one letter has few ranks, and makes each rank's candidates
// from left to right. Those wait in plain queues: a heap of millions would miss the cache at every level.
class Candidates {
  public:
    explicit Candidates(Buffer<u64>& space) : heap_(space) { heap_.clear(); }
    bool empty() const { return queues_.empty() && heap_.empty(); }

    void push(u64 candidate) {
        u32 rank = candidate >> 32, at = u32(candidate);
        auto queue = std::ranges::lower_bound(queues_, rank, std::greater{}, &Queue::rank);
        bool found = queue != queues_.end() && queue->rank == rank;
        if (found ? at > queue->places.back() : queues_.size() < kMostQueues)
            return (found ? queue : queues_.insert(queue, {rank, 0, {}}))->places.push(at);
        heap_.push(candidate);
        std::push_heap(heap_.begin(), heap_.end(), std::greater{});
    }

    u64 pop() {
        if (!queues_.empty()) {
            Queue& queue = queues_.back();
            if (u64 least = u64{queue.rank} << 32 | queue.places[queue.next]; heap_.empty() || least <= heap_[0]) {
                if (++queue.next == queue.places.size()) queues_.pop_back();
                return least;
            }
        }
        std::pop_heap(heap_.begin(), heap_.end(), std::greater{});
        heap_.resize(heap_.size() - 1);
        return *heap_.end();
    }

  private:
    static constexpr size_t kMostQueues = 16;
    struct Queue {
        u32 rank, next;
        Buffer<u32> places;
    };
    std::vector<Queue> queues_;  // the lowest rank last
    Buffer<u64>& heap_;
};

}  // namespace

void Merges::apply_long(u32* ids, size_t count, double dropout, Tokens& space) const {
    // Each symbol knows its neighbours. Stale candidates stay queued and are dropped when they surface.
    Buffer<u32> links;
    links.resize(2 * count);
    u32 *previous = links.data(), *next = previous + count;
    Candidates queue(space.queue);
    auto rank_at = [&](u32 at) {
        return at < count && ids[at] != kNone && next[at] < count ? rank(ids[at], ids[next[at]]) : kNoRank;
    };
    auto offer = [&](u32 at) {
        if (u64 found = rank_at(at); found != kNoRank) queue.push(found << 32 | at);
    };
    for (size_t at = 0; at < count; ++at) previous[at] = at - 1, next[at] = at + 1;
    for (size_t at = 0; at < count; ++at) offer(at);

    std::vector<u64> skipped;
    while (!queue.empty()) {
        u64 candidate = queue.pop();
        u32 at = u32(candidate);
        if (rank_at(at) != candidate >> 32) continue;
        if (dropout > 0 && space.random.uniform() < dropout) {
            skipped.push_back(candidate);
            continue;
        }
        for (u64 again : skipped) queue.push(again);
        skipped.clear();
        ids[at] = result(candidate >> 32, ids[at], ids[next[at]]);
        ids[next[at]] = kNone;
        if ((next[at] = next[next[at]]) < count) previous[next[at]] = at;
        offer(previous[at]);
        offer(at);
    }
}

}  // namespace tomak
