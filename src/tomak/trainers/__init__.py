"""Trainers learn a model's vocabulary from text. Pass one to `Tokenizer.train` or `Tokenizer.train_from_iterator`."""

from tomak._support.pickling import make_public
from tomak.trainers.base import Trainer
from tomak.trainers.merges import BpeTrainer, WordPieceTrainer
from tomak.trainers.parity import ParityBpeTrainer
from tomak.trainers.progress import TrainingWarning
from tomak.trainers.unigram import UnigramTrainer
from tomak.trainers.word_level import WordLevelTrainer

__all__ = [
    "BpeTrainer",
    "ParityBpeTrainer",
    "Trainer",
    "TrainingWarning",
    "UnigramTrainer",
    "WordLevelTrainer",
    "WordPieceTrainer",
]
make_public(globals())
