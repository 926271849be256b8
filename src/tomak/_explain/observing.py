"""The eager run, with a look at the text after every block."""

from tomak._engine.eager import cut_out_added_tokens
from tomak._engine.options import Shape, arrange
from tomak._engine.pipeline import Pipeline, writes_bytes
from tomak._explain.model_moves import ModelObserver
from tomak._explain.results import Explanation, Finish, ShownPiece, Snapshot, Word
from tomak._support import checks
from tomak._text.token import CharToken
from tomak.encoding import Encoding
from tomak.encoding.pretokenized import PreTokenizedString
from tomak.encoding.spelling import Spell, alphabet_as_text
from tomak.errors import InvalidValueError

LONGEST_TEXT = 20_000


def explain(pipeline: Pipeline, text: str, *, add_special_tokens: bool = True) -> Explanation:
    if isinstance(text, str) and pipeline.surrogates == "replace":
        text = checks.replace_surrogates(text)
    if len(checks.text(text, "text")) > LONGEST_TEXT:
        raise InvalidValueError(
            f"The text has {len(text):,} characters, and an explanation takes {LONGEST_TEXT:,} at most. "
            "Explain a part of it."
        )
    pieces = PreTokenizedString(text)
    spell = alphabet_as_text if pipeline.is_byte_level else str
    stages = _prepare(pipeline, pieces)
    words = _tokenize(pipeline, pieces, spell)
    finish, encoding = _finish(pipeline, Encoding.from_tokens(pieces.listed_tokens()), bool(add_special_tokens), spell)
    return Explanation(text, stages, words, finish, encoding)


def _listed(pieces: PreTokenizedString, spell: Spell) -> list[ShownPiece]:
    return [
        ShownPiece(text.normalized, text.original, text.extent, tokens[0].id)
        if tokens
        else ShownPiece(text.normalized, spell(text.normalized), text.extent)
        for text, tokens in pieces.pieces
        if text.normalized
    ]


def _prepare(pipeline: Pipeline, pieces: PreTokenizedString) -> list[Snapshot]:
    """Run everything that comes before the model."""
    stages: list[Snapshot] = []
    spell: Spell = str

    def record(role: str, block: object) -> None:
        nonlocal spell
        spell = alphabet_as_text if writes_bytes(block) else spell
        stages.append(Snapshot(role, type(block).__name__, _listed(pieces, spell)))

    def cut_out(normalized: bool) -> None:
        known = sum(piece.tokens is not None for piece in pieces.pieces)
        cut_out_added_tokens(pipeline, pieces, normalized=normalized)
        if sum(piece.tokens is not None for piece in pieces.pieces) > known:
            stages.append(Snapshot("added_tokens", "", _listed(pieces, spell)))

    cut_out(normalized=False)
    for normalizer in () if pipeline.normalizer is None else pipeline.normalizer.leaf_blocks():
        pieces.normalize(normalizer.normalize)
        record("normalizer", normalizer)
    cut_out(normalized=True)
    for pre_tokenizer in () if pipeline.pre_tokenizer is None else pipeline.pre_tokenizer.leaf_blocks():
        pre_tokenizer.pre_tokenize(pieces)
        record("pre_tokenizer", pre_tokenizer)
    return stages


def _tokenize(pipeline: Pipeline, pieces: PreTokenizedString, spell: Spell) -> list[Word]:
    tracer, traces = ModelObserver(pipeline.model, pipeline.banned, spell), []

    def run(word: str) -> list[CharToken]:
        steps, tokens = tracer.trace(word)
        traces.append(steps)
        return tokens

    listed = _listed(pieces, spell)
    pieces.tokenize_pieces(run)
    steps, words = iter(traces), []
    for piece, (_, tokens) in zip(listed, pieces.pieces, strict=True):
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
