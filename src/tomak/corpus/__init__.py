"""From folders of text to shards of ids for training, and back."""

from tomak._reader import read_documents

__all__ = ["read_documents"]
