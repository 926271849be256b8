"""Prepares the kernel's answer to `encode` of one short text. The Python method stays the definition."""

from typing import Any

from tomak import _kernel
from tomak._engine.options import EncodeOptions
from tomak._engine.shortcuts import ShortText
from tomak.sentencepiece._model import LoadedModel
from tomak.sentencepiece._results import ResultForm

_KEYWORDS = ("return_type", "out_type", "return_bytes", "add_bos", "add_eos", "reverse", "emit_unk_piece")


def quick_encode(model: LoadedModel, defaults: tuple[Any, ...], fixed: dict[str, Any]) -> _kernel.QuickCall:
    """`fixed` are the keywords that a method such as `encode_as_pieces` fills in."""

    def prepare(**keywords: Any) -> object:
        if not keywords.keys() <= set(_KEYWORDS).difference(fixed):
            return None
        form = ResultForm.asked(model, defaults, *map((keywords | fixed).get, _KEYWORDS))
        way = ShortText.of(model.tokenizer.program, EncodeOptions())
        if way is None or form.kind not in (int, str) or form.reverse:
            return None
        if form.kind is int:
            return way._replace(before=form.before + way.before, after=way.after + form.after), [], None, None, None
        before, after = ([model.ids[piece] for piece in pieces] for pieces in (form.before, form.after))
        if model.description.model_type == "word" and not form.emit_unk:
            return None  # only Python knows where its unknown pieces end
        pieces = tuple(piece if id != model.unknown or form.emit_unk else None for id, piece in enumerate(model.pieces))
        return way._replace(before=before + way.before, after=way.after + after), [], None, pieces, None

    return _kernel.quick_call(None, prepare, [])
