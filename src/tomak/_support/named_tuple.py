"""`typing.NamedTuple` for the modules on the way to a program's first ids.

The original compiles and checks the annotation of every field, which is a tenth of the time until then.
"""

from collections import namedtuple
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import NamedTuple as NamedTuple
else:

    class _MakesNamedTuples(type):
        def __new__(cls, name, bases, body):
            plain = type(name, (), body)
            fields = plain.__annotations__
            made = namedtuple(name, fields, defaults=[body[field] for field in fields if field in body])
            for key in vars(plain).keys() - {"__dict__", "__weakref__", *fields}:
                setattr(made, key, vars(plain)[key])
            return made

    NamedTuple = type.__new__(_MakesNamedTuples, "NamedTuple", (), {})
