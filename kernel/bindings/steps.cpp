#include <nanobind/stl/variant.h>

#include "bindings/plain_arrays.h"
#include "steps/charsmap.h"

namespace tomak::bindings {
namespace {

// Runs a block that could not be compiled. The function takes the chunk, its pieces and whether it
// begins the text, and returns the new pieces. A piece is its text, its spans and its added token.
struct PythonStep final : Step {
    nb::object function;
    explicit PythonStep(nb::object function) : function(std::move(function)) {}
    bool depends_on_place() const override { return true; }
    bool reads_spans(Place) const override { return true; }

    void apply(StepBuffer& buffer) const override {
        WithGil gil;
        nb::list pieces;
        for (Piece piece : buffer.pieces) {
            nb::list spans;
            for (size_t at = piece.begin; at < piece.end; ++at)
                spans.append(nb::make_tuple(buffer.spans[at].begin, buffer.spans[at].end));
            pieces.append(nb::make_tuple(to_str(buffer.text(piece)), spans, piece.added));
        }
        using Result = std::tuple<nb::str, std::vector<std::pair<u32, u32>>, u32>;
        auto results =
            nb::cast<std::vector<Result>>(call(function, buffer.chunk, pieces, buffer.place == Place::kTextStart));
        buffer.new_chars.clear();
        buffer.new_spans.clear();
        buffer.new_pieces.clear();
        for (auto& [string, spans, added] : results) {
            std::u32string text = to_chars(string);
            require(text.size() == spans.size() && (added == kNone || added < kIdLimit),
                    "a Python step gave a malformed piece");
            for (size_t at = 0; at < text.size(); ++at) buffer.emit(text[at], {spans[at].first, spans[at].second});
            buffer.add_piece(buffer.new_chars.size() - text.size(), buffer.new_chars.size(), added);
        }
        buffer.chars.swap(buffer.new_chars);
        buffer.spans.swap(buffer.new_spans);
        buffer.pieces.swap(buffer.new_pieces);
    }
};

}  // namespace

void bind_steps(nb::module_& module) {
    using namespace steps;
    using Numbers = const Array<u32>&;

    nb::class_<CodeTable>(module, "CodeTable").def("__init__", [](CodeTable* self, Numbers starts, Numbers values) {
        new (self) CodeTable(view(starts), view(values));
    });
    nb::class_<Automaton>(module, "Automaton")
        .def("__init__", [](Automaton* self, CodeTable classes, Numbers moves, Numbers starts, Numbers search_starts,
                            Numbers look_targets, Numbers outcomes) {
            new (self) Automaton(std::move(classes), view(moves), view(starts), view(search_starts),
                                 {view(look_targets), view(outcomes)});
        });
    nb::class_<Backtracker>(module, "Backtracker")
        .def("__init__", [](Backtracker* self, Numbers code, Numbers set_sizes, Numbers flips, nb::callable watch) {
            // Running Python also runs the handlers of any signals that have come.
            new (self) Backtracker(view(code), view(set_sizes), view(flips), [watch](double seconds, size_t chars) {
                WithGil gil;
                call(watch, seconds, chars);
            });
        });
    nb::class_<Charsmap>(module, "Charsmap")
        .def("__init__", [](Charsmap* self, Numbers cells,
                            std::string replacements) { new (self) Charsmap(view(cells), std::move(replacements)); })
        .def("outline",
             [](const Charsmap& self) {
                 Charsmap::Outline outline = self.outline();
                 return nb::make_tuple(to_plain_array(outline.heads), to_plain_array(outline.firsts),
                                       to_plain_array(outline.tails));
             })
        .def(
            "keys",
            [](const Charsmap& self, size_t max_bytes, bool of_one_character) {
                Charsmap::Keys keys = self.keys(max_bytes, of_one_character);
                return nb::make_tuple(to_plain_array(keys.heads), to_plain_array(keys.lengths),
                                      to_plain_array(keys.outputs));
            },
            nb::arg("max_bytes"), nb::arg("of_one_character"));

    nb::class_<Step>(module, "Step");
    module.def("map_step", [](CodeTable actions, Numbers lengths, Numbers chars) {
        return map(std::move(actions), Pool(view(lengths), view(chars)));
    });
    module.def("prefix_step", [](nb::str text, PrefixRule rule) { return prefix(to_chars(text), rule); });
    module.def("bytes_step", [](nb::str alphabet) { return bytes(to_chars(alphabet)); });
    module.def("strip_step", &strip);
    module.def("replace_step",
               [](Matcher pattern, nb::str content) { return replace(std::move(pattern), to_chars(content)); });
    module.def("split_step", [](Matcher pattern, Behavior behavior, bool invert) {
        return split(std::move(pattern), behavior, invert);
    });
    module.def("normal_form_step", [](CodeTable unstable, Numbers marks, Numbers classes, Numbers sources,
                                      Numbers lengths, Numbers chars, Numbers compositions) {
        return normal_form(std::move(unstable), view(marks), view(classes), view(sources),
                           Pool(view(lengths), view(chars)), view(compositions));
    });
    module.def("grapheme_map_step", &map_graphemes);
    module.def("longest_map_step", [](std::shared_ptr<const Charsmap> map, const Vocabulary& kept, CodeTable parts,
                                      u32 space, bool collapse, Dummy dummy, bool dummy_last) {
        return map_longest(std::move(map), kept, std::move(parts), {space, collapse, dummy, dummy_last});
    });
    module.def("python_step", [](nb::callable function) -> StepPtr { return std::make_shared<PythonStep>(function); });
    module.def("normalize", [](std::vector<StepPtr> steps, std::vector<std::string> texts) {
        for (const StepPtr& step : steps) require(step != nullptr, "a step is missing");
        nb::list results;
        StepBuffer buffer;
        for (const std::string& text : texts) {
            buffer.start(utf8::bytes(text), text.size(), Place::kTextStart, true);
            for (const StepPtr& step : steps) step->apply(buffer);
            results.append(to_str(buffer.pieces.empty() ? Chars{} : buffer.text(buffer.pieces[0])));
        }
        return results;
    });

    nb::class_<AddedTokens, Step>(module, "AddedTokens")
        .def(nb::init<const Vocabulary&, std::vector<u32>, std::vector<u32>, CodeTable>());
}

}  // namespace tomak::bindings
