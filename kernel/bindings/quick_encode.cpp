// From one short text to its Encoding and on to its ids. In Python, the two calls and that object would cost as
// much as the tokens.
#include "bindings/cpython_types.h"
#include "bindings/pool.h"
#include "bindings/shortcut.h"
#include "encode/id_pass.h"

namespace tomak::bindings {
namespace {

constexpr size_t kLongest = 1 << 15;  // longer texts are worth sharing among threads

// The base of Encoding. A key of bytes holds the ids; any other is for the Python class to make sense of.
struct LazyEncoding {
    enum { kOrigin, kKey, kText };
    PyObject base;
    PyObject* held[3];

    static PyObject* ids(PyObject* object, void*) try {
        auto [origin, key, text] = reinterpret_cast<LazyEncoding*>(object)->held;
        if (origin == Py_None || !key || !PyBytes_CheckExact(key)) return PyObject_CallMethodNoArgs(object, listed_ids);
        nb::object packed = nb::borrow(key);  // making a list may run any code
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

// What an Encoding gets its other columns from, and the template's ids before and after the text.
using Origin = std::tuple<nb::handle, std::vector<u32>, std::vector<u32>>;

std::span<const u32> find_ids(const Encoder& encoder, Text text, const Origin& origin, Worker& worker) {
    std::optional<WithoutGil> released;
    if (text.size >= kWorthReleasing) released.emplace();
    worker.out.clear();
    IdPass pass(encoder, worker);
    pass.add(std::get<1>(origin));
    pass.add(text);
    pass.add(std::get<2>(origin));
    pass.settle();
    return worker.out;
}

// Answers `encode(text)` and `encode(text, add_special_tokens=flag)`. There is an origin for False and one for True.
QuickCall quick_encode(PooledEncoder& pool, nb::type_object kind, Origin bare, Origin framed) {
    LazyEncoding::check(kind);
    nb::object kept = nb::make_tuple(nb::find(pool), kind, std::get<0>(bare), std::get<0>(framed));
    static PyObject* keyword = interned("add_special_tokens");
    return {kept, [&pool, kind = nb::handle(kind), bare, framed](Arguments arguments) -> nb::object {
                std::optional<bool> add_special_tokens = arguments.flag(keyword, true);
                if (!add_special_tokens || !PyUnicode_CheckExact(arguments.values[0])) return {};
                Text text = to_text(arguments.values[0]);
                if (text.size >= kLongest) return {};
                const Origin& origin = *add_special_tokens ? framed : bare;
                Loan loan(pool);
                std::span<const u32> ids = find_ids(pool.encoder, text, origin, *loan);

                // The int objects are fetched in two steps, each under cover of other work.
                std::span<const u32> first_ids = ids.first(std::min(ids.size(), kIntsAhead));
                for (u32 id : first_ids) __builtin_prefetch(&known_int(id));
                nb::bytes packed(ids.data(), ids.size_bytes());
                nb::object encoding = LazyEncoding::make(kind, std::get<0>(origin), packed, arguments.values[0]);
                for (u32 id : first_ids) __builtin_prefetch(known_int(id));
                return encoding;
            }};
}

// An Encoding for each row of a batch. Its key is the row's number.
nb::list lazy_encodings(nb::type_object kind, nb::handle origin, u32 rows) {
    LazyEncoding::check(kind);
    nb::list encodings;
    for (u32 row = 0; row < rows; ++row)
        encodings.append(LazyEncoding::make(kind, origin, nb::steal(new_int(row)), nb::none()));
    return encodings;
}

}  // namespace

void bind_quick_encode(nb::module_& module) {
    LazyEncoding::listed_ids = interned("_listed_ids");
    module.attr("LazyEncoding") = LazyEncoding::type = LazyEncoding::make_type().release();
    module.def("quick_encode", &quick_encode);
    module.def("lazy_encodings", &lazy_encodings);
}

}  // namespace tomak::bindings
