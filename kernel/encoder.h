// The compiled pipeline: cuts raw text into chunks, looks each one up, and runs the steps on a miss.
#pragma once

#include <optional>

#include "added_tokens.h"
#include "batch_model.h"
#include "cache.h"
#include "cutter.h"
#include "steps.h"

namespace tomak {

// Text as Python holds it: code points of one, two or four bytes each.
struct Text {
    const void* data;
    size_t size;
    u8 width;
    bool ascii;
    bool continued = false;  // it goes on from an earlier text, after a break

    char32_t operator[](size_t at) const {
        if (width == 1) return static_cast<const u8*>(data)[at];
        return width == 2 ? static_cast<const u16*>(data)[at] : static_cast<const u32*>(data)[at];
    }
};

struct SurrogateFound : std::exception {};

// How much is reported about each token. A trace has four numbers a token: id, begin, end and word.
enum class Detail { kIds, kTrace, kSpelledTrace };
constexpr size_t kTraceWidth = 4;
using Spellings = std::vector<std::pair<size_t, std::u32string>>;

// What one thread needs to encode. A worker serves one encoder, and outlives calls.
struct Worker {
    cache::Handle id_cache, trace_cache;
    Buffer<u8> utf8;
    Work work;
    Tokens tokens;
    Buffer<char32_t> word_chars;  // the pieces of several chunks, for a BatchModel
    Buffer<u32> word_ends, fresh_ids, traced;
    Buffer<u32> out;
    size_t history_start = 0;  // in `out`; past its end if every word starts afresh
    Spellings spellings;       // by the token's position in `out`

    void start_chunk(Detail detail);
    void shed_large_buffers();
};

class Encoder {
  public:
    struct Parts {
        std::shared_ptr<const AddedTokens> raw_tokens;  // may be null
        std::vector<steps::StepPtr> steps;
        ModelPtr model;
        Cutter cutter;
        bool cuts_part_words;  // if not, a word goes on from one chunk into the next
        bool repeatable;       // if not, nothing is cached
    };
    explicit Encoder(Parts parts);

    // Appends the tokens of text[begin, end) to worker.out. Both ends are the text's own or from `next_break`.
    void encode(Text text, size_t begin, size_t end, Detail detail, Worker& worker) const;
    // The first place from `at` on where the text can be encoded in two parts; else its end.
    size_t next_break(Text text, size_t at) const;
    // Runs the steps on one chunk, leaving its pieces in `work`.
    void run_steps(const u8* chunk, size_t size, Place place, bool tracked, Work& work) const;

    struct Caches {
        cache::Shared ids, traces;
    };
    Caches& caches() const { return *caches_; }
    const Parts& parts() const { return parts_; }
    const BatchModel* batch_model() const { return batch_model_; }  // null if the model is not one

  private:
    struct Position;
    void trace_segment(const u8* segment, size_t size, Place place, bool spelled, Position& position,
                       Worker& worker) const;
    void trace_chunk(const u8* chunk, size_t size, Place place, bool spelled, Worker& worker) const;

    Parts parts_;
    std::shared_ptr<Caches> caches_ = std::make_shared<Caches>();
    const BatchModel* batch_model_;
    bool depends_on_place_ = false, reads_spans_[3] = {};
};

}  // namespace tomak
