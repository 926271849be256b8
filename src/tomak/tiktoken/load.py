"""Reads and writes the `mergeable_ranks` of an Encoding."""

import base64
import os

from tomak._formats import tiktoken as rank_files
from tomak._formats.tiktoken_cache import fetch, has_hash
from tomak._support.files import PathLike, parse_json, read_bytes, reading, write_file
from tomak._text.byte_alphabet import ALPHABET, from_alphabet
from tomak.errors import FormatError, InvalidValueError


def check_hash(data: bytes, expected_hash: str) -> bool:
    """Whether `data` has this SHA-256."""
    return bool(expected_hash) and has_hash(data, expected_hash)


def _is_url(path: PathLike) -> bool:
    scheme, is_url, _ = os.fspath(path).partition("://")
    if is_url and scheme not in ("http", "https"):
        raise InvalidValueError(f"{path} is neither a local path nor an http or https address. Copy the file here.")
    return bool(is_url)


def read_file(blobpath: PathLike) -> bytes:
    """A local file, or a download that is not cached."""
    return fetch(str(blobpath), None, folder="") if _is_url(blobpath) else read_bytes(blobpath)


def read_file_cached(blobpath: PathLike, expected_hash: str | None = None) -> bytes:
    """Only downloads are cached: the copy of a local file would hide later changes to it."""
    if _is_url(blobpath):
        return fetch(str(blobpath), expected_hash)
    if not has_hash(data := read_bytes(blobpath), expected_hash):
        raise FormatError(f"Hash mismatch: {blobpath} does not have the SHA-256 {expected_hash}. Is it the right file?")
    return data


def load_tiktoken_bpe(tiktoken_bpe_file: PathLike, expected_hash: str | None = None) -> dict[bytes, int]:
    """Each token's rank, from the path or address of a rank file.

    >>> dump_tiktoken_bpe({b"a": 0, b"b": 1, b"ab": 2}, "tiny.tiktoken")
    >>> load_tiktoken_bpe("tiny.tiktoken")
    {b'a': 0, b'b': 1, b'ab': 2}
    """
    data = read_file_cached(tiktoken_bpe_file, expected_hash)
    with reading(tiktoken_bpe_file):
        tokens, ranks = rank_files.parse(data)
    return dict(zip(map(from_alphabet, tokens), ranks, strict=True))


def dump_tiktoken_bpe(bpe_ranks: dict[bytes, int], tiktoken_bpe_file: PathLike) -> None:
    """Write a rank file."""
    tokens = sorted(bpe_ranks, key=bpe_ranks.__getitem__)
    lines = (b"%s %d\n" % (base64.b64encode(token) or b"=", bpe_ranks[token]) for token in tokens)
    write_file(tiktoken_bpe_file, b"".join(lines))


def data_gym_to_mergeable_bpe_ranks(
    vocab_bpe_file: PathLike,
    encoder_json_file: PathLike,
    vocab_bpe_hash: str | None = None,
    encoder_json_hash: str | None = None,
    clobber_one_byte_tokens: bool = False,
) -> dict[bytes, int]:
    """Each token's rank, from GPT-2's pair of files. With `clobber_one_byte_tokens`, bytes may have any ids."""
    merges = read_file_cached(vocab_bpe_file, vocab_bpe_hash).decode(errors="replace").split("\n")[1:-1]
    ranks = {token: rank for rank, token in enumerate([*sorted(ALPHABET), *("".join(m.split()) for m in merges)])}
    stated = parse_json(read_file_cached(encoder_json_file, encoder_json_hash), encoder_json_file)
    if isinstance(stated, dict):
        stated = {token: id for token, id in stated.items() if token not in ("<|endoftext|>", "<|startoftext|>")}
        ranks |= {token: id for token, id in stated.items() if clobber_one_byte_tokens and len(token) == 1}
    if ranks != stated:
        raise FormatError(f"The ids in {encoder_json_file} do not follow the order of the merges in {vocab_bpe_file}.")
    return {from_alphabet(token): rank for token, rank in ranks.items()}
