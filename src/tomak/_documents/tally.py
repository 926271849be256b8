"""What the reader has been through, which fields it read, and what it left out."""

from __future__ import annotations

import logging
import warnings
from collections import Counter
from dataclasses import dataclass, field

BINARY_FILES, BAD_FILES, BAD_RECORDS, EMPTY_CELLS = "binary_files", "bad_files", "bad_records", "empty_cells"
REPEATED_HEADERS = "repeated_headers"
CHOICES = logging.getLogger("tomak.reading")
"""Says what the reader chose. A message's first argument is the choice, and any other is where it was made."""
_MOST_EXAMPLES = 5


@dataclass
class Tally:
    size: int = 0
    """Bytes of input, as stored."""
    skipped: Counter[str] = field(default_factory=Counter)
    examples: list[str] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)
    """Each field that was read, with the first file that had it."""

    def note_field(self, name: str, source: object) -> None:
        if name not in self.fields:
            self.fields[name] = str(source)
            CHOICES.info("reading the field %r, first in %s", name, source)

    def skip(self, kind: str, example: str) -> None:
        self.skipped[kind] += 1
        if self.skipped[kind] <= _MOST_EXAMPLES:
            self.examples.append(example)

    def add(self, other: Tally) -> None:
        self.size += other.size
        for name, source in other.fields.items():  # the other may come from a worker, whose log nobody sees
            self.note_field(name, source)
        if any(self.skipped[kind] < _MOST_EXAMPLES for kind in other.skipped):
            self.examples += other.examples
        self.skipped += other.skipped

    def take(self) -> Tally:
        """Everything since the last call."""
        taken = Tally(self.size, self.skipped, self.examples, dict(self.fields))
        self.size, self.skipped, self.examples = 0, Counter(), []
        return taken

    def warn(self) -> None:
        if self.skipped:
            counts = " and ".join(
                f"{count:,} {kind.replace('_', ' ')[: -1 if count == 1 else None]}"
                for kind, count in sorted(self.skipped.items())
            )
            more = "; ..." if self.skipped.total() > len(self.examples) else ""
            warnings.warn(f"Skipped {counts}: {'; '.join(self.examples)}{more}", stacklevel=3)
