"""From records of chats to ids, and which of them carry loss."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tomak import chat
from tomak._documents.chats import ChatRecord
from tomak._documents.tally import BAD_RECORDS, Tally
from tomak._engine.options import Columns, EncodeOptions
from tomak._support import checks, fast_json
from tomak._support.files import read_text
from tomak.corpus.marking import Marker, configured, marker_id
from tomak.encoding.runs import Span
from tomak.errors import FormatError, InvalidValueError
from tomak.tokenizer import Tokenizer
from tomak.tokenizer.tools import as_tokenizer

COUNTS = ("loss_tokens", "chats_without_loss", "chats_dropped", "chats_truncated")
_MOST_RENDERERS = 64


class Rendered(NamedTuple):
    chat: chat.Chat
    where: str


class EncodedChats(NamedTuple):
    ids: NDArray[Any]
    ends: NDArray[np.int64]
    loss: NDArray[np.bool_]
    counts: Counter[str]


class ChatRules(NamedTuple):
    """All that decides the ids and the loss of a chat, beside the tokenizer."""

    template: str
    tools_template: str
    named_tokens: dict[str, str]
    control_tokens: list[str] | None
    sanitize: bool | None
    loss: str
    longest: int | None
    too_long: str

    def settings(self) -> dict[str, Any]:
        """For the manifest."""
        digest = hashlib.sha256(fast_json.dumps(self[:5], sort_keys=True)).hexdigest()
        return {"chat_template": digest, "loss": self.loss, "too_long": self.too_long}

    def render(
        self, tokenizer: Tokenizer, records: Iterable[ChatRecord], tally: Tally, *, skip: bool
    ) -> Iterator[Rendered]:
        """With `skip`, a chat that the template refuses is counted and left out."""
        renderers: dict[str, chat.Renderer] = {}
        for record in records:
            try:
                if (key := repr(record.variables)) not in renderers:
                    if len(renderers) == _MOST_RENDERERS:
                        renderers.clear()
                    renderers[key] = self._renderer(tokenizer, record.variables)
                yield Rendered(self._chat(renderers[key], record), record.where)
            except InvalidValueError as error:
                problem = f"{record.where}: {str(error).rstrip('.')}"
                if not skip:
                    raise FormatError(f"{problem}. --on-error skip leaves such records out.") from error
                tally.skip(BAD_RECORDS, problem)

    def _renderer(self, tokenizer: Tokenizer, variables: Mapping[str, Any]) -> chat.Renderer:
        return chat.Renderer(
            self.tools_template if variables.get("tools") else self.template,
            chat.read_variables(variables.get("tools"), variables.get("documents"), variables),
            added_tokens=chat.added_tokens_of(tokenizer),
            named_tokens=self.named_tokens,
            control_tokens=self.control_tokens,
            sanitize=self.sanitize,
        )

    def _chat(self, renderer: chat.Renderer, record: ChatRecord) -> chat.Chat:
        """Its `answers` are the stretches that carry loss."""
        choose = None if self.loss == "all" and not record.unweighted else partial(self._chosen, record)
        rendered = renderer.render(chat.read_messages(record.messages), choose)
        if not rendered.text:
            raise InvalidValueError("the chat template writes nothing for this chat")
        if self.loss == "all":  # so the chosen answers are those to leave out
            edges = [0, *chain.from_iterable(sorted(rendered.answers)), len(rendered.text)]
            rendered.answers = list(zip(edges[::2], edges[1::2], strict=True))
        return rendered

    def _chosen(self, record: ChatRecord, answers: list[int]) -> list[int]:
        unweighted = set(record.unweighted)
        if self.loss != "all":
            candidates = answers[-1:] if self.loss == "last" else answers
            return [at for at in candidates if at >= record.prompt_length and at not in unweighted]
        if not unweighted.issubset(answers):
            raise InvalidValueError("with --loss all, only an answer can have the weight 0")
        return record.unweighted

    def encode(self, tokenizer: Tokenizer, rendered: Sequence[Rendered]) -> EncodedChats:
        if not rendered:
            return EncodedChats(np.zeros(0, np.uint32), np.zeros(0, np.int64), np.zeros(0, bool), Counter())
        chats = [each.chat for each in rendered]
        encoded = chat.encode_chats(tokenizer, chats, EncodeOptions(add_special_tokens=False, columns=Columns.OFFSETS))
        starts, counts = encoded.starts(), Counter[str]()
        rows, lengths = encoded.ragged(offsets=True), np.diff(starts)
        assert rows.offsets is not None
        ids, offsets = rows.ids, rows.offsets
        loss = _touching_answers(chats, offsets, lengths)
        loss[starts[:-1][lengths > 0]] = False  # nothing comes before a chat's first token to predict it from
        if self.longest and (over := lengths > self.longest).any():
            if self.too_long == "error":
                first = int(over.argmax())
                raise FormatError(
                    f"{rendered[first].where}: the chat has {lengths[first]:,} ids, and a row has room for "
                    f"{self.longest:,}. Raise --pack, or pass --too-long drop or --too-long truncate."
                )
            counts["chats_dropped" if self.too_long == "drop" else "chats_truncated"] = int(over.sum())
            shortened = np.where(over, 0 if self.too_long == "drop" else self.longest, lengths)
            kept = np.arange(len(ids)) < np.repeat(starts[:-1] + shortened, lengths)
            ids, loss, lengths = ids[kept], loss[kept], shortened
        ends = np.cumsum(lengths := lengths[lengths > 0])
        with_loss = np.logical_or.reduceat(loss, ends - lengths) if len(ends) else loss
        counts.update(loss_tokens=int(np.count_nonzero(loss)), chats_without_loss=int((~with_loss).sum()))
        return EncodedChats(ids, ends, loss, counts)


def _touching_answers(chats: list[chat.Chat], offsets: NDArray[Any], lengths: NDArray[np.int64]) -> NDArray[np.bool_]:
    """`Chat.answer_mask` for a whole batch, whose texts are reckoned to stand end to end."""
    shifts = np.cumsum([0, *(len(each.text) + 1 for each in chats)])
    spans: list[Span] = [span for each in chats for span in each.answers]
    answers = np.array(spans, np.int64).reshape(-1, 2)
    answers += np.repeat(shifts[:-1], [len(each.answers) for each in chats])[:, None]
    answers = answers[answers[:, 0] < answers[:, 1]]
    answers = answers[answers[:, 0].argsort()]
    ends = np.repeat(shifts[:-1], lengths)
    starts = np.minimum(ends + offsets[:, 0], np.add(ends, offsets[:, 1], out=ends) - 1)
    following = np.searchsorted(np.maximum.accumulate(answers[:, 1]), starts, "right")
    touching: NDArray[np.bool_] = np.append(answers[:, 0], shifts[-1])[following] < ends
    return touching


def _template_text(given: Any) -> str | None:
    """A template is given as its text, as one of the tokenizer's names for one, or as a file."""
    if isinstance(given, os.PathLike) or (isinstance(given, str) and os.path.isfile(given)):
        text = read_text(given)
        if "{{" not in text and "{%" not in text:
            raise InvalidValueError(f"{given} holds no Jinja template, so it would leave out the messages.")
        return text
    return checks.optional(checks.text)(given, "chat_template")


