from __future__ import annotations

from tomak._blocks.setting import Setting
from tomak.models import WordLevel
from tomak.trainers.base import Tokens, Trainer, large_count
from tomak.trainers.counting import WordCounts
from tomak.trainers.progress import Report


class WordLevelTrainer(Trainer):
    """Keeps the commonest words. The pre-tokenizer says what a word is, so it may be a character or an n-gram.

    >>> tokenizer = tomak.Tokenizer(tomak.models.WordLevel())
    >>> tokenizer.pre_tokenizer = tomak.pre_tokenizers.Whitespace()
    >>> tokenizer.train_from_iterator(["low lower lowest"] * 9, WordLevelTrainer(vocab_size=3, show_progress=False))
    >>> tokenizer.encode("lower").tokens
    ['lower']
    """

    min_frequency = Setting(large_count)
    _trains = WordLevel

    def __init__(
        self,
        vocab_size: int = 30000,
        min_frequency: int = 0,
        show_progress: bool = True,
        special_tokens: Tokens = (),
        *,
        memory_limit: int | str | None = None,
    ) -> None:
        super().__init__(vocab_size, show_progress, special_tokens, memory_limit)
        self.min_frequency = min_frequency

    def learn_model(self, counts: WordCounts, model: WordLevel, report: Report) -> None:
        report("Ranking words", 0, len(counts))
        specials = self.special_texts()
        words = [word for word, count in counts.most_common(self.vocab_size) if count >= self.min_frequency]
        tokens = list(dict.fromkeys(specials + words))[: max(self.vocab_size, len(specials))]
        model.load_tables({"vocab": {token: id for id, token in enumerate(tokens)}})
