// Ids as SentencePiece's pieces. `LoadedModel.pieces_of` is the definition.
#pragma once

#include "bindings/short_text.h"

namespace tomak::bindings {

class Pieces {
  public:
    // `given` has each id's piece, or None for the unknown one, which shows the normalized text that it stands for.
    Pieces(nb::handle given, const ShortText& way)
        : pieces_(given), before_(way.before.size()), after_(way.after.size()) {
        require(PyTuple_Check(given.ptr()), "the pieces must be a tuple");
    }

    // Null if the text does not hold the pieces.
    nb::object list(std::span<const u32> ids, const Encoder& encoder, const Text& text, Worker& worker) const {
        nb::object list = make_list(ids.size(), [&](size_t at) { return Py_NewRef(piece(ids[at])); });
        std::span<PyObject*> own(PySequence_Fast_ITEMS(list.ptr()) + before_, ids.size() - before_ - after_);
        if (std::ranges::find(own, Py_None) == own.end()) return list;

        worker.utf8.clear();
        std::span<const u8> bytes = text.append_utf8(worker.utf8);
        encoder.run_steps(bytes.data(), bytes.size(), Place::kTextStart, false, worker.buffer);
        if (worker.buffer.pieces.size() != 1) return {};
        Chars rest = worker.buffer.text(worker.buffer.pieces[0]);
        for (size_t at = 0; at < own.size(); ++at) {
            bool is_unknown = own[at] == Py_None, is_last = at + 1 == own.size();
            size_t size = !is_unknown ? PyUnicode_GET_LENGTH(own[at]) : is_last ? rest.size() : find(own[at + 1], rest);
            if (size > rest.size()) return {};
            if (is_unknown) Py_SETREF(own[at], to_str(rest.first(size)).release().ptr());
            rest = rest.subspan(size);
        }
        return list;
    }

  private:
    PyObject* piece(u32 id) const {
        require(id < size_t(PyTuple_GET_SIZE(pieces_.ptr())), "an id has no piece");
        return PyTuple_GET_ITEM(pieces_.ptr(), id);
    }

    // The piece's first place after the first character.
    static size_t find(PyObject* given, Chars text) {
        Text piece = to_text(given);
        for (size_t start = 1; start + piece.size <= text.size(); ++start) {
            size_t same = 0;
            while (same < piece.size && text[start + same] == piece[same]) ++same;
            if (same == piece.size) return start;
        }
        return SIZE_MAX;
    }

    nb::handle pieces_;
    size_t before_, after_;
};

}  // namespace tomak::bindings
