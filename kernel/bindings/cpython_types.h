// Helpers for the few types that are written against CPython itself, because nanobind's would cost too much a call.
#pragma once

#include "bindings/convert.h"
// After Python.h.
#include <structmember.h>

namespace tomak::bindings {

template <class Function>
PyType_Slot slot(int id, Function* function) {
    return {id, reinterpret_cast<void*>(function)};
}

// The slots of a type that holds nothing but the objects in `held`.
template <class Self>
struct Holder {
    static int traverse(Self* self, visitproc visit, void* arg) {
        Py_VISIT(Py_TYPE(self));
        for (PyObject* object : self->held) Py_VISIT(object);
        return 0;
    }
    static int clear(Self* self) {
        for (PyObject*& object : self->held) Py_CLEAR(object);
        return 0;
    }
    static void destroy(Self* self) {
        PyTypeObject* type = Py_TYPE(self);
        PyObject_GC_UnTrack(self);
        if constexpr (requires { self->weak_references; }) PyObject_ClearWeakRefs(&self->base);
        clear(self);
        type->tp_free(self);
        Py_DECREF(type);
    }
    static nb::object make_type(const char* name, unsigned flags, std::vector<PyType_Slot> slots) {
        slots.insert(slots.end(),
                     {slot(Py_tp_traverse, traverse), slot(Py_tp_clear, clear), slot(Py_tp_dealloc, destroy), {}});
        PyType_Spec spec{name, sizeof(Self), 0, flags | unsigned{Py_TPFLAGS_HAVE_GC}, slots.data()};
        return checked(PyType_FromSpec(&spec));
    }
    static constexpr Py_ssize_t offset(int index) { return offsetof(Self, held) + index * sizeof(PyObject*); }
};

// Call it as the module loads. A thread that waits for a function's static would hold up a free-threaded collection.
inline PyObject* interned(const char* name) { return checked(PyUnicode_InternFromString(name)).release().ptr(); }

}  // namespace tomak::bindings
