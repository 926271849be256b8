#include "encode/encoder.h"

namespace tomak {

Encoder::Encoder(Parts parts)
    : parts_(std::move(parts)), needs_order_(!parts_.repeatable || parts_.model->reads_history()) {
    for (const auto& step : parts_.steps) {
        depends_on_place_ |= step->depends_on_place();
        for (int place = 0; place < 4; ++place) reads_spans_[place] |= step->reads_spans(Place(place));
    }
    if (!needs_order_) inner_cuts_ = parts_.model->inner_cuts();
    inner_cuts_.minds_start |= parts_.words_get_a_prefix;
    bool chunks_are_words = parts_.cuts_part_words && !parts_.words_get_a_prefix && !depends_on_place_;
    if (inner_cuts_.allowed && (chunks_are_words || !inner_cuts_.whole_runs))
        parts_.cutter.allow_inner_cuts(*parts_.model, inner_cuts_);
}

size_t Encoder::next_break(Text text, size_t at) const {
    if (parts_.model->reads_history()) return text.size;
    for (at = std::max<size_t>(at, 1); at < text.size; ++at) {
        auto neighbours = text.neighbours(at);
        if (!neighbours) continue;
        auto [before, after] = *neighbours;
        if (parts_.cutter.allows(before, after) && !(parts_.raw_tokens && parts_.raw_tokens->may_reach(before, after)))
            return at;
    }
    return text.size;
}

Encoder Encoder::with_raw_tokens(std::shared_ptr<const AddedTokens> raw_tokens) const {
    Encoder twin = *this;
    twin.parts_.raw_tokens = std::move(raw_tokens);
    return twin;
}

void Encoder::run_steps(const u8* chunk, size_t size, Place place, bool tracked, StepBuffer& buffer) const {
    buffer.start(chunk, size, place, tracked || reads_spans_[int(place)]);
    for (const auto& step : parts_.steps) step->apply(buffer);
}

}  // namespace tomak
