"""How llama.cpp splits text for BPE. A GGUF file holds no pattern, only a name: `tokenizer.ggml.pre`.

These follow llama.cpp where it departs from a model's own tokenizer.json. It knows the case only of ASCII letters,
and no range of characters includes a wide space.
"""

from typing import NamedTuple

from tomak import pre_tokenizers
from tomak._text.regex.pattern import Regex
from tomak.errors import InvalidValueError
from tomak.pre_tokenizers.byte_level import GPT2_WORDS

_CONTRACTION = r"(?:'[sS]|'[tT]|'[rR][eE]|'[vV][eE]|'[mM]|'[lL][lL]|'[dD])"
_LEAD, _SIGN, _LETTER = r"[^\r\n\p{L}\p{N}]?", r"[^\s\p{L}\p{N}]", r"[\p{L}\p{M}]"
_UPPER, _LOWER = r"[\p{L}\p{M}&&[^a-z]]", r"[\p{L}\p{M}&&[^A-Z]]"
_DIGIT, _UP_TO_3, _DIGITS = r"\p{N}", r"\p{N}{1,3}", r"\p{N}+"
_LAST_SPACES = r"\s+(?!\S)|\s+"
_SPACES = rf"\s*[\r\n]+|{_LAST_SPACES}"
_SIGNS, _SIGNS_AND_SLASH = rf" ?{_SIGN}+[\r\n]*", rf" ?{_SIGN}+[\r\n/]*"
_LINES, _THREE_DIGITS = r"[^\n]+|\n+", "[0-9][0-9][0-9]"
_KANJI_AND_KANA = r"[\x{4e00}-\x{9fa5}\x{3040}-\x{30ff}]+"
_ASIAN = r"[\x{800}-\x{9fa5}\x{ac00}-\x{d7ff}&&\S]+"
_HAN = r"\x{3400}-\x{4dbf}\x{4e00}-\x{9fff}\x{f900}-\x{faff}\x{20000}-\x{2a6df}\x{2a700}-\x{2ebef}\x{2f800}-\x{2fa1f}"
_CLAUSES = r" ?[^()|\s.,!?…。，、।۔،]+"
# Cuts that group digits in threes from the right. They fall only after a match, or only before one.
_AFTER_GROUP, _BEFORE_GROUP = r"\p{N}(?=(?:\p{N}{3})*(?!\p{N}))", r"[0-9]{3}(?=(?:[0-9]{3})*(?![0-9]))"
_BEHAVIORS = {_AFTER_GROUP: "merged_with_previous", _BEFORE_GROUP: "merged_with_next"}
# DeepSeek's first model lists the letters that have a case, all but these.
_LEFT_OUT = (
    r"\x{560}-\x{588}\x{10c7}-\x{10ff}\x{1c80}-\x{1c8f}\x{2d00}-\x{2d2d}\x{a790}-\x{ab6f}\x{10570}-\x{105bf}"
    r"\x{10d50}-\x{10d8f}\x{16e40}-\x{1dfff}"
)
_CASED = rf"\s?[\p{{Lu}}\p{{Ll}}\p{{Lt}}&&[^{_LEFT_OUT}]]+"
_AFMOE_SCRIPTS = (
    r"[\x{e40}-\x{eff}\x{1000}-\x{109f}\x{1100}-\x{11ff}\x{1780}-\x{17ff}\x{2f00}-\x{2fdf}\x{3040}-\x{30ff}"
    r"\x{3400}-\x{4dbf}\x{4e00}-\x{d7ff}\x{e000}-\x{faff}\x{ff65}-\x{ff9f}]+"
)
_YOUTU_SCRIPTS = (
    r"[\x{ac00}-\x{d7a3}\x{3131}-\x{318e}]+|[！…“”‘’—：；，\x{3001}-\x{303f}\x{fe30}-\x{fe4f}]+"
    rf"|[\x{{3105}}-\x{{312f}}]+|{_KANJI_AND_KANA}"
)


