"""Settings that blocks of several kinds have in common."""

from typing import Any

from tomak import _checks
from tomak._block import Block, Setting, Spec
from tomak.errors import InvalidValueError


class ByteLevelSettings(Block):
    add_prefix_space = Setting(_checks.flag)
    trim_offsets = Setting(_checks.flag)
    use_regex = Setting(_checks.flag)

    def __init__(
        self,
        add_prefix_space: bool | None = True,
        trim_offsets: bool | None = True,
        use_regex: bool | None = True,
        **unknown: Any,
    ) -> None:
        _checks.ignore(unknown, "ByteLevel")
        given = (add_prefix_space, trim_offsets, use_regex)
        self.add_prefix_space, self.trim_offsets, self.use_regex = (True if each is None else each for each in given)


class MetaspaceSettings(Block):
    replacement = Setting(_checks.character)
    prepend_scheme = Setting(_checks.one_of("always", "first", "never"))
    split = Setting(_checks.flag)

    def __init__(self, replacement: str = "▁", prepend_scheme: str = "always", split: bool = True) -> None:
        self.replacement, self.prepend_scheme, self.split = replacement, prepend_scheme, split

    @classmethod
    def _from_spec(cls, spec: Spec) -> Any:
        if spec.get("add_prefix_space") is False:  # the older way to say "never"
            if spec.get("prepend_scheme", "never") != "never":
                raise InvalidValueError("Metaspace has add_prefix_space false, so prepend_scheme must be 'never'")
            spec = spec | {"prepend_scheme": "never"}
        return super()._from_spec(spec)
