"""Lets our objects pass `isinstance` checks for the classes of transformers, without importing or changing it.

When `type(obj)` fails a check, `isinstance` asks `obj.__class__`. Once transformers is loaded, that gives a stand-in:
a class that derives from both ours and theirs, and hands every other use over to ours.

Really deriving from their classes loses: it needs an import hook, their attributes would show through ours, and
`datasets` would hash our caches, since it pickles their subclasses by `__dict__`.
"""

from __future__ import annotations

import copyreg
import operator
import sys
import types
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any, SupportsIndex

Place = tuple[str, str]  # a module, and the name of a class in it
BASE: Place = ("transformers.tokenization_utils_base", "PreTrainedTokenizerBase")
BATCH = [("transformers.tokenization_utils_base", "BatchEncoding")]
# In transformers 5, in transformers 4, and what is left while neither module is loaded.
FAST = [
    ("transformers.tokenization_utils_tokenizers", "TokenizersBackend"),
    ("transformers.tokenization_utils_fast", "PreTrainedTokenizerFast"),
    BASE,
]
PYTHON = [
    ("transformers.tokenization_python", "PythonBackend"),
    ("transformers.tokenization_utils", "PreTrainedTokenizer"),
    BASE,
]
_body_of = vars(type)["__dict__"].__get__  # works on a class that is still being made


def _own(cls: Any) -> Any:
    return _body_of(cls)["_own_class"] if type(cls) is _StandIn else cls


class _Unannounced:
    def __init_subclass__(cls) -> None:
        """Keeps stand-ins from the `__init_subclass__` of users' classes."""


class _StandIn(type):
    """The type of stand-ins. To call, compare, read, change, subclass or pickle one is to do so to our class."""

    def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any], **keywords: Any) -> Any:
        return types.new_class(name, tuple(map(_own, bases)), keywords, lambda namespace: namespace.update(body))

    def mro(cls) -> list[type]:
        own, theirs = _own(cls), _body_of(cls)["_their_class"]
        # Our class comes after its parents, so that `super(self.__class__, self)` goes on to them.
        return [cls, *dict.fromkeys([_Unannounced, *own.__mro__[1:-1], own, *theirs.__mro__])]

    def __getattribute__(cls, name: str) -> Any:
        if name == "__new__":
            return lambda kind, *args, **kwargs: _own(cls).__new__(_own(kind), *args, **kwargs)
        return getattr(_own(cls), name)

    def __setattr__(cls, name: str, value: Any) -> None:
        setattr(_own(cls), name, value)

    def __delattr__(cls, name: str) -> None:
        delattr(_own(cls), name)

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        return _own(cls)(*args, **kwargs)

    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, _own(cls))

    def __subclasscheck__(cls, subclass: type) -> bool:
        return issubclass(subclass, _own(cls))

    def __eq__(cls, other: object) -> bool:
        return _own(cls) is _own(other)

    def __hash__(cls) -> int:
        return hash(_own(cls))

    def __repr__(cls) -> str:
        return repr(_own(cls))


copyreg.pickle(_StandIn, lambda cls: (operator.getitem, ((_own(cls),), 0)))


@lru_cache(256)
def _stand_in(own: type, theirs: type) -> type:
    body = {"_own_class": own, "_their_class": theirs}
    # Only a class with slots must be the base. Others are spared an entry in their `__subclasses__()`.
    for bases in ((), (own,)):
        with suppress(TypeError):
            made = type.__new__(_StandIn, own.__name__, bases, body)
            if type(made) is _StandIn:
                # `object.__new__` cannot be handed over, so it refuses, and its error shows these words.
                type.__setattr__(made, "__abstractmethods__", frozenset(["__class__: use type(obj) instead"]))
                return made
    return own


class Accepted:
    """An instance passes for the first of `_counterparts()` that is loaded. Its `type()` stays as it is."""

    __slots__ = ()

    def _counterparts(self) -> Iterable[Place]:
        raise NotImplementedError

    @property
    def __class__(self) -> Any:
        if BASE[0] in sys.modules:
            for module, name in self._counterparts():
                # Through `__dict__`, because a lazy module would import the class on being asked.
                if theirs := getattr(sys.modules.get(module), "__dict__", {}).get(name):
                    own: type = type(self)
                    return own if theirs in own.__mro__ else _stand_in(own, theirs)
        return type(self)

    @__class__.setter
    def __class__(self, value: type) -> None:
        vars(object)["__class__"].__set__(self, _own(value))

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """As usual, but without `copyreg.__newobj__`, for which pickle insists that `__class__` is the type."""
        reduced: Any = object.__reduce_ex__(self, max(operator.index(protocol), 2))
        kwargs: dict[str, Any] = {}
        match getattr(reduced[0], "__name__", None):
            case "__newobj__":
                cls, *args = reduced[1]
            case "__newobj_ex__":
                cls, args, kwargs = reduced[1]
            case _:
                return reduced
        return operator.methodcaller("__new__", _own(cls), *args, **kwargs), (_own(cls),), *reduced[2:]
