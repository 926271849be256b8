"""Checks of a tokenizer. Each yields findings only for what changes a text's ids, or the text that comes back."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import normalize

from tomak._text.byte_alphabet import ALPHABET
from tomak.errors import InvalidValueError
from tomak.models import BPE, Unigram
from tomak.models.base import BYTE_TOKENS
from tomak.tokenizer import Tokenizer
from tomak.tokenizer.tools import bare, unknown_id

_UTF8_BYTES = [byte for byte in range(0xF5) if byte not in (0xC0, 0xC1)]  # the others occur in no text
_PROBES = {
    "capitals": "Hello World",
    "punctuation": "don't stop (a.b), ok?",
    "digits": "3.14 and 2048",
    "runs of spaces": "a   b",
    "a leading space": " a",
    "a trailing space": "a ",
    "newlines": "a\nb\r\n",
    "tabs": "a\tb",
    "code": "if (a < b) { c[0] = ~d; }",
    "accents": "café Größe",
    "combining marks": "cafe\u0301",
    "compatibility characters": "ﬁ x²",
    "Cyrillic": "привет",
    "Korean": "한국어",
    "Chinese": "中文",
    "emoji": "🧭",
}


class Finding(NamedTuple):
    """A warning. `code` names its kind for programs, and `examples` lists every case."""

    code: str
    message: str
    examples: list[str]


def find_faults(tokenizer: Tokenizer) -> list[Finding]:
    checks = (_unknown_token, _missing_bytes, _unreachable_tokens, _ids, _template, _saved_limits, _round_trip)
    return [finding for check in checks for finding in check(tokenizer)]


def _unknown_token(tokenizer: Tokenizer) -> Iterator[Finding]:
    model, token = tokenizer.model, getattr(tokenizer.model, "unk_token", None)
    if unknown_id(tokenizer) is not None:
        return
    if token is not None or isinstance(model, Unigram):
        message = "The vocabulary lacks the unknown token, so a text that needs it is an error."
        yield Finding("no_unknown_token", message, [] if token is None else [repr(token)])
    elif isinstance(model, BPE) and not model.byte_fallback and not tokenizer.to_pipeline().is_byte_level:
        message = "There is no unknown token and no byte fallback, so unknown characters vanish without a trace."
        yield Finding("no_unknown_token", message, [])


def _missing_bytes(tokenizer: Tokenizer) -> Iterator[Finding]:
    model = tokenizer.model
    if tokenizer.to_pipeline().is_byte_level:
        spellings = [[ALPHABET[byte]] for byte in range(256)]
    elif getattr(model, "byte_fallback", False):
        spellings = [[BYTE_TOKENS[byte], *[chr(byte)] * (byte < 0x80)] for byte in range(256)]
    else:
        return
    if missing := [byte for byte in _UTF8_BYTES if all(model.token_to_id(each) is None for each in spellings[byte])]:
        message = "Some bytes have no token, so characters that contain them are lost or unknown."
        yield Finding("missing_bytes", message, [f"0x{byte:02X}" for byte in missing])


def _unreachable_tokens(tokenizer: Tokenizer) -> Iterator[Finding]:
    """BPE can give a token only if that is what it makes of the token's own characters."""
    model = tokenizer.model
    if not isinstance(model, BPE) or model.ignore_merges:
        return
    prefix, suffix = model.continuing_subword_prefix or "", model.end_of_word_suffix or ""
    exempt = {
        model.unk_token,
        *(entry.content for entry in tokenizer.to_pipeline().added),
        *(BYTE_TOKENS if model.byte_fallback else ()),
    }
    exempt.update(getattr(model, "piece_kinds", ()))  # SentencePiece's control, user-defined and unused pieces
    tokens = {
        token: id
        for token, id in model.get_vocab().items()
        if token not in exempt and len(token.removeprefix(prefix).removesuffix(suffix)) > 1
    }
    made = set(model.merge_results)
    if not (prefix or suffix or model.dropout):  # otherwise a token's characters alone do not tell
        merged = {token: id for token, id in tokens.items() if id in made}
        try:
            rows = Tokenizer(model).encode_ids(merged)
            made = {id for id, row in zip(merged.values(), rows, strict=True) if row.tolist() == [id]}
        except InvalidValueError:  # the unknown token is missing, which has its own finding
            pass
    if unreachable := [f"{id} {token!r}" for token, id in tokens.items() if id not in made]:
        message = "No merge reaches some tokens, so no text becomes them, and a model learns nothing about them."
        yield Finding("unreachable_tokens", message, unreachable)


def _ids(tokenizer: Tokenizer) -> Iterator[Finding]:
    vocab = tokenizer.get_vocab()
    uses = Counter(vocab.values())
    if shared := [f"{id} {token!r}" for token, id in vocab.items() if uses[id] > 1]:
        yield Finding("shared_ids", "Some tokens share an id, and decoding cannot tell them apart.", shared)
    if (rows := max(uses, default=-1) + 1) > len(uses):
        message = f"The ids have gaps: an embedding matrix needs {rows:,} rows for these {len(uses):,} ids."
        yield Finding("id_gaps", message, [])


def _template(tokenizer: Tokenizer) -> Iterator[Finding]:
    if tokenizer.post_processor is None:
        return
    empty = bare(tokenizer).encode("")
    wrong: dict[str, None] = {}
    for pair in (None, empty):
        framed = tokenizer.post_processor.process(empty, pair)
        wrong |= {
            f"{token!r} is inserted as {id}, which is {tokenizer.id_to_token(id)!r}": None
            for token, id in zip(framed.tokens, framed.ids, strict=True)
            if tokenizer.token_to_id(token) != id
        }
    if wrong:
        yield Finding("template_ids", "The post-processor's ids differ from the vocabulary's.", list(wrong))


def _saved_limits(tokenizer: Tokenizer) -> Iterator[Finding]:
    pipeline = tokenizer.to_pipeline()
    if cut := pipeline.truncation:
        yield Finding("truncation", f"encode cuts texts to {cut.max_length:,} tokens, until no_truncation().", [])
    if (pad := pipeline.padding) and pad.length:
        yield Finding("padding", f"encode pads texts to {pad.length:,} tokens, until no_padding().", [])


def _round_trip(tokenizer: Tokenizer) -> Iterator[Finding]:
    whole, changed = bare(tokenizer), []
    for name, text in _PROBES.items():
        try:
            back = whole.decode(whole.encode(text).ids, skip_special_tokens=False)
        except InvalidValueError:
            changed.append(f"{name}: {text!r} cannot be encoded")
            continue
        if back != text:
            spell = ascii if normalize("NFC", back) == normalize("NFC", text) else repr  # or both would look alike
            changed.append(f"{name}: {spell(text)} comes back as {spell(back)}")
    if changed:
        advice = " The tokenizer has no decoder." * (tokenizer.decoder is None)
        message = f"{len(changed)} of {len(_PROBES)} sample texts do not decode back.{advice}"
        yield Finding("round_trip", message, changed)
