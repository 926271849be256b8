// Results as arrays of Python's own `array` module. Loading uses these, since NumPy takes longer to import than most
// tokenizers take to load.
#pragma once

#include "bindings/convert.h"

namespace tomak::bindings {

template <class Values>
nb::object to_plain_array(const Values& values) {
    using Value = std::remove_cvref_t<decltype(*values.data())>;
    static_assert(std::is_same_v<Value, u32> || std::is_same_v<Value, double>);
    nb::object array = nb::module_::import_("array").attr("array")(std::is_same_v<Value, u32> ? "I" : "d");
    if (values.size()) {
        char* bytes = const_cast<char*>(reinterpret_cast<const char*>(values.data()));
        array.attr("frombytes")(checked(PyMemoryView_FromMemory(bytes, values.size() * sizeof(Value), PyBUF_READ)));
    }
    return array;
}

}  // namespace tomak::bindings
