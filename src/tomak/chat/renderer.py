"""Renders conversations with one template and one set of options."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cached_property, partial

from tomak._support import checks
from tomak.chat import answers, sandbox
from tomak.chat.controls import AddedTokens, controls_of
from tomak.chat.disguise import Disguise, are_harmless_whole, texts_in, to_disguise
from tomak.chat.guard import FullGuard, TurnGuard, Variables
from tomak.chat.messages import REASONING_FIELDS, Message
from tomak.chat.probing import Render, new_mark
from tomak.chat.rendered import Chat
from tomak.encoding.runs import Span
from tomak.errors import InvalidValueError

_END = new_mark()


def choose_template(own: str | Mapping[str, str] | None, asked: str | None, *, has_tools: bool) -> str:
    """The source of a template: the one asked for, the one of `own` that it names, or else the usual one."""
    known = {"default": own} if own and isinstance(own, str) else dict(own or {})
    if asked is None:
        if (name := "tool_use" if has_tools and "tool_use" in known else "default") in known:
            return known[name]
        have = f"the chat templates {sorted(known)}, but no default" if known else "no chat template"
        raise InvalidValueError(f"This tokenizer has {have}. Pass chat_template=, or set tokenizer.chat_template.")
    if checks.text(asked, "chat_template") not in known and "{{" not in asked and "{%" not in asked:
        names = f"one of this tokenizer's names, {sorted(known)}, or " if known else ""
        raise InvalidValueError(f"There is no chat template named {asked!r:.80}. Pass {names}the text of a template.")
    return known.get(asked, asked)


def names_in(source: str) -> frozenset[str]:
    """The variables that a template mentions."""
    return sandbox.compiled(source).names


class Renderer:
    """`sanitize` is None to guard the tokens of turns, True to guard every control token, and False to guard none."""

    def __init__(
        self,
        source: str,
        variables: Variables,
        *,
        added_tokens: AddedTokens,
        named_tokens: Mapping[str, str],
        control_tokens: Collection[str] | None = None,
        add_generation_prompt: bool = False,
        continue_final_message: bool | str = False,
        sanitize: bool | None = None,
        find_answers: bool = False,
    ) -> None:
        if continue_final_message and (add_generation_prompt or find_answers):
            other = "add_generation_prompt" if add_generation_prompt else "return_assistant_tokens_mask"
            raise InvalidValueError(f"continue_final_message leaves the last message open, so it excludes {other}.")
        if "{{" not in source and "{%" not in source:
            raise InvalidValueError(
                f"The chat template {source!r:.80} would leave out the messages. "
                "Set tokenizer.chat_template to the text of a Jinja template, not to a name or a path."
            )
        self.template, self.variables, self.named = sandbox.compiled(source), variables, dict(named_tokens)
        self.prompt, self.find_answers = add_generation_prompt, find_answers
        self.open_field = "content" if continue_final_message is True else continue_final_message or None
        listed = None if control_tokens is None else frozenset(control_tokens)
        self.controls = controls_of(self.template, added_tokens, frozenset(self.named.items()), listed)
        self.guard = None if sanitize is False else (FullGuard if sanitize else TurnGuard)(self.controls)
        self.guarded = self.guard.tokens if self.guard else frozenset()

    def render(self, messages: list[Message], choose: answers.Choice | None = None) -> Chat:
        """`choose` picks the answers to find. A chat may then have none, which with `find_answers` is an error."""
        suspects = to_disguise(self.guarded, self.guard.suspects(messages, self.variables)) if self.guard else []
        if not (self.guard and suspects):
            return self._chat(messages, self.variables, choose)
        plain = None
        if are_harmless_whole(self.guarded, suspects):
            cuts: list[bool] = []
            plain = self._chat(messages, self.variables, choose, cuts=cuts)
            if not any(cuts[: 1 + self.template.sees_marks]):  # later renderings are only probes
                return plain

        given = texts_in([messages, self.variables, self.named, self.template.source])
        disguise = Disguise(self.guarded, "".join(given))
        chat = self._chat(*self.guard.change(messages, self.variables, disguise.put_on), choose, disguise)
        if self._sees_through(suspects) and (meant := chat.meant_tokens()) is not None:
            # The chat forges nothing, so it must come out just as it would with no guard.
            plain = plain or self._chat(messages, self.variables, choose)
            return plain if plain.meant_tokens() == meant else chat
        return chat

    def _sees_through(self, suspects: list[str]) -> bool:
        """Whether the template could treat a disguised chat otherwise than the real one, as by escaping its `<`."""
        sought = to_disguise(self.guarded, self.template.sought)
        return self.template.reads_characters or any(map("\0".join(suspects).__contains__, sought))

    @cached_property
    def _setting(self) -> str:
        return repr(self.variables)

    def _run(
        self,
        variables: Variables,
        disguise: Disguise | None,
        cuts: list[bool] | None,
        messages: list[Message],
        prompt: bool,
        marks: tuple[str, str] = ("", ""),
    ) -> str:
        given = {**self.named, **variables, "messages": messages, "add_generation_prompt": prompt}
        text = self.template.render(given, marks, cuts)
        return disguise.unescape(text) if disguise else text

    def _chat(
        self,
        messages: list[Message],
        variables: Variables,
        choose: answers.Choice | None,
        disguise: Disguise | None = None,
        cuts: list[bool] | None = None,
    ) -> Chat:
        run = partial(self._run, variables, disguise, cuts)
        spans: list[Span] = []
        if self.find_answers or choose:
            finder = answers.Finder(run, self.template, self.controls, self.named.get("eos_token"), prompt=self.prompt)
            text, spans = finder.rendered(
                messages, self._setting if variables is self.variables else repr(variables), choose
            )
        else:
            text = _left_open(run, messages, self.open_field) if self.open_field else run(messages, self.prompt)
        return Chat(disguise.take_off(text), self.guarded, spans, text) if disguise else Chat(text, self.guarded, spans)


def _left_open(run: Render, messages: list[Message], field: str) -> str:
    """The chat up to the end of a field of the last message."""
    last, ending = dict(messages[-1]), f"{_END} "  # the space shows whether the template trims
    value = last.get(field)
    if isinstance(value, str):
        names = [name for name in REASONING_FIELDS if last.get(name) == value] if field in REASONING_FIELDS else [field]
        last |= dict.fromkeys(names, value + ending)
    elif isinstance(value, list | tuple) and (places := [at for at, block in enumerate(value) if "text" in block]):
        blocks = last[field] = list(value)
        blocks[places[-1]] = blocks[places[-1]] | {"text": blocks[places[-1]]["text"] + ending}
    else:
        raise InvalidValueError(f"continue_final_message needs text in the {field!r} of the last message.")
    text, found, rest = run([*messages[:-1], last], False).rpartition(_END)
    if not found:
        raise InvalidValueError(f"The chat template leaves out the {field!r} of the last message, so it cannot go on.")
    return (text if rest.startswith(" ") else text.rstrip()).replace(_END + " ", "").replace(_END, "")
