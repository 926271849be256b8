"""ByT5, ESM and Wav2Vec2, whose tokens are bytes or letters. They need no model, only a table."""

# ruff: noqa: RUF012 (the base classes declare these tables as class variables)

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Any, ClassVar

from tomak._engine.added_tokens import AddedToken, Entry
from tomak._support import checks, fast_json
from tomak._support.files import PathLike, as_path, read_json, read_text, reading
from tomak._support.outputs import write_output
from tomak.errors import InvalidValueError
from tomak.pretrained._families.shared import PADDED_TOKENS, T5_TOKENS, exported, name_sentinels, roles
from tomak.pretrained._id_lists import Ids, plain
from tomak.pretrained._options import warn_of_unknown
from tomak.pretrained._python import PreTrainedTokenizer

Offsets = list[dict[str, Any]]


def _checked_ids(table: Any) -> dict[str, int]:
    if not isinstance(table, dict) or not table:
        raise checks.wrong_type(table, "the vocabulary", "a JSON object of tokens and their ids")
    return {token: checks.count(id, f"the id of {token!r:.80}") for token, id in table.items()}


def read_ids(path: PathLike) -> dict[str, int]:
    table = read_json(path)
    with reading(path):
        return _checked_ids(table)


def _without_spaces(token: Any) -> Any:
    return AddedToken(token, lstrip=True, rstrip=True, normalized=False) if isinstance(token, str) else token


class TableTokenizer(PreTrainedTokenizer):
    encoder: dict[str, int]
    decoder: dict[int, str]
    _optional_files: ClassVar[tuple[str, ...]] = ()

    def _files(self) -> dict[str, Any]:
        """The files that hold the vocabulary, each as bytes or as a value to be written in JSON."""
        return {}

    @property
    def vocab_size(self) -> int:
        return len(self.encoder)

    def get_vocab(self) -> dict[str, int]:
        return self.encoder | self.get_added_vocab()

    def _convert_token_to_id(self, token: str) -> int | None:
        return self.encoder.get(token)

    def _convert_id_to_token(self, index: int) -> str | None:
        return self.decoder.get(index, self.unk_token)

    def save_vocabulary(self, save_directory: PathLike, filename_prefix: str | None = None) -> tuple[str, ...]:
        folder, start = as_path(save_directory), f"{filename_prefix}-" if filename_prefix else ""
        contents = {
            folder / f"{start}{name}": data if isinstance(data, bytes) else fast_json.dumps(data)
            for name, data in self._files().items()
        }
        write_output(folder, contents, ())
        return tuple(map(str, contents))


@exported
class ByT5Tokenizer(TableTokenizer):
    """Each byte of a text is a token. Its id is the byte plus 3.

    >>> tomak.ByT5Tokenizer().encode("é")
    [198, 172, 1]
    """

    offset = 3

    def __init__(self, **given: Any) -> None:
        settings: dict[str, Any] = T5_TOKENS | {"extra_ids": 125} | given
        first = [_without_spaces(settings[f"{role}_token"]) for role in ("pad", "eos", "unk")]
        self.decoder = dict(enumerate([*map(str, first), *map(chr, range(256))]))
        self.encoder = {token: id for id, token in self.decoder.items()}
        name_sentinels(settings)
        settings["added_tokens_decoder"] = dict(enumerate(first)) | (settings.get("added_tokens_decoder") or {})
        super().__init__(**settings | {"extra_ids": 0})  # they are saved as added tokens

    @property
    def vocab_size(self) -> int:
        return 256

    def _tokenize(self, text: str) -> list[str]:
        return list(text.encode().decode("latin-1"))

    def _convert_id_to_token(self, index: int) -> str | None:
        return self.decoder.get(index)

    def convert_tokens_to_string(self, tokens: list[str]) -> str:
        parts = (token.encode("utf-8" if token in self._added else "latin-1") for token in tokens)
        return b"".join(parts).decode(errors="ignore")

    def build_inputs_with_special_tokens(self, token_ids_0: Ids, token_ids_1: Ids | None = None) -> Ids:
        end = [self.eos_token_id]
        texts = [token_ids_0] if token_ids_1 is None else [token_ids_0, token_ids_1]
        return [id for ids in texts for id in (ids if ids[-1:] == end else ids + end)]

    def create_token_type_ids_from_sequences(self, token_ids_0: Ids, token_ids_1: Ids | None = None) -> Ids:
        return [0] * len(self.build_inputs_with_special_tokens(token_ids_0, token_ids_1))

    def get_special_tokens_mask(
        self, token_ids_0: Ids, token_ids_1: Ids | None = None, already_has_special_tokens: bool = False
    ) -> Ids:
        if already_has_special_tokens:
            return super().get_special_tokens_mask(token_ids_0, token_ids_1, True)
        texts = [token_ids_0] if token_ids_1 is None else [token_ids_0, token_ids_1]
        return [flag for ids in texts for flag in [0] * (len(self.build_inputs_with_special_tokens(ids)) - 1) + [1]]


