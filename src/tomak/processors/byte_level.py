from tomak._blocks.shared_settings import ByteLevelSettings
from tomak.encoding.template import Template
from tomak.processors.base import PostProcessor


class ByteLevel(ByteLevelSettings, PostProcessor, name="ByteLevel"):
    """With `trim_offsets`, leaves a token's outer spaces out of its offsets. It adds no tokens."""

    def _lay_out(self, parts: list[Template], add_special_tokens: bool, *, for_windows: bool) -> list[Template]:
        if self.trim_offsets:
            parts = [part.trimmed(self.add_prefix_space) for part in parts]
        return [part.numbered(index) for index, part in enumerate(parts)]
