"""Runs tokenizers over texts, in batches, and counts."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain

import numpy as np

from tomak._support import checks
from tomak._support.files import PathLike
from tomak.analysis._comparison import Comparison, Measurement
from tomak.encoding.groups import SPACE_SIGNS
from tomak.errors import InvalidValueError
from tomak.tokenizer import Tokenizer
from tomak.tokenizer.tools import as_tokenizer, bare, unknown_id

Texts = str | Iterable[str]
Tokenizers = Mapping[str, Tokenizer | PathLike] | Iterable[Tokenizer | PathLike]
_BATCH = 1 << 20  # characters held at a time
_SCRIPT_SAMPLE = 2000


def compare_tokenizers(tokenizers: Tokenizers, texts: Mapping[str, Texts] | Texts) -> Comparison:
    """Measure each tokenizer on each corpus. Templates, truncation and padding play no part.

    `tokenizers` are tokenizers or sources for `tomak.load`, and `texts` a text or many, read once.
    Pass either as a dict to give names, such as one for each language.
    """
    corpora = texts if isinstance(texts, Mapping) else {"text": texts}
    for documents in corpora.values():
        if not isinstance(documents, Iterable):
            raise checks.wrong_type(documents, "texts", "a str or an iterable of str")
    pairs = ((str(name), text) for name, own in corpora.items() for text in ([own] if isinstance(own, str) else own))
    return measure(tokenizers, pairs, map(str, corpora))


def measure(tokenizers: Tokenizers, documents: Iterable[tuple[str, str]], corpora: Iterable[str] = ()) -> Comparison:
    """`documents` name their corpus, in any order. Those in `corpora` are listed even if they have none."""
    named = _named(tokenizers)
    rows: dict[str, list[Measurement]] = {}
    waiting: dict[str, list[str]] = defaultdict(list, {corpus: [] for corpus in corpora})

    def flush() -> None:
        for corpus, texts in waiting.items():
            own = rows.setdefault(corpus, [Measurement(corpus, name) for name in named])
            size, words = sum(len(text.encode()) for text in texts), sum(len(text.split()) for text in texts)
            for row, tokenizer in zip(own, named.values(), strict=True):
                row.documents += len(texts)
                row.characters += sum(map(len, texts))
                row.bytes += size
                row.words += words
                _count(row, tokenizer, texts)
        waiting.clear()

    held = 0
    for corpus, text in documents:
        waiting[corpus].append(checks.text(text, f"each text of {corpus!r:.80}"))
        if (held := held + len(text) + 1) > _BATCH:
            flush()
            held = 0
    flush()
    return Comparison(list(chain(*rows.values())))


def main_script(text: str) -> str:
    """The script of most of a text's first letters, by their Unicode names. Han beside kana is Japanese.

    >>> main_script("Python은 프로그래밍 언어입니다"), main_script("東京都庁の"), main_script("42")
    ('Hangul', 'Japanese', 'no letters')
    """
    scripts: Counter[str] = Counter()
    for char, count in Counter(unicodedata.normalize("NFKC", text[:_SCRIPT_SAMPLE])).items():
        if char.isalpha():
            scripts[unicodedata.name(char, "OTHER").partition(" ")[0].title()] += count
    kana = scripts.pop("Hiragana", 0) + scripts.pop("Katakana", 0)
    scripts["Japanese" if kana else "Han"] = scripts.pop("Cjk", 0) + kana
    return scripts.most_common(1)[0][0] if scripts.total() else "no letters"


def _named(tokenizers: Tokenizers) -> dict[str, Tokenizer]:
    if not isinstance(tokenizers, Mapping):
        tokenizers = {
            os.fspath(each) if isinstance(each, str | os.PathLike) else f"tokenizer {number}": each
            for number, each in enumerate(checks.items(tokenizers, "tokenizers"), 1)
        }
    if not tokenizers:
        raise InvalidValueError("tokenizers is empty; give one or more.")
    return {str(name): bare(as_tokenizer(each, "each of tokenizers")) for name, each in tokenizers.items()}


def _count(row: Measurement, tokenizer: Tokenizer, texts: list[str]) -> None:
    unknown, encodings = unknown_id(tokenizer), tokenizer.encode_batch(texts)
    rows = [encoding.ids for encoding in encodings]
    lengths = list(map(len, rows))
    ids = np.fromiter(chain.from_iterable(rows), np.int64, sum(lengths))
    row.tokens += len(ids)

    # Lay the texts end to end, and count the tokens over each character.
    bounds = np.cumsum([0, *map(len, texts)])
    offsets = chain.from_iterable(chain.from_iterable(encoding.offsets for encoding in encodings))
    spans = np.fromiter(offsets, np.int64, 2 * len(ids)).reshape(-1, 2) + np.repeat(bounds[:-1], lengths)[:, None]
    # A space that the tokenizer put in front has the offsets of the character after it, but is no part of that.
    spans = spans[~np.isin(ids, [id for id in map(tokenizer.token_to_id, SPACE_SIGNS) if id is not None])]
    starts, ends = (np.bincount(column, minlength=bounds[-1] + 1) for column in spans.T)
    row.split_characters += int(np.count_nonzero(np.cumsum(starts - ends) > 1))

    if unknown is not None:
        name = tokenizer.id_to_token(unknown)
        for at, (text, encoding) in enumerate(zip(texts, encodings, strict=True)):
            if unknown in rows[at]:  # a text that itself says "<unk>" is not misread
                tokens = zip(rows[at], encoding.offsets, strict=True)
                rows[at] = [id for id, (start, end) in tokens if id != unknown or text[start:end].strip() == name]
                row.unknown_tokens += lengths[at] - len(rows[at])
    for text, back in zip(texts, tokenizer.decode_batch(rows, skip_special_tokens=False), strict=True):
        if back != text:
            row.changed_documents += 1
            row.lost_characters += _difference(text, back)


def _difference(text: str, back: str) -> int:
    """The edits that turn one text's characters into the other's, order aside: edit distance takes quadratic time.

    >>> _difference("Hello  World", "hello world")
    3
    """
    before, after = Counter(text), Counter(back)
    return min(max((before - after).total(), (after - before).total(), 1), len(text))
