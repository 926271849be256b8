// Tiny calls from ids to text and back: one token, one step of a stream, or a short list.
#include <bitset>

#include "bindings/cpython_types.h"
#include "bindings/numbers.h"
#include "bindings/quick_decoder.h"
#include "bindings/shortcut.h"

namespace tomak::bindings {
namespace {

PyObject* skip_keyword;

// Rules out most ids and texts as added tokens, in less time than a search of their dicts takes.
class AddedFilter {
  public:
    explicit AddedFilter(nb::dict by_content) {
        if (by_content.size() > kMostRead) {
            ids_.set(), first_bytes_.set();
            return;
        }
        for (auto [content, entry] : by_content) {
            ids_[nb::cast<u32>(entry[0]) % ids_.size()] = true;
            first_bytes_[u8(*nb::cast<const char*>(content))] = true;
        }
    }
    bool may_hold(u32 id) const { return ids_[id % ids_.size()]; }
    bool may_hold(const char* text) const { return first_bytes_[u8(*text)]; }

  private:
    static constexpr size_t kMostRead = 1024;  // or a loop that adds a token and looks it up would take quadratic time
    std::bitset<8 * kMostRead> ids_;
    std::bitset<256> first_bytes_;
};

// The model's tokens. The two dicts hold the added tokens, whose values begin with an id and a content.
struct Lookup {
    const Vocabulary& vocabulary;
    Strings& strings;
    nb::handle added_by_id, added_by_content;
    bool added_are_as_written;  // if not, a normalizer spells some otherwise
    AddedFilter added;

    nb::object token(PyObject* number) const {
        u32 id;
        if (!read_small_int(number, id)) return {};
        if (nb::object entry = added.may_hold(id) ? dict_item(added_by_id, number) : nb::object(); entry.is_valid())
            return added_are_as_written ? nb::borrow(PyTuple_GetItem(entry.ptr(), 1)) : nb::object();
        if (id >= vocabulary.id_limit()) return nb::none();
        return strings.get(id, [&] { return nb::cast(vocabulary.token(id)); });
    }

