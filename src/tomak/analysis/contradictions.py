"""Checks that a model's files agree. Each library believes other files, so a contradiction makes them disagree too."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tomak._formats.hub import CONFIG, TEMPLATE
from tomak.analysis._faults import Finding
from tomak.analysis.model_files import ModelFiles
from tomak.analysis.rebuilding import blocks_of
from tomak.models import WordLevel
from tomak.tokenizer import Tokenizer

_MAP = "special_tokens_map.json"
_NO_LIMIT = 10**9  # a model_max_length above this stands for "none"


def find_contradictions(files: ModelFiles, tokenizer: Tokenizer) -> list[Finding]:
    checks = _Checks(files, tokenizer)
    found = [
        Finding(code, message, list(cases))
        for code, message, cases in [
            ("named_tokens", "The files disagree on which tokens have a role.", checks.named_tokens()),
            ("listed_ids", "The files give some tokens different ids.", checks.listed_ids()),
            ("model_ids", "The model's configuration does not fit the tokenizer's ids.", checks.model_ids()),
            ("length_limit", "The tokenizer lets through more tokens than the model has positions.", checks.length()),
            ("pipeline_settings", f"{CONFIG} and tokenizer.json describe different pipelines.", checks.pipeline()),
            ("chat_templates", "There are several chat templates, and they differ.", checks.chat_templates()),
            ("unread_files", "Some files could not be read, and were not checked.", files.unread),
        ]
    ]
    return [finding for finding in found if finding.examples]


def _named(settings: dict[str, Any]) -> dict[str, str]:
    tokens = {name: value.get("content") if isinstance(value, dict) else value for name, value in settings.items()}
    return {name: token for name, token in tokens.items() if name.endswith("_token") and isinstance(token, str)}


def _ids(value: Any) -> list[int]:
    return [id for id in (value if isinstance(value, list) else [value]) if type(id) is int and id >= 0]


class _Checks:
    """Each method yields its cases. A value of the wrong type is passed over, since loading reports those."""

    def __init__(self, files: ModelFiles, tokenizer: Tokenizer) -> None:
        self.files, self.tokenizer, self.vocab = files, tokenizer, tokenizer.get_vocab()
        self.in_config, self.in_map = _named(files.config), _named(files.json(_MAP))
        inner = files.model.get("text_config")
        self.model = files.model | (inner if isinstance(inner, dict) else {})
        # Older files hold only a part of the vocabulary, and the class adds the rest or renumbers it.
        self.is_whole = bool(files.document)
        self.named = self.in_map | self.in_config if self.is_whole else {}

    def named_tokens(self) -> Iterator[str]:
        for name, token in self.in_config.items():
            if self.in_map.get(name, token) != token:
                yield f"{name} is {token!r} in {CONFIG}, and {self.in_map[name]!r} in {_MAP}"
        for name, token in self.named.items():
            if token and token not in self.vocab:
                yield f"{name} is {token!r}, which tokenizer.json lacks"

    def listed_ids(self) -> Iterator[str]:
        if not self.is_whole:
            return
        numbered = self.files.config.get("added_tokens_decoder")
        lines = (self.files.text("vocab.txt") or "").removesuffix("\n").split("\n")
        listings = {
            CONFIG: {
                str(spec.get("content")): int(id)
                for id, spec in (numbered.items() if isinstance(numbered, dict) else ())
                if isinstance(spec, dict) and id.isdecimal() and len(id) < 11
            },
            "added_tokens.json": self.files.json("added_tokens.json"),
            "vocab.json": self.files.json("vocab.json"),
            "vocab.txt": {token: id for id, line in enumerate(lines) if (token := line.removesuffix("\r"))},
        }
        for file, listed in listings.items():
            for token, id in listed.items():
                if type(id) is int and (own := self.vocab.get(token)) != id:
                    yield f"{token!r} is {id} in {file}, and {'missing' if own is None else own} in tokenizer.json"

    def model_ids(self) -> Iterator[str]:
        size, needed = self.model.get("vocab_size"), max(self.vocab.values(), default=-1) + 1
        if type(size) is int and size < needed:
            yield f"vocab_size is {size:,} in config.json, but the tokenizer has ids up to {needed - 1:,}"
        stated = {"config.json": self.model, "generation_config.json": self.files.json("generation_config.json")}
        for name in ("bos_token", "eos_token", "pad_token"):
            if (own := self.vocab.get(token := self.named.get(name, ""))) is None or not token:
                continue
            for file, settings in stated.items():
                if (ids := _ids(settings.get(f"{name}_id"))) and own not in ids:
                    yield f"{name}_id is {settings[f'{name}_id']} in {file}, but the {name} {token!r} is {own}"

    def length(self) -> Iterator[str]:
        limit = self.files.config.get("model_max_length")
        if self.model.get("rope_scaling"):  # such positions go on past the stated number
            return
        positions = self.model.get("max_position_embeddings")
        if type(limit) is int and type(positions) is int and 0 < positions < limit < _NO_LIMIT:
            yield f"model_max_length is {limit:,}, and max_position_embeddings in config.json is {positions:,}"

    def pipeline(self) -> Iterator[str]:
        if not self.is_whole:
            return
        for name, actual in self._pipeline_facts().items():
            if type(stated := self.files.config.get(name)) is type(actual) and stated != actual:
                yield f"{name} is {stated!r} in {CONFIG}, but tokenizer.json works as if it were {actual!r}"

    def _pipeline_facts(self) -> dict[str, Any]:
        """What the pipeline does, under the names that a configuration has for it."""
        tokenizer, document = self.tokenizer, self.files.document
        facts: dict[str, Any] = {"do_lower_case": False}
        if tokenizer.normalizer is not None:
            facts["do_lower_case"] = "A" not in tokenizer.normalizer.normalize_str("A")
        for block in blocks_of(document, "normalizer"):
            if block.get("type") == "BertNormalizer":
                facts["tokenize_chinese_chars"] = block.get("handle_chinese_chars", True)
        for block in blocks_of(document, "pre_tokenizer"):
            if block.get("type") == "ByteLevel":
                facts["add_prefix_space"] = block.get("add_prefix_space", True)
        for name, key in (("padding_side", "padding"), ("truncation_side", "truncation")):
            if isinstance(saved := document.get(key), dict) and "direction" in saved:
                facts[name] = str(saved["direction"]).lower()
        # With one token in the text, what comes before it can be told from what comes after.
        framed = Tokenizer(WordLevel({"a": 0})).encode("a")
        if tokenizer.post_processor is not None:
            framed = tokenizer.post_processor.process(framed, None)
        for role, outermost in (("bos", framed.tokens[:1]), ("eos", framed.tokens[-1:])):
            if token := self.named.get(f"{role}_token"):
                facts[f"add_{role}_token"] = outermost == [token]
        return facts

    def chat_templates(self) -> Iterator[str]:
        stated = {
            TEMPLATE: self.files.text(TEMPLATE),
            CONFIG: self.files.config.get("chat_template"),
            "chat_template.json": self.files.json("chat_template.json").get("chat_template"),
        }
        texts = [(file, text.strip()) for file, text in stated.items() if isinstance(text, str)]
        for file, text in texts[1:]:
            if text != texts[0][1]:
                yield f"the template in {file} is not that in {texts[0][0]}"
