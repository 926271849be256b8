// The per-byte loops of reading a corpus. Texts stay UTF-8, and all that is odd is left to Python.
#include "base/json_scanner.h"
#include "bindings/utf8_texts.h"

namespace tomak::bindings {
namespace {

using Keys = std::optional<std::vector<std::string>>;

// Several threads may be reading, so the GIL is held only to make the objects, and not to fill them.
nb::list to_bytes(const std::vector<std::string_view>& texts) {
    nb::list objects;
    std::vector<char*> places;
    for (std::string_view text : texts) {
        nb::object object = checked(PyBytes_FromStringAndSize(nullptr, text.size()));
        places.push_back(PyBytes_AS_STRING(object.ptr()));
        objects.append(object);
    }
    {
        WithoutGil released;
        for (size_t at = 0; at < texts.size(); ++at) std::ranges::copy(texts[at], places[at]);
    }
    return objects;
}

// As `bytes.split`, which looks at one byte at a time.
nb::list split_lines(nb::bytes block, char newline) {
    std::vector<std::string_view> lines;
    std::string_view rest(block.c_str(), block.size());
    {
        WithoutGil released;
        for (size_t size; (size = rest.find(newline)) != rest.npos; rest.remove_prefix(size + 1))
            lines.push_back(rest.substr(0, size));
    }
    lines.push_back(rest);
    return to_bytes(lines);
}

// Writes the string that a record has under `field`, and returns its size. `to` has room for the whole record.
size_t read_record(json::Scanner record, std::string_view field, const Keys& keys, char* to) {
    char* end = nullptr;
    record.for_each('{', '}', [&] {
        std::string key = record.read_key();
        json::expect(!keys || std::ranges::count(*keys, key));
        if (key == field)
            end = record.copy_string(to);
        else
            record.check_value();
    });
    json::expect(end && record.is_at_end() && utf8::is_valid(reinterpret_cast<u8*>(to), end - to));
    return end - to;
}

// The text of each line of JSON that is not blank. Nothing if a record is odd, or has a key that `keys` lacks.
std::optional<nb::list> texts_of_lines(nb::tuple given, std::string field, const Keys& keys) try {
    struct Record {
        std::string_view line;
        nb::object text;  // as long as the line, until its size is known
        size_t size = 0;
    };
    std::vector<Record> records;
    for (nb::handle object : given)
        if (std::string_view line(nb::cast<nb::bytes>(object).c_str(), PyBytes_GET_SIZE(object.ptr()));
            !json::Scanner(line).is_at_end())
            records.push_back({line, checked(PyBytes_FromStringAndSize(nullptr, line.size()))});
    {
        WithoutGil released;
        for (auto& [line, text, size] : records)
            size = read_record(json::Scanner(line), field, keys, PyBytes_AS_STRING(text.ptr()));
    }
    nb::list texts;
    for (Record& record : records) {
        PyObject* text = record.text.release().ptr();
        _PyBytes_Resize(&text, record.size);
        texts.append(checked(text));
    }
    return texts;
} catch (const json::Unusual&) {
    return std::nullopt;
}

// The numbers of the texts that hold one of the tokens. A text may be a str, or bytes that are known to be UTF-8.
std::vector<size_t> texts_holding(const AddedTokens& tokens, nb::tuple given) {
    std::vector<Text> texts;
    for (nb::handle text : given) texts.push_back(str_or_bytes(text, true));
    WithoutGil released;
    std::vector<size_t> rows;
    Buffer<u8> space;
    for (size_t row = 0; row < texts.size(); ++row) {
        if (!tokens.may_begin_in(texts[row])) continue;
        space.clear();
        std::span<const u8> bytes = texts[row].append_utf8(space);
        bool holds = false;
        tokens.for_each_match(
            bytes.data(), bytes.data() + bytes.size(), [](auto...) { return false; }, [&](auto...) { holds = true; });
        if (holds) rows.push_back(row);
    }
    return rows;
}

}  // namespace

void bind_records(nb::module_& module) {
    module.def("split_lines", [](nb::bytes block, nb::bytes newline) { return split_lines(block, *newline.c_str()); });
    module.def("texts_of_lines", &texts_of_lines, nb::arg(), nb::arg(), nb::arg().none());
    module.def("texts_holding", &texts_holding);
}

}  // namespace tomak::bindings
