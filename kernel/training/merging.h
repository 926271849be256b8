// Learns merges: joins the best pair of neighbouring tokens, again and again.
#pragma once

#include "training/word_counts.h"

namespace tomak::training {

// Two plain tokens do not merge with each other. A frozen one neither merges nor is made by a merge.
enum class Role : u8 { kFree, kPlain, kFrozen };

struct MergeOptions {
    std::vector<std::string> tokens;  // by id; new tokens get the ids that follow
    std::vector<Role> roles;          // by id
    std::string prefix;               // marks a token that continues a word
    size_t new_tokens, longest;       // `longest` is in the symbols that the words start as
    u64 least_count;
    bool by_likelihood;
    size_t budget;        // in bytes, for the candidate pairs
    size_t longest_text;  // in characters of the new token
    size_t threads;
};

struct LearnedMerge {
    u32 left, right;
    std::string token;
    u64 count;
    u32 id = kNone;  // the token's, once it is made
};

struct OverBudget : std::exception {};

// Starts from the tokens that `model` gives for each word. Ties go to the pair with the lowest ids.
std::vector<LearnedMerge> learn_merges(const WordCounts& counts, const Model& model, MergeOptions options,
                                       Progress& progress);

// Words whose merges the caller chooses, one at a time.
class PairIndex {
  public:
    PairIndex(const WordCounts& counts, const Model& model, MergeOptions options, Progress::Listener listener);
    PairIndex(const PairIndex&) = delete;
    ~PairIndex();

    // Ties go to the pair whose tokens come last in the order of code points.
    std::optional<LearnedMerge> commonest();
    // The new token gets the next id, whether or not the pair occurs in these words.
    void merge(u32 left, u32 right);
    // The number of tokens in the text.
    u64 length() const;

  private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace tomak::training
