"""What `Tokenizer.explain` returns."""

from __future__ import annotations

from typing import Any

from tomak._explain.layout import sections
from tomak._explain.records import Records
from tomak._support.pickling import public


@public("tomak")
class Explanation(Records):
    """A text's way to its ids. Print it, or let a notebook show it.

    `stages` lead up to the model, `words` hold its steps, `finish` follows it, and `encoding` is the result.
    """

    @property
    def ids(self) -> list[int]:
        return self.finish[-1].ids

    @property
    def tokens(self) -> list[str]:
        return self.finish[-1].tokens

    def to_dict(self) -> dict[str, Any]:
        """The same as plain data, ready for JSON."""
        names = ("text", "stages", "words", "finish", "tokens", "ids")
        return {name: _plain(getattr(self, name)) for name in names} | {"offsets": _plain(self.encoding.offsets)}

    def __str__(self) -> str:
        from tomak._explain.terminal import explanation_text

        return explanation_text(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from tomak._explain.html import sections_html

        return sections_html(sections(self))


def _plain(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return {name: _plain(field) for name, field in value._asdict().items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value
