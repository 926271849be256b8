"""Trainers learn a model's vocabulary from text. Pass one to `Tokenizer.train` or `Tokenizer.train_from_iterator`."""

from tomak.trainers._base import Trainer
from tomak.trainers._merges import BpeTrainer, WordPieceTrainer
from tomak.trainers._progress import TrainingWarning
from tomak.trainers._unigram import UnigramTrainer
from tomak.trainers._word_level import WordLevelTrainer

__all__ = ["BpeTrainer", "Trainer", "TrainingWarning", "UnigramTrainer", "WordLevelTrainer", "WordPieceTrainer"]