    nb::object id(PyObject* string) const {
        if (!PyUnicode_CheckExact(string)) return {};
        Py_ssize_t size;
        const char* bytes = PyUnicode_AsUTF8AndSize(string, &size);
        if (!bytes) throw nb::python_error();
        if (nb::object entry = added.may_hold(bytes) ? dict_item(added_by_content, string) : nb::object();
            entry.is_valid())
            return nb::borrow(PyTuple_GetItem(entry.ptr(), 0));
        u32 found = vocabulary.find({bytes, size_t(size)});
        return found == kNone ? nb::object() : nb::steal(new_int(found));
    }
};

// Answers a call of one value, and with `lists` also one of a list of them.
template <nb::object (Lookup::*find)(PyObject*) const>
QuickCall quick_lookup(const Vocabulary& vocabulary, Strings& strings, nb::dict by_id, nb::dict by_content,
                       bool added_are_as_written, bool lists) {
    Lookup lookup{vocabulary, strings, by_id, by_content, added_are_as_written, AddedFilter(by_content)};
    return {nb::make_tuple(nb::find(vocabulary), nb::find(strings), by_id, by_content),
            [=](Arguments arguments) -> nb::object {
                if (arguments.count != 1 || arguments.keyword_count()) return {};
                PyObject* given = arguments.values[0];
                if (!lists || !PyList_CheckExact(given)) return (lookup.*find)(given);
                nb::list results;
                for (nb::handle item : nb::borrow<nb::list>(given)) {
                    nb::object found = (lookup.*find)(item.ptr());
                    if (!found.is_valid()) return {};
                    results.append(found);
                }
                return results;
            }};
}

// Answers `decode(ids)` and `decode(ids, skip_special_tokens=flag)` for a short list, and with `lone_ids` for an int.
QuickCall quick_decode(QuickDecoder& quick, bool skips_by_default, bool lone_ids) {
    return {nb::find(quick), [=, &quick](Arguments arguments) -> nb::object {
                std::optional<bool> skip_special = arguments.flag(skip_keyword, skips_by_default);
                if (!skip_special) return {};
                PyObject* given = arguments.values[0];
                u32 ids[512];
                size_t count = 1;
                if (PyList_CheckExact(given)) {
                    nb::ft_object_guard guard(given);
                    if ((count = PyList_GET_SIZE(given)) > std::size(ids)) return {};
                    PyObject** items = PySequence_Fast_ITEMS(given);
                    for (size_t at = 0; at < count; ++at)
                        if (!read_small_int(items[at], ids[at])) return {};
                } else if (!lone_ids || !read_small_int(given, ids[0])) {
                    return {};
                }
                return quick.decoded({ids, count}, *skip_special);
            }};
}

// Answers `convert_tokens_to_string(tokens)` for a list of the model's own tokens.
QuickCall quick_join(QuickDecoder& quick, const Vocabulary& vocabulary, nb::dict added_by_content) {
    return {nb::make_tuple(nb::find(quick), nb::find(vocabulary), added_by_content),
            [&quick, &vocabulary, added = nb::handle(added_by_content)](Arguments arguments) -> nb::object {
                if (arguments.count != 1 || arguments.keyword_count() || !PyList_CheckExact(arguments.values[0]))
                    return {};
                Buffer<u32> ids;
                for (nb::handle token : nb::borrow<nb::list>(arguments.values[0])) {
                    if (!PyUnicode_CheckExact(token.ptr()) || dict_item(added, token.ptr()).is_valid()) return {};
                    ids.push(vocabulary.find(nb::cast<std::string_view>(token)));
                    if (ids.back() == kNone) return {};
                }
                return quick.decoded(ids, false);
            }};
}

// Answers `step(tokenizer, id)` once a stream's text has begun. `waiting` holds the bytes of an unfinished character.
QuickCall quick_step(QuickDecoder& quick, nb::handle tokenizer, nb::bytearray waiting, bool skip_special) {
    return {nb::make_tuple(nb::find(quick), tokenizer, waiting),
            [=, &quick, held = waiting.ptr()](Arguments arguments) -> nb::object {
                u32 id;
                if (arguments.count != 2 || arguments.keyword_count() || arguments.values[0] != tokenizer.ptr() ||
                    !read_small_int(arguments.values[1], id))
                    return {};
                if (quick.decoder.skips(id, skip_special)) return nb::none();
                nb::ft_object_guard guard(held);
                nb::object text = PyByteArray_GET_SIZE(held) ? nb::none() : quick.middle(id);
                if (text.is_none()) {
                    std::string bytes(PyByteArray_AS_STRING(held), PyByteArray_GET_SIZE(held));
                    bytes += quick.decoder.middle(id);
                    Py_ssize_t used;
                    text =
                        checked(PyUnicode_DecodeUTF8Stateful(bytes.data(), bytes.size(), quick.errors.c_str(), &used));
                    if (PyByteArray_Resize(held, bytes.size() - used) < 0) throw nb::python_error();
                    std::copy(bytes.begin() + used, bytes.end(), PyByteArray_AS_STRING(held));
                }
                return PyUnicode_GET_LENGTH(text.ptr()) ? text : nb::none();
            }};
}

}  // namespace

void bind_quick_text(nb::module_& module) {
    skip_keyword = interned("skip_special_tokens");
    nb::class_<Strings>(module, "Strings").def(nb::init());
    module.def("quick_tokens", &quick_lookup<&Lookup::token>);
    module.def("quick_ids", &quick_lookup<&Lookup::id>);
    nb::class_<QuickDecoder>(module, "QuickDecoder")
        .def(
            "__init__",
            [](QuickDecoder* self, const Decoder& decoder, std::string errors,
               std::vector<std::pair<u8, size_t>> given) {
                std::vector<QuickDecoder::Strip> strips;
                for (auto [byte, most] : given) strips.push_back({byte, most});
                new (self) QuickDecoder{decoder, std::move(errors), std::move(strips)};
            },
            nb::keep_alive<1, 2>())
        .def("texts", &decode_batch)
        .def("decode", &quick_decode)
        .def("join", &quick_join)
        .def("step", &quick_step);
}

}  // namespace tomak::bindings
