"""BPE on bytes, from GPT-2's to Llama 3's and o200k's, and with tokens that span words."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tomak import models, normalizers, pre_tokenizers, processors, trainers
from tomak._formats import families
from tomak._formats.encodings import PATTERNS
from tomak._support import checks
from tomak._text.regex.pattern import Regex
from tomak._training.recipes.recipe import Recipe, TrainingRequest
from tomak._training.recipes.standard import digit_cuts, first_cuts
from tomak.errors import InvalidValueError
from tomak.tokenizer import Tokenizer
from tomak.trainers.counting import WordCounts
from tomak.trainers.superwords import SuperwordTrainer

Cuts = list[pre_tokenizers.PreTokenizer]

_END = "<|endoftext|>"
_DIGITS = {"1": r"\p{N}", "3": r"\p{N}{1,3}", "3-right": r"\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))"}
_OWN_DIGITS = {"gpt2": r" ?\p{N}+", "llama3": _DIGITS["3"], "qwen": _DIGITS["1"], "o200k": _DIGITS["3"]}
_SIGNS_OR_INDENT = r" ?[^\s\p{L}\p{N}]{2,}[\r\n/]*| +(?!\S)"  # what SuperBPE keeps apart, beside digits


@dataclass(kw_only=True)
class SuperwordRecipe(Recipe):
    """The result has only the cuts of `tokenizer`. Those of `by_words` bound the first tokens."""

    trainer: SuperwordTrainer
    by_words: Tokenizer

    def cutters(self) -> list[Tokenizer]:
        return [self.tokenizer, self.by_words]

    def learn(self, counts: Sequence[WordCounts]) -> Tokenizer:
        self.trainer.words = counts[1]
        return super().learn(counts)


def _isolating(pattern: str) -> pre_tokenizers.PreTokenizer:
    return pre_tokenizers.Split(Regex(pattern), "isolated")


def _word_cuts(pattern: str, digits: str | None) -> Cuts:
    """GPT-2's pattern is left to ByteLevel. The other named ones stay one regex, which converters expect."""
    if pattern in _OWN_DIGITS and pattern != "gpt2":
        own = _OWN_DIGITS[pattern]
        return [_isolating(PATTERNS[pattern].replace(f"|{own}|", f"|{digits or own}|"))]
    if pattern != "gpt2" and re.fullmatch(r"[\w-]*", pattern):
        raise InvalidValueError(f"pattern must be {', '.join(_OWN_DIGITS)} or a regex, not {pattern!r:.80}")
    return [_isolating(each) for each in (digits, None if pattern == "gpt2" else pattern) if each]


def _cutting(cuts: Cuts, lowercase: bool, *, gpt2_pattern: bool) -> Tokenizer:
    tokenizer = Tokenizer.from_pipeline(families.gpt2(models.BPE()))
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=gpt2_pattern)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*cuts, to_bytes]) if cuts else to_bytes
    tokenizer.normalizer = normalizers.Lowercase() if checks.flag(lowercase, "lowercase") else None
    return tokenizer


def _special_tokens(request: TrainingRequest, bos: str | None, eos: str, reserved: int) -> list[str]:
    for name, token in {"bos_token": bos, "eos_token": eos}.items():
        if token is not None and not checks.text(token, name):
            raise InvalidValueError(f"{name} cannot be empty")
    if checks.whole()(reserved, "reserved") and reserved + 256 >= request.vocab_size:
        raise InvalidValueError(
            f"reserved is {reserved:,}, which leaves no room beside the 256 bytes. Raise vocab_size."
        )
    named = dict.fromkeys([bos or eos, eos, *request.special_tokens])
    spares = (f"<|reserved_special_token_{number}|>" for number in range(reserved + len(named)))
    return [*named, *[token for token in spares if token not in named][:reserved]]


def _starting_with(token: str, id: int) -> processors.PostProcessor:
    """As in Llama 3. The parts are spelled out because a token may hold a space, a colon or a dollar sign."""
    starts: list[Any] = [{"SpecialToken": {"id": token, "type_id": type_id}} for type_id in (0, 1)]
    template = processors.TemplateProcessing([starts[0], "$A"], [starts[0], "$A", starts[1], "$B:1"], [(token, id)])
    return processors.Sequence([processors.ByteLevel(trim_offsets=False), template])


def byte_bpe(
    request: TrainingRequest,
    *,
    min_frequency: int = 2,
    lowercase: bool = False,
    split_digits: bool = False,
    morphemes: bool = False,
    pattern: str = "gpt2",
    digits: int | str | None = None,
    max_token_length: int | None = None,
    reserved: int = 0,
    bos_token: str | None = None,
    eos_token: str = _END,
    superword_after: int | None = None,
) -> Recipe:
    number = None if digits is None else _DIGITS.get(str(digits))
    if digits is not None and number is None:
        raise InvalidValueError(f"digits must be one of {', '.join(_DIGITS)}, not {digits!r:.80}")
    if split_digits and number:
        raise InvalidValueError("split_digits and digits both say how to cut numbers. Give only digits.")
    longest = checks.optional(checks.whole(2))(max_token_length, "max_token_length")
    specials = _special_tokens(request, bos_token, checks.text(eos_token, "eos_token"), reserved)
    options: dict[str, Any] = request._asdict() | {
        "special_tokens": specials,
        "min_frequency": min_frequency,
        "initial_alphabet": pre_tokenizers.ByteLevel.alphabet(),
        "max_token_length": longest and longest + 1,  # the trainer's tokens are shorter than its limit
    }
    config = {"bos_token": bos_token or eos_token, "eos_token": eos_token}
    first = [*first_cuts(morphemes, keep_spaces=True), *digit_cuts(split_digits)]
    words = _word_cuts(checks.text(pattern, "pattern"), number)

    if superword_after is None:
        tokenizer = _cutting(first + words, lowercase, gpt2_pattern=pattern == "gpt2")
        recipe = Recipe(tokenizer, trainers.BpeTrainer(**options), config)
    else:
        if morphemes:
            raise InvalidValueError("morphemes keeps tokens within a word, so it does not go with superword_after.")
        if not len(specials) + 256 <= checks.whole()(superword_after, "superword_after") < request.vocab_size:
            raise InvalidValueError(
                f"superword_after is {superword_after:,}. It must be below the vocab_size of {request.vocab_size:,}, "
                f"and at least the {len(specials) + 256:,} bytes and special tokens."
            )
        number = number or _OWN_DIGITS.get(pattern, _DIGITS["3"])
        lines = pre_tokenizers.Split(Regex(r"[\r\n]+"), "merged_with_previous")
        stretches = [*first, lines, _isolating(f"{number}|{_SIGNS_OR_INDENT}")]
        # Words are cut within the stretches, so that the result can use every token that is learned from them.
        by_words = _cutting(stretches + words, lowercase, gpt2_pattern=pattern == "gpt2")
        trainer = SuperwordTrainer(**options)
        trainer.word_tokens = superword_after
        recipe = SuperwordRecipe(
            _cutting(stretches, lowercase, gpt2_pattern=False), trainer=trainer, config=config, by_words=by_words
        )
    if bos_token is not None:
        recipe.tokenizer.post_processor = _starting_with(bos_token, 0)
    return recipe