@exported
class EsmTokenizer(TableTokenizer):
    """Proteins: each letter of the vocabulary is a token, and a run of others is one unknown token.

    >>> _ = open("vocab.txt", "w").write("<cls>\\n<pad>\\n<eos>\\n<unk>\\nL\\nA\\n<mask>")
    >>> tomak.EsmTokenizer("vocab.txt").encode("LA<mask>jj")
    [0, 4, 5, 6, 3, 2]
    """

    vocab_files_names = {"vocab_file": "vocab.txt"}

    def __init__(self, vocab_file: PathLike, **settings: Any) -> None:
        self.all_tokens = [line.strip() for line in read_text(vocab_file).splitlines()]
        if not any(self.all_tokens):
            raise InvalidValueError(f"{vocab_file} is empty. Did its download or copy fail?")
        self.decoder = dict(enumerate(self.all_tokens))
        self.encoder = {token: id for id, token in self.decoder.items()}
        longest_first = sorted(filter(None, self.all_tokens), key=len, reverse=True)
        self._known = re.compile(f"({'|'.join(map(re.escape, longest_first))})")
        super().__init__(**roles(unk="<unk>", cls="<cls>", pad="<pad>", mask="<mask>", eos="<eos>") | settings)

    def _tokenize(self, text: str) -> list[str]:
        return " ".join(self._known.split(text)).split()

    def token_to_id(self, token: str) -> int | None:
        return self.encoder.get(token, self.unk_token_id)

    def id_to_token(self, index: int) -> str | None:
        return self._convert_id_to_token(index)

    def build_inputs_with_special_tokens(self, token_ids_0: Ids, token_ids_1: Ids | None = None) -> Ids:
        end = [] if self.eos_token is None else [self.eos_token_id]
        if token_ids_1 is not None and not end:
            raise InvalidValueError("A pair needs an eos_token to part its texts. Set one, or encode them apart.")
        return [self.cls_token_id, *token_ids_0, *end, *([] if token_ids_1 is None else token_ids_1 + end)]

    def _files(self) -> dict[str, Any]:
        return {"vocab.txt": "\n".join(self.all_tokens).encode()}


@exported
class Wav2Vec2CTCTokenizerOutput(dict[str, Any]):
    """`text`, `char_offsets` and `word_offsets`, as keys and as attributes. What was not asked for is None."""

    text = property(lambda self: self["text"])
    char_offsets = property(lambda self: self.get("char_offsets"))
    word_offsets = property(lambda self: self.get("word_offsets"))


