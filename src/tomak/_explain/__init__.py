"""Shows what a tokenizer does with a text, and why."""

from tomak._explain.explanation import Explanation
from tomak._explain.tracing import explain

__all__ = ["Explanation", "explain"]
