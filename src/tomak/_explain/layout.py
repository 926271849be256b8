"""An explanation as labelled rows of boxes, which the terminal and the notebook each draw in their own way."""

from collections.abc import Sequence
from typing import NamedTuple

from tomak._explain.records import Move, Records, Word
from tomak.encoding.spelling import visible


class Row(NamedTuple):
    label: str
    boxes: list[str]
    focus: int | None = None
    ids: Sequence[int] = ()
    omitted: tuple[int, int] = (0, 0)


class Section(NamedTuple):
    title: str
    rows: list[Row]


def sections(explanation: Records) -> list[Section]:
    before = [Row("text", [visible(explanation.text)])]
    for stage in explanation.stages:
        before.append(Row(_label(stage.role, stage.block), [visible(piece.readable) for piece in stage.pieces]))
    after, ids = [], None
    for each in explanation.finish:
        label = _label(each.role, each.block)
        after.append(
            Row(f"{label}: same ids", [])
            if each.ids == ids
            else Row(label, list(map(visible, each.readable)), ids=each.ids)
        )
        ids = each.ids
    # A word that comes again with the same tokens would teach nothing new.
    words = {(word.text, *word.ids): word for word in explanation.words if word.steps}
    model = explanation.finish[0].block
    return [
        Section("Before the model", before),
        *(_word(word, model) for word in words.values()),
        Section("Result", after),
    ]


def _label(role: str, block: str) -> str:
    return f"{role.replace('added_', 'added ').replace('_', '-')} {block}".strip()


def _word(word: Word, model: str) -> Section:
    text = word.readable if len(word.readable) <= 60 else word.readable[:59] + "…"
    return Section(f"{model}: {visible(text)}", list(map(_row, word.steps)))


def _row(step: Move) -> Row:
    return Row(step.note, list(map(visible, step.readable)), step.focus, omitted=step.omitted)
