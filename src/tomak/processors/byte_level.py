from tomak._blocks.shared_settings import ByteLevelSettings
from tomak.encoding import Encoding
from tomak.processors.base import PostProcessor, numbered


def _trimmed(part: Encoding, spares_first_space: bool) -> Encoding:
    return part._everywhere(
        lambda window: window._with_runs(lambda run: run._replace(trims=(*run.trims, spares_first_space)))
    )


class ByteLevel(ByteLevelSettings, PostProcessor, name="ByteLevel"):
    """With `trim_offsets`, leaves a token's outer spaces out of its offsets. It adds no tokens."""

    def _arrange(self, parts: list[Encoding], add_special_tokens: bool) -> list[Encoding]:
        if self.trim_offsets:
            parts = [_trimmed(part, self.add_prefix_space) for part in parts]
        return [numbered(part, index) for index, part in enumerate(parts)]
