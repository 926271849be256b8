"""The recipes that have a pre-tokenizer. A function's keywords are the recipe's options."""

from typing import Any

from tomak import decoders, models, normalizers, pre_tokenizers, trainers
from tomak._engine.pipeline import Pipeline
from tomak._formats import families
from tomak._support import checks
from tomak._text.regex.pattern import Regex
from tomak._training.recipes.recipe import Recipe, TrainingRequest
from tomak.tokenizer import Tokenizer

UNKNOWN, PAD = "<unk>", "<pad>"
_ROLES = {"unk_token": UNKNOWN, "pad_token": PAD}
_SEQUENCE_ROLES = _ROLES | {"bos_token": "<s>", "eos_token": "</s>"}
_RUNS = r"▁?[\p{L}\p{M}]+|▁?\p{N}+|▁?[^▁\s\p{L}\p{M}\p{N}]+|▁+(?![^▁])|▁|\s+"  # letters, digits, marks or spaces


def _assemble(
    model: models.Model,
    cleaning: list[normalizers.Normalizer],
    cutting: list[pre_tokenizers.PreTokenizer],
    decoder: decoders.Decoder | None = None,
    *,
    lowercase: bool = False,
) -> Tokenizer:
    tokenizer = Tokenizer(model)
    if cleaning := cleaning + [normalizers.Lowercase()] * checks.flag(lowercase, "lowercase"):
        tokenizer.normalizer = normalizers.Sequence(cleaning) if len(cleaning) > 1 else cleaning[0]
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(cutting) if len(cutting) > 1 else cutting[0]
    tokenizer.decoder = decoder
    return tokenizer


def _of_family(family: Pipeline, cuts: list[pre_tokenizers.PreTokenizer]) -> Tokenizer:
    tokenizer = Tokenizer.from_pipeline(family)
    if cuts and family.pre_tokenizer:
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*cuts, family.pre_tokenizer])
    return tokenizer


def first_cuts(morphemes: bool, *, keep_spaces: bool) -> list[pre_tokenizers.PreTokenizer]:
    return [pre_tokenizers.Morphemes(keep_spaces)] if checks.flag(morphemes, "morphemes") else []


def digit_cuts(split_digits: bool) -> list[pre_tokenizers.PreTokenizer]:
    return [pre_tokenizers.Digits(individual_digits=True)] if checks.flag(split_digits, "split_digits") else []


def _with_visible_spaces(model: models.Model, lowercase: bool, split_digits: bool, morphemes: bool) -> Tokenizer:
    cutting = [
        *first_cuts(morphemes, keep_spaces=True),
        pre_tokenizers.Metaspace(prepend_scheme="first", split=False),
        pre_tokenizers.Split(Regex(_RUNS), "isolated"),
        *digit_cuts(split_digits),
    ]
    # Metaspace as a decoder would drop all the spaces in the first token, not only the one that was added.
    joining = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", left=1)]
    return _assemble(model, [normalizers.NFC()], cutting, decoders.Sequence(joining), lowercase=lowercase)


def bpe(
    request: TrainingRequest,
    *,
    min_frequency: int = 2,
    character_coverage: float = 1.0,
    byte_fallback: bool = False,
    lowercase: bool = False,
    split_digits: bool = False,
    morphemes: bool = False,
) -> Recipe:
    trainer = trainers.BpeTrainer(
        min_frequency=min_frequency,
        character_coverage=character_coverage,
        byte_fallback=byte_fallback,
        **request.for_trainer(*_SEQUENCE_ROLES.values()),
    )
    model = models.BPE(unk_token=UNKNOWN)
    return Recipe(_with_visible_spaces(model, lowercase, split_digits, morphemes), trainer, _SEQUENCE_ROLES)


