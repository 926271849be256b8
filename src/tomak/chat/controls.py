"""Sorts a tokenizer's added tokens by the part that they play in a chat template."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any
from weakref import WeakKeyDictionary

from tomak.chat.allowance import ChatTemplateError
from tomak.chat.messages import Message
from tomak.chat.outlines import Outline
from tomak.chat.rendered import any_of
from tomak.chat.sandbox import ChatTemplate
from tomak.tokenizer import Tokenizer

AddedTokens = frozenset[tuple[str, bool]]  # each token's text, and whether it is special
_added_tokens: WeakKeyDictionary[object, AddedTokens] = WeakKeyDictionary()

_BOUNDARY_NAMES = ("bos_token", "eos_token", "cls_token", "sep_token", "pad_token")
_OTHER_ROLES = ("system", "developer", "tool", "ipython", "function", "observation")
_TEXT = {"type": "text", "text": "x"}
_MEDIA_TYPES = ("image", "image_url", "video", "audio")
# A template may pass these kinds through without ever naming them, and then only their spelling tells.
_REASONING = re.compile("think|thought|reason", re.IGNORECASE)
_END_OF_TEXT = re.compile("end_?of_?text", re.IGNORECASE)  # a model stops there too
_MEDIA = re.compile("(?<![a-z])(image|img|video|audio|vision|media)", re.IGNORECASE)


def added_tokens_of(tokenizer: Tokenizer) -> AddedTokens:
    """The same object until the tokenizer changes, since some have thousands and every chat asks."""
    state = tokenizer.program
    if (known := _added_tokens.get(state)) is None:
        tokens = tokenizer.get_added_tokens_decoder().values()
        known = _added_tokens[state] = frozenset((token.content, token.special) for token in tokens)
    return known


def _is_markup(token: str) -> bool:
    """Unlike a word or a run of signs, which a template's prose may hold by chance."""
    return bool(re.search(r"[^\w\s]", token) and re.search(r"\w", token))


class Controls:
    """`named` pairs names such as `eos_token` with tokens. `listed` is the model's own list of control tokens."""

    def __init__(
        self,
        template: ChatTemplate,
        added: AddedTokens,
        named: frozenset[tuple[str, str]],
        listed: frozenset[str] | None,
    ) -> None:
        self._template, self._named, self._listed = template, dict(named), listed
        self._added = frozenset(token for token, _ in added if token.strip())
        self._special = self._added & {*(token for token, special in added if special), *self._named.values()}
        self._mentioned = frozenset(token for token in self._added if token in template.literal_text)
        self.outlines: dict[object, Outline | None] = {}
        """Those that were probed with this template and these tokens."""

    @cached_property
    def all(self) -> frozenset[str]:
        """The special tokens, and the other added tokens that are listed or that the template writes."""
        if self._listed is not None:
            return self._special | (self._added & self._listed)
        return self._special | self._mentioned | frozenset(filter(_is_markup, self._around_text))

    @cached_property
    def of_turns(self) -> frozenset[str]:
        """Those that open and close turns: all that the template can write, but for placeholders and reasoning."""
        declared = self._special | (self._listed or frozenset())
        written = self._mentioned | self._around_text | (self._listed or frozenset())
        media = self._written([_message("user", [{"type": kind, kind: "x"}, _TEXT])] for kind in _MEDIA_TYPES)
        turns = {
            token
            for token in (written & self.all) - (media - self._around_text)
            if (token in declared or _is_markup(token)) and not (_MEDIA.search(token) or _REASONING.search(token))
        }
        turns.update(filter(_END_OF_TEXT.search, self._special))
        return self._added & (turns | {self._named.get(name) for name in _BOUNDARY_NAMES})

    @cached_property
    def of_content(self) -> frozenset[str]:
        """The others that the template knows, and so may look for in a message."""
        others = self._mentioned - self.of_turns
        return frozenset(token for token in others if not any(token in each or each in token for each in self.of_turns))

    @cached_property
    def of_reasoning(self) -> frozenset[str]:
        """The texts with which the assistant divides its own message, such as <think>."""
        return frozenset(filter(_REASONING.search, self.all | self._template.sought)) | self._template.delimiters

    @cached_property
    def _around_text(self) -> frozenset[str]:
        """What the template writes in chats of plain text. It may build tokens, as in `'<|' + role + '|>'`."""
        chats = []
        for content in ("x", [_TEXT]):
            user, answer = _message("user", content), _message("assistant", content)
            chats += [[user], [user, answer, user], [_message("system", content), user]]
            chats += [[user, answer, _message(role, content)] for role in _OTHER_ROLES]
        return self._written(chats)

    def _written(self, chats: Iterable[list[Message]]) -> frozenset[str]:
        texts = []
        for messages in chats:
            given: Mapping[str, Any] = {"messages": messages, "add_generation_prompt": True}
            with suppress(ChatTemplateError):  # few templates take every role and every form of content
                texts.append(self._template.render({**self._named, "tools": None, "documents": None, **given}))
        text = "\0".join(texts)
        return frozenset(any_of(frozenset(token for token in self._added if token in text)).findall(text))


def _message(role: str, content: Any) -> Message:
    return {"role": role, "content": content}


controls_of = lru_cache(64)(Controls)
