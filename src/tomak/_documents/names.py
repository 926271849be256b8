"""What a file's name says about it."""

import os
import re

RECORD_FORMATS = {
    **{f".{name}": name for name in ("jsonl", "json", "csv", "tsv", "parquet", "arrow")},
    ".ndjson": "jsonl",
    ".jsonlines": "jsonl",
    ".pq": "parquet",
    ".feather": "arrow",
}
# What compressors, `split` and the writers of shards put after the suffix.
_TAIL = re.compile(r"([._-](gz|gzip|bgz|xz|bz2|zstd?|(part|shard|chunk)?\d+|part|shard|chunk|of|a[a-z]))+$")
_PAPERWORK = re.compile(
    r"((readme|licen[cs]e)([-_.][\w.-]*?)??|copying|notice|citation|changelog|authors|checksums|(md5|sha\d+)sums?)"
    r"(\.(md|txt|rst|cff|bib))?|.*\.(md5|sha1|sha256|sha512)"
)
_DESCRIPTIONS = ("dataset_info.json", "dataset_infos.json", "dataset_dict.json")


def split_path(path: str) -> tuple[str, str]:
    """The folder and the name, of a URL too."""
    return os.path.split(path.partition("::")[0].partition("?")[0] if "://" in path else path)


def suffix_of(path: str) -> str:
    """
    >>> suffix_of("train.JSONL.gz"), suffix_of("train.jsonl.00"), suffix_of("a.csv-00001-of-00004"), suffix_of("x.1")
    ('.jsonl', '.jsonl', '.csv', '')
    """
    return os.path.splitext(_TAIL.sub("", split_path(path)[1].lower()))[1]


def is_paperwork(path: str) -> bool:
    """Whether a data set would have this file to describe its records."""
    name = split_path(path)[1].lower()
    return name in _DESCRIPTIONS or (bool(_PAPERWORK.fullmatch(name)) and suffix_of(path) not in RECORD_FORMATS)
