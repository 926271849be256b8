// Conversions between Python objects and the kernel's types, shared by the binding files.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <functional>

#include "base/parallel.h"
#include "bindings/gil.h"
#include "encode/encoder.h"
#include "models/bpe/merges.h"

namespace tomak::bindings {

namespace nb = nanobind;

template <class T>
using Array = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;

template <class T>
std::span<const T> view(const Array<T>& array) {
    return {array.data(), array.size()};
}

inline std::span<const Merge> as_merges(const Array<u32>& ids) {
    return {reinterpret_cast<const Merge*>(ids.data()), ids.size() / 3};
}

// A NumPy array that owns `values`.
template <class T>
nb::ndarray<nb::numpy, T> to_array(Buffer<T> values, std::initializer_list<size_t> shape) {
    if (!values.data()) values.set_capacity(1);
    auto* owned = new Buffer<T>(std::move(values));
    return {owned->data(), shape,
            nb::capsule(owned, [](void* gone) noexcept { delete static_cast<Buffer<T>*>(gone); })};
}

inline nb::object checked(PyObject* object) {
    if (!object) throw nb::python_error();
    return nb::steal(object);
}

// Null if the key is absent. It is an exact str or int, so the search cannot fail.
inline nb::object dict_item(nb::handle dict, PyObject* key) {
#if defined(Py_GIL_DISABLED)
    PyObject* value;
    PyDict_GetItemRef(dict.ptr(), key, &value);
    return nb::steal(value);
#else
    return nb::borrow(PyDict_GetItemWithError(dict.ptr(), key));
#endif
}

template <class... Arguments>
nb::object call(nb::handle function, const Arguments&... arguments) {
    return in_python([&] { return function(arguments...); });
}

// Held while a large table is built, which may be on a new thread.
struct Building : WithoutGil {
    Building() { prepare_to_throw(); }
};

// Raises one of the classes of tomak.errors.
[[noreturn]] void raise(const char* error, nb::handle message);

// The string must outlive the result.
inline Text to_text(nb::handle string) {
    PyObject* object = string.ptr();
    if (!PyUnicode_Check(object))
        raise("InvalidTypeError",
              nb::str("A text must be a str, not {}: {!r:.60}").format(string.type().attr("__name__"), string));
#if PY_VERSION_HEX < 0x030C0000
    if (PyUnicode_READY(object) < 0) throw nb::python_error();
#endif
    return {PyUnicode_DATA(object), size_t(PyUnicode_GET_LENGTH(object)), u8(PyUnicode_KIND(object)),
            bool(PyUnicode_IS_ASCII(object))};
}

std::u32string to_chars(nb::handle string);
inline nb::object to_str(Chars chars) { return checked(PyUnicode_FromKindAndData(4, chars.data(), chars.size())); }

// Lets Ctrl-C through a few times a second. It is called without the GIL, on the calling thread.
std::function<void()> signal_poller();

void bind_enums(nb::module_& module);
void bind_steps(nb::module_& module);
void bind_range_sets(nb::module_& module);
void bind_vocabulary(nb::module_& module);
void bind_models(nb::module_& module);
void bind_encoder(nb::module_& module);
void bind_shortcut(nb::module_& module);
void bind_quick_encode(nb::module_& module);
void bind_quick_call(nb::module_& module);
void bind_quick_text(nb::module_& module);
void bind_quick_places(nb::module_& module);
void bind_records(nb::module_& module);
void bind_rows(nb::module_& module);
void bind_decoder(nb::module_& module);

}  // namespace tomak::bindings
