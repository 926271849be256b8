// The ids of a text with their offsets and words.
#pragma once

#include "encode/resolver.h"

namespace tomak {

// Appends kAlignmentWidth numbers for each token to worker.out.
void align(const Encoder& encoder, Text text, Detail detail, Worker& worker);

}  // namespace tomak
