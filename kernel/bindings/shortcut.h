// The one way in which the kernel answers a call that is too small to afford a Python frame.
//
// A Shortcut wraps a Python method. At each call it looks in a dict of the method's object, under the method's name,
// for a QuickCall. If there is one and it answers, no Python runs. In every other case, errors too, the method runs:
// it is the definition, and it is what fills the dict. The object takes a new dict whenever it changes.
#pragma once

#include "bindings/convert.h"

namespace tomak::bindings {

// A call's arguments after `self`. The values of the keywords follow the positional ones.
struct Arguments {
    PyObject* const* values;
    size_t count;
    PyObject* keywords;  // a tuple of names, or null

    size_t keyword_count() const { return keywords ? PyTuple_GET_SIZE(keywords) : 0; }

    // For a call of one argument and an optional keyword that is True or False. Nothing for any other call.
    std::optional<bool> flag(PyObject* name, bool by_default) const {
        if (count != 1 || keyword_count() > 1) return std::nullopt;
        if (!keyword_count()) return by_default;
        if (PyTuple_GET_ITEM(keywords, 0) != name || !PyBool_Check(values[1])) return std::nullopt;
        return values[1] == Py_True;
    }
};

struct QuickCall {
    // Owns every Python object that `answer` uses, so that the garbage collector can see them.
    nb::object kept;
    // Gives a null object if the call is not one that it knows.
    std::function<nb::object(Arguments)> answer;
};

}  // namespace tomak::bindings
