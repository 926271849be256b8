// From one short text to its Encoding and on to its ids. In Python, the two calls and that object would cost as
// much as the tokens.
#include "bindings/short_text.h"
#include "bindings/shortcut.h"

namespace tomak::bindings {
namespace {

PyObject* special_keyword;

// Answers `Tokenizer.encode(text)`, also with `add_special_tokens=`. There is a way for False and one for True.
QuickCall quick_encode(nb::type_object kind, nb::tuple bare, nb::tuple framed) {
    LazyEncoding::check(kind);
    return {nb::make_tuple(kind, bare, framed),
            [kind = nb::handle(kind),
             ways = std::array{ShortText(bare), ShortText(framed)}](Arguments arguments) -> nb::object {
                std::optional<bool> add_special_tokens = arguments.flag(special_keyword, true);
                std::optional<Text> text = add_special_tokens ? short_text(arguments.values[0]) : std::nullopt;
                if (!text) return {};
                return ways[*add_special_tokens].encoding(kind, *text, arguments.values[0]);
            }};
}

nb::object short_encoding(nb::type_object kind, nb::handle way, nb::str text) {
    LazyEncoding::check(kind);
    return ShortText(way).encoding(kind, to_text(text), text);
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
    special_keyword = interned("add_special_tokens");
    LazyEncoding::listed_ids = interned("_listed_ids");
    module.attr("LazyEncoding") = LazyEncoding::type = LazyEncoding::make_type().release();
    module.def("quick_encode", &quick_encode);
    module.def("short_encoding", &short_encoding);
    module.def("lazy_encodings", &lazy_encodings);
}

}  // namespace tomak::bindings
