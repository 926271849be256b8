"""Looking into tokenizers: their vocabularies, how they compare on a text, and their models' embeddings."""

from tomak._explain.groups import TokenGroup, group_tokens
from tomak.analysis._embeddings import Embeddings, Neighbor
from tomak.analysis._search import VocabularyEntry, search_vocabulary

__all__ = ["Embeddings", "Neighbor", "TokenGroup", "VocabularyEntry", "group_tokens", "search_vocabulary"]
