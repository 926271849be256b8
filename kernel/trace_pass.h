// The ids of a text with their offsets and words.
#pragma once

#include "resolver.h"

namespace tomak {

// Appends kTraceWidth numbers for each token to worker.out.
void trace(const Encoder& encoder, Text text, Detail detail, Worker& worker);

}  // namespace tomak
