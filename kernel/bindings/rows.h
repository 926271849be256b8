// One column of a whole batch, for Python.
#pragma once

#include "bindings/numbers.h"
#include "output/frame.h"

namespace tomak::bindings {

nb::object lists_of(const Framed& framed, Framed::Column column);
// A NumPy array, or None if the rows differ in length.
nb::object matrix_of(const Framed& framed, Framed::Column column);

}  // namespace tomak::bindings
