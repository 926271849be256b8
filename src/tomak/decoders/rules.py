"""What the kernel can do for a decoder: edit each token alone, join them, and strip the result."""

from tomak._kernel import EditKind

# Which tokens an edit applies to. Bit (is first) + 2 * (is last) stands for such a token.
ALL, FIRST, NOT_FIRST, LAST, NOT_LAST = 0b1111, 0b1010, 0b0101, 0b1100, 0b0011


class DecodeRules:
    def __init__(self) -> None:
        self.edits: list[tuple[EditKind, int, str, str]] = []
        self.tokens_apart = True  # false once a decoder has joined some
        self.fused = False
        self.errors = "replace"  # for bytes that are not UTF-8
        self.strips: list[tuple[str, int, int]] = []

    def add(self, kind: EditKind, old: str = "", new: str = "", places: int = ALL) -> bool:
        """False if the kernel cannot do this here."""
        self.edits.append((kind, places, old, new))
        return self.tokens_apart and bool(old or kind != EditKind.REPLACE)

    def fuse(self) -> None:
        self.tokens_apart, self.fused = False, True

    @property
    def looks_ahead(self) -> bool:
        """Whether a token's text depends on more tokens following it."""
        return any(places in (LAST, NOT_LAST) for _, places, _, _ in self.edits) or any(
            stop for *_, stop in self.strips
        )


def strip(text: str, content: str, start: int, stop: int) -> str:
    """Remove up to `start` leading and `stop` trailing copies of a character."""
    text = text[:start].lstrip(content) + text[start:]
    cut = max(len(text) - stop, 0)
    return text[:cut] + text[cut:].rstrip(content)
