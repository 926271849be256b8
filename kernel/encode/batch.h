// Encodes many texts, or one huge one, on several threads into one flat array.
#pragma once

#include <functional>

#include "encode/encoder.h"
#include "encode/worker.h"

namespace tomak {

struct Rows {
    Buffer<u32> values;       // `width` numbers for each token
    std::vector<i64> starts;  // in tokens; one more than there are rows
    size_t width = 1;
    size_t before = 0, after = 0;  // how many of each row's ids are the template's
    Spellings spellings;           // by the token's position, ascending

    size_t size() const { return starts.size() - 1; }
    bool has_values() const { return size_t(starts.back()) * width == values.size(); }
    size_t length(size_t row) const { return starts[row + 1] - starts[row]; }
    const u32* row(size_t row) const { return values.data() + starts[row] * width; }

    // Joins each run of `sizes[i]` rows into one, whose words are the former rows.
    void group(std::span<const u32> sizes);
};

struct BatchOptions {
    Detail detail = Detail::kIds;
    size_t enough = SIZE_MAX;        // a text is read only until it has given at least this many ids
    bool keep_ids = true;            // if not, only `starts` is filled
    std::vector<u32> before, after;  // the template's ids, to be written around each text at once
    u64 seed = 0;
};

// The number of threads that this much text can keep busy.
size_t threads_worth_starting(std::span<const Text> texts);

// Puts the words that the model expects in the cache, if the budget has room for them.
void learn_common_words(const Encoder& encoder, size_t threads);

Rows encode_batch(const Encoder& encoder, std::span<const Text> texts, const BatchOptions& options,
                  std::span<Worker* const> workers, const std::function<void()>& poll);

}  // namespace tomak
