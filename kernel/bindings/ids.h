#pragma once

#include "bindings/convert.h"

namespace tomak::bindings {

// Nearly every id is an int of one digit, which is read in place.
inline bool read_small_int(PyObject* item, u32& id) {
    if (!PyLong_CheckExact(item)) return false;
    auto* number = reinterpret_cast<PyLongObject*>(item);
#if PY_VERSION_HEX >= 0x030C0000
    if (!PyUnstable_Long_IsCompact(number) || PyUnstable_Long_CompactValue(number) < 0) return false;
    id = PyUnstable_Long_CompactValue(number);
#else
    if (size_t(Py_SIZE(item)) > 1) return false;
    id = Py_SIZE(item) ? number->ob_digit[0] : 0;
#endif
    return true;
}

}  // namespace tomak::bindings
