#pragma once

#include "model.h"

namespace tomak {

// A model that is faster on many pieces at once. One piece waits for memory at every step;
// with several in hand, the waits overlap.
class BatchModel : public Model {
  public:
    // The pieces stand end to end in `chars`. Each of `ends` becomes the end of that piece's tokens.
    virtual void encode_all(Chars chars, std::span<u32> ends, Tokens& tokens) const = 0;

    void encode(Chars piece, Tokens& tokens) const override {
        u32 end = piece.size();
        encode_all(piece, {&end, 1}, tokens);
    }
};

}  // namespace tomak
