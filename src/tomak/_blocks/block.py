"""What all blocks share: checked settings, change tracking, and their form in tokenizer.json and in pickles."""

from __future__ import annotations

import copyreg
import importlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import orjson

from tomak._support import checks
from tomak._support.files import parse_json, reading
from tomak.errors import FormatError, InvalidValueError

T = TypeVar("T")
B = TypeVar("B", bound="Block")
Spec = dict[str, Any]

PICKLE_VERSION = 1
DEEPEST_NESTING = 32


class _Clock:
    """Moves on whenever any setting changes, so that one comparison shows a compiled plan to be current."""

    def __init__(self) -> None:
        self.now = 0
        self._times = itertools.count(1)

    def tick(self, changed: Any = None) -> None:
        time = next(self._times)
        if changed is not None:
            changed._changed_at = time
        self.now = time


clock = _Clock()


def camel_case(name: str) -> str:
    return name.title().replace("_", "")


class Setting(Generic[T]):
    """An attribute of a block. `key` is its name in a file, where `save` writes it."""

    def __init__(
        self, check: checks.Check[T], *, key: str = "", save: Callable[[T], Any] = lambda value: value
    ) -> None:
        self.check, self.key, self.save = check, key, save

    def __set_name__(self, owner: type, name: str) -> None:
        self.name, self.key = name, self.key or name

    def __set__(self, block: Any, value: Any) -> None:
        vars(block)[self.name] = self.check(value, self.name)
        clock.tick(block)

    if TYPE_CHECKING:  # at run time the value is read straight from the instance

        def __get__(self, block: Any, owner: Any = None) -> T: ...


_built_in: dict[str, dict[str, type[Block]]] = {}


def _all_built_in(kind: str) -> dict[str, type[Block]]:
    import pkgutil

    for module in pkgutil.iter_modules(importlib.import_module(f"tomak.{kind}").__path__):
        importlib.import_module(f"tomak.{kind}.{module.name}")
    return _built_in[kind]


def _built_in_class(kind: str, name: object) -> Any:
    """The block that files call `name`. Most are exported under it, so only their own module is imported."""
    if isinstance(name, str):
        getattr(importlib.import_module(f"tomak.{kind}"), name, None)
        if found := _built_in.get(kind, {}).get(name) or _all_built_in(kind).get(name):
            return found
    raise InvalidValueError(f"unknown type {name!r:.80}; the {kind} are {', '.join(sorted(_all_built_in(kind)))}")


class Block:
    """Subclass with `name=` for a block that files can name. Its constructor takes the first `required` settings."""

    block_kind: ClassVar[str]  # the package that holds blocks of this kind
    spec_type: ClassVar[str] = ""
    block_settings: ClassVar[tuple[Setting[Any], ...]] = ()
    _required_settings: ClassVar[int] = 0
    _changed_at = 0

    def __init_subclass__(cls, name: str = "", required: int = 0) -> None:
        super().__init_subclass__()
        cls.spec_type, cls._required_settings = name, required
        cls.block_settings += tuple(value for value in vars(cls).values() if isinstance(value, Setting))
        if name:
            _built_in.setdefault(cls.block_kind, {})[name] = cls

    def _stamp(self) -> int:
        """The time of the last change, nested blocks included."""
        return self._changed_at

    def leaf_blocks(self: B) -> Iterator[B]:
        """The blocks that do the work, with plain Sequences opened up."""
        yield self

    def is_overridden(self, lowering: str, *methods: str) -> bool:
        """Whether a subclass changed one of `methods`, so that what `lowering` describes no longer holds."""
        for cls in type(self).__mro__:
            if lowering in vars(cls):
                return False
            if any(method in vars(cls) for method in methods):
                return True
        return True

    def to_spec(self) -> Spec:
        if not self.spec_type:
            raise InvalidValueError(
                f"{type(self).__name__} is Python code, which a tokenizer.json cannot hold. "
                "Pickle the tokenizer instead, or replace this block before saving."
            )
        return {"type": self.spec_type} | {
            each.key: each.save(getattr(self, each.name)) for each in self.block_settings
        }

    @classmethod
    def from_spec(cls: type[B], spec: Spec) -> B:
        """Settings that a file leaves out keep their defaults."""
        required = cls.block_settings[: cls._required_settings]
        for setting in required:
            if setting.key not in spec:
                raise InvalidValueError(f"{cls.spec_type} needs the field {setting.key!r}")
        block = cls(*(spec[setting.key] for setting in required))
        for setting in cls.block_settings[len(required) :]:
            if spec.get(setting.key) is not None:
                setattr(block, setting.name, spec[setting.key])
        return block

    @classmethod
    def type_in_spec(cls, spec: Spec) -> Any:
        """Old files leave the type out; the block with the most settings present, and over half, is then meant."""
        if "type" in spec:
            return spec["type"]
        fitting = [
            (present, name)
            for name, block in _all_built_in(cls.block_kind).items()
            if 2 * (present := sum(setting.key in spec for setting in block.block_settings)) > len(block.block_settings)
        ]
        return "Sequence" if cls.block_kind.replace("_", "") in spec else max(fitting, default=(0, None))[1]

    @classmethod
    def parse_spec(cls: type[B], spec: Any) -> B:
        """Make the block of this kind that a part of a tokenizer.json describes."""
        if not isinstance(spec, dict):
            raise checks.wrong_type(spec, "a block", "a JSON object")
        return _built_in_class(cls.block_kind, cls.type_in_spec(spec)).from_spec(spec)  # type: ignore[no-any-return]

    @classmethod
    def adopt(cls: type[B], value: Any, name: str) -> B:
        """Accept a block of this kind, or copy the like of it from the `tokenizers` library."""
        if isinstance(value, cls):
            return value
        if type(value).__module__ == f"tokenizers.{cls.block_kind}":
            try:
                state = value.__getstate__()
            except Exception:  # the only kind that library raises
                raise InvalidValueError(
                    f"{name} is a custom block of `tokenizers`; make it with tomak's `.custom`"
                ) from None
            return cls.parse_spec(orjson.loads(state))
        raise checks.wrong_type(value, name, f"a block from tomak.{cls.block_kind}")

    def __getstate__(self) -> Any:
        """For a built-in block its JSON, as in `tokenizers`; `transformers` reads that."""
        if self.spec_type:
            return orjson.dumps(self.to_spec())
        return {name: value for name, value in vars(self).items() if not name.startswith(("_cached", "_changed"))}

    def __setstate__(self, state: Any) -> None:
        """Takes a changed copy of that JSON too, which is how users of `tokenizers` reach some settings."""
        if not isinstance(state, dict):
            state = vars(self.from_spec(parse_json(state, "the state")))
        vars(self).update(state)
        clock.tick(self)

    def duplicate(self: B) -> B:
        """A built-in block that can be changed apart from this one. Tables never change, so they are shared."""
        if not self.spec_type:
            return self
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        if self.spec_type:
            return _restore, (PICKLE_VERSION, self.block_kind, self.__getstate__())
        return copyreg.__newobj__, (type(self),), self.__getstate__()  # type: ignore[attr-defined]

    def __repr__(self) -> str:
        settings = (f"{each.name}={vars(self).get(each.name)!r:.200}" for each in self.block_settings)
        return f"{type(self).__name__}({', '.join(settings)})"


