"""What published rank files leave unsaid: the pattern that splits their text, and their special tokens."""

import codecs
import hashlib
import re

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SIGNS = r" ?[^\s\p{L}\p{N}]+"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_R50K = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"

PATTERNS = {
    "gpt2": _R50K,
    "r50k": _R50K,
    "p50k": _R50K,
    "cl100k": (
        rf"'(?i:[sdmt]|ll|ve|re)|{_LEAD}+\p{{L}}++|\p{{N}}{{1,3}}+|{_SIGNS}+[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
    ),
    "o200k": (
        rf"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}?|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}?"
        rf"|\p{{N}}{{1,3}}|{_SIGNS}[\r\n/]*|{_SPACES}"
    ),
    "llama3": rf"{_CONTRACTION}|{_LEAD}\p{{L}}+|\p{{N}}{{1,3}}|{_SIGNS}[\r\n]*|{_SPACES}",
    "qwen": rf"{_CONTRACTION}|{_LEAD}\p{{L}}+|\p{{N}}|{_SIGNS}[\r\n]*|{_SPACES}",
}
PATTERNS |= {"p50k_edit": _R50K, "o200k_harmony": PATTERNS["o200k"], "llama4": PATTERNS["o200k"]}


def _named(first_id: int, *names: str) -> dict[str, int]:
    """Tokens with consecutive ids. `a_0..2` stands for `a_0 a_1 a_2`."""
    tokens = []
    for name in " ".join(names).split():
        if run := re.fullmatch(r"(\w+_)(\d+)\.\.(\d+)", name):
            tokens += [f"{run[1]}{number}" for number in range(int(run[2]), int(run[3]) + 1)]
        else:
            tokens.append(name)
    return {f"<|{token}|>": id for id, token in enumerate(tokens, first_id)}


_END = _named(50256, "endoftext")
_O200K = _named(199999, "endoftext") | _named(200018, "endofprompt")

# Of the rank files that OpenAI publishes.
SHA256 = {
    "r50k_base": "306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930",
    "p50k_base": "94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069",
    "cl100k_base": "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
    "o200k_base": "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d",
}
# Each encoding that can be loaded by its name, and the rank file that it uses.
RANK_FILES = {
    "r50k_base": "r50k_base",
    "p50k_base": "p50k_base",
    "p50k_edit": "p50k_base",
    "cl100k_base": "cl100k_base",
    "o200k_base": "o200k_base",
    "o200k_harmony": "o200k_base",
}

# By each file's SHA-256, the encodings that use it, with the usual one first. The special tokens are those of
# tiktoken 0.14, of Meta's llama-models 0.3.0, and of Alibaba's qwen-agent 0.0.34.
_PUBLISHED = {
    SHA256["r50k_base"]: {"r50k": _END, "gpt2": _END},
    SHA256["p50k_base"]: {
        "p50k": _END,
        "p50k_edit": _END | _named(50281, "fim_prefix fim_middle fim_suffix"),
    },
    SHA256["cl100k_base"]: {
        "cl100k": _named(100257, "endoftext fim_prefix fim_middle fim_suffix") | _named(100276, "endofprompt")
    },
    SHA256["o200k_base"]: {
        "o200k": _O200K,
        # tiktoken has a second name for endofprompt's id, reserved_200018.
        "o200k_harmony": _named(
            199998,
            "startoftext endoftext reserved_200000..200001 return constrain reserved_200004 channel start end message",
            "reserved_200009..200011 call reserved_200013..200017 endofprompt reserved_200019..201087",
        ),
    },
    "82e9d31979e92ab929cd544440f129d9ecd797b69e327f80f17e1c50d5551b55": {
        "llama3": _named(
            128000,
            "begin_of_text end_of_text reserved_special_token_0..1 finetune_right_pad_id step_id start_header_id",
            "end_header_id eom_id eot_id python_tag image reserved_special_token_2..245",
        )
    },
    "d0bdbaf59b0762c8c807617e2d8ea51420eb1b1de266df2495be755c8e0ed6ed": {
        "llama4": _named(
            200000,
            "begin_of_text end_of_text fim_prefix fim_middle fim_suffix header_start header_end eom eot step",
            "text_post_train_reserved_special_token_0..5 python_start python_end finetune_right_pad",
            "text_post_train_reserved_special_token_8..68 image_start image_end vision_reserved_special_token_0..1",
            "tile_x_separator tile_y_separator vision_reserved_special_token_2..5 image",
            "vision_reserved_special_token_6 patch vision_reserved_special_token_7..1047",
            "reasoning_reserved_special_token_0..7 reasoning_thinking_start reasoning_thinking_end",
            "reserved_special_token_0..903",
        )
    },
    "b2b1b8dfb5cc5f024bafc373121c6aba3f66f9a5a0269e243470a1de16a33186": {
        "qwen": _named(151643, "endoftext im_start im_end extra_0..204")
    },
}


def special_tokens_of(name: str) -> dict[str, int]:
    """Those of an encoding in `RANK_FILES`."""
    return dict(_PUBLISHED[SHA256[RANK_FILES[name]]][name.removesuffix("_base")])


def encodings_of(data: bytes) -> dict[str, dict[str, int]]:
    """The special tokens of each encoding that uses this rank file, by the encoding's name.

    A file is known by its contents, never by its name. A checkout or an editor may have changed its white space.
    """
    lines = filter(None, map(bytes.strip, data.removeprefix(codecs.BOM_UTF8).splitlines()))
    return _PUBLISHED.get(hashlib.sha256(b"\n".join(lines) + b"\n").hexdigest(), {})
