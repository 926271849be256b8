"""Watches the eager run, and writes down the text after every block."""

from tomak._engine.eager import EagerProgram, Observer
from tomak._engine.inputs import without_surrogates
from tomak._engine.options import EncodeOptions
from tomak._engine.pipeline import Pipeline, writes_bytes
from tomak._explain.model_moves import ModelObserver
from tomak._explain.records import Finish, Move, ShownPiece, TextState, Word
from tomak._explain.results import Explanation
from tomak._text.token import CharToken
from tomak.encoding import Encoding
from tomak.encoding.pretokenized import PreTokenizedString
from tomak.encoding.spelling import Spell, alphabet_as_text
from tomak.errors import InvalidValueError
from tomak.models.base import Banned, Model

LONGEST_TEXT = 20_000


def explain(pipeline: Pipeline, text: str, options: EncodeOptions) -> Explanation:
    (text,) = without_surrogates([text], pipeline.surrogates)
    if len(text) > LONGEST_TEXT:
        raise InvalidValueError(
            f"The text has {len(text):,} characters, and an explanation takes {LONGEST_TEXT:,} at most. "
            "Explain a part of it."
        )
    notes = _Notes(pipeline, options)
    (encoding,) = EagerProgram(pipeline, notes).encode([text], None, options).encodings()
    return Explanation(text, notes.states, notes.words, notes.finish, encoding)


class _Notes(Observer):
    """Added tokens, truncation and padding are listed only if they change something."""

    def __init__(self, pipeline: Pipeline, options: EncodeOptions) -> None:
        self.states: list[TextState] = []
        self.words: list[Word] = []
        self.finish: list[Finish] = []
        self._added_ids, self._added_found = {entry.id for entry in pipeline.added}, 0
        self._unknown = _unknown_token(pipeline.model)
        self._spell: Spell = str
        self._model = ModelObserver(pipeline.model, options.banned, alphabet_as_text if pipeline.is_byte_level else str)
        self._moves: list[list[Move]] = []
        self._shown: list[ShownPiece] = []

    def saw_pieces(self, role: str, block: object, pieces: PreTokenizedString) -> None:
        if role == "model":
            return self._note_words(pieces)
        self._spell = alphabet_as_text if writes_bytes(block) else self._spell
        self._shown = [
            ShownPiece(text.normalized, text.original, text.extent, tokens[0].id)
            if tokens
            else ShownPiece(text.normalized, self._spell(text.normalized), text.extent)
            for text, tokens in pieces.pieces
            if text.normalized
        ]
        found = sum(piece.id is not None for piece in self._shown)
        if block is not None or found > self._added_found:
            self.states.append(TextState(role, _name(block), self._shown))
        self._added_found = found
        return None

    def tokenize(self, model: Model, word: str, banned: Banned) -> list[CharToken]:
        moves, tokens = self._model.follow(word)
        self._moves.append(moves)
        return tokens

    def _note_words(self, pieces: PreTokenizedString) -> None:
        moves = iter(self._moves)
        for piece, (_, tokens) in zip(self._shown, pieces.pieces, strict=True):
            values, ids = [token.value for token in tokens or ()], [token.id for token in tokens or ()]
            self.words.append(Word(*piece[:3], next(moves) if piece.id is None else [], values, ids))

    def saw_tokens(self, role: str, block: object, encoding: Encoding) -> None:
        tokens, ids = encoding.tokens, encoding.ids
        if block is not None or len(ids) != len(self.finish[-1].ids):
            readable = [
                self._unknown.get(id) or (token if id in self._added_ids else self._spell(token))
                for token, id in zip(tokens, ids, strict=True)
            ]
            self.finish.append(Finish(role, _name(block), tokens, readable, ids))


def _unknown_token(model: Model) -> dict[int, str]:
    """Its name by its id. In an encoding, Unigram and SentencePiece spell it as the text that it stands for."""
    token = getattr(model, "unk_token", None)
    id = getattr(model, "unk_id", None) if token is None else model.token_to_id(token)
    return {} if id is None else {id: model.id_to_token(id) or ""}


def _name(block: object) -> str:
    return "" if block is None else type(block).__name__
