"""Marian and M2M100. A SentencePiece model finds their pieces, and a vocab.json gives the pieces other ids."""

# ruff: noqa: RUF012 (the base classes declare these tables as class variables)

from __future__ import annotations

from itertools import groupby
from typing import Any

from tomak._formats import sentencepiece
from tomak._support import checks
from tomak._support.files import PathLike, read_bytes
from tomak.errors import InvalidValueError
from tomak.pretrained import _keywords
from tomak.pretrained._families import languages
from tomak.pretrained._families.characters import TableTokenizer, read_ids
from tomak.pretrained._families.shared import PADDED_TOKENS, T5_TOKENS, exported, roles
from tomak.pretrained._families.translation import Multilingual, Translating
from tomak.pretrained._id_lists import Ids
from tomak.pretrained._twins import twin_of
from tomak.tokenizer import Tokenizer


class PieceFinder:
    """Text to the pieces of a SentencePiece model, and back. A pickle of its tokenizer holds only `data`."""

    def __init__(self, data: bytes, source: object) -> None:
        self.data, pipeline = data, sentencepiece.read(data, source)
        self._normalizer: Any = pipeline.normalizer
        self._tokenizer = Tokenizer.from_pipeline(pipeline)
        model: Any = pipeline.model
        self._unknown_id = model.token_to_id(model.pieces_of("unknown")[0])
        self._bare = Tokenizer(model)

    def pieces(self, text: str) -> list[str]:
        """Text that the model lacks is a piece as it stands, since the vocab.json may have it."""
        found = self._tokenizer.encode(text)
        if self._unknown_id not in found.ids:
            return found.tokens
        found = self._bare.encode(normalized := self._normalizer.normalize_str(text))
        return [
            normalized[start:end] if id == self._unknown_id else token
            for id, token, (start, end) in zip(found.ids, found.tokens, found.offsets, strict=True)
        ]

    def text(self, pieces: list[str]) -> str:
        """Only a piece of this model loses its space at the start."""
        decoder: Any = self._tokenizer.decoder
        has = self._tokenizer.token_to_id
        return str(decoder.decode([each if has(each) is not None else each.replace("▁", " ") for each in pieces]))


class _Renumbered(TableTokenizer):
    _models: dict[str, bytes]  # by the name of the file
    _after_special = ""

    def _load_models(self, paths: dict[str, PathLike], settings: dict[str, Any]) -> None:
        if sampling := settings.get("sp_model_kwargs"):
            raise _keywords.refusal("sp_model_kwargs", sampling)
        finders = {name: PieceFinder(read_bytes(path), path) for name, path in paths.items()}
        self._models, self._cached_finders = {name: finder.data for name, finder in finders.items()}, finders
        self._model_in_use = next(iter(paths))

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._cached_finders = {name: PieceFinder(data, name) for name, data in self._models.items()}

    def _tokenize(self, text: str) -> list[str]:
        return self._cached_finders[self._model_in_use].pieces(text)

    def convert_tokens_to_string(self, tokens: list[str]) -> str:
        special, finder = set(self.all_special_tokens), self._cached_finders[self._model_in_use]
        return "".join(
            "".join(token + self._after_special for token in run) if is_special else finder.text(list(run))
            for is_special, run in groupby(tokens, special.__contains__)
        ).strip()


