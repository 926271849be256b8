// From one short text to its ids, and to an Encoding that works out its other columns when they are read.
#pragma once

#include "bindings/cpython_types.h"
#include "bindings/numbers.h"
#include "bindings/pool.h"
#include "encode/pass.h"

namespace tomak::bindings {

// The base of Encoding. A key of bytes holds the ids; any other is for the Python class to make sense of.
struct LazyEncoding {
    enum { kOrigin, kKey, kText };
    PyObject base;
    PyObject* held[3];

    // Null if the key does not hold them. The reference is a new one, since making a list may run any code.
    static nb::object packed_ids(PyObject* object) {
        nb::ft_object_guard guard(object);
        auto [origin, key, text] = reinterpret_cast<LazyEncoding*>(object)->held;
        return origin != Py_None && key && PyBytes_CheckExact(key) ? nb::borrow(key) : nb::object();
    }

    static PyObject* ids(PyObject* object, void*) try {
        nb::object packed = packed_ids(object);
        PyObject* key = packed.ptr();
        if (!key) return PyObject_CallMethodNoArgs(object, listed_ids);
        return to_list(reinterpret_cast<u32*>(PyBytes_AS_STRING(key)), PyBytes_GET_SIZE(key) / sizeof(u32))
            .release()
            .ptr();
    } catch (nb::python_error& error) {
        return error.restore(), nullptr;
    }

    // An instance of `kind`, which is a subclass.
    static nb::object make(nb::handle kind, nb::handle origin, nb::handle key, nb::handle text) {
        nb::object encoding = checked(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(kind.ptr()), 0));
        PyObject** held = reinterpret_cast<LazyEncoding*>(encoding.ptr())->held;
        for (nb::handle object : {origin, key, text}) *held++ = Py_NewRef(object.ptr());
        return encoding;
    }
    static void check(nb::type_object kind) {
        require(PyObject_IsSubclass(kind.ptr(), type.ptr()) == 1, "that is no class of encodings");
    }

    static inline nb::handle type;
    static inline PyObject* listed_ids;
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

// A way to encode one short text. Python gives it as a tuple: the encoder, and then the fields in this order.
struct ShortText {
    nb::handle origin;               // the origin gives an Encoding its other columns
    std::vector<u32> before, after;  // the template's ids
    size_t budget;                   // for the text's own ids, which are cut on the right
    PooledEncoder* encoder;

    explicit ShortText(nb::handle given) {
        auto [pool, source, first, last, most] =
            nb::cast<std::tuple<nb::handle, nb::handle, std::vector<u32>, std::vector<u32>, std::optional<size_t>>>(
                given);
        encoder = nb::cast<PooledEncoder*>(pool), origin = source, before = first, after = last;
        budget = most.value_or(SIZE_MAX);
    }

    // The result is in the worker's buffer.
    std::span<const u32> find_ids(Text text, Worker& worker) const {
        std::optional<WithoutGil> released;
        if (text.size >= kWorthReleasing) released.emplace();
        worker.out.clear();
        Pass pass(encoder->encoder, worker);
        pass.add(before);
        pass.add_start(text, budget);
        pass.settle();
        worker.out.resize(before.size() + std::min(worker.out.size() - before.size(), budget));
        worker.out.append(after.data(), after.size());
        for (size_t at = 0; at < std::min<size_t>(worker.out.size(), 64); ++at) prefetch_int(worker.out[at]);
        return worker.out;
    }

    nb::object encoding(nb::handle kind, Text text, nb::handle string) const {
        Loan loan(*encoder);
        std::span<const u32> ids = find_ids(text, *loan);
        return LazyEncoding::make(kind, origin, nb::bytes(ids.data(), ids.size_bytes()), string);
    }
};

inline std::optional<Text> short_text(PyObject* given) {
    constexpr size_t kLongest = 1 << 15;  // longer texts are worth sharing among threads
    if (!PyUnicode_CheckExact(given) || size_t(PyUnicode_GET_LENGTH(given)) >= kLongest) return std::nullopt;
    Text text = to_text(given);
    text.prefetch();
    return text;
}

}  // namespace tomak::bindings
