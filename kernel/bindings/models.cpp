#include <nanobind/stl/array.h>
#include <nanobind/stl/unordered_map.h>

#include <cmath>

#include "bindings/plain_arrays.h"
#include "models/bpe/bpe.h"
#include "models/sentencepiece_rules.h"
#include "models/unigram/unigram.h"
#include "vocabulary/table_reader.h"

namespace tomak::bindings {
namespace {

using namespace nb::literals;

// The place of the first number whose size is not under `limit`, as that of a NaN is not.
std::optional<size_t> first_beyond(const Array<double>& numbers, double limit) {
    for (size_t at = 0; at < numbers.size(); ++at)
        if (!(std::abs(numbers.data()[at]) < limit)) return at;
    return std::nullopt;
}

double lowest(const Array<double>& numbers, double least) {
    for (double number : view(numbers)) least = std::min(least, number);
    return least;
}

// Runs a user's model. The function returns (id, text, begin, end) for each token of a piece.
struct PythonModel final : Model {
    nb::object function;
    explicit PythonModel(nb::object function) : function(std::move(function)) {}

    void encode(Chars piece, Tokens& tokens) const override {
        WithGil gil;
        for (auto& [id, text, begin, end] :
             nb::cast<std::vector<std::tuple<u32, nb::str, u32, u32>>>(call(function, to_str(piece)))) {
            require(id < kIdLimit && begin < end && end <= piece.size(),
                    "a model gave a token with an impossible id or offsets");
            tokens.push(id, begin, end);
            tokens.spell_last(to_chars(text));
        }
    }
};

}  // namespace

void bind_models(nb::module_& module) {
    module.def("round_twice", [](const Array<double>& numbers) { return to_plain_array(round_twice(view(numbers))); });
    module.def("first_beyond", &first_beyond);
    module.def("lowest", &lowest);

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
    module.def("word_level", &word_level);
    module.def("word_piece", [](VocabularyPtr vocabulary, Unknown unknown, nb::str prefix, size_t longest_word,
                                std::vector<u32> banned) {
        std::u32string chars = to_chars(prefix);
        Building building;
        return word_piece(std::move(vocabulary), std::move(unknown), std::move(chars), longest_word, std::move(banned));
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
    module.def("unigram", &unigram, nb::call_guard<Building>());
    module.def("running_unigram", &running_unigram, nb::call_guard<Building>());
    module.def("sampling_unigram", &sampling_unigram, nb::call_guard<Building>());
    module.def("under_sentencepiece_rules", [](ModelPtr inner, const Vocabulary& vocabulary, std::vector<u32> reserved,
                                               const std::unordered_map<u32, std::vector<Expansions::Part>>& expansions,
                                               u32 unknown, ByteTokens fallback, nb::str word_start) {
        std::u32string start = to_chars(word_start);
        return under_sentencepiece_rules(std::move(inner), vocabulary,
                                         {std::move(reserved), Expansions(expansions), unknown, std::move(fallback),
                                          start.empty() ? kNone : u32{start[0]}});
    });
    module.def(
        "bpe",
        [](VocabularyPtr vocabulary, const Array<u32>& merges, std::optional<Unknown> unknown, bool fuse_unknown,
           ByteTokens fallback, std::string prefix, std::string suffix, bool whole_words, double dropout,
           nb::str alphabet, std::vector<u32> banned, const Array<u32>& ranks) {
            std::u32string bytes = to_chars(alphabet);
            Building building;
            return bpe(std::move(vocabulary), as_merges(merges),
                       {unknown.value_or(Unknown{}),
                        unknown.has_value(),
                        fuse_unknown,
                        std::move(fallback),
                        std::move(prefix),
                        std::move(suffix),
                        whole_words,
                        dropout,
                        std::move(bytes),
                        std::move(banned),
                        {view(ranks).begin(), view(ranks).end()}});
        },
        "vocabulary"_a, "merges"_a, "unknown"_a.none(), "fuse_unknown"_a, "fallback"_a, "prefix"_a, "suffix"_a,
        "whole_words"_a, "dropout"_a, "alphabet"_a, "banned"_a, "ranks"_a);
    module.def("python_model",
               [](nb::callable function) -> ModelPtr { return std::make_shared<PythonModel>(function); });
}

}  // namespace tomak::bindings
