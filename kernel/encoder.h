// The compiled pipeline: it parts raw text into segments and chunks, and runs the steps on a chunk.
#pragma once

#include "added_tokens.h"
#include "cache.h"
#include "cutter.h"
#include "model.h"
#include "steps.h"
#include "text.h"

namespace tomak {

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

    // The first place from `at` on where the text can be encoded in two parts; else its end.
    size_t next_break(Text text, size_t at) const;

    // Calls token(begin, end, id) for each added token that is matched unnormalized, and
    // segment(begin, size, place) for the text between them.
    template <class Segment, class Token>
    void for_each_segment(std::span<const u8> text, bool continued, Segment segment, Token token) const {
        const u8 *start = text.data(), *end = start + text.size(), *done = start;
        auto segment_up_to = [&](const u8* stop) {
            Place place = done > start ? Place::kSegmentStart : continued ? Place::kInside : Place::kTextStart;
            if (stop > done) segment(done, stop - done, depends_on_place_ ? place : Place::kInside);
        };
        if (parts_.raw_tokens)
            parts_.raw_tokens->for_each_match(start, end, [&](const u8* left, const u8* right, u32 id) {
                segment_up_to(left);
                token(left, done = right, id);
            });
        segment_up_to(end);
    }

    // Runs the steps on one chunk, leaving its pieces in `work`.
    void run_steps(const u8* chunk, size_t size, Place place, bool tracked, Work& work) const;

    // Whether a chunk's tokens may depend on what was encoded before it.
    bool needs_order() const { return needs_order_; }

    struct Caches {
        cache::Shared ids, traces;
    };
    Caches& caches() const { return *caches_; }
    const Parts& parts() const { return parts_; }

  private:
    Parts parts_;
    std::shared_ptr<Caches> caches_ = std::make_shared<Caches>();
    bool needs_order_, depends_on_place_ = false, reads_spans_[3] = {};
};

}  // namespace tomak
