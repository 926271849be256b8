// The quickest call, from one short text to its Encoding and on to its ids. In Python, the two calls and that
// object cost as much as the tokens, so two of these types are written against CPython itself.
#include "../id_pass.h"
#include "convert.h"
#include "pool.h"
// After Python.h.
#include <structmember.h>

namespace tomak::bindings {
namespace {

constexpr size_t kLongest = 1 << 15;  // longer texts are worth sharing among threads

struct {
    PyObject *listed_ids, *quick, *now, *add_special_tokens;
} names;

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

// The base of Encoding. A key of bytes holds the ids; any other is for the Python class to make sense of.
struct LazyEncoding {
    enum { kOrigin, kKey, kText };
    PyObject base;
    PyObject* held[3];

    static PyObject* ids(PyObject* object, void*) try {
        auto [origin, key, text] = reinterpret_cast<LazyEncoding*>(object)->held;
        if (origin == Py_None || !key || !PyBytes_CheckExact(key))
            return PyObject_CallMethodNoArgs(object, names.listed_ids);
        nb::object packed = nb::borrow(key);  // making a list may run any code
        return to_list(reinterpret_cast<u32*>(PyBytes_AS_STRING(key)), PyBytes_GET_SIZE(key) / sizeof(u32))
            .release()
            .ptr();
    } catch (nb::python_error& error) {
        return error.restore(), nullptr;
    }

    static inline nb::handle type;
    static nb::object make_type() {
        using Parts = Holder<LazyEncoding>;
        static PyMemberDef members[] = {{"_origin", T_OBJECT_EX, Parts::offset(kOrigin), 0, nullptr},
                                        {"_key", T_OBJECT_EX, Parts::offset(kKey), 0, nullptr},
                                        {"_text", T_OBJECT_EX, Parts::offset(kText), 0, nullptr},
                                        {}};
        static PyGetSetDef getters[] = {{"ids", ids, nullptr, "The token ids, as a new list.", nullptr}, {}};
        return Parts::make_type("tomak._kernel.LazyEncoding", Py_TPFLAGS_BASETYPE,
                                {{Py_tp_members, members}, {Py_tp_getset, getters}});
    }
};

// What an Encoding gets its details from, and the ids before and after the text.
using Template = std::tuple<nb::object, std::vector<u32>, std::vector<u32>>;

class ShortTexts {
  public:
    ShortTexts(PooledEncoder& pool, nb::type_object encoding, Template bare, Template framed)
        : pool_(pool), encoding_(encoding), templates_{std::move(bare), std::move(framed)} {
        require(PyObject_IsSubclass(encoding.ptr(), LazyEncoding::type.ptr()) == 1, "that is no class of encodings");
    }

    // None for anything but a short, valid text.
    nb::object encode(nb::handle string, bool bare) try {
        if (!PyUnicode_CheckExact(string.ptr())) return nb::none();
        Text text = to_text(string);
        if (text.size >= kLongest) return nb::none();
        const auto& [origin, before, after] = templates_[!bare];
        Loan loan(pool_);
        std::span<const u32> ids = find_ids(text, before, after, *loan);

        // The int objects are fetched in two steps, each under cover of other work.
        std::span<const u32> first_ids = ids.first(std::min(ids.size(), kIntsAhead));
        for (u32 id : first_ids) __builtin_prefetch(&known_int(id));
        nb::bytes packed(ids.data(), ids.size_bytes());
        nb::object encoding = checked(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(encoding_.ptr()), 0));
        PyObject** held = reinterpret_cast<LazyEncoding*>(encoding.ptr())->held;
        for (PyObject* object : {origin.ptr(), packed.ptr(), string.ptr()}) *held++ = Py_NewRef(object);
        for (u32 id : first_ids) __builtin_prefetch(known_int(id));
        return encoding;
    } catch (const SurrogateFound&) {
        return nb::none();
    }

    static int traverse(PyObject* self, visitproc visit, void* arg) {
        Py_VISIT(Py_TYPE(self));
        if (nb::inst_ready(self))
            for (const Template& each : nb::inst_ptr<ShortTexts>(self)->templates_) Py_VISIT(std::get<0>(each).ptr());
        return 0;
    }

    static inline nb::handle type;

  private:
    std::span<const u32> find_ids(Text text, std::span<const u32> before, std::span<const u32> after, Worker& worker) {
        std::optional<WithoutGil> released;
        if (text.size >= kWorthReleasing) released.emplace();
        worker.out.clear();
        IdPass pass(pool_.encoder, worker);
        pass.add(before);
        pass.add(text);
        pass.add(after);
        pass.settle();
        return worker.out;
    }

