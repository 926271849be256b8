#include "bindings/plain_arrays.h"
#include "models/bpe/bpe.h"
#include "vocabulary/table_reader.h"
#include "vocabulary/table_writer.h"

namespace tomak::bindings {
namespace {

using namespace nb::literals;

// Unlike PyUnicode_AsUTF8, this leaves no copy behind in the string.
bool append_utf8(nb::handle string, Buffer<u8>& to) {
    if (!PyUnicode_Check(string.ptr())) return false;
    Text text = to_text(string);
    u8* end = to.room(4 * text.size + 1);
    for (size_t at = 0; at < text.size; ++at) {
        if (!utf8::is_scalar(text[at])) return false;
        end = utf8::write(end, text[at]);
    }
    to.end_at(end);
    return true;
}

std::string_view as_view(const Buffer<u8>& bytes) { return {reinterpret_cast<char*>(bytes.data()), bytes.size()}; }

template <class Write>
nb::bytes written(const Vocabulary& vocabulary, Write write) {
    std::string json;
    {
        WithoutGil released;
        json = write(TableWriter(vocabulary));
    }
    return nb::bytes(json.data(), json.size());
}

[[noreturn]] void refuse(const char* format, auto... values) {
    raise("InvalidValueError", nb::str(format).format(values...));
}

Vocabulary make_vocabulary(nb::list tokens, std::optional<nb::list> ids) {
    require(!ids || ids->size() == tokens.size(), "every token needs one id");
    Vocabulary vocabulary;
    Buffer<u8> bytes;
    for (size_t entry = 0; entry < tokens.size(); ++entry) {
        nb::handle token = PyList_GET_ITEM(tokens.ptr(), entry);
        bytes.clear();
        if (!append_utf8(token, bytes)) refuse("vocab: the token {!r:.60} is not valid text", token);
        u32 id = entry;
        if (ids && (!nb::try_cast((*ids)[entry], id) || id >= kIdLimit))
            refuse("vocab: the id of {!r:.60} is {!r:.60}; ids are whole numbers from 0 to {:,}", token, (*ids)[entry],
                   kIdLimit - 1);
        vocabulary.add(as_view(bytes), id);
    }
    vocabulary.index();
    return vocabulary;
}

// Writes a merge's two tokens end to end, and returns where they meet, or kNone. A string has one space between them.
size_t read_merge(PyObject* merge, Buffer<u8>& bytes) {
    bytes.clear();
    if (append_utf8(merge, bytes)) {
        size_t middle = std::find(bytes.begin(), bytes.end(), ' ') - bytes.begin(), size = bytes.size();
        bytes.end_at(std::remove(bytes.begin(), bytes.end(), ' '));
        return bytes.size() + 1 == size ? middle : kNone;
    }
    nb::ft_object_guard guard(merge);
    bool is_pair = (PyList_Check(merge) || PyTuple_Check(merge)) && PySequence_Fast_GET_SIZE(merge) == 2;
    if (!is_pair || !append_utf8(PySequence_Fast_GET_ITEM(merge, 0), bytes)) return kNone;
    size_t middle = bytes.size();
    return append_utf8(PySequence_Fast_GET_ITEM(merge, 1), bytes) ? middle : kNone;
}

// Gives each pair of tokens as three ids. The result drops `prefix_bytes` from the right token.
auto resolve_merges(const Vocabulary& vocabulary, nb::list merges, size_t prefix_bytes) {
    Buffer<u32> ids;
    Buffer<u8> bytes;
    std::string joined;
    for (size_t rank = 0; rank < merges.size(); ++rank) {
        PyObject* merge = PyList_GET_ITEM(merges.ptr(), rank);
        size_t middle = read_merge(merge, bytes);
        if (middle == kNone) refuse("merges[{}] is {!r:.80}; a merge is a pair of tokens", rank, nb::handle(merge));
        std::string_view left = as_view(bytes).substr(0, middle), right = as_view(bytes).substr(middle);
        if (prefix_bytes > right.size() || (prefix_bytes < right.size() && utf8::is_continuation(right[prefix_bytes])))
            refuse("merges[{}] is {!r:.80}, whose second token lacks the continuing_subword_prefix", rank,
                   nb::handle(merge));
        std::string_view result =
            prefix_bytes ? joined.assign(left).append(right.substr(prefix_bytes)) : as_view(bytes);
        for (std::string_view token : {left, right, result}) {
            ids.push(vocabulary.find(token));
            if (ids.back() == kNone)
                refuse("merges[{}] is {!r:.80}, but {!r:.80} is not in the vocabulary", rank, nb::handle(merge), token);
        }
    }
    return to_plain_array(ids);
}

// Every way to write one of `results` as two of `parts`, as three ids each, in the order of the results.
auto all_splits(const Vocabulary& vocabulary, const Array<u32>& results, const Array<u32>& parts) {
    constexpr size_t kLongest = (1 << 15) - 1;
    // A look-up reads its whole text, so a long token is tried only where parts of both sizes exist.
    std::vector<bool> is_part(vocabulary.id_limit()), is_size(kLongest + 1);
    for (u32 id : view(parts))
        is_part.at(id) = is_size[std::min(vocabulary.token(id).value_or("").size(), kLongest)] = true;
    Buffer<u32> ids;
    for (u32 result : view(results)) {
        std::string_view token = vocabulary.token(result).value_or("");
        require(token.size() <= kLongest, "a token is over the limit of 32,767 bytes");
        for (size_t at = 1; at < token.size(); ++at) {
            if (utf8::is_continuation(token[at]) || !is_size[at] || !is_size[token.size() - at]) continue;
            u32 left = vocabulary.find(token.substr(0, at));
            u32 right = left == kNone || !is_part[left] ? kNone : vocabulary.find(token.substr(at));
            if (right != kNone && is_part[right])
                for (u32 id : {left, right, result}) ids.push(id);
        }
        require(ids.size() / 3 < Merges::kNoRank, "its tokens make more merges than the limit of 4,194,302");
    }
    return to_plain_array(ids);
}

nb::object tables_of(nb::bytes json) {
    std::optional<Tables> tables = [text = std::string_view(json.c_str(), json.size())] {
        Building building;
        return read_tables(text);
    }();
    if (!tables) return nb::none();
    nb::object merges = tables->merges ? to_plain_array(*tables->merges) : nb::none();
    nb::object scores =
        tables->scores
            ? nb::object(nb::make_tuple(to_plain_array(*tables->scores), to_plain_array(tables->rounded_scores)))
            : nb::none();
    return nb::make_tuple(nb::bytes(tables->rest.data(), tables->rest.size()), std::move(tables->vocabulary), merges,
                          scores);
}

}  // namespace

void bind_vocabulary(nb::module_& module) {
    module.def("read_tables", &tables_of);
    nb::class_<Vocabulary>(module, "Vocabulary")
        .def(
            "__init__",
            [](Vocabulary* self, nb::list tokens, std::optional<nb::list> ids) {
                new (self) Vocabulary(make_vocabulary(tokens, ids));
            },
            "tokens"_a, "ids"_a = nb::none())
        .def("__len__", &Vocabulary::size)
        .def_prop_ro("id_limit", &Vocabulary::id_limit)
        .def_prop_ro("ids_are_unique", &Vocabulary::ids_are_unique)
        .def("id",
             [](const Vocabulary& self, nb::str token) -> std::optional<u32> {
                 Buffer<u8> bytes;
                 Text text = to_text(token);
                 u32 id = text.is_utf8                ? self.find({static_cast<const char*>(text.data), text.size})
                          : append_utf8(token, bytes) ? self.find(as_view(bytes))
                                                      : kNone;
                 return id == kNone ? std::nullopt : std::optional(id);
             })
        .def("token", &Vocabulary::token)
        .def("tokens",
             [](const Vocabulary& self) {
                 nb::list tokens;
                 for (size_t entry = 0; entry < self.size(); ++entry) tokens.append(self.token_at(entry));
                 return tokens;
             })
        .def("ids",
             [](const Vocabulary& self) {
                 nb::list ids;
                 for (size_t entry = 0; entry < self.size(); ++entry) ids.append(self.id_at(entry));
                 return ids;
             })
        .def_prop_ro("tokens_are_unique", &Vocabulary::tokens_are_unique)
        .def("vocab_json",
             [](const Vocabulary& self) { return written(self, [](TableWriter to) { return to.vocab(); }); })
        .def("merges_json",
             [](const Vocabulary& self, const Array<u32>& merges) {
                 return written(self, [&](TableWriter to) { return to.merges(view(merges)); });
             })
        .def("scored_json",
             [](const Vocabulary& self, std::string_view scores) {
                 return written(self, [&](TableWriter to) { return to.scored_vocab(scores); });
             })
        .def("resolve_merges", &resolve_merges)
        .def("all_splits", &all_splits)
        .def("junctions", [](const Vocabulary& self, const Array<u32>& merges) {
            return to_plain_array(junctions(self, as_merges(merges)));
        });
}

}  // namespace tomak::bindings
