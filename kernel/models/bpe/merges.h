// A BPE merge list, and the loops that apply it: one merge at a time, lowest rank first, then leftmost.
#pragma once

#include <bit>

#include "base/flat_map.h"
#include "models/model.h"

namespace tomak {

struct Merge {
    u32 left, right, result;
};

class Merges {
  public:
    // A pair and its rank share 64 bits.
    static constexpr u32 kIdBits = 21, kRankBits = 22;
    static constexpr u32 kIdLimit = (1 << kIdBits) - 1, kNoRank = (1 << kRankBits) - 1, kUnranked = kNoRank + 1;
    static constexpr u32 kShort = 64, kShortInLanes = 32;

    // `ranks` is empty if each merge's rank is its position. Otherwise merges may share a rank.
    Merges(std::span<const Merge> merges, std::span<const u32> ranks, const std::vector<u32>& banned);

    bool empty() const { return results_.empty(); }
    u32 rank(u32 left, u32 right) const { return rank(key(left, right)); }
    u32 result(u32 rank, u32 left, u32 right) const {
        if (Rise rise = rises_[rank / 64]; rise.first != kNone)
            return rise.first + std::popcount(rise.steps << (63 - rank % 64));
        return results_[rank] != kTied ? results_[rank] : tied_results_.find(key(left, right));
    }

    // Notes which pairs of a piece's first symbols have a merge. Few do, so that fits the processor's nearest cache.
    void screen_first_pairs(std::span<const Merge> merges, const std::vector<bool>& may_be_first);
    // Fills in the ranks that are kUnranked, each for a first symbol and the next.
    void rank_pairs(const u32* ids, std::span<u32> ranks) const;

    // Both merge in place, and leave kNone where a symbol was absorbed.
    // Stretches of 2 to kShort symbols each, many in lockstep. `ranks` has the rank of each symbol with
    // the next, and may be read 16 values past the last. It and `stretches` are used up.
    void apply_short(u32* ids, u32* ranks, std::span<Span> stretches) const;
    // Any number of symbols, skipping each merge with the given probability.
    void apply_long(u32* ids, size_t count, double dropout, Tokens& space) const;

  private:
    static constexpr u64 kEmpty = ~u64{0};
    struct Bucket {
        u64 slots[4];
    };
    static u64 key(u32 left, u32 right) { return (u64{left} << kIdBits | right) << kRankBits; }
    size_t home(u64 key) const { return (key >> kRankBits) * kGolden >> shift_; }

    static size_t screen_bit(u32 left, u32 right) {
        return (u64{left} << kIdBits | right) * kSilver >> (64 - kScreenBits);
    }

    // Starts to fetch a pair's bucket. One that is not `wanted` becomes a pair with no merge, whose bucket is at hand.
    u64 prefetched(u64 pair, bool wanted = true) const {
        pair = (pair & -u64{wanted}) | (key(kIdLimit, 0) & (u64{wanted} - 1));
        __builtin_prefetch(&buckets_[home(pair)]);
        return pair;
    }

    // Buckets of four are compared without a branch, and few are full.
    u32 rank(u64 pair) const {
        for (size_t at = home(pair);; at = (at + 1) & (buckets_.size() - 1)) {
            const u64* slots = buckets_[at].slots;
            u64 found = std::min({slots[0] ^ pair, slots[1] ^ pair, slots[2] ^ pair, slots[3] ^ pair});
            if ((found <= kNoRank) | (slots[3] == kEmpty)) [[likely]]
                return std::min<u64>(found, kNoRank);
        }
    }

    void run_rounds(u32* ids, const u32* ranks, std::span<const Span> stretches) const;
    struct ActiveStretches;
    void run_rounds_in_lanes(u32* ids, u32* ranks, std::span<const Span> stretches) const;

    Slots<Bucket> buckets_;
    int shift_;
    static constexpr int kScreenBits = 18;
    std::vector<u64> screen_ = std::vector<u64>((1 << kScreenBits) / 64, ~u64{0});

    // In a trained list the results rise by one, or stay, from rank to rank. That fits a small, quick table.
    struct Rise {
        u64 steps;  // a bit for each of 64 ranks
        u32 first;  // kNone if these ranks' results are not like that
    };
    std::vector<Rise> rises_;
    static constexpr u32 kTied = kNone - 1;  // the merges of this rank differ in their results
    std::vector<u32> results_;
    FlatMap tied_results_;
};

}  // namespace tomak
