"""The eager run: each block's own Python, one after another. It defines what the kernel must give."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tomak._engine.added_tokens import Entry
from tomak._engine.inputs import without_surrogates, word_lists
from tomak._engine.options import EncodeOptions
from tomak._engine.pipeline import Pipeline
from tomak._engine.results import EncodedBatch, finish
from tomak._text import unicode
from tomak._text.normalized import NormalizedString
from tomak._text.token import CharToken
from tomak.encoding import Encoding
from tomak.encoding.pretokenized import Piece, PreTokenizedString
from tomak.encoding.runs import ListedTokens, Span
from tomak.models.base import Banned, Model

_Refuses = Callable[[int, NormalizedString], bool]  # whether the added token with an id may not match this text


class Observer:
    """Is shown the text after every block. `explain` subclasses it."""

    def saw_pieces(self, role: str, block: object, pieces: PreTokenizedString) -> None:
        pass

    def saw_tokens(self, role: str, block: object, encoding: Encoding) -> None:
        pass

    def tokenize(self, model: Model, word: str, banned: Banned) -> list[CharToken]:
        return model.tokenize_chars(word, banned)


class EagerProgram:
    """Has the call of `Program`, and runs no kernel code but look-ups in the vocabulary."""

    def __init__(self, pipeline: Pipeline, observer: Observer | None = None) -> None:
        self.pipeline, self.observer = pipeline, observer or Observer()

    def encode(self, texts: Sequence[Any], pairs: Sequence[Any] | None, options: EncodeOptions) -> EncodedBatch:
        rows = []
        for at, text in enumerate(texts):
            rows.append([self._encoding(text, 0, options, options.guard.spans[at] if options.guard else ())])
            if pairs is not None:
                rows[-1].append(self._encoding(pairs[at], 1, options, ()))
        return finish(rows, self.pipeline.post_processor, options, self.observer.saw_tokens)

    def _encoding(self, text: Any, type_id: int, options: EncodeOptions, guarded: Sequence[Span]) -> Encoding:
        if options.pre_split:
            tokens = ListedTokens([], [], [], [], words := word_lists([text])[0])
            for index, word in enumerate(words):
                more = self._tokenized(word, options, ()).listed_tokens(index)
                for name in ("ids", "tokens", "offsets", "words"):
                    getattr(tokens, name).extend(getattr(more, name))
        else:
            tokens = self._tokenized(text, options, guarded).listed_tokens()
        encoding = Encoding.from_tokens(tokens, type_id)
        self.observer.saw_tokens("model", self.pipeline.model, encoding)
        return encoding

    def _tokenized(self, text: Any, options: EncodeOptions, guarded: Sequence[Span]) -> PreTokenizedString:
        model, banned = self.pipeline.model, options.banned.union(options.guard.ids if options.guard else ())
        pieces = self.words(text, options, guarded)
        pieces.tokenize_pieces(lambda word: self.observer.tokenize(model, word, banned))
        self.observer.saw_pieces("model", model, pieces)
        return pieces

    def words(self, text: Any, options: EncodeOptions, guarded: Sequence[Span] = ()) -> PreTokenizedString:
        """All that comes before the model."""

        def refuses(id: int, match: NormalizedString) -> bool:
            left, right = match.extent
            is_guarded = options.guard is not None and id in options.guard.ids
            return id in options.banned or (is_guarded and any(start < right and left < end for start, end in guarded))

        pipeline = self.pipeline
        pieces = PreTokenizedString(*without_surrogates([text], pipeline.surrogates))
        self._cut_out_added_tokens(pieces, refuses, normalized=False)
        for normalizer in () if pipeline.normalizer is None else pipeline.normalizer.leaf_blocks():
            pieces.normalize(normalizer.normalize)
            self.observer.saw_pieces("normalizer", normalizer, pieces)
        self._cut_out_added_tokens(pieces, refuses, normalized=True)
        for pre_tokenizer in () if pipeline.pre_tokenizer is None else pipeline.pre_tokenizer.leaf_blocks():
            pre_tokenizer.pre_tokenize(pieces)
            if pre_tokenizer.spec_type:  # a user's own may do as it likes
                pieces.check_growth()
            self.observer.saw_pieces("pre_tokenizer", pre_tokenizer, pieces)
        return pieces

    def _cut_out_added_tokens(self, pieces: PreTokenizedString, refuses: _Refuses, *, normalized: bool) -> None:
        """Of two tokens that normalize alike, the one with the lower id wins."""
        normalizer, added = self.pipeline.normalizer, self.pipeline.added
        spell = normalizer.normalize_str if normalized and normalizer is not None else str
        tokens = {spell(entry.content): entry for entry in reversed(added) if entry.normalized == normalized}
        result = []
        for piece in pieces.pieces:
            if piece.tokens is not None:
                result.append(piece)
                continue
            text, done = piece.text, 0
            for start, end, id in _matches(text, tokens, refuses):
                result += [Piece(text.part(done, start))] * (done < start)
                result.append(Piece(text.part(start, end), [CharToken(id, text.normalized[start:end], 0, end - start)]))
                done = end
            result += [Piece(text.part(done, len(text.normalized)))] * (done < len(text.normalized))
        pieces.pieces = result
        self.observer.saw_pieces("added_tokens", None, pieces)


def _matches(piece: NormalizedString, tokens: dict[str, Entry], refuses: _Refuses) -> Iterator[tuple[int, int, int]]:
    """Leftmost, then longest. A match that is refused is used up all the same."""
    text, sizes = piece.normalized, sorted({len(spelling) for spelling in tokens if spelling}, reverse=True)
    word, spaces = unicode.char_set("word"), unicode.char_set("white_space")
    at = done = 0
    while at < len(text):
        start = at
        found = next((part for size in sizes if (part := text[start : start + size]) in tokens), "")
        at = end = start + max(len(found), 1)
        if not found or refuses((entry := tokens[found]).id, piece.part(start, end)):
            continue
        if entry.single_word and any(char in word for char in text[max(start - 1, 0) : start] + text[end : end + 1]):
            continue
        if entry.lstrip:
            start = max(start, done)
            while start > done and text[start - 1] in spaces:
                start -= 1
        while entry.rstrip and end < len(text) and text[end] in spaces:
            end += 1
        if start < end:
            yield start, end, entry.id
            done = end
