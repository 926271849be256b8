"""The eager run, with a look at the text after every block."""

from tomak import _checks
from tomak._engine.eager import cut_out_added_tokens
from tomak._engine.pipeline import Pipeline, writes_bytes
from tomak._engine.shape import Shape, arrange
from tomak._explain.explanation import Explanation, Finish, Piece, Stage, Word
from tomak._explain.model_steps import Tracer
from tomak._explain.spelling import Spell, alphabet_as_text
from tomak._pretokenized import PreTokenizedString
from tomak._text.token import CharToken
from tomak.encoding import Encoding
from tomak.errors import InvalidValueError

LONGEST_TEXT = 20_000


def explain(pipeline: Pipeline, text: str, *, add_special_tokens: bool = True) -> Explanation:
    if isinstance(text, str) and pipeline.surrogates == "replace":
        text = _checks.replace_surrogates(text)
    if len(_checks.text(text, "text")) > LONGEST_TEXT:
        raise InvalidValueError(
            f"The text has {len(text):,} characters, and an explanation takes {LONGEST_TEXT:,} at most. "
            "Explain a part of it."
        )
    pieces = PreTokenizedString(text)
    spell = alphabet_as_text if pipeline.is_byte_level else str
    stages = _prepare(pipeline, pieces)
    words = _tokenize(pipeline, pieces, spell)
    finish, encoding = _finish(pipeline, Encoding._of(pieces._tokens()), bool(add_special_tokens), spell)
    return Explanation(text, stages, words, finish, encoding)


def _listed(pieces: PreTokenizedString, spell: Spell) -> list[Piece]:
    return [
        Piece(text.normalized, text.original, text._extent, tokens[0].id)
        if tokens
        else Piece(text.normalized, spell(text.normalized), text._extent)
        for text, tokens in pieces._pieces
        if text.normalized
    ]


def _prepare(pipeline: Pipeline, pieces: PreTokenizedString) -> list[Stage]:
    """Run everything that comes before the model."""
    stages: list[Stage] = []
    spell: Spell = str

    def record(role: str, block: object) -> None:
        nonlocal spell
        spell = alphabet_as_text if writes_bytes(block) else spell
        stages.append(Stage(role, type(block).__name__, _listed(pieces, spell)))

    def cut_out(normalized: bool) -> None:
        known = sum(piece.tokens is not None for piece in pieces._pieces)
        cut_out_added_tokens(pipeline, pieces, normalized=normalized)
        if sum(piece.tokens is not None for piece in pieces._pieces) > known:
            stages.append(Stage("added_tokens", "", _listed(pieces, spell)))

    cut_out(normalized=False)
    for normalizer in () if pipeline.normalizer is None else pipeline.normalizer._leaves():
        pieces.normalize(normalizer.normalize)
        record("normalizer", normalizer)
    cut_out(normalized=True)
    for pre_tokenizer in () if pipeline.pre_tokenizer is None else pipeline.pre_tokenizer._leaves():
        pre_tokenizer.pre_tokenize(pieces)
        record("pre_tokenizer", pre_tokenizer)
    return stages


def _tokenize(pipeline: Pipeline, pieces: PreTokenizedString, spell: Spell) -> list[Word]:
    tracer, traces = Tracer(pipeline.model, pipeline.banned, spell), []

    def run(word: str) -> list[CharToken]:
        steps, tokens = tracer.trace(word)
        traces.append(steps)
        return tokens

    listed = _listed(pieces, spell)
    pieces._tokenize(run)
    steps, words = iter(traces), []
    for piece, (_, tokens) in zip(listed, pieces._pieces, strict=True):
        values, ids = [token.value for token in tokens or ()], [token.id for token in tokens or ()]
        words.append(Word(*piece[:3], next(steps) if piece.id is None else [], values, ids))
    return words


def _finish(
    pipeline: Pipeline, encoding: Encoding, add_special_tokens: bool, spell: Spell
) -> tuple[list[Finish], Encoding]:
    """Truncation and padding are listed only if they change something."""
    added = {entry.id for entry in pipeline.added}

    def listed(role: str, block: object, result: Encoding) -> Finish:
        tokens, ids = result.tokens, result.ids
        readable = [token if id in added else spell(token) for token, id in zip(tokens, ids, strict=True)]
        return Finish(role, "" if block is None else type(block).__name__, tokens, readable, ids)

    finish, processor = [listed("model", pipeline.model, encoding)], pipeline.post_processor
    result = arrange([encoding], processor, Shape(add_special_tokens, pipeline.truncation))
    if pipeline.truncation:
        template = processor.num_special_tokens_to_add(False) if processor is not None and add_special_tokens else 0
        pipeline.truncation.apply([encoding], pipeline.truncation.budget(template))
        if len(encoding) < len(finish[0].ids):
            finish.append(listed("truncation", None, encoding))
    if processor is not None:
        finish.append(listed("post_processor", processor, result))
    if pipeline.padding:
        pipeline.padding.apply_to_batch([result])
        if len(result) > len(finish[-1].ids):
            finish.append(listed("padding", None, result))
    return finish, result
