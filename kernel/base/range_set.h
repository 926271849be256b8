// Sets of code points or ids, each held as the ascending numbers at which membership flips.
#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "base/buffer.h"

namespace tomak::range_set {

using Numbers = std::span<const u32>;

inline bool holds(Numbers flips, u32 number) { return (std::ranges::upper_bound(flips, number) - flips.begin()) & 1; }

// Tests numbers for membership. If there will be many tests, the small numbers get a table, which spares a search.
class Members {
  public:
    Members(Numbers flips, size_t tests) : flips_(flips), table_(tests < 256 ? 0 : 1 << 16) {
        for (size_t at = 0; at < flips.size() && flips[at] < table_.size(); at += 2) {
            size_t end = at + 1 < flips.size() ? std::min<size_t>(flips[at + 1], table_.size()) : table_.size();
            if (flips[at] < end) std::fill(table_.begin() + flips[at], table_.begin() + end, true);
        }
    }
    bool has(u32 number) const { return number < table_.size() ? table_[number] : holds(flips_, number); }

  private:
    Numbers flips_;
    std::vector<u8> table_;
};

// In ascending order. The numbers are small and often many, so marking them is quicker than sorting them.
inline std::vector<u32> distinct(Numbers numbers) {
    u32 largest = numbers.empty() ? 0 : std::ranges::max(numbers);
    require(largest < 1 << 24, "a number is too large for a set");
    std::vector<u64> marks(largest / 64 + 1);
    for (u32 number : numbers) marks[number / 64] |= u64{1} << number % 64;
    std::vector<u32> found;
    for (size_t word = 0; word < marks.size(); ++word)
        for (u64 bits = marks[word]; bits; bits &= bits - 1) found.push_back(word * 64 + std::countr_zero(bits));
    return found;
}

inline std::vector<u32> of(Numbers numbers) {
    std::vector<u32> flips;
    for (u32 number : distinct(numbers)) {
        if (flips.empty() || flips.back() != number) flips.insert(flips.end(), {number, number});
        ++flips.back();
    }
    return flips;
}

// The set of those `values` whose partner among `keys` is in the given set.
inline std::vector<u32> of_partners(Numbers flips, Numbers keys, Numbers values) {
    require(keys.size() == values.size(), "every key needs one value");
    std::vector<u32> chosen;
    Members members(flips, keys.size());
    for (size_t at = 0; at < keys.size(); ++at)
        if (members.has(keys[at])) chosen.push_back(values[at]);
    return of(chosen);
}

// `keeps` says whether a number is in the result, given whether it is in each set. One that is in neither is not.
template <class Keeps>
std::vector<u32> combined(Numbers left, Numbers right, Keeps keeps) {
    std::vector<u32> flips;
    for (size_t i = 0, j = 0; i < left.size() || j < right.size();) {
        u32 next = std::min(i < left.size() ? left[i] : UINT32_MAX, j < right.size() ? right[j] : UINT32_MAX);
        while (i < left.size() && left[i] == next) ++i;
        while (j < right.size() && right[j] == next) ++j;
        if (keeps(i % 2 == 1, j % 2 == 1) != (flips.size() % 2 == 1)) flips.push_back(next);
    }
    return flips;
}

}  // namespace tomak::range_set