def _words(digits: str, letters: str = r"\p{L}+", signs: str = _SIGNS, spaces: str = _SPACES) -> str:
    """The pattern of GPT-4, which most later models vary."""
    return f"{_CONTRACTION}|{_LEAD}{letters}|{digits}|{signs}|{spaces}"


def _cased_words(digits: str, ending: str = "") -> str:
    """The pattern of GPT-4o, which starts a word at a capital."""
    words = f"{_LEAD}{_UPPER}*{_LOWER}+{ending}|{_LEAD}{_UPPER}+{_LOWER}*{ending}"
    return f"{words}|{digits}|{_SIGNS_AND_SLASH}|{_SPACES}"


_ANY_CASE = f"{_LEAD}{_LETTER}+{_CONTRACTION}?"
_DEEPSEEK_WORDS = rf"[!-/:-@\[-`{{-~][A-Za-z]+|[^\r\n\p{{L}}\p{{P}}\p{{S}}]?{_LETTER}+| ?[\p{{P}}\p{{S}}]+"
_DEEPSEEK_3 = rf"{_DEEPSEEK_WORDS}[\r\n]*|{_SPACES}"
_JAIS_SPACES = "|".join(rf"\s{{{count}}}(?!\S)" for count in (512, 256, 128, 64, 32, 16, 8, 4, "1,2"))
_KIMI_LETTER = rf"[\p{{L}}&&[^{_HAN}]]"

