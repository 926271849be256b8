"""What the Sequence blocks of all kinds share."""

from __future__ import annotations

import copyreg
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Generic, TypeVar

from tomak._blocks.block import Block, Spec
from tomak._blocks.setting import Watch
from tomak._support import checks
from tomak._support.files import reading
from tomak.errors import InvalidValueError

B = TypeVar("B", bound=Block)
DEEPEST_NESTING = 32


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
    def of_members(cls, blocks: list[Any]) -> Any:
        """With exactly these members."""
        sequence = cls([])
        sequence._blocks = list(map(sequence._checked, blocks))
        return sequence

    def duplicate(self) -> Any:
        return self.of_members([block.duplicate() for block in self]) if self.spec_type else self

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
        self.settings_changed()

    def add_watch(self, watch: Watch) -> None:
        super().add_watch(watch)
        for block in self:
            block.add_watch(watch)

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
        return cls.of_members(blocks)

    def __reduce__(self) -> tuple[Any, ...]:
        """The members are pickled one by one, since some may be Python code."""
        if not self.spec_type:
            return super().__reduce__()
        return copyreg.__newobj__, (type(self),), self._blocks  # type: ignore[attr-defined]

    def __setstate__(self, state: Any) -> None:
        super().__setstate__({"_blocks": list(state)} if isinstance(state, list) else state)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._blocks!r})"
