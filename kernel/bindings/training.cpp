#include "bindings/convert.h"
#include "bindings/pool.h"
#include "training/merging.h"
#include "training/pieces.h"

namespace tomak::bindings {
namespace {

using namespace nb::literals;
using namespace training;

// Runs work(progress) without the GIL. A few times a second it lets Ctrl-C through and calls `report`.
template <class Work>
auto watched(nb::handle report, Work work) {
    Progress progress([report](const char* phase, u64 done, u64 total) {
        WithGil gil;
        if (PyErr_CheckSignals() < 0) throw nb::python_error();
        if (*phase && !report.is_none()) call(report, phase, done, total);
    });
    WithoutGil released;
    return work(progress);
}

std::vector<std::u32string> to_texts(const std::vector<nb::str>& strings) {
    std::vector<std::u32string> texts;
    for (const nb::str& string : strings) texts.push_back(to_chars(string));
    return texts;
}

void add_texts(WordCounts& self, PooledEncoder& splitter, nb::tuple strings, bool with_added, size_t threads,
               size_t budget) {
    require(threads > 0, "counting needs a thread");
    std::vector<Text> texts;
    for (nb::handle string : strings) texts.push_back(to_text(string));
    watched(nb::none(), [&](Progress& progress) {
        self.add_texts(splitter.encoder, texts, with_added, threads, budget, progress);
    });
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
                   bool by_likelihood, size_t budget, nb::callable report) {
    MergeOptions options{std::move(tokens), std::move(roles), std::move(prefix), new_tokens,
                         longest,           least_count,      by_likelihood,     budget};
    nb::list merges;
    for (const LearnedMerge& merge :
         watched(report, [&](Progress& progress) { return learn_merges(counts, model, std::move(options), progress); }))
        merges.append(nb::make_tuple(merge.left, merge.right, merge.token, merge.count));
    return merges;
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
        .def("add_texts", &add_texts)
        .def("add_counts",
             [](WordCounts& self, const WordCounts& other) {
                 require(&self != &other, "word counts cannot be added to themselves");
                 watched(nb::none(), [&](Progress& progress) {
                     other.for_each(progress, [&](Word word) { self.add(word.text, word.count); });
                 });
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
    module.def("learn_merges", &merges_of, "counts"_a, "model"_a, "tokens"_a, "roles"_a, "prefix"_a, "new_tokens"_a,
               "longest"_a, "least_count"_a, "by_likelihood"_a, "budget"_a, "report"_a);
    module.def("learn_pieces", &pieces_of, "counts"_a, "required"_a, "refused"_a, "plain"_a, "new_pieces"_a, "seeds"_a,
               "longest"_a, "iterations"_a, "threads"_a, "least_count"_a, "shrinking"_a, "report"_a);
}

}  // namespace tomak::bindings
