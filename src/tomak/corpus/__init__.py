"""From folders of text to shards of ids for training, and back."""

from tomak._documents import read_documents
from tomak._support.pickling import make_public
from tomak.corpus._dataset import Corpus, open
from tomak.corpus._writing import write

__all__ = ["Corpus", "open", "read_documents", "write"]
make_public(globals())