@exported
class MarianTokenizer(Translating, _Renumbered):
    """The OPUS-MT models. Sources and targets each have a SentencePiece model. A text may begin like `>>fra<<`."""

    vocab_files_names = {
        "source_spm": "source.spm",
        "target_spm": "target.spm",
        "vocab": "vocab.json",
        "target_vocab_file": "target_vocab.json",
    }
    _optional_files = ("target_vocab_file",)
    _after_special = " "

    def __init__(
        self,
        source_spm: PathLike,
        target_spm: PathLike,
        vocab: PathLike,
        target_vocab_file: PathLike | None = None,
        **settings: Any,
    ) -> None:
        self._load_models({"source.spm": source_spm, "target.spm": target_spm}, settings)
        self.separate_vocabs = checks.flag(settings.get("separate_vocabs") or False, "separate_vocabs")
        self.encoder = self.target_encoder = read_ids(vocab)
        if self.separate_vocabs:
            if target_vocab_file is None:
                raise InvalidValueError("separate_vocabs=True needs a target_vocab.json, or target_vocab_file=.")
            self.target_encoder = read_ids(target_vocab_file)
        self.decoder = {id: token for token, id in self.target_encoder.items()}  # what a model writes are targets
        self.source_lang, self.target_lang = settings.get("source_lang"), settings.get("target_lang")
        super().__init__(**T5_TOKENS | {"model_max_length": 512} | settings)

    @property
    def supported_language_codes(self) -> list[str]:
        return [token for token in self.encoder if token.startswith(">>") and token.endswith("<<")]

    def get_src_vocab(self) -> dict[str, int]:
        return self.get_vocab()

    def get_tgt_vocab(self) -> dict[str, int]:
        return self.target_encoder | self.get_added_vocab()

    def _side(self, is_target: bool, **chosen: str) -> dict[str, Any]:
        return {"_model_in_use": "target.spm", "encoder": self.target_encoder}

    def _tokenize(self, text: str) -> list[str]:
        code, end, rest = text.partition("<<")
        return [code + end, *super()._tokenize(rest)] if end and code.startswith(">>") else super()._tokenize(text)

    def decode(self, *args: Any, use_source_tokenizer: bool | None = None, **options: Any) -> Any:
        """With separate vocabularies, ids are taken for a target's unless `use_source_tokenizer` is true."""
        changed: dict[str, Any] = {"_model_in_use": "source.spm"}
        if use_source_tokenizer is False or (use_source_tokenizer is None and self.separate_vocabs):
            changed = {"_model_in_use": "target.spm"}
        elif self.separate_vocabs:
            changed["decoder"] = {id: token for token, id in self.encoder.items()}
        self._matcher()  # so that the twins share it
        return super(MarianTokenizer, twin_of(self, **changed)).decode(*args, **options)

    def build_inputs_with_special_tokens(self, token_ids_0: Ids, token_ids_1: Ids | None = None) -> Ids:
        return [*token_ids_0, *(token_ids_1 or ()), self.eos_token_id]

    def get_special_tokens_mask(
        self, token_ids_0: Ids, token_ids_1: Ids | None = None, already_has_special_tokens: bool = False
    ) -> Ids:
        special = set(self.all_special_ids) - {self.unk_token_id}
        mask = [int(id in special) for id in (*token_ids_0, *(token_ids_1 or ()))]
        return mask if already_has_special_tokens else [*mask, 1]

    def _files(self) -> dict[str, Any]:
        targets = {"target_vocab.json": self.target_encoder} if self.separate_vocabs else {}
        return {"vocab.json": self.encoder, **targets, **self._models}


@exported
class M2M100Tokenizer(Multilingual, _Renumbered):
    """M2M100. Its languages have short codes, such as `"fr"`; pass `get_lang_id("fr")` as `forced_bos_token_id`."""

    vocab_files_names = {"vocab_file": "vocab.json", "spm_file": "sentencepiece.bpe.model"}
    _first_language = "en"

    def __init__(self, vocab_file: PathLike, spm_file: PathLike, **settings: Any) -> None:
        self._load_models({"sentencepiece.bpe.model": spm_file}, settings)
        self.encoder = read_ids(vocab_file)
        self.decoder = {id: token for token, id in self.encoder.items()}
        kind = checks.one_of(*languages.M2M_100)(settings.get("language_codes") or "m2m100", "language_codes")
        self.lang_code_to_id = {code: id for id, code in enumerate(languages.M2M_100[kind], len(self.encoder))}
        self.lang_code_to_token = {code: f"__{code}__" for code in self.lang_code_to_id}
        numbered = {id: self.lang_code_to_token[code] for code, id in self.lang_code_to_id.items()}
        settings["additional_special_tokens"] = [*numbered.values(), *(settings.get("additional_special_tokens") or ())]
        settings["added_tokens_decoder"] = numbered | (settings.get("added_tokens_decoder") or {})
        super().__init__(**PADDED_TOKENS | roles(sep="</s>") | settings)
        self._start_languages()

    def _language_token(self, language: Any, name: str) -> str:
        return self.lang_code_to_token[checks.one_of(*self.lang_code_to_token)(language, name)]

    def get_lang_token(self, lang: str) -> str:
        return self._language_token(lang, "lang")

    def get_lang_id(self, lang: str) -> int:
        return int(self.convert_tokens_to_ids(self.get_lang_token(lang)))

    def _speak(self, token: str) -> None:
        self._language_in_use = token

    def _side(self, is_target: bool, **chosen: str) -> dict[str, Any]:
        return {"_language_in_use": self._token_for(is_target, chosen)}

    def build_inputs_with_special_tokens(self, token_ids_0: Ids, token_ids_1: Ids | None = None) -> Ids:
        language = self.convert_tokens_to_ids(self._language_in_use)
        return [language, *token_ids_0, *(token_ids_1 or ()), self.eos_token_id]

    def _files(self) -> dict[str, Any]:
        return {"vocab.json": self.encoder, **self._models}