# The names that share their patterns, and the patterns. Each one splits further what those before it have left.
_PATTERNS = {
    "default": [r"[\p{P}$+<=>^~|]+", GPT2_WORDS, _DIGITS, _THREE_DIGITS],
    "falcon": [r"[\p{P}$+<=>^~|`]+", GPT2_WORDS, _THREE_DIGITS],
    (
        "gpt-2 phi-2 mpt olmo jais trillion granite-docling exaone4 gigachat a.x-4.0 mellum modern-bert roberta-bpe "
        "jina-es jina-de jina-v1-en jina-v2-es jina-v2-de jina-v2-code"
    ): [GPT2_WORDS],
    "starcoder refact command-r smollm codeshell exaone minerva-7b mellum2": [_DIGIT, GPT2_WORDS],
    (
        "llama3 llama-v3 llama-bpe falcon3 falcon-h1 midm-2.0 jina-v5-nano lfm2 dbrx smaug-bpe chatglm-bpe glm4 glm5"
    ): [_words(_UP_TO_3)],
    (
        "qwen2 deepseek-r1-qwen kormo f2llmv2 domyn-edge megrez stablelm2 hunyuan solar-open grok-2 "
        "bailingmoe bailingmoe2 llada-moe"
    ): [_words(_DIGIT)],
    "qwen35": [_words(_DIGIT, f"{_LETTER}+", r" ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*")],
    "jais-2": [_words(_UP_TO_3, spaces=rf"\s*[\r\n]+|{_JAIS_SPACES}|\s")],
    "k2-horizon": [_words(_UP_TO_3, r"[\p{L}\p{M}\x{200c}\x{200d}]+")],
    "seed-coder": [_words(_DIGIT, signs=f" ?{_SIGN}+")],
    "exaone-moe": [_words(_DIGIT, rf"\p{{L}}{_LETTER}*(?: \p{{L}}{_LETTER}*)*", rf" ?{_SIGN}+[\r\n/]?")],
    "laguna": [_LINES, _words(_DIGIT)],
    "minicpm5": [_UP_TO_3, _words(_DIGITS)],
    "ufakzeka": [_words(_DIGIT).removeprefix(f"{_CONTRACTION}|")],
    "kimi-k2": [f"[{_HAN}]+|{_LEAD}{_KIMI_LETTER}+{_CONTRACTION}?|{_UP_TO_3}|{_SIGNS}|{_SPACES}"],
    "tekken pixtral nemotron-3.5-embed": [_cased_words(_DIGIT)],
    "tekken-num3": [_cased_words(r"\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))|\p{N}{1,2}")],
    "gpt-4o llama4 kanana2 talkie inkling2 minimax-m2 granite-embed-multi-97m": [
        _cased_words(_UP_TO_3, f"{_CONTRACTION}?")
    ],
    "tiny_aya cohere2moe": [_AFTER_GROUP, f"{_ANY_CASE}|{_UP_TO_3}|{_SIGNS_AND_SLASH}|{_SPACES}"],
    "youtu": [_YOUTU_SCRIPTS, f"{_ANY_CASE}|{_DIGIT}|{_SIGNS_AND_SLASH}|{_SPACES}"],
    "flint": [_UP_TO_3, _KANJI_AND_KANA, rf"{_ANY_CASE}| ?[\p{{P}}\p{{S}}]+[\r\n]*|{_SPACES}"],
    "deepseek-llm": [r"[\r\n]", _CASED, r"\s?[!-/:-~！-／：-～‘-‟、。]+", r"\s+\z", _ASIAN, _DIGITS],
    "deepseek-coder": [r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", _ASIAN, _DIGIT],
    "deepseek-v3 hunyuan-dense joyai-llm hy_v4": [_UP_TO_3, _KANJI_AND_KANA, _DEEPSEEK_3],
    "spark2_5": [_UP_TO_3, _KANJI_AND_KANA, rf"{_DEEPSEEK_WORDS}|[\r\n]|{_LAST_SPACES}", _DIGIT],
    "afmoe": [_AFTER_GROUP, _AFMOE_SCRIPTS, _DEEPSEEK_3],
    "poro-chat bloom gpt3-finnish": [_CLAUSES],
    "viking": [_CLAUSES, _DIGIT],
    "superbpe": [_DIGITS, _BEFORE_GROUP],
    "zonos3": [rf"{_UP_TO_3}| ?{_SIGN}{{2,}}[\r\n/]*| +(?!\S)"],
    "chameleon": [
        "<sentinel:[0-9]+>", "IMGIMG[A-I]{1,4}Z", r"[\t\n]|    |  ", _DIGIT, r"[\p{P}!-/:-@\[-`{-~]", GPT2_WORDS
    ],
    "gemma4 granite-embed-multi-311m sarvam-moe domyn-small": [_LINES],
}  # fmt: skip
_BY_NAME = {name: patterns for names, patterns in _PATTERNS.items() for name in names.split()}
_WITH_BOS = (
    "llama3 llama-v3 llama-bpe falcon3 falcon-h1 midm-2.0 jina-v5-nano lfm2 tekken pixtral tekken-num3 "
    "nemotron-3.5-embed"
)
_WHOLE_WORDS = f"{_WITH_BOS} minicpm5 youtu glm4 glm5 inkling2 granite-embed-multi-97m"
NAMES = tuple(_BY_NAME)


class NamedSplitting(NamedTuple):
    blocks: list[pre_tokenizers.PreTokenizer]
    in_bytes: bool  # or else in characters, with `▁` for a space
    ignore_merges: bool
    adds_bos: bool  # unless the file says otherwise


def splitting_named(name: str) -> NamedSplitting:
    if (patterns := _BY_NAME.get(name)) is None:
        raise InvalidValueError(
            f"tokenizer.ggml.pre is {name!r:.80}, a way of splitting text that tomak does not know. "
            "Load the model's tokenizer.json instead."
        )
    blocks: list[pre_tokenizers.PreTokenizer] = [
        pre_tokenizers.Split(Regex(pattern), _BEHAVIORS.get(pattern, "isolated")) for pattern in patterns
    ]
    if in_bytes := patterns != [_LINES]:
        blocks.append(pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False))
    return NamedSplitting(blocks, in_bytes, name in _WHOLE_WORDS.split(), name in [*_WITH_BOS.split(), "chameleon"])
