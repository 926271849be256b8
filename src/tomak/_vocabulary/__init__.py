"""Growing and shrinking the vocabulary of a trained tokenizer."""

from tomak._vocabulary.extension import Extension, extend_vocabulary
from tomak._vocabulary.pruning import Pruning, prune_vocabulary

__all__ = ["Extension", "Pruning", "extend_vocabulary", "prune_vocabulary"]