def unigram(
    request: TrainingRequest,
    *,
    character_coverage: float = 1.0,
    byte_fallback: bool = False,
    lowercase: bool = False,
    split_digits: bool = False,
    morphemes: bool = False,
) -> Recipe:
    options = request.for_trainer(*_SEQUENCE_ROLES.values())
    trainer = trainers.UnigramTrainer(
        unk_token=UNKNOWN, character_coverage=character_coverage, byte_fallback=byte_fallback, **options
    )
    return Recipe(_with_visible_spaces(models.Unigram(), lowercase, split_digits, morphemes), trainer, _SEQUENCE_ROLES)


def wordpiece(
    request: TrainingRequest,
    *,
    min_frequency: int = 2,
    score: str = "frequency",
    lowercase: bool = False,
    morphemes: bool = False,
) -> Recipe:
    roles = families.BERT_TOKENS
    # Stripping accents, as uncased BERT does, would also take Hangul and kana apart.
    family = families.bert(models.WordPiece(), lowercase=lowercase, strip_accents=False)
    tokenizer = _of_family(family, first_cuts(morphemes, keep_spaces=False))
    options = request.for_trainer(*roles.values())
    trainer = trainers.WordPieceTrainer(min_frequency=min_frequency, score=score, **options)
    inputs = {"model_input_names": ["input_ids", "token_type_ids", "attention_mask"]}
    return Recipe(tokenizer, trainer, roles | inputs, ("[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1"))


def xlnet(request: TrainingRequest, *, character_coverage: float = 1.0, lowercase: bool = False) -> Recipe:
    roles = {f"{role}_token": f"<{role}>" for role in ("cls", "sep", "unk", "pad", "mask")} | _SEQUENCE_ROLES
    cleaning = [*families.xlnet_cleaning(), normalizers.Replace(Regex(" {2,}"), " ")]
    cutting: list[pre_tokenizers.PreTokenizer] = [pre_tokenizers.Metaspace()]
    tokenizer = _assemble(models.Unigram(), cleaning, cutting, decoders.Metaspace(), lowercase=lowercase)
    options = request.for_trainer(*roles.values())
    trainer = trainers.UnigramTrainer(unk_token=UNKNOWN, character_coverage=character_coverage, **options)
    template = "$A:0 <sep>:0 <cls>:2", "$A:0 <sep>:0 $B:1 <sep>:1 <cls>:2"
    return Recipe(tokenizer, trainer, roles | {"padding_side": "left"}, template, learns_line_endings=False)


def _lookup(
    request: TrainingRequest,
    cutting: list[pre_tokenizers.PreTokenizer],
    lowercase: bool,
    min_frequency: int,
    **traits: Any,
) -> Recipe:
    """Each piece is one token."""
    tokenizer = _assemble(models.WordLevel(unk_token=UNKNOWN), [normalizers.NFC()], cutting, lowercase=lowercase)
    trainer = trainers.WordLevelTrainer(min_frequency=min_frequency, **request.for_trainer(*_ROLES.values()))
    return Recipe(tokenizer, trainer, _ROLES, **traits)


def word(
    request: TrainingRequest, *, min_frequency: int = 1, lowercase: bool = False, morphemes: bool = False
) -> Recipe:
    cutting = [*first_cuts(morphemes, keep_spaces=False), pre_tokenizers.Whitespace()]
    return _lookup(request, cutting, lowercase, min_frequency)


def char(
    request: TrainingRequest, *, min_frequency: int = 1, lowercase: bool = False, graphemes: bool = False
) -> Recipe:
    # FixedLength(1) cuts as Characters() does, and other libraries know it.
    unit = pre_tokenizers.Characters(True) if checks.flag(graphemes, "graphemes") else pre_tokenizers.FixedLength(1)
    recipe = _lookup(request, [unit], lowercase, min_frequency, fills_vocabulary=False)
    recipe.tokenizer.decoder = decoders.Fuse()
    return recipe


def ngram(
    request: TrainingRequest, *, n: int = 2, unit: str = "word", min_frequency: int = 1, lowercase: bool = False
) -> Recipe:
    return _lookup(request, [pre_tokenizers.NGram(n, unit)], lowercase, min_frequency, learns_line_endings=False)
