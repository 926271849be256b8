// Python's ints and pairs of ints, for lists of ids and offsets. Those are small and come again and again, so their
// objects are made once and never freed. A list then takes them without counting, which would be a cache miss each.
#pragma once

#include "bindings/convert.h"

namespace tomak::bindings {

// Without a GIL, threads would contend for the reference counts. With 32 bits, a count could run down.
constexpr bool kSharesNumbers = kHasGil && sizeof(Py_ssize_t) == 8;

// From 3.12 on, Python leaves such a count alone. Before, it would take centuries to count down.
inline PyObject* immortal(PyObject* object) {
    Py_SET_REFCNT(object, Py_ssize_t(PY_VERSION_HEX >= 0x030C0000 ? i64{3} << 30 : i64{1} << 62));
    return object;
}

inline PyObject* known_ints[kSharesNumbers ? 1 << 18 : 1];

inline void prefetch_int(u32 value) { __builtin_prefetch(known_ints + value % std::size(known_ints)); }

// This and `new_span` give what the caller may treat as a new reference.
inline PyObject* new_int(u32 value) {
    bool keeps = kSharesNumbers && value < std::size(known_ints);
    if (keeps && known_ints[value]) [[likely]]
        return known_ints[value];
    PyObject* number = checked(PyLong_FromUnsignedLong(value)).release().ptr();
    return keeps ? known_ints[value] = immortal(number) : number;
}

// Every text's offsets start from 0.
inline PyObject* new_span(Span span) {
    static PyObject* known[16][kSharesNumbers ? 1 << 13 : 1];  // by length and begin
    u32 length = span.end - span.begin;
    bool keeps = kSharesNumbers && length < std::size(known) && span.begin < std::size(known[0]);
    if (keeps && known[length][span.begin]) return known[length][span.begin];
    nb::object pair = checked(PyTuple_New(2));
    PyObject_GC_UnTrack(pair.ptr());  // or every collection would visit it
    PyTuple_SET_ITEM(pair.ptr(), 0, new_int(span.begin));
    PyTuple_SET_ITEM(pair.ptr(), 1, new_int(span.end));
    return keeps ? known[length][span.begin] = immortal(pair.release().ptr()) : pair.release().ptr();
}

// Of make(0), make(1) and so on.
inline nb::object make_list(size_t count, auto make) {
    nb::object list = checked(PyList_New(count));
    PyObject** items = PySequence_Fast_ITEMS(list.ptr());
    for (size_t at = 0; at < count; ++at) items[at] = make(at);
    return list;
}

inline nb::object to_list(const u32* values, size_t count, size_t stride = 1) {
    return make_list(count, [&](size_t at) { return new_int(values[at * stride]); });
}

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