@exported
class Wav2Vec2CTCTokenizer(TableTokenizer):
    """For speech models that give a letter for each frame. Decoding joins repeats; padding keeps letters apart.

    >>> _ = open("vocab.json", "w").write('{"<pad>": 0, "|": 1, "A": 2, "L": 3}')
    >>> speech = tomak.Wav2Vec2CTCTokenizer("vocab.json")
    >>> speech.encode("A LA"), speech.decode([2, 2, 3, 0, 3, 3, 1])
    ([2, 1, 3, 2], 'ALL')
    """

    vocab_files_names = {"vocab_file": "vocab.json"}
    SPECIAL_TOKENS_ATTRIBUTES = [*TableTokenizer.SPECIAL_TOKENS_ATTRIBUTES, "word_delimiter_token"]

    def __init__(self, vocab_file: PathLike, **settings: Any) -> None:
        self.vocab = read_json(vocab_file)  # a multilingual model has a table for each language
        self.do_lower_case = checks.flag(settings.get("do_lower_case") or False, "do_lower_case")
        self.replace_word_delimiter_char = settings.get("replace_word_delimiter_char", " ")
        with reading(vocab_file):
            self._choose_table(settings.get("target_lang"))
        super().__init__(**PADDED_TOKENS | roles(word_delimiter="|") | settings)
        self._match_long_tokens()

    def _choose_table(self, language: str | None) -> None:
        table = self.vocab
        if isinstance(table, dict) and table and all(isinstance(each, dict) for each in table.values()):
            if language not in table:
                raise InvalidValueError(f"target_lang must be one of {', '.join(table):.200}, not {language!r:.80}")
            table = table[language]
        elif language is not None:
            raise InvalidValueError(f"target_lang={language!r:.80} needs a vocab.json with a table for each language")
        self.encoder, self.target_lang = _checked_ids(table), language
        self.decoder = {id: token for token, id in self.encoder.items()}

    def _match_long_tokens(self) -> None:
        special = self.all_special_tokens
        long = [token for token in self.encoder if len(token) > 1]
        self._add_entries([Entry.of(_without_spaces(token), special=token in special) for token in long])

    def set_target_lang(self, target_lang: str) -> None:
        """Change to the letters of another language of a multilingual model."""
        old = self.encoder
        self._choose_table(checks.text(target_lang, "target_lang"))
        self.init_kwargs = self.init_kwargs | {"target_lang": target_lang}
        kept = [entry._replace(id=-1) for entry in sorted(self._added.values()) if entry.content not in old]
        self._added = {}
        self.sanitize_special_tokens()
        self._add_entries(kept)
        self._match_long_tokens()

    def _tokenize(self, text: str) -> list[str]:
        # As in transformers, `do_lower_case` is for a vocabulary of capitals: it lowers only what is decoded.
        letters = text.upper() if self.do_lower_case else text
        return [self.word_delimiter_token if letter == " " else letter for letter in letters]

    def convert_tokens_to_string(  # type: ignore[override]
        self,
        tokens: Iterable[str],
        group_tokens: bool = True,
        spaces_between_special_tokens: bool = False,
        output_char_offsets: bool = False,
        output_word_offsets: bool = False,
    ) -> dict[str, Any]:
        """The `text`, with the frames of each letter and of each word if they are asked for."""
        runs = [(token, len(list(run))) for token, run in groupby(tokens)] if group_tokens else [(t, 1) for t in tokens]
        delimiter, space = self.word_delimiter_token, self.replace_word_delimiter_char
        letters: Offsets = []
        blank, frame = self.pad_token, 0
        for token, length in runs:
            if token != blank:
                letter = space if token == delimiter else token
                letters.append({"char": letter, "start_offset": frame, "end_offset": frame + length})
            frame += length
        text = (" " if spaces_between_special_tokens else "").join(each["char"] for each in letters).strip()
        return {
            "text": text.lower() if self.do_lower_case else text,
            "char_offsets": letters if output_char_offsets else None,
            "word_offsets": self._get_word_offsets(letters, space) if output_word_offsets else None,
        }

    @staticmethod
    def _get_word_offsets(offsets: Offsets, word_delimiter_char: str = " ") -> Offsets:
        """The speech-recognition pipeline calls it by this name."""
        words = [
            list(run) for gap, run in groupby(offsets, lambda each: each["char"] == word_delimiter_char) if not gap
        ]
        return [
            {
                "word": "".join(each["char"] for each in word),
                "start_offset": word[0]["start_offset"],
                "end_offset": word[-1]["end_offset"],
            }
            for word in words
        ]

    def decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        output_char_offsets: bool = False,
        output_word_offsets: bool = False,
        *,
        group_tokens: bool = True,
        spaces_between_special_tokens: bool = False,
        **others: Any,
    ) -> Any:
        """The text of some frames. Pass `group_tokens=False` for labels, whose repeated letters are meant."""
        warn_of_unknown(others, ("group_tokens", "output_char_offsets", "output_word_offsets"))
        clean_up = clean_up_tokenization_spaces
        # Padding goes only once repeats are joined, or HELLO would lose an L.
        skipped = set(self.all_special_tokens if skip_special_tokens else ()) - {
            self.pad_token,
            self.word_delimiter_token,
        }
        shape = (group_tokens, spaces_between_special_tokens, output_char_offsets, output_word_offsets)
        ids = [ids] if isinstance(ids := plain(token_ids), int) else checks.items(ids, "token_ids")
        batched = bool(ids) and isinstance(ids[0], list)
        frames = map(self.convert_ids_to_tokens, ids if batched else [ids])
        rows = [self.convert_tokens_to_string([each for each in row if each not in skipped], *shape) for row in frames]
        columns = {name: [row[name] for row in rows] for name, value in rows[0].items() if value is not None}
        if self.clean_up_tokenization_spaces if clean_up is None else clean_up:
            columns["text"] = list(map(self.clean_up_tokenization, columns["text"]))
        result = Wav2Vec2CTCTokenizerOutput(columns if batched else {name: each[0] for name, each in columns.items()})
        return result if output_char_offsets or output_word_offsets else result.text

    def _files(self) -> dict[str, Any]:
        return {"vocab.json": self.vocab}