class BlockSequence(Block, Generic[B]):
    """Blocks that run one after another."""

    member_class: ClassVar[type[Any]]
    opens_members: ClassVar[bool] = False  # whether a Sequence among the constructor's blocks gives its members
    _blocks: list[B]

    def __init__(self, blocks: Iterable[B]) -> None:
        self._blocks = []
        for block in map(self._checked, checks.items(blocks, self._key())):
            opened = self.opens_members and block.spec_type and isinstance(block, BlockSequence)
            self._blocks += block if opened else [block]  # type: ignore[arg-type]

    @classmethod
    def _of(cls, blocks: list[Any]) -> Any:
        """With exactly these members."""
        sequence = cls([])
        sequence._blocks = list(map(sequence._checked, blocks))
        return sequence

    def duplicate(self) -> Any:
        return self._of([block.duplicate() for block in self]) if self.spec_type else self

    @classmethod
    def _key(cls) -> str:
        return cls.block_kind.replace("_", "")

    def _checked(self, block: Any) -> B:
        adopted: B = self.member_class.adopt(block, f"each of {self._key()}")
        level: list[Any] = [adopted]
        for _ in range(DEEPEST_NESTING):
            if any(each is self for each in level):
                raise InvalidValueError("A Sequence cannot contain itself")
            if not (level := [inner for each in level if isinstance(each, BlockSequence) for inner in each]):
                return adopted
        raise InvalidValueError(f"Sequences may nest {DEEPEST_NESTING} deep at most")

    def __len__(self) -> int:
        return len(self._blocks)

    def __iter__(self) -> Iterator[B]:
        return iter(self._blocks)

    def __getitem__(self, index: int) -> B:
        return self._blocks[index]

    def __setitem__(self, index: int, block: B) -> None:
        self._blocks[index] = self._checked(block)
        clock.tick(self)

    def _stamp(self) -> int:
        return max([self._changed_at, *(block._stamp() for block in self)])

    def leaf_blocks(self) -> Iterator[Any]:
        if not self.spec_type:
            yield self
            return
        for block in self:
            yield from block.leaf_blocks()

    def to_spec(self) -> Spec:
        return super().to_spec() | {self._key(): [block.to_spec() for block in self]}

    @classmethod
    def from_spec(cls, spec: Spec) -> Any:
        level = [spec]
        for _ in range(DEEPEST_NESTING + 1):  # before anything recurses
            lists = (each.get(cls._key()) for each in level if isinstance(each, dict))
            level = [inner for members in lists if isinstance(members, list) for inner in members]
        if level:
            raise InvalidValueError(f"Sequences may nest {DEEPEST_NESTING} deep at most")
        blocks = []
        for index, member in enumerate(checks.items(spec.get(cls._key()), cls._key())):
            with reading(f"{cls._key()}[{index}]"):
                blocks.append(cls.member_class.parse_spec(member))
        return cls._of(blocks)

    def __reduce__(self) -> tuple[Any, ...]:
        return (_restore, (PICKLE_VERSION, self.block_kind, self._blocks)) if self.spec_type else super().__reduce__()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._blocks!r})"


def check_pickle_version(version: object) -> None:
    if version != PICKLE_VERSION:
        raise FormatError(f"This pickle has format {version}, from a newer tomak. Upgrade to read it.")


def _restore(version: int, kind: str, content: bytes | list[Block]) -> Block:
    """Pickles name this function, so it must keep its place and its arguments."""
    check_pickle_version(version)
    if isinstance(content, list):
        return _built_in_class(kind, "Sequence")._of(content)  # type: ignore[no-any-return]
    spec = orjson.loads(content)
    return _built_in_class(kind, spec["type"]).from_spec(spec)  # type: ignore[no-any-return]
