"""A recipe is an untrained tokenizer, its trainer, and what is left to do once there is a vocabulary."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tomak import processors
from tomak._training.recipes.folders import OutputFolder
from tomak.errors import InvalidValueError
from tomak.pretrained import PreTrainedTokenizerFast
from tomak.tokenizer import Tokenizer
from tomak.trainers import Trainer
from tomak.trainers.counting import Texts, WordCounts, count_words_of_each
from tomak.trainers.progress import progress
from tomak.trainers.training import train_on_counts


class TrainingRequest(NamedTuple):
    """What every recipe is told."""

    vocab_size: int
    special_tokens: Iterable[str]
    memory_limit: int | str | None
    show_progress: bool

    def for_trainer(self, *own_tokens: str) -> dict[str, Any]:
        """The recipe's own special tokens come before the user's."""
        return self._asdict() | {"special_tokens": list(dict.fromkeys([*own_tokens, *self.special_tokens]))}


@dataclass
class Recipe:
    tokenizer: Tokenizer
    trainer: Trainer
    config: dict[str, Any] = field(default_factory=dict)  # arguments of PreTrainedTokenizerFast
    template: tuple[str, str] | None = None  # for a text and for a pair, with the config's cls_token and sep_token
    learns_line_endings: bool = True
    fills_vocabulary: bool = True  # if not, vocab_size is only a limit, and falling short of it is no surprise

    def cutters(self) -> list[Tokenizer]:
        """The tokenizers whose words are counted. `learn` gets a count for each."""
        return [self.tokenizer]

    def count(self, texts: Texts, memory_limit: int | None = None) -> list[WordCounts]:
        """`memory_limit` stands in for the trainer's."""
        pipelines = [cutter.to_pipeline() for cutter in self.cutters()]
        with progress(self.trainer.show_progress) as report:
            return count_words_of_each(pipelines, texts, memory_limit or self.trainer.memory_limit, report)

    def learn(self, counts: Sequence[WordCounts]) -> Tokenizer:
        if not len(counts[0]):
            raise InvalidValueError("There is no text to train on: the input is empty, or has only white space.")
        if not self.fills_vocabulary:
            tokens = {*self.trainer.special_texts(), *(word for word, _ in counts[0].most_common())}
            self.trainer.vocab_size = min(self.trainer.vocab_size, len(tokens))
        trained = Tokenizer.from_pipeline(train_on_counts(self.tokenizer.to_pipeline(), counts[0], self.trainer))
        if self.template:
            ids = trained.get_vocab()
            used = [(token, ids[token]) for token in (self.config["cls_token"], self.config["sep_token"])]
            trained.post_processor = processors.TemplateProcessing(*self.template, special_tokens=used)
        return trained

    def save(self, trained: Tokenizer, folder: OutputFolder) -> None:
        folder.save(PreTrainedTokenizerFast(tokenizer_object=trained, **self._saved_config()), {})

    def _saved_config(self) -> dict[str, Any]:
        pads = [token for token in self.trainer.special_texts() if token.lower() in ("<pad>", "[pad]", "<|pad|>")]
        return ({"pad_token": pads[0]} if pads else {}) | self.config
