"""Compressed files, known by their first bytes."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Iterator
from functools import partial
from typing import Any

from tomak.errors import FormatError

BLOCK = 1 << 18  # it stays in a core's cache while it is searched, cut and decoded
SUFFIXES = (".gz", ".gzip", ".bgz", ".xz", ".bz2", ".zst", ".zstd")
_MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b\x08)|(?P<xz>\xfd7zXZ\0)|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
)
_ZSTD_STEP = 1 << 11  # its output cannot be capped, and can be 32,768 times the input


def compression_of(head: bytes) -> str | None:
    found = _MAGIC.match(head)
    return found.lastgroup if found else None


def _unzstd(file: Any) -> Iterator[bytes]:
    """Frame by frame, since the library's own reader takes a file that is cut short for a whole one."""
    import zstandard

    decompressor, frame, block = zstandard.ZstdDecompressor(max_window_size=1 << 31), None, bytearray()
    for packed in iter(partial(file.read, _ZSTD_STEP), b""):
        while packed:
            frame = frame or decompressor.decompressobj()
            try:
                block += frame.decompress(packed)
            except zstandard.ZstdError as error:
                raise zlib.error(error) from None
            packed, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
        if len(block) >= BLOCK:
            yield from (bytes(block[at : at + BLOCK]) for at in range(0, len(block), BLOCK))
            block.clear()
    if block:
        yield bytes(block)
    if frame:
        raise EOFError("it ends in the middle of a frame")


def decompress(file: Any, compression: str, name: object) -> Iterator[bytes]:
    openers: dict[str, Any] = {"gzip": gzip.open, "xz": lzma.open, "bzip2": bz2.open}
    try:
        if compression == "zstd":
            yield from _unzstd(file)
        else:
            with openers[compression](file) as plain:
                yield from iter(partial(plain.read, BLOCK), b"")
    except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise FormatError(f"{name} is damaged or cut short ({compression}: {error})") from None
