"""NLLB and mBART, whose templates name the language of a text."""

# ruff: noqa: RUF012 (the base classes declare these tables as class variables)

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar

from tomak._support import checks
from tomak.errors import InvalidValueError
from tomak.pretrained import _edges, _pieces
from tomak.pretrained._base import PreTrainedTokenizerBase
from tomak.pretrained._families import languages
from tomak.pretrained._families.shared import ROBERTA_TOKENS, PiecesFamily, Settings, exported
from tomak.pretrained._twins import twin_of
from tomak.pretrained.batch_encoding import BatchEncoding
from tomak.tokenizer import Tokenizer

if TYPE_CHECKING:
    from tomak._formats.sentencepiece import Description


class Translating(PreTrainedTokenizerBase):
    """Encodes `text_target` in a way of its own. A twin does that, so that threads may still share the tokenizer."""

    _CALL_KEYWORDS: ClassVar[tuple[str, ...]] = ()

    def _side(self, is_target: bool, **chosen: str) -> dict[str, Any]:
        """The attributes in which the twin for sources, or for targets, differs."""
        raise NotImplementedError

    def __call__(
        self,
        text: Any = None,
        text_pair: Any = None,
        text_target: Any = None,
        text_pair_target: Any = None,
        *args: Any,
        **options: Any,
    ) -> BatchEncoding:
        """Encode sources, targets or both. With both, the ids of `text_target` become `labels`."""
        chosen = {name: value for name in self._CALL_KEYWORDS if (value := options.pop(name, None)) is not None}

        def encoded(is_target: bool, *texts: Any) -> BatchEncoding:
            twin = twin_of(self, **self._side(is_target, **chosen)) if is_target or chosen else self
            return super(Translating, twin).__call__(*texts, *args, **options)

        if text_target is None:
            return encoded(False, text, text_pair, None, None)
        targets = encoded(True, None, None, text_target, text_pair_target)
        if text is None:
            return targets
        result = encoded(False, text, text_pair, None, None)
        result["labels"] = targets["input_ids"]
        return result

    @contextmanager
    def as_target_tokenizer(self) -> Iterator[None]:
        """Until the block ends, every text is a target, in all threads. Prefer `text_target`."""
        changed = self._side(True)
        before = {name: vars(self)[name] for name in changed}
        vars(self).update(changed)
        try:
            yield
        finally:
            vars(self).update(before)


class Multilingual(Translating):
    """Has a `src_lang` and a `tgt_lang`: keywords for loading and for a call, and attributes."""

    _CALL_KEYWORDS = ("src_lang", "tgt_lang")
    _first_language: ClassVar[str]

    def _language_token(self, language: Any, name: str) -> str:
        raise NotImplementedError

    def _speak(self, token: str) -> None:
        """Mark all sources with this token from now on."""
        raise NotImplementedError

    def _start_languages(self) -> None:
        self.src_lang = self.init_kwargs.get("src_lang") or self._first_language
        self.tgt_lang = self.init_kwargs.get("tgt_lang")

    def _token_for(self, is_target: bool, chosen: dict[str, str]) -> str:
        known = {name: chosen.get(name) or getattr(self, name) for name in self._CALL_KEYWORDS}
        name = "tgt_lang" if is_target and known["tgt_lang"] else "src_lang"
        return self._language_token(known[name], name)

    @property
    def src_lang(self) -> str:
        return str(self.init_kwargs["src_lang"])

    @src_lang.setter
    def src_lang(self, language: str) -> None:
        self._speak(self._language_token(language, "src_lang"))
        self.init_kwargs = self.init_kwargs | {"src_lang": language}

    @property
    def tgt_lang(self) -> str | None:
        """Without one, targets are marked as sources are."""
        return self.init_kwargs.get("tgt_lang")

    @tgt_lang.setter
    def tgt_lang(self, language: str | None) -> None:
        if language is not None:
            self._language_token(language, "tgt_lang")
        self.init_kwargs = self.init_kwargs | {"tgt_lang": language}

    def set_src_lang_special_tokens(self, src_lang: str) -> None:
        self.src_lang = src_lang

    def set_tgt_lang_special_tokens(self, lang: str) -> None:
        """Mark every text with `lang`, until `src_lang` is set again."""
        self._speak(self._language_token(lang, "lang"))

    @property
    def prefix_tokens(self) -> list[int]:
        ids = self.build_inputs_with_special_tokens([-1])
        return ids[: ids.index(-1)]

    @property
    def suffix_tokens(self) -> list[int]:
        ids = self.build_inputs_with_special_tokens([-1])
        return ids[ids.index(-1) + 1 :]


