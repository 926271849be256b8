"""Llama and the other decoders whose older repositories have a tokenizer.model."""

# ruff: noqa: RUF012 (the base classes declare these tables as class variables)

from __future__ import annotations

from typing import Any

from tomak.errors import InvalidValueError
from tomak.pretrained import _edges, _keywords
from tomak.pretrained._families.shared import PADS_LEFT, SENTENCE_TOKENS, PiecesFamily, Settings, exported, roles
from tomak.pretrained._inputs import Inputs, read_inputs
from tomak.pretrained._options import Options
from tomak.pretrained._twins import twin_of
from tomak.pretrained.batch_encoding import BatchEncoding
from tomak.tokenizer import Tokenizer

GEMMA_TOKENS = roles(bos="<bos>", eos="<eos>", unk="<unk>", pad="<pad>", mask="<mask>")
_INFILLING_TOKENS = roles(prefix="▁<PRE>", middle="▁<MID>", suffix="▁<SUF>", eot="▁<EOT>", fill="<FILL_ME>")


@exported
class LlamaTokenizer(PiecesFamily):
    vocab_files_names = {"vocab_file": "tokenizer.model"}
    _defaults = SENTENCE_TOKENS | PADS_LEFT
    _heeded = _keywords.FOR_ALL | {"legacy"}

    def _build(self, vocab: Any, merges: Any, settings: Settings) -> Tokenizer:
        settings.setdefault("add_bos_token", True)
        settings.setdefault("legacy", False)
        return super()._build(vocab, merges, settings)

    def _is_legacy(self, settings: Settings) -> bool:
        return bool(settings.get("legacy"))

    @property
    def legacy(self) -> bool:
        """Whether the text after a special token gets a prefix space too."""
        return _edges.is_legacy(self._tokenizer)

    @legacy.setter
    def legacy(self, value: bool) -> None:
        _keywords.obey(self._tokenizer, "legacy", value)
        self.init_kwargs = self.init_kwargs | {"legacy": value}


@exported
class GemmaTokenizer(LlamaTokenizer):
    _defaults = GEMMA_TOKENS | PADS_LEFT


@exported
class CodeLlamaTokenizer(LlamaTokenizer):
    """A text with `<FILL_ME>`, or a call with `suffix=`, becomes a prompt for the code that belongs in the gap.

    With `suffix_first=True`, the code after the gap comes first.
    """

    SPECIAL_TOKENS_ATTRIBUTES = [*LlamaTokenizer.SPECIAL_TOKENS_ATTRIBUTES, *_INFILLING_TOKENS]
    _defaults = SENTENCE_TOKENS | PADS_LEFT | _INFILLING_TOKENS
    _saved_as = "CodeLlamaTokenizer"

    prefix_id = property(lambda self: self.prefix_token_id)
    middle_id = property(lambda self: self.middle_token_id)
    suffix_id = property(lambda self: self.suffix_token_id)
    eot_id = property(lambda self: self.eot_token_id)

    def _encode(self, text: Any, pair: Any, options: Options, others: dict[str, Any] | None = None) -> BatchEncoding:
        others = dict(others or {})
        suffix, suffix_first = others.pop("suffix", None), bool(others.pop("suffix_first", False))
        if suffix is None and pair is None and not options.engine.pre_split:
            text, suffix = self._around_the_gap(read_inputs(text, None, False))
        if not suffix:
            return super()._encode(text, pair, options, others)
        if pair is not None or options.engine.pre_split:
            raise InvalidValueError("suffix= goes with whole texts, and takes the place of text_pair.")
        first, _, batched = read_inputs(text, suffix, False)
        # Neither part gets a prefix space from the pipeline, since one would change the code after the gap.
        prefixes = [f" {each}" if isinstance(each, str) else each for each in first]
        twin = twin_of(self, _tokenizer=self._for_infilling(suffix_first, options.engine.add_special_tokens))
        framed = options._replace(engine=options.engine._replace(add_special_tokens=True))
        return LlamaTokenizer._encode(twin, prefixes if batched else prefixes[0], suffix, framed, others)

    def _around_the_gap(self, inputs: Inputs) -> tuple[Any, Any]:
        """The code before and after the gap, of a text or of each in a batch. Without gaps, the texts and None."""
        fill, texts = self.fill_token, inputs.first
        gaps = {each.count(fill) if fill and isinstance(each, str) else 0 for each in texts}
        if gaps <= {0}:
            return texts if inputs.batched else texts[0], None
        if gaps != {1}:
            raise InvalidValueError(
                f"To fill a gap, every text of a call needs exactly one {fill}. Encode the others in a call "
                "of their own, or load the tokenizer with fill_token=None to read it as plain text."
            )
        before, after = map(list, zip(*(each.split(fill) for each in texts), strict=True))
        return (before, after) if inputs.batched else (before[0], after[0])

    def _for_infilling(self, suffix_first: bool, with_ends: bool) -> Tokenizer:
        prefix, suffix, middle = marks = self.prefix_token, self.suffix_token, self.middle_token
        if None in marks:
            raise InvalidValueError(
                "This model cannot fill gaps: it lacks a prefix_token, suffix_token or middle_token."
            )
        body = (prefix, suffix, "$B", middle, "$A") if suffix_first else (prefix, "$A", suffix, "$B", middle)
        bos, eos = self._ends() if with_ends else (None, None)
        pair = tuple((token, 0) for token in (bos, *body, eos) if token is not None)

        def change(tokenizer: Tokenizer) -> None:
            _edges.set_prefix_space(tokenizer, False, None)
            tokenizer.post_processor = _edges.template(tokenizer, [("$A", 0)], pair)

        return self._variant(pair, change)

    def tokenize(  # type: ignore[override]
        self, text: str, suffix: str | None = None, suffix_first: bool = False, **options: Any
    ) -> list[str]:
        return super().tokenize(text, suffix=suffix, suffix_first=suffix_first, **options)


CodeLlamaTokenizerFast = CodeLlamaTokenizer
GemmaTokenizerFast = GemmaTokenizer
LlamaTokenizerFast = LlamaTokenizer
