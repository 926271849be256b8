"""Growing and shrinking the vocabulary of a trained tokenizer."""

from tomak._training.extension import Extension, extend_vocabulary
from tomak._training.pruning import Pruning, prune_vocabulary

__all__ = ["Extension", "Pruning", "extend_vocabulary", "prune_vocabulary"]