class _WithCodes(Multilingual, PiecesFamily):
    vocab_files_names = {"vocab_file": "sentencepiece.bpe.model"}
    _defaults = ROBERTA_TOKENS
    _codes: ClassVar[list[str]]
    _first_language = "en_XX"

    def _arrange(self, model: Description, settings: Settings) -> None:
        _pieces.arrange_as_fairseq(model, [*self._codes, "<mask>"])

    def _adapt(self, settings: Settings) -> None:
        given = settings.get("additional_special_tokens") or ()
        settings["additional_special_tokens"] = [*self._codes, *given]

    def _finish(self) -> None:
        self._start_languages()

    @property
    def lang_code_to_id(self) -> dict[str, int]:
        return {code: id for code in self._codes if (id := self._id_of(code)) is not None}

    def _language_token(self, language: Any, name: str) -> str:
        # An added token will do as well, since that is how a model is taught a new language.
        code = checks.text(language, name)
        if self._id_of(code) is None or not (code in self._codes or code in self.get_added_vocab()):
            raise InvalidValueError(
                f"{name}={code!r:.80} is no language of this tokenizer. Pass a code such as "
                f"{self._first_language!r}; lang_code_to_id has them all. For a new one, add its token first."
            )
        return code

    def _code_comes_last(self) -> bool:
        return False

    def _mark(self, tokenizer: Tokenizer, token: str) -> None:
        before, after = ([], [self.eos_token, token]) if self._code_comes_last() else ([token], [self.eos_token])
        single, pair = ([(each, 0) for each in (*before, *texts, *after)] for texts in (["$A"], ["$A", "$B"]))
        _edges.set_template(tokenizer, single, pair)

    def _speak(self, token: str) -> None:
        self._mark(self._tokenizer, token)

    def _side(self, is_target: bool, **chosen: str) -> dict[str, Any]:
        token = self._token_for(is_target, chosen)
        return {"_tokenizer": self._variant((token, self.eos_token), lambda tokenizer: self._mark(tokenizer, token))}


@exported
class NllbTokenizer(_WithCodes):
    """NLLB. A text begins with its language, or with `legacy_behaviour=True` ends with it.

    >>> words = tomak.Tokenizer(tomak.models.WordLevel({"</s>": 0, "eng_Latn": 1, "fra_Latn": 2, "tea": 3, "thé": 4}))
    >>> batch = tomak.NllbTokenizer(tokenizer_object=words, tgt_lang="fra_Latn")("tea", text_target="thé")
    >>> batch.input_ids, batch.labels
    ([1, 3, 0], [2, 4, 0])
    """

    _codes = languages.NLLB
    _first_language = "eng_Latn"
    _saved_as = "NllbTokenizer"

    def _adapt(self, settings: Settings) -> None:
        # Models with other languages list their own.
        if not settings.get("extra_special_tokens") and settings.get("additional_special_tokens") is None:
            settings["additional_special_tokens"] = self._codes

    @property
    def legacy_behaviour(self) -> bool:
        return checks.flag(self.init_kwargs.get("legacy_behaviour") or False, "legacy_behaviour")

    def _code_comes_last(self) -> bool:
        return self.legacy_behaviour


@exported
class MBartTokenizer(_WithCodes):
    _codes = languages.MBART
    _saved_as = "MBartTokenizer"

    def _code_comes_last(self) -> bool:
        return True


@exported
class MBart50Tokenizer(_WithCodes):
    _defaults = {name: token for name, token in ROBERTA_TOKENS.items() if name != "bos_token"}
    _codes = languages.MBART_50
    _saved_as = "MBart50Tokenizer"


MBart50TokenizerFast = MBart50Tokenizer
MBartTokenizerFast = MBartTokenizer
NllbTokenizerFast = NllbTokenizer
