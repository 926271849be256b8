"""Looking into tokenizers: their vocabularies, how they compare on a text, and their models' embeddings."""

from tomak._support.pickling import make_public
from tomak.analysis._comparison import Comparison, Measurement
from tomak.analysis._faults import Finding
from tomak.analysis._inspection import Inspection, inspect_tokenizer
from tomak.analysis.against import Agreement, IdDifference, compare_with_transformers
from tomak.analysis.embeddings import Embeddings, Neighbor
from tomak.analysis.measuring import compare_tokenizers
from tomak.analysis.search import VocabularyEntry, search_vocabulary
from tomak.encoding.encoding import group_tokens
from tomak.encoding.groups import TokenGroup

__all__ = [
    "Agreement",
    "Comparison",
    "Embeddings",
    "Finding",
    "IdDifference",
    "Inspection",
    "Measurement",
    "Neighbor",
    "TokenGroup",
    "VocabularyEntry",
    "compare_tokenizers",
    "compare_with_transformers",
    "group_tokens",
    "inspect_tokenizer",
    "search_vocabulary",
]
make_public(globals())
