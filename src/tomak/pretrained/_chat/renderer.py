"""Renders conversations with one template and one set of options."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from tomak._runs import Span
from tomak.errors import InvalidValueError
from tomak.pretrained._chat import answers, sandbox
from tomak.pretrained._chat.disguise import Disguise, any_of, unused_characters
from tomak.pretrained._chat.messages import REASONING_FIELDS, Message

if TYPE_CHECKING:
    from tomak.pretrained._base import PreTrainedTokenizerBase


class Chat(NamedTuple):
    text: str
    answers: list[Span]
    controls: frozenset[str]
    trusted: list[Span]  # the control tokens that the template wrote


def _control_tokens(tokenizer: PreTrainedTokenizerBase, template: sandbox.Template) -> frozenset[str]:
    """The special tokens, and the other added tokens that are listed as such or that the template writes."""
    listed, named = tokenizer.chat_control_tokens, set(tokenizer.all_special_tokens)
    return frozenset(
        token.content
        for token in tokenizer.added_tokens_decoder.values()
        if token.special
        or token.content in named
        or (token.content.strip() and token.content in (template.literal_text if listed is None else listed))
    )


class Renderer:
    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        source: str,
        variables: dict[str, Any],
        *,
        add_generation_prompt: bool,
        continue_final_message: bool | str,
        sanitize: bool,
        find_answers: bool,
    ) -> None:
        if continue_final_message and (add_generation_prompt or find_answers):
            other = "add_generation_prompt" if add_generation_prompt else "return_assistant_tokens_mask"
            raise InvalidValueError(f"continue_final_message leaves the last message open, so it excludes {other}.")
        self.template, self.variables, self.tokens = sandbox.compiled(source), variables, tokenizer.special_tokens_map
        self.prompt, self.sanitize, self.find_answers = add_generation_prompt, sanitize, find_answers
        self.open_field = "content" if continue_final_message is True else continue_final_message or None
        self.controls = _control_tokens(tokenizer, self.template) if sanitize or find_answers else frozenset()

    def render(self, messages: list[Message]) -> Chat:
        unused = unused_characters(messages, self.variables, self.template.source, self.controls)
        disguise, variables = Disguise(self.controls if self.sanitize else frozenset(), unused), self.variables
        if self.sanitize:
            variables, parsed = disguise.put_on(variables), self.template.delimiters
            messages = [disguise.put_on(each, parsed if each.get("role") == "assistant" else ()) for each in messages]

        def run(messages: list[Message], prompt: bool, marks: tuple[str, str] = ("", "")) -> str:
            given = self.tokens | variables | {"messages": messages, "add_generation_prompt": prompt}
            return disguise.unescape(self.template.render(given, marks))

        if self.open_field:
            text = self._left_open(run, messages, self.open_field, next(unused))
        else:
            text = run(messages, self.prompt)
        spans = self._answers(run, messages, text, unused) if self.find_answers else []
        trusted = [found.span() for found in any_of(self.controls).finditer(text)] if self.sanitize else []
        return Chat(disguise.take_off(text), spans, self.controls, trusted)

    def _answers(self, run: Any, messages: list[Message], text: str, unused: Iterator[str]) -> list[Span]:
        if self.template.has_generation_blocks:
            marks = next(unused), next(unused)
            unmarked, spans = answers.between_marks(run(messages, self.prompt, marks), *marks)
            if unmarked == text:  # or else the marks got in the way of a filter
                return spans
        return answers.Prober(run, messages, text, next(unused), any_of(self.controls)).answers()

    def _left_open(self, run: answers.Render, messages: list[Message], field: str, mark: str) -> str:
        """The chat up to the end of a field of the last message."""
        last, ending = dict(messages[-1]), f"{mark} "  # the space shows whether the template trims
        value = last.get(field)
        if isinstance(value, str):
            names = (
                [name for name in REASONING_FIELDS if last.get(name) == value] if field in REASONING_FIELDS else [field]
            )
            last |= dict.fromkeys(names, value + ending)
        elif isinstance(value, list | tuple) and (places := [at for at, block in enumerate(value) if "text" in block]):
            blocks = last[field] = list(value)
            blocks[places[-1]] = blocks[places[-1]] | {"text": blocks[places[-1]]["text"] + ending}
        else:
            raise InvalidValueError(f"continue_final_message needs text in the {field!r} of the last message.")
        text, found, rest = run([*messages[:-1], last], False).rpartition(mark)
        if not found:
            raise InvalidValueError(
                f"The chat template leaves out the {field!r} of the last message, so it cannot go on."
            )
        return (text if rest.startswith(" ") else text.rstrip()).replace(mark + " ", "").replace(mark, "")
