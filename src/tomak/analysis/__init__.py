"""Looking into tokenizers: their vocabularies, how they compare on a text, and their models' embeddings."""

from tomak.analysis._comparison import Comparison, Measurement
from tomak.analysis._embeddings import Embeddings, Neighbor
from tomak.analysis._faults import Finding
from tomak.analysis._inspection import Inspection, inspect_tokenizer
from tomak.analysis._measuring import compare_tokenizers
from tomak.analysis._search import VocabularyEntry, search_vocabulary
from tomak.encoding.groups import TokenGroup, group_tokens

__all__ = [
    "Comparison",
    "Embeddings",
    "Finding",
    "Inspection",
    "Measurement",
    "Neighbor",
    "TokenGroup",
    "VocabularyEntry",
    "compare_tokenizers",
    "group_tokens",
    "inspect_tokenizer",
    "search_vocabulary",
]
