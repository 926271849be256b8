from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, overload

from tomak._support.pickling import public

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@public("tomak")
class Ragged(Sequence["NDArray[np.uint32]"]):
    """Rows of ids in one flat array: row `i` is `ids[starts[i]:starts[i + 1]]`. Rows are views, not copies.

    >>> import numpy as np
    >>> rows = Ragged(np.array([7, 8, 9], np.uint32), np.array([0, 2, 3]))
    >>> len(rows), rows.tolist()
    (2, [[7, 8], [9]])
    """

    offsets: NDArray[np.uint32] | None = None
    """If they were asked for: the start and the end of each id in its own text, in characters."""

    def __init__(
        self, ids: NDArray[np.uint32], starts: NDArray[np.int64], offsets: NDArray[np.uint32] | None = None
    ) -> None:
        self.ids, self.starts, self.offsets = ids, starts, offsets

    def __len__(self) -> int:
        return len(self.starts) - 1

    @overload
    def __getitem__(self, index: int) -> NDArray[np.uint32]: ...
    @overload
    def __getitem__(self, index: slice) -> list[NDArray[np.uint32]]: ...
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        row = range(len(self))[operator.index(index)]
        return self.ids[self.starts[row] : self.starts[row + 1]]

    def __iter__(self) -> Iterator[NDArray[np.uint32]]:
        return (self.ids[start:end] for start, end in pairwise(self.starts.tolist()))

    def tolist(self) -> list[list[int]]:
        return [row.tolist() for row in self]

    def to_arrow(self) -> Any:
        """A `pyarrow.LargeListArray` that shares this object's memory. `pyarrow.array(rows)` gives the same."""
        import pyarrow

        return pyarrow.LargeListArray.from_arrays(self.starts, self.ids)

    def __arrow_array__(self, type: Any = None) -> Any:
        return self.to_arrow() if type is None else self.to_arrow().cast(type)

    def __repr__(self) -> str:
        return f"Ragged({len(self):,} rows, {len(self.ids):,} ids)"
