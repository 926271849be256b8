"""The bytes of a SentencePiece `.model`: a protocol buffer, of which we declare the fields that affect results."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache
from typing import Any

from tomak.decoders.sentencepiece import SPACE_RULES
from tomak.errors import InvalidValueError

# In the order of their numbers in the file, which start at 1.
MODEL_TYPES = ("unigram", "bpe", "word", "char")
KINDS = ("normal", "unknown", "control", "user_defined", "unused", "byte")
ROLES = {"bos": "<s>", "eos": "</s>", "pad": "<pad>"}

Schema = dict[str, list[tuple[int, str, str, str | None]]]  # each field's number, name, type and default
_SCHEMA: Schema = {
    "Piece": [(1, "piece", "string", None), (2, "score", "float", None), (3, "type", "int32", "1")],
    "Trainer": [
        (3, "model_type", "int32", "1"),
        (4, "vocab_size", "int32", None),
        (24, "treat_whitespace_as_suffix", "bool", None),
        (35, "byte_fallback", "bool", None),
        *((40 + at, f"{role}_id", "int32", None) for at, role in enumerate(["unk", *ROLES])),
        (44, "unk_surface", "string", " ⁇ "),
        (45, "unk_piece", "string", None),
        *((46 + at, f"{role}_piece", "string", piece) for at, (role, piece) in enumerate(ROLES.items())),
    ],
    "Normalizer": [
        (1, "name", "string", None),
        (2, "precompiled_charsmap", "bytes", None),
        *((3 + at, rule, "bool", "true") for at, rule in enumerate(SPACE_RULES)),
    ],
    "Model": [
        (1, "pieces", "Piece[]", None),
        (2, "trainer", "Trainer", None),
        (3, "normalizer", "Normalizer", None),
        (5, "denormalizer", "Normalizer", None),
    ],
}


@cache
def _message_class() -> Any:
    return message_classes(_SCHEMA)["Model"]


def message_classes(schema: Schema) -> dict[str, Any]:
    """Built at run time in a pool of their own, so that they suit every protobuf version and clash with nobody's."""
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    file, types = descriptor_pb2.FileDescriptorProto(name="model.proto"), descriptor_pb2.FieldDescriptorProto
    for name, fields in schema.items():
        message = file.message_type.add(name=name)
        for number, field_name, kind, default in fields:
            label = types.LABEL_REPEATED if kind.endswith("[]") else types.LABEL_OPTIONAL
            added = message.field.add(name=field_name, number=number, label=label, default_value=default)
            if (inner := kind.removesuffix("[]")) in schema:
                added.type, added.type_name = types.TYPE_MESSAGE, f".{inner}"
            else:
                added.type = getattr(types, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in schema}


@dataclass
class Description:
    """What a `.model` says. A piece's id is its position; `kinds` holds only the pieces that are not normal."""

    pieces: list[str]
    scores: list[float]
    kinds: dict[str, str]
    model_type: str = "unigram"
    charsmap: bytes = b""
    add_dummy_prefix: bool = True
    remove_extra_whitespaces: bool = True
    escape_whitespaces: bool = True
    treat_whitespace_as_suffix: bool = False
    byte_fallback: bool = False
    unk_surface: str = " ⁇ "
    denormalizer: bytes = b""
    denormalizer_rules: tuple[str, ...] = ()  # those of its own rules for spaces that are on
    roles: dict[str, str] = field(default_factory=ROLES.copy)

    def pieces_of(self, kind: str) -> list[str]:
        return [piece for piece, its_kind in self.kinds.items() if its_kind == kind]

    @property
    def unknown(self) -> str:
        if len(found := self.pieces_of("unknown")) != 1:
            raise InvalidValueError(f"a SentencePiece model needs exactly one unknown piece, not {len(found)}")
        return found[0]

    def check(self) -> None:
        if len(set(self.pieces)) < len(self.pieces):
            seen: dict[str, int] = {}
            repeated = next(piece for id, piece in enumerate(self.pieces) if seen.setdefault(piece, id) != id)
            raise InvalidValueError(f"the piece {repeated!r:.80} is listed twice")
        if "" in self.pieces:
            raise InvalidValueError(f"the piece with id {self.pieces.index('')} is empty")

    @staticmethod
    def from_bytes(data: bytes) -> Description:
        from google.protobuf.message import DecodeError

        try:
            model = _message_class().FromString(data)
        except (DecodeError, UnicodeDecodeError):
            model = None
        if model is None or not model.pieces:
            raise InvalidValueError("this is not a whole SentencePiece model. Is it cut short or another kind of file?")
        if not model.HasField("trainer") and not model.HasField("normalizer"):  # they follow the pieces
            raise InvalidValueError(
                f"it ends after {len(model.pieces):,} pieces, as a file that is cut short does. "
                "If it is whole, give it a trainer_spec or a normalizer_spec; an empty one will do."
            )
        entries, trainer, denormalizer = list(model.pieces), model.trainer, model.denormalizer.precompiled_charsmap
        return Description(
            pieces=[entry.piece for entry in entries],
            scores=[entry.score for entry in entries],
            kinds={entry.piece: _named(KINDS, entry.type, "piece type") for entry in entries if entry.type != 1},
            model_type=_named(MODEL_TYPES, trainer.model_type, "model type"),
            charsmap=model.normalizer.precompiled_charsmap,
            **{rule: getattr(model.normalizer, rule) for rule in SPACE_RULES},
            treat_whitespace_as_suffix=trainer.treat_whitespace_as_suffix,
            byte_fallback=trainer.byte_fallback,
            unk_surface=trainer.unk_surface,
            denormalizer=denormalizer,
            denormalizer_rules=tuple(
                rule for rule in SPACE_RULES if denormalizer and getattr(model.denormalizer, rule)
            ),
            roles={role: getattr(trainer, f"{role}_piece") for role in ROLES},
        )

    def to_bytes(self) -> bytes:
        self.check()
        model = _message_class()()
        for piece, score in zip(self.pieces, self.scores, strict=True):
            if "\0" in piece:
                raise InvalidValueError(f"SentencePiece refuses the piece {piece!r:.80}, because it holds U+0000")
            kind = KINDS.index(self.kinds[piece]) + 1 if piece in self.kinds else None
            model.pieces.add(piece=piece, score=score, type=kind)
        trainer = model.trainer
        trainer.model_type, trainer.vocab_size = MODEL_TYPES.index(self.model_type) + 1, len(self.pieces)
        trainer.treat_whitespace_as_suffix = self.treat_whitespace_as_suffix
        trainer.byte_fallback, trainer.unk_surface = self.byte_fallback, self.unk_surface
        for role, default in ({"unk": self.unknown} | ROLES).items():
            piece = default if role == "unk" else self.roles.get(role, default)
            setattr(trainer, f"{role}_piece", piece)
            setattr(trainer, f"{role}_id", self.pieces.index(piece) if piece in self.kinds else -1)
        model.normalizer.name = "user_defined" if self.charsmap else "identity"
        model.normalizer.precompiled_charsmap = self.charsmap
        for rule in SPACE_RULES:
            setattr(model.normalizer, rule, getattr(self, rule))
            if self.denormalizer:
                setattr(model.denormalizer, rule, rule in self.denormalizer_rules)
        if self.denormalizer:
            model.denormalizer.precompiled_charsmap = self.denormalizer
        return bytes(model.SerializeToString())


def _named(names: tuple[str, ...], number: int, what: str) -> str:
    if not 1 <= number <= len(names):
        raise InvalidValueError(f"the {what} {number} is not known. Is the file damaged?")
    return names[number - 1]
