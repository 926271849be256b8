"""SuperBPE (Liu et al., 2025): first tokens within words, then tokens that may span several."""

from __future__ import annotations

from tomak._kernel import MergeRole
from tomak.models import BPE
from tomak.trainers import memory
from tomak.trainers.counting import WordCounts
from tomak.trainers.merges import BpeTrainer, learn_merges
from tomak.trainers.progress import Report


class SuperwordTrainer(BpeTrainer):
    """Learns `word_tokens` tokens from `words`, and the rest from the longer stretches that the tokenizer cuts."""

    words: WordCounts
    word_tokens: int

    def _learning_limit(self) -> int | None:
        """The other stage's counts take the rest."""
        return self.memory_limit and self.memory_limit * 2 // 3

    def learn_model(self, counts: WordCounts, model: BPE, report: Report) -> None:
        longest = memory.UNLIMITED if self.max_token_length is None else self.max_token_length - 1
        vocab, merges = self._vocabulary(self.words, report, size=self.word_tokens, longest=longest)
        self.words.warn_of_dropped()
        del self.words
        start = BPE(vocab, [(merge.left, merge.right) for merge in merges])
        # No merge may make a special token, unless it is part of the plain text already.
        made = {*self.initial_alphabet, *(merge.token for merge in merges)}
        merges += learn_merges(
            counts,
            start.kernel_model(frozenset()),
            list(vocab),
            [MergeRole.FREE if token in made else MergeRole.FROZEN for token in vocab],
            self.vocab_size - len(vocab),
            prefix="",
            min_frequency=self.min_frequency,
            memory_limit=self._learning_limit(),
            report=report,
            longest_text=longest,
        )
        for merge in merges:
            vocab.setdefault(merge.token, len(vocab))
        model.load_tables({"vocab": vocab, "merges": list(dict.fromkeys(merge[:2] for merge in merges))})