def chat_rules(
    given: Any,
    *,
    chat_template: Any = None,
    loss: str | None = None,
    pack: int | None = None,
    too_long: str | None = None,
    bos: Marker = None,
    eos: Marker = None,
    add_special_tokens: bool = False,
    allow_control_tokens: bool = False,
) -> tuple[Tokenizer, ChatRules]:
    """`given` is the tokenizer as the user gave it, since its configuration has the template."""
    if add_special_tokens or bos is True or eos is True:
        raise InvalidValueError(
            "The chat template writes the special tokens: leave out --bos, --eos, --special-tokens."
        )
    if too_long is not None and pack is None:
        raise InvalidValueError("too_long is for chats that do not fit in a row, so it needs pack.")
    model = configured(given)
    tokenizer = as_tokenizer(given if model is None else model)
    own, asked = getattr(model, "chat_template", None), _template_text(chat_template)
    if not own and asked is None:
        raise InvalidValueError(
            "This tokenizer has no chat template. Give the name or folder of a chat model, "
            "or pass --chat-template FILE (chat_template= in Python)."
        )
    plain, with_tools = (chat.choose_template(own, asked, has_tools=flag) for flag in (False, True))
    named = {name: str(token) for name, token in getattr(model, "special_tokens_map", {}).items()}
    listed = getattr(model, "chat_control_tokens", None)
    rules = ChatRules(
        plain,
        with_tools,
        named,
        None if listed is None else sorted(listed),
        False if allow_control_tokens else getattr(model, "sanitize_control_tokens", None),
        checks.one_of("assistant", "last", "all")("assistant" if loss is None else loss, "loss"),
        pack,
        checks.one_of("error", "drop", "truncate")("error" if too_long is None else too_long, "too_long"),
    )
    used = chat.names_in(plain) | chat.names_in(with_tools)
    for role, marker in [("bos", bos), ("eos", eos)]:
        name = f"{role}_token"
        if (id := marker_id(role, marker, given, tokenizer)) is not None:
            if name not in used:
                raise InvalidValueError(f"With chats, --{role}-token sets the template's {name}, which it never uses.")
            named[name] = str(tokenizer.id_to_token(id))
        elif name in used and not hasattr(model, "special_tokens_map"):
            raise InvalidValueError(
                f"The chat template uses {name}, and no configuration names it. Pass --{role}-token "
                f"({role}= in Python), or give the model's name, its folder or its AutoTokenizer as the tokenizer."
            )
    return tokenizer, rules
