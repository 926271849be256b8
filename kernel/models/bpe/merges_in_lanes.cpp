// The rounds of Merges::run_rounds, with a stretch in each lane of a vector. Ids and ranks change in place.
#include "base/lanes.h"
#include "models/bpe/merges.h"

#if defined(__x86_64__)
namespace tomak {
namespace {

using namespace lanes;

constexpr int kPlaceBits = 5;
static_assert(Merges::kShortInLanes == 1 << kPlaceBits);
constexpr Lanes kNumbers = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

// Of 16 places from `first` on: the rank of each pair, and then its place.
[[TOMAK_AVX512]] Lanes candidates(const u32* ranks, u32 alive, u32 first) {
    return Lanes(_mm512_mask_loadu_epi32(_mm512_set1_epi32(-1), alive >> first, ranks + first)) << kPlaceBits |
           (kNumbers + first);
}

// The lanes whose number is i modulo `count` share the candidates of stretch i, and have the least of their share.
template <u32 count>
[[TOMAK_AVX512]] Lanes least_candidates(const u32* ranks, const u32* begins, const u32* alive) {
    Lanes own, other;
    if constexpr (count == 1) {
        own = candidates(ranks + *begins, *alive, 0), other = candidates(ranks + *begins, *alive, 16);
    } else {
        constexpr u32 half = count / 2;
        Lanes front = least_candidates<half>(ranks, begins, alive);
        Lanes back = least_candidates<half>(ranks, begins + half, alive + half);
        own = (kNumbers & half) != 0 ? back : front, other = (kNumbers & half) != 0 ? front : back;
        other = Lanes(_mm512_maskz_permutexvar_epi32(-1, __m512i(kNumbers ^ half), __m512i(other)));
    }
    return own < other ? own : other;
}

[[TOMAK_AVX512]] Lanes highest_bit(Lanes bits) { return 31 - Lanes(_mm512_lzcnt_epi32(__m512i(bits))); }

[[TOMAK_AVX512]] void scatter(u32* to, Lanes index, __mmask16 wanted, Lanes values) {
    _mm512_mask_i32scatter_epi32(to, wanted, __m512i(index), __m512i(values), 4);
}

[[TOMAK_AVX512]] WideLanes widened(const u32* from) {
    return WideLanes(_mm512_maskz_cvtepu32_epi64(-1, _mm256_loadu_epi32(from)));
}

}  // namespace

struct Merges::ActiveStretches {
    static constexpr size_t kMost = 64, kRoom = kMost + 16;
    size_t count = 0;
    u32 begins[kRoom], alive[kRoom];  // the second has a bit for each symbol that is left
    // The two pairs that the last merge made: where each begins, and their three symbols. kIdLimit stands for none.
    u32 places[2][kRoom], symbols[3][kRoom];

    // Drops the stretches that have no merge left.
    [[TOMAK_AVX512, gnu::flatten]] void merge_once(u32* ids, const u32* ranks, const u32* results) {
        std::fill_n(begins + count, 16, 0), std::fill_n(alive + count, 16, 0);
        for (size_t first = 0, end = std::exchange(count, 0); first < end; first += 16) {
            Lanes best = least_candidates<16>(ranks, begins + first, alive + first), place = best % kShortInLanes;
            __mmask16 merges = _mm512_cmplt_epu32_mask(__m512i(best), _mm512_set1_epi32(kNoRank << kPlaceBits));
            auto begin = Lanes(_mm512_loadu_si512(begins + first)), left = Lanes(_mm512_loadu_si512(alive + first));
            Lanes earlier = left & ((1 << place) - 1), later = left - earlier - (1 << place), absorbed = later & -later;
            later -= absorbed;
            Lanes at = begin + place, before = earlier != 0 ? begin + highest_bit(earlier) : at;
            Lanes after = begin + highest_bit(later & -later), id = gather(results, best >> kPlaceBits, merges);
            keep(symbols[0] + count, merges, gather(ids, before, merges & any(earlier), kIdLimit));
            keep(symbols[1] + count, merges, id);
            keep(symbols[2] + count, merges, gather(ids, after, merges & any(later), kIdLimit));
            scatter(ids, at, merges, id), scatter(ids, begin + highest_bit(absorbed), merges, Lanes{} + kNone);
            keep(places[0] + count, merges, before), keep(places[1] + count, merges, at);
            keep(begins + count, merges, begin), keep(alive + count, merges, left - absorbed);
            count += std::popcount(merges);
        }
    }

    // With no symbol before the new one, both pairs have its place, and the second overwrites the first.
    [[TOMAK_AVX512]] void rank_new_pairs(const Merges& merges, u32* ranks) const {
        u64 pairs[2][kRoom], homes[2][kRoom];
        const size_t size = count;
        for (size_t first = 0; first < size; first += 8)
            for (size_t side : {0, 1}) {
                WideLanes left = widened(symbols[side] + first), right = widened(symbols[side + 1] + first);
                WideLanes pair =
                    ((left == kIdLimit) | (right == kIdLimit)) ? WideLanes{} + kIdLimit : left << kIdBits | right;
                _mm512_storeu_si512(pairs[side] + first, __m512i(pair << kRankBits));
                _mm512_storeu_si512(homes[side] + first, __m512i(pair * kGolden >> merges.shift_));
            }
        const Bucket* buckets = merges.buckets_.begin();
        for (size_t i = 0; i < size; ++i)
            for (size_t side : {0, 1}) __builtin_prefetch(buckets + homes[side][i]);
        const __m256i no_rank = _mm256_set1_epi64x(kNoRank);
        for (size_t i = 0; i < size; ++i)
            for (size_t side : {0, 1}) {
                const u64* slots = buckets[homes[side][i]].slots;
                __m256i found = _mm256_loadu_epi64(slots) ^ _mm256_set1_epi64x(pairs[side][i]);
                found = _mm256_mask_compress_epi64(no_rank, _mm256_cmplt_epu64_mask(found, no_rank), found);
                u32 rank = _mm256_cvtsi256_si32(found);
                if (!((rank - kNoRank) | (slots[3] == kEmpty))) [[unlikely]]
                    rank = merges.rank(pairs[side][i]);
                ranks[places[side][i]] = rank;
            }
    }
};

void Merges::run_rounds_in_lanes(u32* ids, u32* ranks, std::span<const Span> given) const {
    ActiveStretches active;
    for (auto next = given.begin(); active.count || next != given.end();) {
        for (; active.count < active.kMost && next != given.end(); ++next, ++active.count) {
            active.begins[active.count] = next->begin;
            active.alive[active.count] = ~u32{0} >> (kShortInLanes - (next->end - next->begin));
        }
        active.merge_once(ids, ranks, results_.data());
        active.rank_new_pairs(*this, ranks);
    }
}

}  // namespace tomak
#endif
