"""Chooses the class for a saved tokenizer."""

from __future__ import annotations

import re
from typing import Any

from tomak._support.files import PathLike
from tomak.errors import InvalidTypeError, InvalidValueError, MissingFileError
from tomak.pretrained import _families as families
from tomak.pretrained import _pieces
from tomak.pretrained._fast import PreTrainedTokenizerFast
from tomak.pretrained._folder import SavedTokenizer

Family = type[PreTrainedTokenizerFast]

# Class names and model types, in lower case, without punctuation or a final "Tokenizer".
_KINDS: dict[Family, str] = {
    PreTrainedTokenizerFast: "pretrained tokenizersbackend modernbert",
    families.BertTokenizer: "bert distilbert electra convbert mobilebert squeezebert ernie layoutlm lxmert",
    families.GPT2Tokenizer: "gpt2 gptj gptneo gptbigcode gptneox starcoder2",
    families.RobertaTokenizer: "roberta bart longformer led mvp data2vectext",
    families.XLMRobertaTokenizer: "xlmroberta xlmrobertaxl xmod",
    families.T5Tokenizer: "t5 mt5 longt5 umt5 switchtransformers",
    families.XLNetTokenizer: "xlnet",
    families.CodeGenTokenizer: "codegen phi",
    families.Qwen2Tokenizer: "qwen2 qwen2moe qwen3 qwen3moe",
    families.LlamaTokenizer: "llama mistral mixtral",
}
_FAMILY_OF = {kind: family for family, kinds in _KINDS.items() for kind in kinds.split()}
# Where a model differs from the class that runs it.
_PECULIAR: dict[str, dict[str, Any]] = {
    "distilbert": {"model_input_names": ["input_ids", "attention_mask"]},
    **dict.fromkeys(("albert", "deberta", "debertav2"), families.WITH_TYPE_IDS),
    **dict.fromkeys(("gemma", "codellama", "bloom", "cohere"), {"padding_side": "left"}),  # noqa: RUF024
}
_USUAL_SPELLINGS = {
    "bos_token": ("<s>", "<bos>"),
    "eos_token": ("</s>", "<eos>"),
    **{f"{role}_token": (f"[{role.upper()}]", f"<{role}>") for role in ("unk", "sep", "pad", "cls", "mask")},
}


class AutoTokenizer:
    def __init__(self) -> None:
        raise InvalidTypeError("Call AutoTokenizer.from_pretrained(name_or_folder) to get a tokenizer.")

    @staticmethod
    def from_pretrained(pretrained_model_name_or_path: PathLike, **options: Any) -> PreTrainedTokenizerFast:
        """Load the tokenizer of a model from a folder or the Hub. No code from there is ever run.

        `revision`, `subfolder`, `token`, `cache_dir`, `local_files_only` and `force_download` say where to look.
        Other keywords override the saved settings.
        """
        asked = options.pop("tokenizer_type", None)
        folder = SavedTokenizer(pretrained_model_name_or_path, options)
        declared = asked or folder.declared_kind()
        kind = re.sub(r"tokenizer(fast)?\W*$|[^a-z0-9]", "", (declared or "").lower())
        # Like transformers, take a known class in place of the repository's unless its code is asked for.
        if (own := folder.own_class()) and not asked and (options.get("trust_remote_code") or kind not in _FAMILY_OF):
            raise InvalidValueError(
                f"{folder.source} names a class of its own under auto_map, {own!r:.80}, and tomak never runs a "
                "repository's code. Load it with transformers. If its tokenizer.json is all that you need, "
                "call PreTrainedTokenizerFast.from_pretrained."
            )
        if declared is None:
            return _family_by_files(folder)._from_folder(folder)
        folder.config = _PECULIAR.get(kind, {}) | folder.config
        if kind in _FAMILY_OF:
            return _FAMILY_OF[kind]._from_folder(folder)
        if folder.find("tokenizer.json") is None:
            raise MissingFileError(
                f"{folder.source} has no tokenizer.json, and tomak cannot build a tokenizer for {declared!r:.80} from "
                "other files; it never runs a repository's code. If it works like a known family, use that class."
            )
        return _with_usual_names(PreTrainedTokenizerFast._from_folder(folder))


def _family_by_files(folder: SavedTokenizer) -> Family:
    if folder.find("tokenizer.json"):
        return PreTrainedTokenizerFast
    for family in _KINDS:
        files = folder.files(family.vocab_files_names)
        if not files or None in files.values():
            continue
        if folder.file and folder.file.suffix == ".model" and folder.file.name not in family.vocab_files_names.values():
            continue
        if family is families.T5Tokenizer and "<eod>" in _pieces.read(files["vocab_file"]).kinds:
            return families.XLNetTokenizer  # the two give their files the same name
        return family
    if folder.file:
        raise InvalidValueError(f"{folder.file} does not tell its family. Load it with a class such as T5Tokenizer.")
    raise MissingFileError(
        f"{folder.source} has no vocabulary: "
        "no tokenizer.json, vocab.txt, vocab.json with merges.txt, or SentencePiece model."
    )


def _with_usual_names(tokenizer: PreTrainedTokenizerFast) -> PreTrainedTokenizerFast:
    """A class that we lack would name its special tokens by default. If no file does, go by their spelling."""
    if not tokenizer.special_tokens_map:
        special = {token.content for token in tokenizer.added_tokens_decoder.values() if token.special}
        for name, spellings in _USUAL_SPELLINGS.items():
            setattr(tokenizer, name, next((spelling for spelling in spellings if spelling in special), None))
    return tokenizer