    PooledEncoder& pool_;
    nb::object encoding_;
    Template templates_[2];
};

// Wraps Tokenizer.encode. It answers `encode(text)` and `encode(text, add_special_tokens=flag)` itself while the
// tokenizer's `_quick` holds the clock's time and a ShortTexts. All else goes to the method, errors too.
struct QuickEncode {
    enum { kMethod, kClock, kDict };
    PyObject base;
    PyObject* held[3];
    PyObject* weak_references;
    vectorcallfunc vectorcall;

    nb::object try_quickly(PyObject* const* arguments, size_t count, PyObject* keywords) const try {
        PyObject* flag = Py_True;
        if (count != 2) return nb::none();
        if (keywords) {
            if (PyTuple_GET_SIZE(keywords) != 1 || PyTuple_GET_ITEM(keywords, 0) != names.add_special_tokens)
                return nb::none();
            flag = arguments[2];
        }
        nb::object pair = checked(PyObject_GetAttr(arguments[0], names.quick));
        nb::object now = checked(PyObject_GetAttr(held[kClock], names.now));
        if (!PyBool_Check(flag) || !PyTuple_Check(pair.ptr()) || PyTuple_GET_SIZE(pair.ptr()) != 2) return nb::none();
        nb::handle seen_at = PyTuple_GET_ITEM(pair.ptr(), 0), quick = PyTuple_GET_ITEM(pair.ptr(), 1);
        if (!seen_at.is(now) || !quick.type().is(ShortTexts::type) || !nb::inst_ready(quick)) return nb::none();
        return nb::inst_ptr<ShortTexts>(quick)->encode(arguments[1], flag == Py_False);
    } catch (const std::exception&) {
        return nb::none();
    }

    static PyObject* call(PyObject* object, PyObject* const* arguments, size_t count, PyObject* keywords) {
        auto* self = reinterpret_cast<QuickEncode*>(object);
        if (nb::object result = self->try_quickly(arguments, PyVectorcall_NARGS(count), keywords); !result.is_none())
            return result.release().ptr();
        return PyObject_Vectorcall(self->held[kMethod], arguments, count, keywords);
    }

    // Read from the class, this is the plain method, so that help, mocks and pickles see no difference.
    static PyObject* get(PyObject* object, PyObject* instance, PyObject*) {
        if (instance && instance != Py_None) return PyMethod_New(object, instance);
        return Py_NewRef(reinterpret_cast<QuickEncode*>(object)->held[kMethod]);
    }

    // cloudpickle and dill store a bound method's function. This one comes back as the plain method.
    static PyObject* reduce(PyObject* object, PyObject*) try {
        nb::handle method = reinterpret_cast<QuickEncode*>(object)->held[kMethod];
        return nb::make_tuple(nb::module_::import_("copy").attr("copy"), nb::make_tuple(method)).release().ptr();
    } catch (nb::python_error& error) {
        return error.restore(), nullptr;
    }

    static PyObject* create(PyTypeObject* type, PyObject* arguments, PyObject*) {
        PyObject *method, *clock, *object;
        if (!PyArg_ParseTuple(arguments, "OO", &method, &clock) || !(object = type->tp_alloc(type, 0))) return nullptr;
        auto* self = reinterpret_cast<QuickEncode*>(object);
        self->held[kMethod] = Py_NewRef(method), self->held[kClock] = Py_NewRef(clock), self->vectorcall = call;
        return object;
    }

    static nb::object make_type() {
        using Parts = Holder<QuickEncode>;
        static PyMemberDef members[] = {
            {"__dictoffset__", T_PYSSIZET, Parts::offset(kDict), READONLY, nullptr},
            {"__weaklistoffset__", T_PYSSIZET, offsetof(QuickEncode, weak_references), READONLY, nullptr},
            {"__vectorcalloffset__", T_PYSSIZET, offsetof(QuickEncode, vectorcall), READONLY, nullptr},
            {}};
        static PyGetSetDef getters[] = {{"__dict__", PyObject_GenericGetDict, nullptr, nullptr, nullptr}, {}};
        static PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, nullptr}, {}};
        return Parts::make_type("tomak._kernel.QuickEncode",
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

void bind_short_texts(nb::module_& module) {
    auto name = [](const char* text) { return checked(PyUnicode_InternFromString(text)).release().ptr(); };
    names = {name("_listed_ids"), name("_quick"), name("now"), name("add_special_tokens")};
    module.attr("LazyEncoding") = LazyEncoding::type = LazyEncoding::make_type().release();
    module.attr("QuickEncode") = QuickEncode::make_type();

    static PyType_Slot slots[] = {slot(Py_tp_traverse, ShortTexts::traverse), {}};
    ShortTexts::type = nb::class_<ShortTexts>(module, "ShortTexts", nb::type_slots(slots))
                           .def(nb::init<PooledEncoder&, nb::type_object, Template, Template>(), nb::keep_alive<1, 2>())
                           .def("encode", &ShortTexts::encode);
}

}  // namespace tomak::bindings
