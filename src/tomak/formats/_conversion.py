"""A tokenizer in another format: its files, how that format's own reader will behave, and what is lost."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from tomak import normalizers, pre_tokenizers
from tomak._engine.pipeline import Pipeline
from tomak._text.pattern import Regex
from tomak.errors import InvalidValueError
from tomak.formats import _sentencepiece, _tiktoken, _tokenizer_json, _vocab_files
from tomak.formats._sources import partner
from tomak.models import BPE, WordPiece
from tomak.models._sentencepiece import Pieces
from tomak.pre_tokenizers._spaces import GPT2_WORDS


class Converted(NamedTuple):
    files: dict[Path, bytes]
    read_back: Pipeline
    notes: list[str]


def format_for(path: Path) -> str:
    if path.name.endswith(("vocab.json", "merges.txt")):
        return "vocab.json"
    suffixes = {".json": "tokenizer.json", ".model": "sentencepiece", ".tiktoken": "tiktoken", ".txt": "vocab.txt"}
    if path.suffix.lower() not in suffixes:
        raise InvalidValueError(
            f"The name {path} does not tell a format. End it with {', '.join(suffixes)}, "
            f"or pass --to with one of {', '.join(FORMATS)}."
        )
    return suffixes[path.suffix.lower()]


def _left_out(pipeline: Pipeline, *parts: str) -> Iterator[str]:
    if names := [part.replace("_", "-") for part in parts if getattr(pipeline, part)]:
        yield f"The format has no place for these, which are left out: {', '.join(names)}."


def _added(pipeline: Pipeline) -> str:
    shown = ", ".join(f"{entry.content}={entry.id}" for entry in pipeline.added[:8])
    return shown + (f" and {len(pipeline.added) - 8:,} more" if pipeline.added[8:] else "")


def _to_tokenizer_json(pipeline: Pipeline, path: Path) -> Converted:
    document = _tokenizer_json.to_document(pipeline)
    data = orjson.dumps(document, option=orjson.OPT_INDENT_2)
    for key in ("tomak", "rank_by_result"):  # as `tokenizers` sees it
        document["model"].pop(key, None)
    notes = []
    if isinstance(pipeline.model, Pieces) or isinstance(pipeline.normalizer, normalizers.SentencePiece):
        notes.append(
            "tomak reads this file with the same ids as the source. `tokenizers` cannot: it matches control pieces "
            "in text, applies the charsmap by grapheme, and breaks ties otherwise. The check is of what it will do."
        )
    elif getattr(pipeline.model, "rank_by_result", False):
        notes.append(
            "tomak reads this file with the same ids as the source. `tokenizers` ranks the ways to make one token "
            "in order, where tiktoken takes the leftmost. The check is of what it will do."
        )
    return Converted({path: data}, _tokenizer_json.from_document(document), notes)


def _to_sentencepiece(pipeline: Pipeline, path: Path) -> Converted:
    data = _sentencepiece.write(pipeline)
    notes = [*_left_out(pipeline, "post_processor", "truncation", "padding")]
    if not isinstance(pipeline.model, Pieces):
        notes.append(
            "SentencePiece has its own rules for the charsmap, for spaces and for ties, so some texts can differ."
        )
    if any(entry.special for entry in pipeline.added):
        notes.append("Special tokens become control pieces, which SentencePiece never matches in text.")
    return Converted({path: data}, _sentencepiece.read(data, path), notes)


def _single_pattern(pipeline: Pipeline) -> str | None:
    """The regex that does all of the splitting, if there is one."""
    patterns: list[Any] = []
    for block in [] if pipeline.pre_tokenizer is None else pipeline.pre_tokenizer._leaves():
        match block:
            case pre_tokenizers.ByteLevel():
                patterns += [GPT2_WORDS] * block.use_regex
            case pre_tokenizers.Split(pattern=Regex() as regex) if block.behavior == "isolated" or block.invert:
                patterns.append(regex.pattern)
            case _:
                patterns.append(None)
    return patterns[0] if len(patterns) == 1 else None


def _to_tiktoken(pipeline: Pipeline, path: Path) -> Converted:
    data, pattern = _tiktoken.write(pipeline), _single_pattern(pipeline)
    notes = [*_left_out(pipeline, "normalizer", "post_processor", "truncation", "padding")]
    read_back = _tiktoken.read(data, path, pattern or "gpt2", {})
    if pattern is None:
        notes.append("No single pattern splits text as the source does. The check covers only the merging.")
        read_back = read_back._replace(pre_tokenizer=pipeline.pre_tokenizer)
    else:
        notes.append(f"A rank file holds no pattern. Load it with this one: {pattern}")
    if pipeline.added:
        notes.append(f"Pass the added tokens as special tokens when you load it: {_added(pipeline)}.")
    return Converted({path: data}, read_back._replace(added=pipeline.added), notes)


def _only_the_model(pipeline: Pipeline, family: str) -> list[str]:
    notes = [f"The format holds only the model. Its readers, and the check, take the other blocks to be {family}'s."]
    if any(pipeline.model.token_to_id(entry.content) is None for entry in pipeline.added):
        notes.append("Added tokens that are not in the model's own vocabulary are left out.")
    return notes


def _to_vocab_txt(pipeline: Pipeline, path: Path) -> Converted:
    if not isinstance(model := pipeline.model, WordPiece):
        raise InvalidValueError(f"A vocab.txt holds a WordPiece model, and this one is {type(model).__name__}.")
    read_back = _vocab_files.as_bert(WordPiece(model.get_vocab(), model.unk_token), {})
    return Converted({path: model._files()["vocab.txt"]}, read_back, _only_the_model(pipeline, "BERT"))


def _to_vocab_json(pipeline: Pipeline, path: Path) -> Converted:
    if not isinstance(model := pipeline.model, BPE):
        raise InvalidValueError(f"vocab.json and merges.txt hold a BPE model, and this one is {type(model).__name__}.")
    contents, plain = model._files(), BPE(model.get_vocab(), model._merge_pairs())
    vocab, merges = (partner(path), path) if path.name.endswith("merges.txt") else (path, partner(path))
    if vocab == merges:
        raise InvalidValueError(f"Two files are needed, so {path} cannot be the name. Call it vocab.json.")
    try:
        read_back, notes = _vocab_files.as_gpt2(plain, {}), _only_the_model(pipeline, "GPT-2")
    except InvalidValueError:
        for name in ("unk_token", "fuse_unk", "byte_fallback", "continuing_subword_prefix", "end_of_word_suffix"):
            setattr(plain, name, getattr(model, name))
        read_back = pipeline._replace(model=plain)
        notes = ["The format holds only tokens and merges. The check takes all else from the source, and so must you."]
    return Converted({vocab: contents["vocab.json"], merges: contents["merges.txt"]}, read_back, notes)


FORMATS: dict[str, Callable[[Pipeline, Path], Converted]] = {
    "tokenizer.json": _to_tokenizer_json,
    "sentencepiece": _to_sentencepiece,
    "tiktoken": _to_tiktoken,
    "vocab.txt": _to_vocab_txt,
    "vocab.json": _to_vocab_json,
}

SAMPLES = (
    "The quick brown fox jumps over the lazy dog.",
    "It's 3:45 p.m.; they'll pay $1,234,567.89 by 2024-01-31. DON'T wait!",
    "  two spaces before, three   inside, one after ",
    "lines\nand\r\nmore lines\n\n\tand a tab",
    "def scale(values, by=2):\n    return [x * by for x in values]  # doubled\n",
    "------------------------------- ======= ....... 0000000",
    "https://example.org/path?query=a_b&page=10#top",
    "Größere Äpfel, crème brûlée, años, İstanbul, ΟΔΥΣΣΕΥΣ, Привет, мир!",
    "토막은 잘라 낸 조각이라는 뜻입니다.",
    "東京は日本の首都です。北京是中国的首都。",
    "مرحبا بالعالم नमस्ते दुनिया สวัสดีชาวโลก",
    "Ｆｕｌｌ ｗｉｄｔｈ ｶﾞｷﾞ ﬁne ① x² vie\u0323\u0302t cafe\u0301 \u1100\u1161",
    "no\u00a0break zero\u200bwidth soft\u00adhyphen bell\x07 👩\u200d💻 🇰🇷 🙂",
    "",
)
