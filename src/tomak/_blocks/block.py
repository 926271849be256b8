"""What all blocks share: checked settings, notice of changes, and their form in tokenizer.json and in pickles."""

from __future__ import annotations

import copyreg
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar

from tomak._blocks.setting import Setting, Watched
from tomak._support import checks, fast_json
from tomak._support.files import parse_json
from tomak._support.pickling import public
from tomak.errors import InvalidValueError

if TYPE_CHECKING:
    from typing_extensions import Self

Spec = dict[str, Any]  # a block as a tokenizer.json holds it


def camel_case(name: str) -> str:
    return name.title().replace("_", "")


_built_in: dict[str, dict[str, type[Block]]] = {}


def _load_built_in(kind: str, names: list[str] | None = None) -> dict[str, type[Block]]:
    """A package imports a block's module when the block is first named. By default, all are named."""
    package = sys.modules[f"tomak.{kind}"]
    for name in names or package.__all__:
        getattr(package, name, None)
    return _built_in.get(kind, {})


def _built_in_class(kind: str, name: object) -> type[Block]:
    if isinstance(name, str) and (found := _load_built_in(kind, [name]).get(name)):
        return found
    raise InvalidValueError(f"unknown type {name!r:.80}; the {kind} are {', '.join(sorted(_load_built_in(kind)))}")


class Block(Watched):
    """Subclass with `name=` for a block that files can name. Its constructor takes the first `required` settings."""

    block_kind: ClassVar[str]  # the package that holds blocks of this kind
    spec_type: ClassVar[str] = ""
    block_settings: ClassVar[tuple[Setting[Any], ...]] = ()
    _required_settings: ClassVar[int] = 0

    def __init_subclass__(cls, name: str = "", required: int = 0) -> None:
        super().__init_subclass__()
        cls.spec_type, cls._required_settings = name, required
        cls.block_settings += tuple(value for value in vars(cls).values() if isinstance(value, Setting))
        if name:
            _built_in.setdefault(cls.block_kind, {})[name] = cls
        if cls.__module__.startswith("tomak.") and (name or "block_kind" in vars(cls)):
            public(f"tomak.{cls.block_kind}")(cls)

    def leaf_blocks(self) -> Iterator[Self]:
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
    def from_spec(cls, spec: Spec) -> Self:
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
            for name, block in _load_built_in(cls.block_kind).items()
            if 2 * (present := sum(setting.key in spec for setting in block.block_settings)) > len(block.block_settings)
        ]
        return "Sequence" if cls.block_kind.replace("_", "") in spec else max(fitting, default=(0, None))[1]

    @classmethod
    def parse_spec(cls, spec: Any) -> Self:
        """Make the block of this kind that a part of a tokenizer.json describes."""
        if not isinstance(spec, dict):
            raise checks.wrong_type(spec, "a block", "a JSON object")
        return _built_in_class(cls.block_kind, cls.type_in_spec(spec)).from_spec(spec)  # type: ignore[return-value]

    @classmethod
    def adopt(cls, value: Any, name: str) -> Self:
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
            return cls.parse_spec(fast_json.loads(state))
        raise checks.wrong_type(value, name, f"a block from tomak.{cls.block_kind}")

    def __getstate__(self) -> Any:
        """For a built-in block its JSON, as in `tokenizers`; `transformers` reads that."""
        if self.spec_type:
            return fast_json.dumps(self.to_spec())
        return {name: value for name, value in vars(self).copy().items() if not name.startswith("_cached")}

    def __setstate__(self, state: Any) -> None:
        """Takes a changed copy of that JSON too, which is how users of `tokenizers` reach some settings."""
        if not isinstance(state, dict):
            state = vars(self.from_spec(parse_json(state, "the state")))
        vars(self).update(state)
        self.settings_changed()

    def duplicate(self) -> Self:
        """A built-in block that can be changed apart from this one. Tables never change, so they are shared."""
        if not self.spec_type:
            return self
        twin = Block.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        return copyreg.__newobj__, (type(self),), self.__getstate__()  # type: ignore[attr-defined]

    def __repr__(self) -> str:
        settings = (f"{each.name}={vars(self).get(each.name)!r:.200}" for each in self.block_settings)
        return f"{type(self).__name__}({', '.join(settings)})"
