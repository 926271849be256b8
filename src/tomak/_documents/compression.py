"""Compressed files, known by their first bytes."""

import bz2
import gzip
import lzma
import re
import sys
import zlib
from collections.abc import Iterator
from functools import partial
from typing import Any

from tomak.errors import FormatError

BLOCK = 1 << 18  # it stays in a core's cache while it is searched, cut and decoded
_MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b\x08)|(?P<xz>\xfd7zXZ\0)|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
)


def compression_of(head: bytes) -> str | None:
    found = _MAGIC.match(head)
    return found.lastgroup if found else None


def decompress(file: Any, compression: str, name: object) -> Iterator[bytes]:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    open_zstd = partial(zstd.open, options={zstd.DecompressionParameter.window_log_max: 31})  # for `zstd --long=31`
    openers: dict[str, Any] = {"gzip": gzip.open, "xz": lzma.open, "bzip2": bz2.open, "zstd": open_zstd}
    try:
        with openers[compression](file) as plain:
            yield from iter(partial(plain.read, BLOCK), b"")
    except (EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise FormatError(f"{name} is damaged or cut short ({compression}: {error})") from None
