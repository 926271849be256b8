#include <nanobind/stl/optional.h>

#include "bindings/convert.h"
#include "bindings/pool.h"
#include "training/counting.h"
#include "training/merging.h"
#include "training/pieces.h"

namespace tomak::bindings {
namespace {

using namespace nb::literals;
using namespace training;

// A few times a second this lets Ctrl-C through and calls `report`.
Progress::Listener listener_for(nb::handle report) {
    return [report](const char* phase, u64 done, u64 total) {
        WithGil gil;
        if (PyErr_CheckSignals() < 0) throw nb::python_error();
        if (*phase && !report.is_none()) call(report, phase, done, total);
    };
}

// Runs work(progress) without the GIL.
template <class Work>
auto watched(nb::handle report, Work work) {
    Progress progress(listener_for(report));
    WithoutGil released;
    return work(progress);
}

std::vector<std::u32string> to_texts(const std::vector<nb::str>& strings) {
    std::vector<std::u32string> texts;
    for (const nb::str& string : strings) texts.push_back(to_chars(string));
    return texts;
}

void add_texts(WordCounter& self, nb::tuple strings) {
    std::vector<Text> texts;
    for (nb::handle string : strings) texts.push_back(to_text(string));
    watched(nb::none(), [&](Progress& progress) { self.add(texts, progress); });
}

nb::list most_common(const WordCounts& self, size_t most) {
    nb::list words;
    for (Word word : watched(nb::none(), [&](Progress& progress) { return self.most_common(most, progress); })) {
        if (PyErr_CheckSignals() < 0) throw nb::python_error();
        words.append(nb::make_tuple(word.text, word.count));
    }
    return words;
}

nb::list characters(const WordCounts& self) {
    auto found = watched(nb::none(), [&](Progress& progress) { return self.characters(progress); });
    nb::list result;
    for (char32_t c = 0; c < found.size(); ++c)
        if (found[c].places) result.append(nb::make_tuple(to_str({&c, 1}), found[c].count, found[c].places));
    return result;
}

nb::list merges_of(const WordCounts& counts, const Model& model, std::vector<std::string> tokens,
                   std::vector<Role> roles, std::string prefix, size_t new_tokens, size_t longest, u64 least_count,
                   bool by_likelihood, size_t budget, size_t longest_text, size_t threads, nb::callable report) {
    nb::list texts = nb::borrow<nb::list>(nb::cast(tokens)), merges;
    MergeOptions options{std::move(tokens), std::move(roles), std::move(prefix), new_tokens, longest, least_count,
                         by_likelihood,     budget,           longest_text,      threads};
    for (const LearnedMerge& merge : watched(
             report, [&](Progress& progress) { return learn_merges(counts, model, std::move(options), progress); })) {
        if (merge.id == texts.size()) texts.append(merge.token);
        merges.append(nb::make_tuple(texts[merge.left], texts[merge.right], texts[merge.id], merge.count));
    }
    return merges;
}

void bind_pair_index(nb::module_& module) {
    nb::class_<PairIndex>(module, "PairIndex")
        .def("__init__",
             [](PairIndex* self, const WordCounts& counts, const Model& model, std::vector<std::string> tokens,
                std::string prefix, size_t longest, size_t threads) {
                 constexpr size_t kAny = ~size_t{0};
                 std::vector<Role> roles(tokens.size(), Role::kFree);
                 MergeOptions options{std::move(tokens),
                                      std::move(roles),
                                      std::move(prefix),
                                      kIdLimit,
                                      longest,
                                      1,
                                      false,
                                      kAny,
                                      kAny,
                                      threads};
                 Progress::Listener listener = listener_for(nb::none());
                 WithoutGil released;
                 new (self) PairIndex(counts, model, std::move(options), std::move(listener));
             })
        .def("commonest",
             [](PairIndex& self) -> nb::object {
                 auto best = watched(nb::none(), [&](Progress&) { return self.commonest(); });
                 if (!best) return nb::none();
                 return nb::make_tuple(best->left, best->right, best->token, best->count);
             })
        .def("merge",
             [](PairIndex& self, u32 left, u32 right) {
                 WithoutGil released;
                 self.merge(left, right);
             })
        .def_prop_ro("length", &PairIndex::length);
}

nb::list pieces_of(const WordCounts& counts, std::vector<nb::str> required, std::vector<nb::str> refused, nb::str plain,
                   size_t new_pieces, size_t seeds, size_t longest, size_t iterations, size_t threads, u64 least_count,
                   double shrinking, nb::callable report) {
    PieceOptions options{to_texts(required), to_texts(refused), to_chars(plain), new_pieces, seeds, longest,
                         iterations,         threads,           least_count,     shrinking};
    nb::list pieces;
    for (const ScoredPiece& piece :
         watched(report, [&](Progress& progress) { return learn_pieces(counts, options, progress); }))
        pieces.append(nb::make_tuple(to_str(piece.text), piece.score, piece.count));
    return pieces;
}

}  // namespace

void bind_training(nb::module_& module) {
    using Dropped = std::tuple<u64, u64, u64>;
    nb::exception<OverBudget>(module, "OverBudget");
    module.def("release_free_memory", &release_free_memory);
    nb::class_<WordCounts>(module, "WordCounts")
        .def(nb::init())
        .def("__len__", &WordCounts::size)
        .def_prop_rw(
            "dropped",
            [](const WordCounts& self) {
                return Dropped(self.dropped.words, self.dropped.occurrences, self.dropped.highest_count);
            },
            [](WordCounts& self, Dropped given) { self.dropped = {get<0>(given), get<1>(given), get<2>(given)}; })
        .def("add", &WordCounts::add)
        .def("add_counts",
             [](WordCounts& self, const WordCounts& other, double factor) {
                 watched(nb::none(), [&](Progress& progress) { self.add_all(other, factor, progress); });
             })
        .def("bytes_needed",
             [](const WordCounts& self, size_t per_word, size_t per_char) {
                 return watched(nb::none(), [&](Progress& progress) {
                     return self.bytes_needed({kCountingCost.per_word + per_word, per_char}, progress);
                 });
             })
        .def("drop_to_fit",
             [](WordCounts& self, size_t budget, size_t per_word, size_t per_char) {
                 watched(nb::none(), [&](Progress& progress) {
                     self.drop_to_fit(budget, {kCountingCost.per_word + per_word, per_char}, progress);
                 });
             })
        .def("most_common", &most_common)
        .def("characters", &characters);
    nb::class_<WordCounter>(module, "WordCounter")
        .def(
            "__init__",
            [](WordCounter* self, PooledEncoder& splitter, WordCounts& counts, bool with_added, size_t threads,
               std::optional<size_t> budget) {
                new (self) WordCounter(splitter.encoder, counts, with_added, threads, budget);
            },
            "splitter"_a, "counts"_a, "with_added"_a, "threads"_a, "budget"_a.none(), nb::keep_alive<1, 2>(),
            nb::keep_alive<1, 3>())
        .def("add", &add_texts)
        .def("flush",
             [](WordCounter& self) { watched(nb::none(), [&](Progress& progress) { self.flush(progress); }); });
    bind_pair_index(module);
    module.def("learn_merges", &merges_of, "counts"_a, "model"_a, "tokens"_a, "roles"_a, "prefix"_a, "new_tokens"_a,
               "longest"_a, "least_count"_a, "by_likelihood"_a, "budget"_a, "longest_text"_a, "threads"_a, "report"_a);
    module.def("learn_pieces", &pieces_of, "counts"_a, "required"_a, "refused"_a, "plain"_a, "new_pieces"_a, "seeds"_a,
               "longest"_a, "iterations"_a, "threads"_a, "least_count"_a, "shrinking"_a, "report"_a);
}

}  // namespace tomak::bindings
