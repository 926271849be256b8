"""A conversation as a tokenizer's own template renders it: its tokens, the loss mask, and each message's share."""

from __future__ import annotations

import inspect
import os
from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from tomak._formats.hub import CONFIG, TEMPLATE, Repository
from tomak._support.files import PathLike, as_path, read_json
from tomak.chat.messages import Message
from tomak.chat.probing import new_mark
from tomak.encoding import Encoding
from tomak.errors import InvalidValueError, TomakError

MAX_MESSAGES = 100  # each one takes two more renderings
_MARK = new_mark()
_Render = Callable[[list[Message], bool], str]


class ShownChat(NamedTuple):
    text: str
    encoding: Encoding
    mask: list[int]
    mask_problem: str | None
    owners: list[int]  # for each token, the place of its message; the generation prompt comes after the last


def template_source(source: PathLike) -> PathLike | None:
    """What to load for chats, if it may have a template. This reads no vocabulary, and asks the Hub nothing."""
    if (path := as_path(source)).suffix.lower() == ".gguf":
        return source
    place = path.parent if path.is_file() and path.name.startswith(("tokenizer.", "tekken.")) else source
    with suppress(TomakError):  # not a model's folder
        repository = Repository(place, local_files_only=True)
        config = read_json(found) if (found := repository.find(CONFIG)) else {}
        in_config = isinstance(config, dict) and config.get("chat_template")
        return place if in_config or repository.find(TEMPLATE) or repository.named_templates() else None
    return None


def load_for_chats(source: PathLike) -> Any:
    from tomak.pretrained import AutoTokenizer, PreTrainedTokenizerFast

    whole = Repository(source).with_gguf_file()
    options = {"local_files_only": True} | ({"gguf_file": whole.gguf_file} if whole.gguf_file else {})
    try:
        return AutoTokenizer.from_pretrained(whole.source, **options)
    except InvalidValueError:  # a class that we lack; the page shows its tokenizer.json elsewhere too
        return PreTrainedTokenizerFast.from_pretrained(whole.source, **options)


def show_chat(
    tokenizer: Any, messages: list[Message], tools: Any, variables: dict[str, Any], prompt: bool
) -> ShownChat:
    # A request may not bring a template of its own, nor any other option of the call.
    options = set(inspect.signature(tokenizer.apply_chat_template).parameters) - {"documents"}
    if taken := sorted(variables.keys() & (options | {"self", "messages"})):
        raise InvalidValueError(f"{taken[0]} cannot be set here: it is an option of the call, not a variable.")

    def apply(messages: list[Message], prompt: bool, **options: Any) -> Any:
        try:
            return tokenizer.apply_chat_template(messages, tools, add_generation_prompt=prompt, **variables, **options)
        except TomakError:
            raise
        except Exception as error:  # a template can fail in any way that Python can
            raise InvalidValueError(f"The chat template fails with {type(error).__name__}: {error}") from error

    def render(messages: list[Message], prompt: bool) -> str:
        return str(apply(messages, prompt, tokenize=False))

    text, problem = render(messages, prompt), None
    quiet = {"tokenizer_kwargs": {"verbose": False, "return_offsets_mapping": True}}
    try:
        result = apply(messages, prompt, return_assistant_tokens_mask=True, **quiet)
    except InvalidValueError as error:
        result = apply(messages, prompt, **quiet)
        problem = str(error) if any(message.get("role") == "assistant" for message in messages) else None
    encoding = result.encodings[0]
    # A template may move a message, as Mistral's moves the system's to the last question.
    ends = sorted((_end_of(render, messages, at, prompt, text), at) for at in range(len(messages)))
    limits, owners = [end for end, _ in ends], [*(at for _, at in ends), len(messages) if prompt else ends[-1][1]]
    mask = result.get("assistant_masks") or [0] * len(encoding)
    return ShownChat(text, encoding, mask, problem, [owners[bisect_left(limits, end)] for _, end in encoding.offsets])


def _end_of(render: _Render, messages: list[Message], at: int, prompt: bool, text: str) -> int:
    """Where a message ends in the text: after its content, and after what would close it if it were the last.

    Rendering only the messages so far is not enough, since many templates write the last answer in a way of its own.
    """

    def attempt(messages: list[Message], prompt: bool) -> str:
        with suppress(TomakError):
            return render(messages, prompt)
        return ""

    if isinstance(content := messages[at].get("content"), str):
        words = content.rstrip()
        marked = messages[at] | {"content": words + _MARK + content[len(words) :]}
        before, found, after = attempt([*messages[:at], marked, *messages[at + 1 :]], prompt).partition(_MARK)
        if found and before + after == text:
            closing = attempt([*messages[:at], marked], False).partition(_MARK)[2]
            return len(before) + _shared_length(closing, after)
    # With no text to mark, as in a call of a tool, skip what only a last message has, and go on from there.
    so_far = attempt(messages[: at + 1], False)
    fork = _shared_length(so_far, text)
    resumed = so_far.find(text[fork : fork + 8], fork)
    return fork + (_shared_length(so_far[resumed:], text[fork:]) if resumed >= 0 else 0)


def _shared_length(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071 (these are no paths)
