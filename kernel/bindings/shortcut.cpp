#include "bindings/shortcut.h"

#include "bindings/cpython_types.h"

namespace tomak::bindings {
namespace {

nb::handle quick_call_type;

int traverse_quick_call(PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    if (nb::inst_ready(self)) Py_VISIT(nb::inst_ptr<QuickCall>(self)->kept.ptr());
    return 0;
}

struct Shortcut {
    enum { kMethod, kTable, kName, kDict, kOwner };  // kTable names the attribute that holds the dict of QuickCalls
    PyObject base;
    PyObject* held[5];
    Py_ssize_t slot_offset;  // of that attribute in an instance of kOwner, if it is a slot
    PyObject* weak_references;
    vectorcallfunc vectorcall;

    nb::object table_of(PyObject* object) const {
        if (!slot_offset || Py_TYPE(object) != reinterpret_cast<PyTypeObject*>(held[kOwner]))
            return checked(PyObject_GenericGetAttr(object, held[kTable]));
        return nb::borrow(load<PyObject*>(reinterpret_cast<char*>(object) + slot_offset));
    }

    static PyObject* set_name(PyObject* object, PyObject* arguments) {
        auto* self = reinterpret_cast<Shortcut*>(object);
        PyObject *owner, *name;
        if (!PyArg_ParseTuple(arguments, "O!U", &PyType_Type, &owner, &name)) return nullptr;
        nb::object member = nb::getattr(owner, self->held[kTable], nb::none());
        if (kHasGil && !self->held[kOwner] && Py_IS_TYPE(member.ptr(), &PyMemberDescr_Type)) {
            self->held[kOwner] = Py_NewRef(owner);
            self->slot_offset = reinterpret_cast<PyMemberDescrObject*>(member.ptr())->d_member->offset;
        }
        Py_RETURN_NONE;
    }

    nb::object try_quickly(PyObject* const* arguments, size_t count, PyObject* keywords) const try {
        if (!count) return {};
        nb::object table = table_of(arguments[0]);
        if (!table.is_valid() || !PyDict_CheckExact(table.ptr())) return {};
        nb::object quick = dict_item(table, held[kName]);
        if (!quick.is_valid() || !quick.type().is(quick_call_type) || !nb::inst_ready(quick)) return {};
        return nb::inst_ptr<QuickCall>(quick)->answer({arguments + 1, count - 1, keywords});
    } catch (const std::exception&) {
        return {};
    }

    static PyObject* call(PyObject* object, PyObject* const* arguments, size_t count, PyObject* keywords) {
        auto* self = reinterpret_cast<Shortcut*>(object);
        if (nb::object result = self->try_quickly(arguments, PyVectorcall_NARGS(count), keywords); result.is_valid())
            return result.release().ptr();
        return PyObject_Vectorcall(self->held[kMethod], arguments, count, keywords);
    }

    // Read from the class, this is the plain method, so that help, mocks and pickles see no difference.
    static PyObject* get(PyObject* object, PyObject* instance, PyObject*) {
        if (instance && instance != Py_None) return PyMethod_New(object, instance);
        return Py_NewRef(reinterpret_cast<Shortcut*>(object)->held[kMethod]);
    }

    // cloudpickle and dill store a bound method's function. This one comes back as the plain method.
    static PyObject* reduce(PyObject* object, PyObject*) try {
        nb::handle method = reinterpret_cast<Shortcut*>(object)->held[kMethod];
        return nb::make_tuple(nb::module_::import_("copy").attr("copy"), nb::make_tuple(method)).release().ptr();
    } catch (nb::python_error& error) {
        return error.restore(), nullptr;
    }

    static PyObject* create(PyTypeObject* type, PyObject* arguments, PyObject*) {
        PyObject *method, *table, *name, *object;
        if (!PyArg_ParseTuple(arguments, "OUU", &method, &table, &name) || !(object = type->tp_alloc(type, 0)))
            return nullptr;
        auto* self = reinterpret_cast<Shortcut*>(object);
        self->held[kMethod] = Py_NewRef(method), self->held[kTable] = Py_NewRef(table);
        self->held[kName] = Py_NewRef(name), self->vectorcall = call;
        return object;
    }

    static nb::object make_type() {
        using Parts = Holder<Shortcut>;
        static PyMemberDef members[] = {
            {"__dictoffset__", T_PYSSIZET, Parts::offset(kDict), READONLY, nullptr},
            {"__weaklistoffset__", T_PYSSIZET, offsetof(Shortcut, weak_references), READONLY, nullptr},
            {"__vectorcalloffset__", T_PYSSIZET, offsetof(Shortcut, vectorcall), READONLY, nullptr},
            {}};
        static PyGetSetDef getters[] = {{"__dict__", PyObject_GenericGetDict, nullptr, nullptr, nullptr}, {}};
        static PyMethodDef methods[] = {
            {"__reduce__", reduce, METH_NOARGS, nullptr}, {"__set_name__", set_name, METH_VARARGS, nullptr}, {}};
        return Parts::make_type("tomak._kernel.Shortcut",
                                Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR | Py_TPFLAGS_IMMUTABLETYPE,
                                {{Py_tp_members, members},
                                 {Py_tp_getset, getters},
                                 {Py_tp_methods, methods},
                                 slot(Py_tp_new, create),
                                 slot(Py_tp_call, PyVectorcall_Call),
                                 slot(Py_tp_descr_get, get)});
    }
};

}  // namespace

void bind_shortcut(nb::module_& module) {
    module.attr("Shortcut") = Shortcut::make_type();
    static PyType_Slot slots[] = {slot(Py_tp_traverse, traverse_quick_call), {}};
    quick_call_type = nb::class_<QuickCall>(module, "QuickCall", nb::type_slots(slots));
}

}  // namespace tomak::bindings
