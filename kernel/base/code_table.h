// A value for every code point, in two levels. Blocks that hold a single value are shared.
#pragma once

#include <map>
#include <vector>

#include "base/utf8.h"

namespace tomak {

class CodeTable {
  public:
    CodeTable() : blocks_(utf8::kCodePoints >> 8), values_(256) {}

    // values[i] holds from starts[i] up to the next start.
    CodeTable(std::span<const u32> starts, std::span<const u32> values) : CodeTable() {
        require(!starts.empty() && starts.size() == values.size() && starts[0] == 0 &&
                    starts.back() < utf8::kCodePoints && std::is_sorted(starts.begin(), starts.end()),
                "a code point table needs one value for each of its ascending ranges");
        std::map<u32, u32> uniform{{0, 0}};
        size_t range = 0;
        auto range_end = [&] { return range + 1 < starts.size() ? starts[range + 1] : u32{utf8::kCodePoints}; };
        for (u32 first = 0; first < utf8::kCodePoints; first += 256) {
            while (range_end() <= first) ++range;
            u32 block = values_.size();
            if (range_end() >= first + 256) block = uniform.try_emplace(values[range], block).first->second;
            blocks_[first >> 8] = block;
            if (block < values_.size()) continue;
            for (u32 c = first, end; c < first + 256; c = end) {
                while (range_end() <= c) ++range;
                end = std::min(range_end(), first + 256);
                values_.insert(values_.end(), end - c, values[range]);
            }
        }
    }

    struct View {
        const u32 *blocks, *values;
        u32 operator[](char32_t c) const { return values[blocks[c >> 8] + (c & 255)]; }
    };
    View view() const { return {blocks_.data(), values_.data()}; }
    u32 operator[](char32_t c) const { return view()[c]; }
    const std::vector<u32>& values() const { return values_; }

    // Only for a table that began empty, where block 0 is the one shared block.
    void set(char32_t c, u32 value) {
        if (!blocks_[c >> 8]) {
            blocks_[c >> 8] = values_.size();
            values_.resize(values_.size() + 256);
        }
        values_[blocks_[c >> 8] + (c & 255)] = value;
    }

  private:
    std::vector<u32> blocks_, values_;
};

}  // namespace tomak
