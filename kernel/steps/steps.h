// The primitive steps that normalizers and pre-tokenizers are compiled to. Their Python
// counterparts in tomak._steps say what each one means.
#pragma once

#include <memory>
#include <string>
#include <variant>

#include "steps/automaton.h"
#include "steps/backtracker.h"
#include "steps/step_buffer.h"

namespace tomak::steps {

using StepPtr = std::shared_ptr<const Step>;
using AutomatonPtr = std::shared_ptr<const Automaton>;
using Matcher = std::variant<AutomatonPtr, std::shared_ptr<const Backtracker>>;

// Strings of code points, end to end.
class Pool {
  public:
    Pool(std::span<const u32> lengths, std::span<const u32> chars);
    size_t size() const { return starts_.size() - 1; }
    Chars operator[](size_t i) const { return {chars_.data() + starts_[i], chars_.data() + starts_[i + 1]}; }

  private:
    std::vector<size_t> starts_{0};
    std::u32string chars_;
};

// In a map's table, larger values name a string of the pool.
enum MapAction : u32 { kKeep, kDelete, kSurround, kFirstString };
StepPtr map(CodeTable actions, Pool replacements);

StepPtr bytes(std::u32string alphabet);

enum class PrefixRule { kSegmentStart, kEveryPiece, kTextStart };
StepPtr prefix(std::u32string text, PrefixRule rule);

StepPtr strip(CodeTable spaces, bool left, bool right);
StepPtr replace(Matcher pattern, std::u32string content);

enum class Behavior { kRemoved, kIsolated, kMergedWithPrevious, kMergedWithNext, kContiguous };
StepPtr split(Matcher pattern, Behavior behavior, bool invert);

// `compositions` holds triples of first, second and result, and is empty for the decomposed forms.
StepPtr normal_form(CodeTable unstable, std::span<const u32> marks, std::span<const u32> classes,
                    std::span<const u32> sources, Pool decompositions, std::span<const u32> compositions);

}  // namespace tomak::steps
