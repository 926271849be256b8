"""Settings that blocks of several kinds have in common."""

from typing import Any

from tomak._blocks.block import Block, Spec
from tomak._blocks.setting import Setting
from tomak._support import checks
from tomak.errors import InvalidValueError


class ByteLevelSettings(Block):
    add_prefix_space = Setting(checks.flag)
    trim_offsets = Setting(checks.flag)
    use_regex = Setting(checks.flag)

    def __init__(
        self,
        add_prefix_space: bool | None = True,
        trim_offsets: bool | None = True,
        use_regex: bool | None = True,
        **unknown: Any,
    ) -> None:
        checks.ignore(unknown, "ByteLevel")
        given = (add_prefix_space, trim_offsets, use_regex)
        self.add_prefix_space, self.trim_offsets, self.use_regex = (True if each is None else each for each in given)


class MetaspaceSettings(Block):
    replacement = Setting(checks.character)
    prepend_scheme = Setting(checks.one_of("always", "first", "never"))
    split = Setting(checks.flag)

    def __init__(self, replacement: str = "▁", prepend_scheme: str = "always", split: bool = True) -> None:
        self.replacement, self.prepend_scheme, self.split = replacement, prepend_scheme, split

    @classmethod
    def from_spec(cls, spec: Spec) -> Any:
        if spec.get("add_prefix_space") is False:  # the older way to say "never"
            if spec.get("prepend_scheme", "never") != "never":
                raise InvalidValueError("Metaspace has add_prefix_space false, so prepend_scheme must be 'never'")
            spec = spec | {"prepend_scheme": "never"}
        return super().from_spec(spec)
