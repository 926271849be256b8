"""Turns the `tokenizer.*` values of a GGUF header into the pipeline that gives llama.cpp's ids."""

from __future__ import annotations

import re
import warnings
from typing import Any

import numpy as np

from tomak import _kernel, decoders, normalizers, pre_tokenizers, processors
from tomak._engine.added_tokens import Entry
from tomak._engine.pipeline import Pipeline
from tomak._formats.gguf_header import GGUFHeader
from tomak._formats.gguf_splitting import splitting_named
from tomak._steps.longest import survey
from tomak._text.regex.pattern import Regex
from tomak.errors import InvalidValueError
from tomak.models import BPE, Unigram, WordPiece
from tomak.models.base import BYTE_TOKENS
from tomak.models.sentencepiece import SPACE, SentencePieceBPE
from tomak.processors.template import TemplateItem

_KEY = "tokenizer.ggml."
_NORMAL, _UNKNOWN, _CONTROL, _USER_DEFINED, _UNUSED, _BYTE = range(1, 7)
_ROLES = {"bos": "bos", "eos": "eos", "unk": "unknown", "sep": "seperator", "pad": "padding", "mask": "mask"}
# By `tokenizer.ggml.model`, the ids that llama.cpp assumes where a file names none.
_USUAL_IDS: dict[str, dict[str, int]] = {
    "llama": {"unk": 0, "bos": 1, "eos": 2},
    "gpt2": {"bos": 11, "eos": 11},
    "gemma4": {},
    "bert": {"pad": 0, "unk": 100, "bos": 101, "sep": 102, "mask": 103},
    "t5": {"pad": 0, "eos": 1, "unk": 2},
}

# Converters have often mislabelled control tokens, so llama.cpp knows some by their spelling.
_ENDINGS = (
    "<|eot_id|> <|eot|> <|eom_id|> <|im_end|> <|ifm|im_end|> <|end|> <|return|> <|call|> <|calls|> <|flush|> <EOT> "
    "_<EOT> [EOT] [EOS] </s> <eos> <turn|> <end_of_turn> <end_of_utterance> <|endoftext|> <|end_of_text|> "
    "<|tool_response> <｜end▁of▁sentence｜> [e~["
)
# One of each group is taken for a control token, unless one of the keys names another.
_INFILLING = {
    "fim_pre prefix": (
        "<|fim_prefix|> <fim-prefix> <fim_prefix> <｜fim▁begin｜> <PRE> ▁<PRE> <|code_prefix|> <|prefix|>"
    ),
    "fim_suf suffix": "<|fim_suffix|> <fim-suffix> <fim_suffix> <｜fim▁hole｜> <SUF> ▁<SUF> <|code_suffix|> <|suffix|>",
    "fim_mid middle": "<|fim_middle|> <fim-middle> <fim_middle> <｜fim▁end｜> <MID> ▁<MID> <|code_middle|> <|middle|>",
    "fim_pad": "<|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD]",
    "fim_rep": "<|fim_repo|> <|repo_name|> <fim-repo> <REPO> <reponame>",
    "fim_sep": "<|file_sep|>",
}
_ALWAYS_SHOWN = ("<|channel|>", "<|message|>", "<|start|>", "<|constrain|>")


