#include "encode/encoder.h"

namespace tomak {

Encoder::Encoder(Parts parts)
    : parts_(std::move(parts)), needs_order_(!parts_.repeatable || parts_.model->reads_history()) {
    for (const auto& step : parts_.steps) {
        depends_on_place_ |= step->depends_on_place();
        for (int place = 0; place < 3; ++place) reads_spans_[place] |= step->reads_spans(Place(place));
    }
}

size_t Encoder::next_break(Text text, size_t at) const {
    if (parts_.model->reads_history()) return text.size;
    for (at = std::max<size_t>(at, 1); at < text.size; ++at) {
        char32_t before = text[at - 1], after = text[at];
        if (parts_.cutter.allows(before, after) && !(parts_.raw_tokens && parts_.raw_tokens->may_reach(before, after)))
            return at;
    }
    return text.size;
}

void Encoder::run_steps(const u8* chunk, size_t size, Place place, bool tracked, StepBuffer& buffer) const {
    buffer.start(chunk, size, place, tracked || reads_spans_[int(place)]);
    for (const auto& step : parts_.steps) step->apply(buffer);
}

}  // namespace tomak
