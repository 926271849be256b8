"""Training the SentencePiece way: from raw sentences to a `.model`.

Text is cut into words only while it is counted, which decides what a piece may be. The result has no pre-tokenizer.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from tomak import models, pre_tokenizers, trainers
from tomak._formats.sentencepiece import Description, to_pipeline
from tomak._support import checks
from tomak._text import unicode
from tomak._text.charset import CharSet
from tomak._text.regex.pattern import Pattern, Regex
from tomak._text.regex.tree import Node, Repeat, any_number, choice, concat, one_or_more
from tomak._training.recipes.charsmaps import RULE_SETS, charsmap
from tomak._training.recipes.folders import OutputFolder
from tomak._training.recipes.recipe import Recipe, TrainingRequest
from tomak.errors import InvalidValueError
from tomak.models.base import BYTE_TOKENS
from tomak.pre_tokenizers.splitter import SplitRule, Splitter, keeping
from tomak.pretrained import PreTrainedTokenizerFast
from tomak.tokenizer import Tokenizer
from tomak.trainers.base import choose_alphabet, share
from tomak.trainers.counting import WordCounts

SPACE = "▁"
_ROLES = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"}
_DIGITS = CharSet.between("0", "9") | CharSet.between("０", "９")
_USABLE = ~CharSet.of(SPACE + "\0")  # SentencePiece refuses a piece that has a NUL


@cache
def _stretches(by_script: bool, split_digits: bool) -> Pattern:
    """The longest stretches that a piece may cover. A space can only start one."""
    usable = _USABLE - _DIGITS if split_digits else _USABLE
    run: Node = one_or_more(usable)
    if by_script:
        scripts = [CharSet(flips) & usable for flips in unicode.table("script_runs")]  # kana count as Han
        marks = unicode.char_set("p:inherited")
        scripts.append(usable - CharSet.union(scripts))
        run = choice(*(concat(script, any_number(script | marks)) for script in scripts if script))
    space = CharSet.of(SPACE)
    return Pattern(choice(concat(Repeat(space, 0, 1), run), space, _DIGITS))


class _Stretches(Splitter):
    def __init__(self, by_script: bool, split_digits: bool) -> None:
        self.options = checks.flag(by_script, "split_by_script"), checks.flag(split_digits, "split_digits")

    def split_rule(self) -> SplitRule:
        return keeping(_stretches(*self.options))


@dataclass(kw_only=True)
class SentencePieceRecipe(Recipe):
    """`description` starts with the reserved pieces, and learning adds the rest."""

    description: Description
    coverage: float

    def learn(self, counts: Sequence[WordCounts]) -> Tokenizer:
        kind, reserved = self.description.model_type, self.description.pieces
        words = self._covered(counts[0]) if kind in ("word", "char") else counts[0]
        model: Any = super().learn([words]).model
        learned = sorted(model.get_vocab(), key=model.token_to_id)[len(reserved) :]
        if kind == "unigram":
            scores = dict(model.to_tables()["vocab"])
        elif kind == "bpe":  # the pair whose join scores highest merges first, so scores follow the order of learning
            learned.sort(key=lambda piece: len(piece) == 1)
            scores = {piece: -float(rank) for rank, piece in enumerate(learned)}
        else:
            total = sum(count for _, count in words.most_common())
            scores = {piece: math.log(count / total) for piece, count in words.most_common(self.trainer.vocab_size)}
        all_scores = [0.0] * len(reserved) + [scores[piece] for piece in learned]
        self.description = replace(self.description, pieces=reserved + learned, scores=all_scores)
        return Tokenizer.from_pipeline(to_pipeline(self.description))

    def _covered(self, counts: WordCounts) -> WordCounts:
        """The characters within the coverage, or the words that have no others."""
        characters = counts.characters()
        alphabet = set(choose_alphabet(characters, [SPACE], self.coverage))
        units = characters.items() if self.description.model_type == "char" else counts.most_common()
        covered = WordCounts({unit: count for unit, count in units if alphabet.issuperset(unit)})
        covered.native.dropped = counts.native.dropped
        return covered

    def save(self, trained: Tokenizer, folder: OutputFolder) -> None:
        specials = [*self.description.pieces_of("unknown"), *self.description.pieces_of("control")]
        with_specials = Tokenizer.from_pipeline(to_pipeline(self.description, shown=specials))
        with_specials.add_special_tokens(specials)
        wrapped = PreTrainedTokenizerFast(tokenizer_object=with_specials, **self._saved_config())
        folder.save(wrapped, {"tokenizer.model": self.description.to_bytes()})


def _reserved(request: TrainingRequest, symbols: list[str], byte_fallback: bool) -> dict[str, str]:
    """The first pieces, with their kinds."""
    kinds = dict.fromkeys(request.for_trainer(*_ROLES.values())["special_tokens"], "control") | {"<unk>": "unknown"}
    for piece in [*kinds, *symbols]:
        if "\0" in piece or piece in ("", SPACE) or piece in BYTE_TOKENS or (piece in kinds and piece in symbols):
            raise InvalidValueError(f"{piece!r:.80} cannot be a special token or a user symbol: it has another use")
    return kinds | dict.fromkeys(symbols, "user_defined") | dict.fromkeys(BYTE_TOKENS * byte_fallback, "byte")


def _without(symbols: list[str]) -> list[pre_tokenizers.PreTokenizer]:
    """Drops the user's symbols, so that nothing is learned from their letters."""
    spelled = ("".join(f"\\x{{{ord(char):x}}}" for char in each) for each in sorted(symbols, key=len, reverse=True))
    return [pre_tokenizers.Split(Regex("|".join(spelled)), "removed")] if symbols else []