class GGUFVocabulary:
    def __init__(self, header: GGUFHeader) -> None:
        self.header = header
        if (family := header.get(f"{_KEY}model", str, "none")) in ("none", "no_vocab"):
            raise InvalidValueError(
                "it holds no tokenizer. Pass the model's main file, or its first part, and not an adapter or projector."
            )
        if family not in _USUAL_IDS:
            raise InvalidValueError(
                f"{_KEY}model is {family!r:.80}; tomak reads {', '.join(_USUAL_IDS)}. Load the model's tokenizer.json."
            )
        self.family, self.pre = family, "gemma4" if family == "gemma4" else header.get(f"{_KEY}pre", str, "")
        self.tokens = [token or f"[EMPTY_{id}]" for id, token in enumerate(header.get(f"{_KEY}tokens", list))]
        if not 0 < (size := len(self.tokens)) <= _kernel.BPE_ID_LIMIT:
            raise InvalidValueError(f"it has {size:,} tokens, and must have 1 to {_kernel.BPE_ID_LIMIT:,}")
        self.vocabulary = _distinct(self.tokens)
        kinds, scores = (header.numbers(_KEY + name, size) for name in ("token_type", "scores"))
        self.kinds = np.full(size, _NORMAL) if kinds is None else np.array(kinds[:size])
        self.scores: list[float] = [0.0] * size if scores is None else scores[:size].tolist()
        self._mend_kinds()
        self.stated = {
            role: id for role, key in _ROLES.items() if 0 <= (id := header.get(f"{_KEY}{key}_token_id", int, -1)) < size
        }
        self.ids = {role: id for role, id in _USUAL_IDS[family].items() if id < size} | self.stated
        self.added = self._added_tokens()

    def _flag(self, name: str, default: bool) -> bool:
        return self.header.get(_KEY + name, bool, default)

    def _mend_kinds(self) -> None:
        def ids(*tokens: str) -> list[int]:
            return [id for id in map(self.vocabulary.id, tokens) if id is not None]

        controls = ids(*_ENDINGS.split(), *["<|user|>", "<|observation|>"] * (self.pre == "flint"))
        for keys, tokens in _INFILLING.items():
            if not any(f"{_KEY}{key}_token_id" in self.header.values for key in keys.split()):
                controls += ids(*tokens.split())[:1]
        self.kinds[controls] = _CONTROL
        self.kinds[ids(*_ALWAYS_SHOWN)] = _USER_DEFINED
        if ids("<|call|>", "<|calls|>") and ids("<|return|>", "<|flush|>"):  # then it parts messages within one answer
            self.kinds[ids("<|end|>")] = _USER_DEFINED
        if ids("<|tool_response>", '<rfl:parameter name="'):  # then it is the HTML tag
            self.kinds[ids("</s>")] = _NORMAL

    def _added_tokens(self) -> tuple[Entry, ...]:
        """A file cannot say which tokens absorb spaces. llama.cpp goes by the model's name."""
        name, architecture = (self.header.get(f"general.{key}", str, "").lower() for key in ("name", "architecture"))
        has_mask = re.search("jina-v2-(de|es|code)|nomic-bert-moe|jina-bert-v3", f"{self.pre} {architecture}")
        absorbs_before = "<mask>" if has_mask else "[MASK]" if "modern-bert" in name else None
        is_phi_3 = not has_mask and bool(re.search("phi-?3", name))
        entries = []
        for id in np.flatnonzero(np.isin(self.kinds, (_UNKNOWN, _CONTROL, _USER_DEFINED))).tolist():
            token, special = self.tokens[id], self.kinds.item(id) != _USER_DEFINED
            rstrip = is_phi_3 and token not in ("<unk>", "<s>", "<|endoftext|>")
            entries.append(Entry(id, token, False, token == absorbs_before, rstrip, False, special))
        return tuple(entries)

    def pipeline(self) -> Pipeline:
        build = {"llama": self._sentencepiece_bpe, "bert": self._word_piece, "t5": self._unigram}
        return build.get(self.family, self._bpe)()._replace(added=self.added)

    def _template(self, first: str | None, last: str | None) -> processors.TemplateProcessing | None:
        """Each text stands between the tokens of these roles. BERT's first token comes once in a pair."""
        if missing := [role for role in (first, last) if role and role not in self.ids]:
            raise InvalidValueError(f"each text needs a token that {_KEY}{_ROLES[missing[0]]}_token_id does not name")
        named = [(self.tokens[self.ids[role]], self.ids[role]) for role in (first, last) if role]

        def around(text: str, type_id: int, before: str | None) -> list[Any]:
            items = [TemplateItem("Sequence", text, type_id)]
            for place, role in ((0, before), (2, last)):
                if role:
                    items.insert(place, TemplateItem("SpecialToken", self.tokens[self.ids[role]], type_id))
            return items

        single, second = around("A", 0, first), around("B", 1, None if self.family == "bert" else first)
        return processors.TemplateProcessing(single, single + second, named) if named else None

    def _bos_and_eos(self, bos: bool, eos: bool = False) -> processors.TemplateProcessing | None:
        always = self.pre in ("gemma4", "granite-embed-multi-311m")  # early files of these say false by mistake
        bos, eos = always or self._flag("add_bos_token", bos), self._flag("add_eos_token", eos)
        return self._template("bos" if bos else None, "eos" if eos else None)

    def _unknown_id(self) -> int:
        if "unk" not in self.ids:
            raise InvalidValueError(f"{_KEY}unknown_token_id names no token")
        return self.ids["unk"]

    def _bpe(self) -> Pipeline:
        splitting = splitting_named(self.pre or "default")
        # llama.cpp ranks a repeated merge by its first place, and lets its left part begin with a space.
        merges = list(dict.fromkeys(self.header.get(f"{_KEY}merges", list)))
        model = BPE(ignore_merges=splitting.ignore_merges, byte_fallback=not splitting.in_bytes)
        try:
            merge_ids = self.vocabulary.resolve_merges(merges, 0)
        except InvalidValueError:
            pairs = [(merge[:1] + left, right) for merge in merges for left, _, right in [merge[1:].partition(" ")]]
            merge_ids = self.vocabulary.resolve_merges(pairs, 0)
        model.set_tables(self.vocabulary, merge_ids)
        if not self.pre:
            warnings.warn(
                f"This GGUF file has no {_KEY}pre. Its text is split by llama.cpp's default, which may not be the way "
                "that the model was trained with. Convert the model again, or load its tokenizer.json.",
                stacklevel=2,
            )
        scheme = self.header.get(f"{_KEY}metaspace.prepend_scheme", str, "never")
        if scheme != "never" and (scheme != "first" or splitting.in_bytes):
            raise InvalidValueError(f"{_KEY}metaspace.prepend_scheme is {scheme!r:.80}, which {self.pre} cannot follow")
        template, blocks = self._bos_and_eos(splitting.adds_bos), splitting.blocks
        if splitting.in_bytes:
            cleaning = None
            if self.pre == "nemotron-3.5-embed":
                cleaning = normalizers.Sequence([normalizers.Replace(f"{sign}\u200c", sign) for sign in "[<"])
            return Pipeline(model, cleaning, pre_tokenizers.Sequence(blocks), template, decoders.ByteLevel())
        decoder = decoders.SentencePiece(strip="one" if scheme == "first" else "none", byte_fallback=True)
        if scheme == "first":
            blocks = [pre_tokenizers.Metaspace(prepend_scheme="first", split=False), *blocks]
        return Pipeline(model, normalizers.Replace(" ", SPACE), pre_tokenizers.Sequence(blocks), template, decoder)

    def _sentencepiece_bpe(self) -> Pipeline:
        """Unlike SentencePiece, llama.cpp has no charsmap here, keeps all spaces, and merges into unused pieces."""
        has_bytes = all(self.vocabulary.id(token) is not None for token in BYTE_TOKENS)
        kinds = dict.fromkeys(BYTE_TOKENS * has_bytes, "byte") | {self.tokens[self._unknown_id()]: "unknown"}
        spec = {"vocab": self.vocabulary, "scores": dict(zip(self.tokens, self.scores, strict=True))}
        spec |= {"unk_token": self.tokens[self._unknown_id()], "byte_fallback": has_bytes, "fuse_unk": True}
        model = SentencePieceBPE.from_spec(spec | {"piece_kinds": kinds})
        prefix = self._flag("add_space_prefix", True)
        spaces = normalizers.Sequence([*[normalizers.Prepend(SPACE)] * prefix, normalizers.Replace(" ", SPACE)])
        decoder = decoders.SentencePiece(strip="one" if prefix else "none", byte_fallback=has_bytes)
        return Pipeline(model, spaces, None, self._bos_and_eos(True), decoder)

    def _unigram(self) -> Pipeline:
        stored = self.header.numbers(f"{_KEY}precompiled_charsmap", 0)
        if charsmap := None if stored is None else stored.tobytes():
            survey(charsmap)  # damage should show now, as a fault of the file
        collapse = self._flag("remove_extra_whitespaces", False)
        prefix = self._flag("add_space_prefix", False) or collapse
        spaces = normalizers.SentencePiece(
            charsmap, prepend_scheme="always" if prefix else "never", remove_extra_whitespaces=collapse
        )
        cleaning = normalizers.Sequence([normalizers.NFC(), spaces]) if self._flag("normalizer.nfc", False) else spaces
        scores = list(self.scores)
        for id in np.flatnonzero(self.kinds == _BYTE).tolist():  # a text that spells one is not that byte
            scores[id] = -1e4
        model = Unigram(list(zip(self.tokens, scores, strict=True)), self._unknown_id())
        decoder = decoders.SentencePiece(strip="one" if prefix else "none")
        # llama.cpp reads the text whole. If no token spans two words, each can be read, and remembered, on its own.
        by_word = self.vocabulary.id(SPACE) is not None and not any(SPACE in token[1:] for token in self.tokens)
        words = pre_tokenizers.Split(SPACE, "merged_with_next") if by_word else None
        return Pipeline(model, cleaning, words, self._bos_and_eos(False, True), decoder)

    def _word_piece(self) -> Pipeline:
        """The file marks the tokens that begin a word, where BERT marks those that continue one."""
        kept = {entry.id for entry in self.added}
        tokens = [
            token if id in kept or re.fullmatch(r"\[.+\]", token) else token[1:] if token[0] == SPACE else f"##{token}"
            for id, token in enumerate(self.tokens)
        ]
        model = WordPiece(dict(zip(tokens, range(len(tokens)), strict=True)), tokens[self._unknown_id()], 2**31)
        lowercase = self._flag("normalizer.lowercase", True)
        strip_accents = self._flag("normalizer.strip_accents", lowercase)
        blocks: list[normalizers.Normalizer] = [normalizers.Replace(Regex(r"[\x0b\x0c\x{85}]"), " ")]
        if strip_accents:  # llama.cpp keeps only the first character of a decomposition, even of a Hangul syllable
            for row in range(19):
                syllables = Regex(f"[{chr(0xAC00 + 588 * row)}-{chr(0xAC00 + 588 * row + 587)}]")
                blocks.append(normalizers.Replace(syllables, chr(0x1100 + row)))
        blocks.append(normalizers.BertNormalizer(strip_accents=strip_accents, lowercase=lowercase))
        blocks += [normalizers.StripAccents()] * strip_accents
        template, words = self._template("bos", "sep"), pre_tokenizers.BertPreTokenizer()
        return Pipeline(model, normalizers.Sequence(blocks), words, template, decoders.WordPiece())

    def settings(self) -> dict[str, Any]:
        """A token that plays a role becomes special. So an ordinary word gets none, even if the file gives it one."""
        added = {entry.id for entry in self.added}
        settings: dict[str, Any] = {
            f"{'cls' if (role, self.family) == ('bos', 'bert') else role}_token": self.tokens[id]
            for role, id in self.ids.items()
            if id in added or (role in self.stated and re.fullmatch(r"<.+>|\[.+\]", self.tokens[id]))
        }
        templates = {
            found[1] or "default": self.header.get(key, str)
            for key in self.header.values
            if (found := re.fullmatch(r"tokenizer\.chat_template(?:\.(.+))?", key))
        }
        if templates:
            settings["chat_template"] = templates["default"] if list(templates) == ["default"] else templates
        architecture = self.header.get("general.architecture", str, "")
        if (length := self.header.get(f"{architecture}.context_length", int, 0)) > 0:
            settings["model_max_length"] = length
        if self.family == "bert":
            settings["model_input_names"] = ["input_ids", "token_type_ids", "attention_mask"]
        return settings


def _distinct(tokens: list[str]) -> _kernel.Vocabulary:
    if len(set(tokens)) < len(tokens):
        first: dict[str, int] = {}
        id = next(id for id, token in enumerate(tokens) if first.setdefault(token, id) != id)
        raise InvalidValueError(f"the token {tokens[id]!r:.60} has two ids, {first[tokens[id]]} and {id}")
    return _kernel.Vocabulary(tokens)
