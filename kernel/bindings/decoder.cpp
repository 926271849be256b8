#include "bindings/numbers.h"
#include "bindings/quick_decoder.h"

namespace tomak::bindings {
namespace {

u32 to_id(nb::handle item) {
    if (!PyIndex_Check(item.ptr()))
        raise("InvalidTypeError",
              nb::str("A token id must be an int, not {}: {!r:.60}").format(item.type().attr("__name__"), item));
    int overflow = 0;
    long long id = PyLong_AsLongLongAndOverflow(item.ptr(), &overflow);
    if (id == -1 && PyErr_Occurred()) throw nb::python_error();
    if (id < 0 || id > kNone)
        raise(
            "IdOverflowError",
            nb::str("{!r:.60} is not a token id: ids run from 0 to 4294967295. Remove label masks such as -100 first.")
                .format(item));
    return id;
}

void read_ids(nb::handle given, Buffer<u32>& ids) {
    ids.clear();
    nb::object items = nb::borrow(given);
    if (!PyList_Check(given.ptr()) && !PyTuple_Check(given.ptr())) {
        if (Array<u32> array; nb::try_cast(given, array, false) && array.ndim() == 1)
            return ids.append(array.data(), array.size());
        if (nb::hasattr(given, "tolist")) items = given.attr("tolist")();
        if (PyUnicode_Check(items.ptr()) || !nb::isinstance<nb::iterable>(items))
            raise("InvalidTypeError", nb::str("Token ids must come as a sequence of ints, not {!r:.60}").format(given));
        items = nb::list(items);
    }
    nb::ft_object_guard guard(items);
    // The size is read each time round, because an `__index__` method may change the list.
    for (Py_ssize_t at = 0; at < PySequence_Fast_GET_SIZE(items.ptr()); ++at) {
        PyObject* item = PySequence_Fast_GET_ITEM(items.ptr(), at);
        u32 id;
        ids.push(read_small_int(item, id) ? id : to_id(nb::borrow(item)));
    }
}

}  // namespace

Buffer<u8> decode_any(const Decoder& decoder, nb::handle given, bool skip_special) {
    Buffer<u32> ids;
    Buffer<u8> bytes;
    read_ids(given, ids);
    bytes.room(1);
    std::optional<WithoutGil> released;
    if (ids.size() >= 1 << 14) released.emplace();
    decoder.decode(ids, skip_special, bytes);
    return bytes;
}

void bind_decoder(nb::module_& module) {
    module.def(
        "read_ids",
        [](nb::handle given) {
            Buffer<u32> ids;
            read_ids(given, ids);
            return to_list(ids.data(), ids.size());
        },
        nb::arg().none());
    nb::class_<Decoder>(module, "Decoder")
        .def("__init__",
             [](Decoder* self, VocabularyPtr vocabulary, std::vector<std::tuple<u32, std::string, bool>> added,
                std::vector<u32> special, std::vector<std::tuple<Edit::Kind, u32, std::string, std::string>> edits) {
                 std::vector<Decoder::Added> tokens;
                 for (auto& [id, text, verbatim] : added) tokens.push_back({id, text, verbatim});
                 std::vector<Edit> steps;
                 for (auto& [kind, places, from, to] : edits) steps.push_back({kind, places, from, to});
                 new (self) Decoder(std::move(vocabulary), tokens, special, steps);
             })
        .def("skips", &Decoder::skips)
        .def("passes_on_first", &Decoder::passes_on_first)
        .def("spell",
             [](const Decoder& self, u32 id, bool first) {
                 std::string token = self.spell(id, first, false);
                 return nb::bytes(token.data(), token.size());
             })
        .def(
            "bytes",
            [](const Decoder& self, nb::handle ids, bool skip_special) {
                Buffer<u8> bytes = decode_any(self, ids, skip_special);
                return nb::bytes(bytes.data(), bytes.size());
            },
            nb::arg().none(), nb::arg());
}

}  // namespace tomak::bindings
