"""The type aliases that `tokenizers` exports."""

from collections.abc import Sequence

Offsets = tuple[int, int]
TextInputSequence = str
PreTokenizedInputSequence = Sequence[str]
InputSequence = TextInputSequence | PreTokenizedInputSequence
TextEncodeInput = TextInputSequence | tuple[TextInputSequence, TextInputSequence] | list[TextInputSequence]
PreTokenizedEncodeInput = (
    PreTokenizedInputSequence
    | tuple[PreTokenizedInputSequence, PreTokenizedInputSequence]
    | Sequence[PreTokenizedInputSequence]
)
EncodeInput = TextEncodeInput | PreTokenizedEncodeInput
