// The compiled pipeline: it parts raw text into segments and chunks, and runs the steps on a chunk.
#pragma once

#include "base/text.h"
#include "encode/cache.h"
#include "encode/cutter.h"
#include "models/model.h"
#include "steps/added_tokens.h"
#include "steps/steps.h"

namespace tomak {

class Encoder {
  public:
    struct Parts {
        std::shared_ptr<const AddedTokens> raw_tokens;  // may be null
        std::vector<steps::StepPtr> steps;
        ModelPtr model;
        Cutter cutter;
        bool cuts_part_words;     // if not, a word goes on from one chunk into the next
        bool words_get_a_prefix;  // a step puts something before every piece, so it must be told of an inner cut
        bool repeatable;          // if not, nothing is cached
    };
    explicit Encoder(Parts parts);
    // Raw tokens are cut out before any chunk is looked up, so such a twin shares the caches.
    Encoder with_raw_tokens(std::shared_ptr<const AddedTokens> raw_tokens) const;

    // The first place from `at` on where the text can be encoded in two parts; else its end.
    size_t next_break(Text text, size_t at) const;

    // Appends the text to `space` as UTF-8. Calls token(begin, end, id) for each added token that is matched
    // unnormalized, and segment(begin, size, place, guard) for the text between them.
    template <class Segment, class Token>
    void for_each_segment(const Text& text, Buffer<u8>& space, Segment segment, Token token) const {
        std::span<const u8> bytes = text.append_utf8(space);
        const u8 *start = bytes.data(), *end = start + bytes.size(), *done = start, *counted = start;
        Guard guard = text.guard;
        auto guard_at = [&](const u8* at) {
            if (!guard.spans) return guard;
            guard.shift += at > counted ? utf8::count(counted, at) : -size_t(utf8::count(at, counted));
            counted = at;
            return guard;
        };
        auto segment_up_to = [&](const u8* stop) {
            Place place = done > start ? Place::kSegmentStart : text.continued ? Place::kInside : Place::kTextStart;
            if (stop > done) segment(done, stop - done, depends_on_place_ ? place : Place::kInside, guard_at(done));
        };
        if (parts_.raw_tokens)
            parts_.raw_tokens->for_each_match(
                start, end,
                [&](const u8* left, const u8* right) { return guard_at(left).touches(0, utf8::count(left, right)); },
                [&](const u8* left, const u8* right, u32 id) {
                    segment_up_to(left);
                    token(left, done = right, id);
                });
        segment_up_to(end);
    }

    // Runs the steps on one chunk, leaving its pieces in `buffer`.
    void run_steps(const u8* chunk, size_t size, Place place, bool tracked, StepBuffer& buffer) const;

    // Whether a chunk's tokens may depend on what was encoded before it.
    bool needs_order() const { return needs_order_; }

    // What a chunk must know of inner cuts at its start and at its end. To count words, it must know of the first.
    cache::Edges minded_edges(bool counts_words) const {
        return {u8((inner_cuts_.minds_start | counts_words) * u8(Place::kInWord) |
                   inner_cuts_.minds_end * cache::Edges::kUnfinished)};
    }

    struct Caches {
        cache::Shared ids, alignments;
    };
    Caches& caches() const { return *caches_; }
    const Parts& parts() const { return parts_; }

  private:
    Parts parts_;
    std::shared_ptr<Caches> caches_ = std::make_shared<Caches>();
    Model::InnerCuts inner_cuts_;
    bool needs_order_, depends_on_place_ = false, reads_spans_[4] = {};
};

}  // namespace tomak
