"""What extending and pruning need to know about the tokenizer that they start from."""

from __future__ import annotations

import copy
import os
from functools import cached_property
from typing import Any

from tomak._blocks.block import Spec
from tomak._engine.pipeline import Pipeline
from tomak._support import checks
from tomak.errors import InvalidValueError
from tomak.models import BPE, Unigram, WordLevel, WordPiece
from tomak.models.base import BYTE_TOKENS
from tomak.tokenizer import Tokenizer
from tomak.tokenizer.tools import as_tokenizer
from tomak.trainers.counting import count_words
from tomak.trainers.training import twin

_ASCII = [chr(code) for code in range(128)]


class Original:
    def __init__(self, given: Any) -> None:
        if isinstance(given, str | os.PathLike):
            raise checks.wrong_type(given, "tokenizer", "a Tokenizer, or what tomak.AutoTokenizer loads")
        self.given, self.tokenizer = given, (tokenizer := as_tokenizer(given))
        model = tokenizer.model
        if not isinstance(model, BPE | WordPiece | Unigram | WordLevel):
            raise InvalidValueError(f"Only the built-in models can be changed, not a {type(model).__name__}")
        self.pipeline, self.model = tokenizer.to_pipeline(), model
        self.vocab = model.get_vocab()
        self.prefix: str = getattr(model, "continuing_subword_prefix", None) or ""
        self.suffix: str = getattr(model, "end_of_word_suffix", None) or ""

    @cached_property
    def tokens(self) -> list[str]:
        """By id, added tokens included. An id that is not in use has the empty string."""
        vocabulary, added = self.model.kernel_vocabulary, self.pipeline.added
        tokens = [""] * max([vocabulary.id_limit, *(entry.id + 1 for entry in added)])
        for token, id in zip(vocabulary.tokens(), vocabulary.ids(), strict=True):
            tokens[id] = token
        for entry in added:
            tokens[entry.id] = entry.content
        return tokens

    def length(self, id: int) -> int:
        return len(self.tokens[id].removeprefix(self.prefix))

    @cached_property
    def unknown_id(self) -> int | None:
        return self.model.unk_id if isinstance(self.model, Unigram) else self.vocab.get(self.model.unk_token or "")

    @cached_property
    def reserved(self) -> set[int]:
        """The ids that stand for something else than their text, or that the model does not produce."""
        marked = [*BYTE_TOKENS, *getattr(self.model, "piece_kinds", ())]
        ids = {self.vocab.get(token) for token in marked} | {self.unknown_id}
        return {id for id in ids if id is not None} | {entry.id for entry in self.pipeline.added}

    @cached_property
    def plain_characters(self) -> str:
        """All that ASCII text can become on its way to the model, such as Ġ or ▁."""
        words = count_words(self.pipeline._replace(added=()), [*_ASCII, " ".join(_ASCII)])
        return "".join(sorted({*words.characters(), *_ASCII, *self.prefix, *self.suffix}))

    def changed_model(self, tables: Spec) -> Any:
        model = twin(self.model)
        model.load_tables(self.model.to_tables() | tables)
        return model

    def changed(self, tables: Spec, **parts: Any) -> Tokenizer:
        """A tokenizer that shares no block with the original."""
        blocks = ("normalizer", "pre_tokenizer", "post_processor", "decoder")
        copies = {name: copy.deepcopy(getattr(self.pipeline, name)) for name in blocks}
        return Tokenizer.from_pipeline(self.pipeline._replace(model=self.changed_model(tables), **copies | parts))

    def in_given_class(self, changed: Tokenizer) -> Any:
        """A copy of what the caller gave, with all its settings, that runs `changed`."""
        inner = copy.copy(self.tokenizer)  # which keeps a subclass, and the user's own attributes
        inner.__setstate__(changed.to_pipeline().to_state() | {"attributes": {}})
        return copy.deepcopy(self.given, {id(self.tokenizer): inner})  # told that this one is copied already


def without_chance(pipeline: Pipeline) -> Pipeline:
    """With dropout and sampling turned off."""
    if not pipeline.model.is_random():
        return pipeline
    model = twin(pipeline.model)
    setattr(model, "dropout" if isinstance(model, BPE) else "alpha", None)
    return pipeline._replace(model=model)
