"""The one reader of corpora: inputs -> sources -> streams of UTF-8 -> blocks of documents."""

from tomak._documents.documents import read_documents
from tomak._documents.options import ReadOptions
from tomak._documents.sources import Inputs, find_sources

__all__ = ["Inputs", "ReadOptions", "find_sources", "read_documents"]
