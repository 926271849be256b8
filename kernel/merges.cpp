#include "merges.h"

#include <bit>
#include <functional>

namespace tomak {

Merges::Merges(std::span<const Merge> merges, std::span<const u32> ranks, const std::vector<u32>& banned)
    : buckets_(std::bit_ceil(merges.size() * 7 / 12 + 2), 0xFF), shift_(std::countl_zero(u64{buckets_.size()}) + 1) {
    require(merges.size() < kNoRank, "there are too many merges");
    require(ranks.empty() || ranks.size() == merges.size(), "every merge needs one rank");
    auto rank_at = [&](size_t index) -> u32 { return ranks.empty() ? index : ranks[index]; };
    results_.assign(merges.size(), kNone);
    for (size_t index = 0; index < merges.size(); ++index) {
        auto [left, right, result] = merges[index];
        u32 rank = rank_at(index);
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
    for (size_t index = 0; index < merges.size(); ++index)
        if (results_[rank_at(index)] == kTied)
            tied_results_[key(merges[index].left, merges[index].right)] = merges[index].result;
}

u64 Merges::apply_short(u32* ids, size_t count) const {
    // A candidate is its rank and then its position, so the least one is the next to apply.
    constexpr u32 kNothing = kNoRank << 6;
    u32 candidates[kShort + 4];
    for (size_t at = 0; at + 1 < count; ++at) candidates[at] = rank(ids[at], ids[at + 1]) << 6 | at;
    std::fill_n(candidates + count - 1, 4, kNothing);
    u64 alive = ~u64{0} >> (64 - count);
    for (;;) {
        u32 best = kNothing;
        for (const u32* four = candidates; four + 1 < candidates + count; four += 4)
            best = std::min(best, std::min(std::min(four[0], four[1]), std::min(four[2], four[3])));
        if (best >= kNothing) return alive;

        u32 at = best & 63;
        u64 later = alive & ~u64{1} << at, earlier = alive & ~(~u64{0} << at);
        u32 id = ids[at] = result(best >> 6, ids[at], ids[std::countr_zero(later)]);
        candidates[std::countr_zero(later)] = kNothing;
        alive ^= later & -later;
        later &= later - 1;
        // At either end the look-up is done on a harmless position and thrown away, to save a branch.
        u32 before = 63 - std::countl_zero(earlier | 1), after = std::countr_zero(later | u64{1} << (count - 1));
        u32 left = rank(ids[before], id), right = rank(id, ids[after]);
        candidates[before] = left << 6 | before;
        candidates[at] = right << 6 | at | (later ? 0 : kNothing);
    }
}

void Merges::apply_long(u32* ids, size_t count, double dropout, Tokens& space) const {
    // Each symbol knows its neighbours. Stale candidates stay queued and are dropped when they surface.
    Buffer<u32> links;
    links.resize(2 * count);
    u32 *previous = links.data(), *next = previous + count;
    Buffer<u64>& queue = space.queue;
    queue.clear();
    auto rank_at = [&](u32 at) {
        return at < count && ids[at] != kNone && next[at] < count ? rank(ids[at], ids[next[at]]) : kNoRank;
    };
    auto enqueue = [&](u64 candidate) {
        queue.push(candidate);
        std::push_heap(queue.begin(), queue.end(), std::greater{});
    };
    auto offer = [&](u32 at) {
        if (u64 found = rank_at(at); found != kNoRank) enqueue(found << 32 | at);
    };
    for (size_t at = 0; at < count; ++at) previous[at] = at - 1, next[at] = at + 1;
    for (size_t at = 0; at < count; ++at) offer(at);

    std::vector<u64> skipped;
    while (!queue.empty()) {
        std::pop_heap(queue.begin(), queue.end(), std::greater{});
        u64 candidate = queue.back();
        queue.resize(queue.size() - 1);
        u32 at = u32(candidate);
        if (rank_at(at) != candidate >> 32) continue;
        if (dropout > 0 && space.random.uniform() < dropout) {
            skipped.push_back(candidate);
            continue;
        }
        for (u64 again : skipped) enqueue(again);
        skipped.clear();
        ids[at] = result(candidate >> 32, ids[at], ids[next[at]]);
        ids[next[at]] = kNone;
        if ((next[at] = next[next[at]]) < count) previous[next[at]] = at;
        offer(previous[at]);
        offer(at);
    }
}

}  // namespace tomak
