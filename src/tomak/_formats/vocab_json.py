"""GPT-2's two files: vocab.json, which gives each token's id, and merges.txt."""

import re
from pathlib import Path
from typing import Any

from tomak import decoders, processors
from tomak._engine.pipeline import Pipeline
from tomak._formats import Converted, File, families
from tomak._formats.vocab_files import CANNOT_HOLD as CANNOT_HOLD
from tomak._formats.vocab_files import Config, notes_for, read_config, with_tokens
from tomak._support.files import reading
from tomak._text.byte_alphabet import ALPHABET
from tomak.errors import InvalidValueError
from tomak.models import BPE
from tomak.models.base import read_vocab_json
from tomak.processors.template import TemplateItem

_END_OF_TEXT = "<|endoftext|>"
_ROBERTA_TOKENS = ("<s>", "<pad>", "</s>", "<unk>", "<mask>")


def recognizes(head: bytes) -> bool:
    """Either file: the first line of merges, or an object whose first value is an id."""
    return bool(re.match(rb'#version|\s*\{\s*"(?:[^"\\]|\\.)*"\s*:\s*[0-9]+\s*[,}]', head))


def partner(path: Path) -> Path:
    """The merges.txt of a vocab.json, and the reverse. They may share a prefix."""
    for pair in (("vocab.json", "merges.txt"), ("encoder.json", "vocab.bpe")):
        for own, other in (pair, pair[::-1]):
            if path.name.endswith(own):
                return path.with_name(path.name.removesuffix(own) + other)
    return path.with_name("merges.txt" if path.suffix.lower() == ".json" else "vocab.json")


def load(file: File) -> Pipeline:
    given_merges = file.path.name.endswith("merges.txt") or b"#version" in file.head()[:11]
    if not given_merges and not file.folder.find(partner(file.path).name):
        read_vocab_json(file.path)  # for any other kind of file, this is the better error
    other = file.folder.get(partner(file.path).name)
    vocab, merges = (other, file.path) if given_merges else (file.path, other)
    config, tables = read_config(file.folder), BPE.read_file(vocab, merges)
    with reading(f"{vocab} with {merges.name}"):
        return _as_its_family(BPE(*tables), config)


def _as_its_family(model: BPE, config: Config) -> Pipeline:
    """The family that the configuration names; or RoBERTa, if `<s>` and `</s>` have its ids; or else GPT-2."""
    if (family := str(config.get("tokenizer_class"))).startswith("CLIP"):
        return _as_clip(model, config)
    marked = any(token.endswith("</w>") and token != "</w>" for token in model.kernel_vocabulary.tokens())
    if marked or model.token_to_id(ALPHABET[ord(" ")]) is None:
        raise InvalidValueError(
            "this is not a byte-level vocabulary like GPT-2's, and the files do not say how to split text. "
            "Build a Tokenizer around models.BPE.from_file(vocab, merges)."
        )
    prefix = config.get("add_prefix_space") or False
    is_decoder = family.startswith(("GPT2", "Qwen2")) or config.get("add_bos_token")  # OPT has RoBERTa's vocabulary
    if (model.token_to_id("<s>"), model.token_to_id("</s>")) == (0, 2) and not is_decoder:
        pipeline = families.roberta(model, ("</s>", 2), ("<s>", 0), add_prefix_space=prefix)
        return with_tokens(pipeline, _ROBERTA_TOKENS, config, lstrip="<mask>")
    pipeline = (families.qwen2 if family.startswith("Qwen2") else families.gpt2)(model, add_prefix_space=prefix)
    named = [config.token(f"{role}_token", _END_OF_TEXT) for role in ("bos", "eos", "unk", "pad")]
    pipeline = with_tokens(pipeline, [*named, _END_OF_TEXT], config)
    if not config.get("add_bos_token"):
        return pipeline
    if not (bos := [(entry.content, entry.id) for entry in pipeline.added if entry.content == named[0]]):
        raise InvalidValueError(f"add_bos_token is set, but the vocabulary lacks the bos_token {named[0]!r:.80}")
    single: list[Any] = [TemplateItem("SpecialToken", named[0], 0), "$A"]
    pair: list[Any] = [*single, TemplateItem("SpecialToken", named[0], 1), "$B:1"]
    return pipeline._replace(post_processor=processors.TemplateProcessing(single, pair, bos))


def _as_clip(model: BPE, config: Config) -> Pipeline:
    ends = config.token("eos_token", _END_OF_TEXT), config.token("bos_token", "<|startoftext|>")
    if len(found := [(token, id) for token in ends if (id := model.token_to_id(token)) is not None]) < 2:
        raise InvalidValueError(f"the configuration names CLIP, but the vocabulary lacks one of {ends!r:.160}")
    model.end_of_word_suffix, model.unk_token = families.END_OF_WORD, config.token("unk_token", _END_OF_TEXT)
    pipeline = families.clip(model, *found)
    # CLIP's class turns the suffix into a space after decoding. Without that class, the decoder must.
    steps = [decoders.ByteLevel(), decoders.Replace(families.END_OF_WORD, " "), decoders.Strip(" ", right=1)]
    return with_tokens(pipeline._replace(decoder=decoders.Sequence(steps)), ends, config)


def convert(pipeline: Pipeline, path: Path) -> Converted:
    if not isinstance(model := pipeline.model, BPE):
        raise InvalidValueError(f"vocab.json and merges.txt hold a BPE model, and this one is {type(model).__name__}.")
    contents, plain = model.to_files(), BPE(model.get_vocab(), model.merge_pairs())
    vocab, merges = (partner(path), path) if path.name.endswith("merges.txt") else (path, partner(path))
    if vocab == merges:
        raise InvalidValueError(f"Two files are needed, so {path} cannot be the name. Call it vocab.json.")
    try:
        read_back, notes = _as_its_family(plain, Config()), notes_for(pipeline, "GPT-2")
    except InvalidValueError:
        for name in ("unk_token", "fuse_unk", "byte_fallback", "continuing_subword_prefix", "end_of_word_suffix"):
            setattr(plain, name, getattr(model, name))
        read_back = pipeline._replace(model=plain)
        notes = ["The format holds only tokens and merges. The check takes all else from the source, and so must you."]
    return Converted({vocab: contents["vocab.json"], merges: contents["merges.txt"]}, read_back, notes)
