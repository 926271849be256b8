"""OpenAI's encodings, by name."""

from tomak._formats import tiktoken as rank_files
from tomak._formats import tiktoken_cache
from tomak._formats.encodings import PATTERNS, RANK_FILES, special_tokens_of
from tomak._support.files import parse_json
from tomak.errors import InvalidValueError
from tomak.tiktoken.core import Encoding

ENCODINGS: dict[str, Encoding] = {}  # those that have been loaded
_GPT2_SHA256 = "196139668be63f3b5d6574427317ae82f612a97c5d1cdaf36ed2256dbf636783"


def list_encoding_names() -> list[str]:
    """The names that `get_encoding` knows.

    >>> list_encoding_names()[-2:]
    ['o200k_base', 'o200k_harmony']
    """
    return ["gpt2", *RANK_FILES]


def get_encoding(encoding_name: str) -> Encoding:
    """An encoding such as "o200k_base". Its file comes from tiktoken's cache, or else is downloaded to it."""
    if not isinstance(encoding_name, str) or encoding_name not in list_encoding_names():
        raise InvalidValueError(
            f"Unknown encoding {encoding_name!r:.80}. The known ones are {', '.join(list_encoding_names())}. "
            "Plugins in tiktoken_ext are not read: pass what their constructor returns to Encoding."
        )
    return ENCODINGS.get(encoding_name) or ENCODINGS.setdefault(encoding_name, _load(encoding_name))


def _load(name: str) -> Encoding:
    if name == "gpt2":  # r50k_base in an older format, which is the file that tiktoken's cache has for this name
        url = f"{tiktoken_cache.HOST}/gpt-2/encodings/main/encoder.json"
        vocab = parse_json(tiktoken_cache.fetch(url, _GPT2_SHA256), url)
        special = {"<|endoftext|>": vocab.pop("<|endoftext|>")}
        tokens, ranks = list(vocab), list(vocab.values())
    else:
        tokens, ranks = rank_files.parse(tiktoken_cache.rank_file(name))
        special = special_tokens_of(name)
    if name == "o200k_harmony":
        special["<|reserved_200018|>"] = special["<|endofprompt|>"]
    encoding = object.__new__(Encoding)
    encoding._build(name, PATTERNS[name.removesuffix("_base")], tokens, ranks, special)
    return encoding