def sentencepiece(
    kind: str,
    request: TrainingRequest,
    *,
    character_coverage: float = 0.9995,
    byte_fallback: bool = False,
    split_by_script: bool = True,
    split_digits: bool = False,
    max_piece_length: int = 16,
    user_symbols: Iterable[str] = (),
    normalization: str = "nmt_nfkc",
    keep_spaces: bool = False,
) -> Recipe:
    coverage = share(character_coverage, "character_coverage")
    longest = checks.whole(2, 512)(max_piece_length, "max_piece_length")
    given = checks.items(user_symbols, "user_symbols")
    symbols = [checks.text(symbol, "each user symbol").replace(" ", SPACE) for symbol in given]
    if kind == "word":  # which looks up whole words, with their space
        symbols += [SPACE + symbol for symbol in symbols if symbol]
    kinds = _reserved(request, symbols, checks.flag(byte_fallback, "byte_fallback"))
    if request.vocab_size <= len(kinds):
        raise InvalidValueError(f"vocab_size is {request.vocab_size}, but {len(kinds)} pieces are reserved. Raise it.")
    description = Description(
        list(kinds),
        [0.0] * len(kinds),
        kinds,
        kind,
        charsmap(checks.one_of(*RULE_SETS)(normalization, "normalization")),
        remove_extra_whitespaces=not checks.flag(keep_spaces, "keep_spaces"),
        byte_fallback=byte_fallback,
    )

    options = request.for_trainer(*kinds)
    subwords: dict[str, Any] = {**options, "character_coverage": coverage, "initial_alphabet": [SPACE]}
    trainer: trainers.Trainer
    if kind == "unigram":
        trainer = trainers.UnigramTrainer(unk_token="<unk>", max_piece_length=longest, **subwords)
    elif kind == "bpe":
        trainer = trainers.BpeTrainer(max_token_length=longest + 1, **subwords)
    else:
        trainer, split_by_script, split_digits = trainers.WordLevelTrainer(**options), False, False
    counter = Tokenizer({"unigram": models.Unigram, "bpe": models.BPE}.get(kind, models.WordLevel)())
    counter.normalizer = to_pipeline(description).normalizer
    counter.pre_tokenizer = pre_tokenizers.Sequence([*_without(symbols), _Stretches(split_by_script, split_digits)])
    return SentencePieceRecipe(
        counter,
        trainer,
        _ROLES,
        learns_line_endings=False,
        fills_vocabulary=kind != "char",
        description=description,
        coverage=coverage,
    )
