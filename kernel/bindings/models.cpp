#include <nanobind/stl/array.h>
#include <nanobind/stl/unordered_map.h>

#include <charconv>
#include <cmath>

#include "../bpe.h"
#include "../mending.h"
#include "../unigram.h"
#include "convert.h"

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
    size_t count = ids.size() / 3;
    return to_array(std::move(ids), {count, 3});
}

// Every way to write one of `results` as two of `parts`, as three ids each, in the order of the results.
auto all_splits(const Vocabulary& vocabulary, const Array<u32>& results, const Array<u32>& parts) {
    std::vector<bool> is_part(vocabulary.id_limit());
    for (u32 id : view(parts)) is_part.at(id) = true;
    Buffer<u32> ids;
    for (u32 result : view(results)) {
        std::string_view token = vocabulary.token(result).value_or("");
        require(token.size() < (1 << 15), "a token is over 32,000 bytes long");
        for (size_t at = 1; at < token.size(); ++at) {
            u32 left = utf8::is_continuation(token[at]) ? kNone : vocabulary.find(token.substr(0, at));
            u32 right = left == kNone || !is_part[left] ? kNone : vocabulary.find(token.substr(at));
            if (right != kNone && is_part[right])
                for (u32 id : {left, right, result}) ids.push(id);
        }
    }
    size_t count = ids.size() / 3;
    return to_array(std::move(ids), {count, 3});
}

std::span<const Merge> as_merges(const Array<u32>& ids) {
    return {reinterpret_cast<const Merge*>(ids.data()), ids.size() / 3};
}

// Reads each number's shortest digits as a whole number, and scales that by a power of ten: two roundings.
auto round_twice(const Array<double>& numbers) {
    Buffer<double> results;
    for (double number : view(numbers)) {
        char text[40];
        char* end = std::to_chars(text, text + sizeof text, number, std::chars_format::scientific).ptr;
        char* mark = std::find(text, end, 'e');
        u64 digits = 0;
        int exponent = 0;
        if (mark != end) std::from_chars(mark + 1 + (mark[1] == '+'), end, exponent);
        for (char* at = text; at < mark; ++at)
            if (*at >= '0' && *at <= '9') digits = digits * 10 + (*at - '0'), --exponent;
        double scale = std::pow(10.0, std::abs(++exponent));
        bool plain = mark == end || !std::isfinite(scale);
        results.push(plain ? number : std::copysign(exponent < 0 ? digits / scale : digits * scale, number));
    }
    return to_array(std::move(results), {numbers.size()});
}

// Runs a user's model. The function returns (id, text, begin, end) for each token of a piece.
struct PythonModel final : Model {
    nb::object function;
    explicit PythonModel(nb::object function) : function(std::move(function)) {}

    void encode(Chars piece, Tokens& tokens) const override {
        nb::gil_scoped_acquire gil;
        for (auto& [id, text, begin, end] :
             nb::cast<std::vector<std::tuple<u32, nb::str, u32, u32>>>(function(to_str(piece)))) {
            require(id < kIdLimit && begin < end && end <= piece.size(),
                    "a model gave a token with an impossible id or offsets");
            tokens.push(id, begin, end);
            tokens.spell_last(to_chars(text));
        }
    }
};

}  // namespace

void bind_models(nb::module_& module) {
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
                 u32 id = append_utf8(token, bytes) ? self.find(as_view(bytes)) : kNone;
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
        .def("resolve_merges", &resolve_merges)
        .def("all_splits", &all_splits)
        .def("junctions", [](const Vocabulary& self, const Array<u32>& merges) {
            std::vector<u32> pairs = junctions(self, as_merges(merges));
            Buffer<u32> copy;
            copy.append(pairs.data(), pairs.size());
            return to_array(std::move(copy), {pairs.size() / 2, 2});
        });
    module.def("round_twice", &round_twice);

    nb::class_<Unknown>(module, "Unknown")
        .def(
            "__init__",
            [](Unknown* self, std::optional<u32> id, std::string problem) {
                require(id.value_or(0) < kIdLimit, "the unknown token's id is too large");
                new (self) Unknown{id.value_or(kNone), std::move(problem)};
            },
            "id"_a.none(), "problem"_a);
    nb::class_<ByteTokens>(module, "ByteTokens")
        .def("__init__", [](ByteTokens* self, std::vector<std::optional<u32>> given) {
            std::vector<u32> ids;
            for (auto id : given) ids.push_back(id && *id < kIdLimit ? *id : kNone);
            new (self) ByteTokens(std::move(ids));
        });

    nb::class_<Model>(module, "Model");
    module.attr("BPE_ID_LIMIT") = Merges::kIdLimit;
    module.def("word_level", &word_level);
    module.def("word_piece", [](const Vocabulary& vocabulary, Unknown unknown, nb::str prefix, size_t longest_word,
                                std::vector<u32> banned) {
        return word_piece(vocabulary, std::move(unknown), to_chars(prefix), longest_word, std::move(banned));
    });
    nb::class_<UnigramOptions>(module, "UnigramOptions")
        .def("__init__", [](UnigramOptions* self, const Array<double>& scores, double unknown_score, Unknown unknown,
                            ByteTokens fallback, std::vector<u32> banned, bool bytes_span_run) {
            new (self) UnigramOptions{{view(scores).begin(), view(scores).end()},
                                      unknown_score,
                                      std::move(unknown),
                                      std::move(fallback),
                                      std::move(banned),
                                      bytes_span_run};
        });
    module.def("unigram", &unigram);
    module.def("running_unigram", &running_unigram);
    module.def("sampling_unigram", &sampling_unigram);
    module.def("mended",
               [](ModelPtr inner, const Vocabulary& vocabulary, std::vector<u32> reserved,
                  decltype(Mending::expansions) expansions, u32 unknown, ByteTokens fallback, nb::str word_start) {
                   std::u32string start = to_chars(word_start);
                   return mended(std::move(inner), vocabulary,
                                 {std::move(reserved), std::move(expansions), unknown, std::move(fallback),
                                  start.empty() ? kNone : u32{start[0]}});
               });
    module.def(
        "bpe",
        [](VocabularyPtr vocabulary, const Array<u32>& merges, std::optional<Unknown> unknown, bool fuse_unknown,
           ByteTokens fallback, std::string prefix, std::string suffix, bool whole_words, double dropout,
           nb::str alphabet, std::vector<u32> banned, const Array<u32>& ranks) {
            return bpe(std::move(vocabulary), as_merges(merges),
                       {unknown.value_or(Unknown{}),
                        unknown.has_value(),
                        fuse_unknown,
                        std::move(fallback),
                        std::move(prefix),
                        std::move(suffix),
                        whole_words,
                        dropout,
                        to_chars(alphabet),
                        std::move(banned),
                        {view(ranks).begin(), view(ranks).end()}});
        },
        "vocabulary"_a, "merges"_a, "unknown"_a.none(), "fuse_unknown"_a, "fallback"_a, "prefix"_a, "suffix"_a,
        "whole_words"_a, "dropout"_a, "alphabet"_a, "banned"_a, "ranks"_a);
    module.def("python_model",
               [](nb::callable function) -> ModelPtr { return std::make_shared<PythonModel>(function); });
}

}  // namespace tomak::bindings
