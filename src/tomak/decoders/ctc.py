from itertools import groupby

from tomak._blocks.setting import Setting
from tomak._support import checks
from tomak.decoders.base import Decoder
from tomak.decoders.word_piece import cleaned


class CTC(Decoder, name="CTC"):
    """For speech models: collapses repeated tokens, then drops the padding.

    >>> CTC().decode(["h", "h", "i", "<pad>", "i", "|", "x"])
    'hii x'
    """

    pad_token = Setting(checks.text)
    word_delimiter_token = Setting(checks.text)
    cleanup = Setting(checks.flag)

    def __init__(self, pad_token: str = "<pad>", word_delimiter_token: str = "|", cleanup: bool = True) -> None:
        self.pad_token, self.word_delimiter_token, self.cleanup = pad_token, word_delimiter_token, cleanup

    def decode_chain(self, tokens: list[str]) -> list[str]:
        tokens = [token.replace(self.pad_token, "") for token, _ in groupby(tokens)]
        if self.cleanup:
            tokens = [cleaned(token).replace(self.word_delimiter_token, " ") for token in tokens]
        return [token for token in tokens if token]
