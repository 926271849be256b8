"""A call that needs other settings than its tokenizer has runs on a twin, so that no other thread sees them."""

from typing import Any, TypeVar

T = TypeVar("T")


def twin_of(tokenizer: T, **changed: Any) -> T:
    """An object that shares all attributes with `tokenizer`, but for those given."""
    twin = object.__new__(type(tokenizer))
    vars(twin).update(vars(tokenizer), **changed)
    return twin
