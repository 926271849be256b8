"""Targets for the kernel's loops over text. Each keeps a pool of tokenizers or regexes, so an input builds nothing."""

import copy
import random
from functools import cache

import fuzz_seeds as seeds
from fuzz_checks import REFUSED, Target, attempt, bare, ids_of, same, streamed, uncached
from support.random_pipelines import DIGIT_STAGES, FROM_THE_RIGHT, LINE_BREAKS, random_tokenizer
from support.random_regexes import random_regex

import tomak
from tomak import Regex, _kernel, normalizers, processors
from tomak._steps.backtracking import native_backtracker
from tomak._text.regex.pattern import compiled

_REGEXES = [*FROM_THE_RIGHT, *DIGIT_STAGES, LINE_BREAKS, r"(a|b?)+\1", r"(?<=a\w*)1", r"(?<!(?:a|b1)+)\s"]
_SEARCHED = "aab11  \nc-é٣\r中_🧭"
_RUNS = "가각한국어나국어中文字丰かがカー文字"
_AMONG_RUNS = _RUNS + "\u11a8\u3099ﾞ\u0301Aa'1 \n\u200b\u1100々🧭"


def _spelled(data, alphabet):
    """A character for each byte, so that no input is wasted on UTF-8."""
    return data.decode("latin-1").translate(alphabet * (256 // len(alphabet) + 1))


@cache
def _engines(number):
    regex = Regex(_REGEXES[number] if number < len(_REGEXES) else random_regex(random.Random(number)))
    chosen = [step.native() for step in normalizers.Replace(regex, "§").kernel_steps()]
    return compiled(regex), chosen, [_kernel.replace_step(native_backtracker(compiled(regex)), "§")]


def regex_search(data):
    """The number of a regex, and a text. The automaton and the backtracker find what the `regex` module does."""
    pattern, *engines = _engines(sum(data[:1]) % 128)
    text, kept, at = _spelled(data[1:], _SEARCHED), [], 0
    for start, end in pattern.matches(text):
        kept.append(text[at:start])
        at = end
    for steps in engines:
        same(_kernel.normalize(steps, [text]), ["§".join([*kept, text[at:]])], (pattern.source, text))


def _text_with_runs(rng):
    return "".join(rng.choices(_RUNS * 3 + _AMONG_RUNS, k=20))


@cache
def cutting(number):
    """A tokenizer that knows some Korean and Chinese, and its twin that never cuts."""
    is_usual = number < len(seeds.SMALL_FAMILIES)
    tokenizer = seeds.pipeline(number) if is_usual else random_tokenizer(random.Random(number), _text_with_runs)
    return (tokenizer := bare(copy.copy(tokenizer))), uncached(tokenizer)


def inner_cuts(data):
    """The number of a tokenizer, and a text. It may be moved to where the cutter's first window ends."""
    number, text = sum(data[:1]), _spelled(data[1:], _AMONG_RUNS)
    tokenizer, reference = cutting(number % 32)
    text = "x " * 500 * (number >= 248) + text
    same(attempt(lambda: tokenizer.encode(text).ids), ids_of(reference, text), text)


@cache
def _callers(number):
    """A tokenizer with a template, and the pretrained class around it."""
    tokenizer = copy.copy(seeds.pipeline(number))
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A <s>:1", special_tokens=[("<s>", 1)])
    tokenizer.add_tokens(["<new>"])
    wrapped = tomak.PreTrainedTokenizerFast(tokenizer_object=tokenizer)
    if number % 2:
        tokenizer.enable_truncation(3 + number)
    return tokenizer, wrapped, {id: token for token, id in tokenizer.get_vocab().items()}


_KEYWORDS = [{}, {"truncation": True, "max_length": 5}, {"return_special_tokens_mask": True}, {"padding": False}]


def tiny_calls(data):
    """The number of a tokenizer, that of a call, and its text or ids. The kernel's answer is held to the long way's."""
    number, call = data[:2].ljust(2, b"\0")
    tokenizer, wrapped, tokens = _callers(number % len(seeds.SMALL_FAMILIES))
    text, ids, flag = data[2:].decode(errors="ignore"), [byte * (1 + call // 128) for byte in data[2:]], bool(call & 8)
    match call % 8:
        case 0:
            expected = tokenizer.encode_batch([text], add_special_tokens=flag)[0].ids
            same(tokenizer.encode(text, add_special_tokens=flag).ids, expected, text)
        case 1 | 2:
            same([tokenizer.decode(ids, skip_special_tokens=flag)], tokenizer.decode_batch([ids], flag), ids)
        case 3:
            if not tokenizer.program.decoding.reason:
                same(streamed(tokenizer, ids, flag), tokenizer.decode(ids, flag), ids)
        case 4 | 5:
            same(list(map(tokenizer.id_to_token, ids)), list(map(tokens.get, ids)), ids)
            same(tokens.get(tokenizer.token_to_id(text)), text if text in tokens.values() else None, text)
            known = list(filter(None, map(tokens.get, ids)))
            same(wrapped.convert_tokens_to_string(known), tokenizer.decoder.decode(known), known)
        case 6:
            _check_places(tokenizer.encode(text, add_special_tokens=False), call // 8)
        case 7:
            keywords = _KEYWORDS[call // 8 % 4]
            if (rows := attempt(wrapped, [text], **keywords)) is not REFUSED:
                same(dict(wrapped(text, **keywords)), {name: row for name, [row] in rows.items()}, text)


def _check_places(encoding, place):
    offsets, words = encoding.offsets, encoding.word_ids
    holder = next((token for token, (start, end) in enumerate(offsets) if start <= place < end), None)
    own = [token for token, word in enumerate(words) if word == place]
    for _ in ("in Python", "in the kernel"):
        same(encoding.char_to_token(place), holder, offsets)
        same(encoding.token_to_chars(place), offsets[place] if place < len(offsets) else None, offsets)
        same(encoding.word_to_tokens(place), (own[0], own[-1] + 1) if own else None, words)


def _numbered(count):
    rng = random.Random(0)
    return lambda: [bytes([number]) + rng.randbytes(10) for number in range(count)]


def _calls():
    return [bytes([number, call]) + "in the 한국어".encode() for number in range(9) for call in range(8)]


LOOPS = {
    "regex_search": Target(regex_search, _numbered(128), None, 11),  # some regexes take exponential time
    "inner_cuts": Target(inner_cuts, _numbered(32), None, 32),
    "tiny_calls": Target(tiny_calls, _calls, None, 24, words=("<s>", "<new>", "한", "🧭")),
}
