// SentencePiece's rules around another model: reserved tokens are cut out first, unused ones fall apart again, and
// unknown ones fuse or are spelled in bytes.
#pragma once

#include <array>
#include <unordered_map>

#include "base/flat_map.h"
#include "models/model.h"

namespace tomak {

// What stands for some ids in the output: other ids, each with its span within the token's own.
class Expansions {
  public:
    using Part = std::array<u32, 3>;

    explicit Expansions(const std::unordered_map<u32, std::vector<Part>>& by_id) {
        std::vector<FlatMap::Entry> numbers;
        for (const auto& [id, parts] : by_id) {
            numbers.push_back({id, u32(numbers.size())});
            parts_.insert(parts_.end(), parts.begin(), parts.end());
            starts_.push_back(parts_.size());
        }
        numbers_ = FlatMap(numbers);
    }

    std::optional<std::span<const Part>> find(u32 id) const {
        u32 number = numbers_.find(id);
        if (number == kNone) return std::nullopt;
        return std::span(parts_).subspan(starts_[number], starts_[number + 1] - starts_[number]);
    }

  private:
    FlatMap numbers_;
    std::vector<size_t> starts_{0};
    std::vector<Part> parts_;
};

struct SentencePieceRules {
    std::vector<u32> reserved;  // ids that are cut out of the text first, leftmost and then longest
    Expansions expansions;
    u32 unknown = kNone;     // neighbours with this id fuse
    ByteTokens fallback;     // or else are spelled
    u32 word_start = kNone;  // if set, the inner model sees the text in words that begin at this character
};

ModelPtr under_sentencepiece_rules(ModelPtr inner, const Vocabulary& vocabulary, SentencePieceRules rules);

}  // namespace tomak
