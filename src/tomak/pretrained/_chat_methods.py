"""The chat methods of the tokenizer classes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tomak._engine.options import Columns
from tomak._support import checks
from tomak.errors import InvalidValueError
from tomak.pretrained import _results
from tomak.pretrained._batch_encoding import BatchEncoding, to_tensor
from tomak.pretrained._id_lists import IdLists
from tomak.pretrained._options import Options, Request

if TYPE_CHECKING:
    from tomak.chat import AddedTokens, Chat


class ChatMethods(IdLists):
    chat_template: str | dict[str, str] | None = None
    chat_control_tokens: list[str] | None = None
    trust_chat_content: bool | None = None  # True stands for a sanitize_control_tokens=False that was chosen
    response_template: Any = None
    is_fast = False

    def _encode(self, text: Any, pair: Any, options: Options, others: dict[str, Any] | None = None) -> BatchEncoding:
        raise NotImplementedError

    @property
    def sanitize_control_tokens(self) -> bool | None:
        """What `apply_chat_template` does when it is not told. None guards the tokens that open and close turns."""
        # A pickle may hold a False under this name that nobody chose, so a chosen one is kept under another.
        return False if self.trust_chat_content else vars(self).get("sanitize_control_tokens") or None

    @sanitize_control_tokens.setter
    def sanitize_control_tokens(self, value: bool | None) -> None:
        value = checks.optional(checks.flag)(value, "sanitize_control_tokens")
        vars(self).update(sanitize_control_tokens=value, trust_chat_content=value is False or None)

    def get_chat_template(self, chat_template: str | None = None, tools: Any = None) -> str:
        """The template to use: the one given, the one that it names, or the tokenizer's own."""
        from tomak.chat import choose_template

        return choose_template(self.chat_template, chat_template, has_tools=tools is not None)

    def apply_chat_template(
        self,
        conversation: Any,
        tools: Sequence[Any] | None = None,
        documents: Sequence[Mapping[str, Any]] | None = None,
        chat_template: str | None = None,
        add_generation_prompt: bool = False,
        continue_final_message: bool | str = False,
        tokenize: bool = True,
        sanitize_control_tokens: bool | None = None,
        padding: bool | str = False,
        truncation: bool | str = False,
        max_length: int | None = None,
        return_tensors: str | None = None,
        return_dict: bool = True,
        return_assistant_tokens_mask: bool = False,
        tokenizer_kwargs: dict[str, Any] | None = None,
        **variables: Any,
    ) -> Any:
        """Render a list of messages, or a batch of such lists, and encode the text. `variables` go to the template.

        `return_assistant_tokens_mask` adds `assistant_masks`, which is 1 for what the assistant says and for
        the token that ends its turn.

        The tokens that open and close turns stay text when they come from a user, a tool or a document.
        `sanitize_control_tokens=True` guards every control token in all that is given, and False guards none.
        """
        from tomak import chat

        sanitize = checks.optional(checks.flag)(sanitize_control_tokens, "sanitize_control_tokens")
        if sanitize and not tokenize:
            raise InvalidValueError("sanitize_control_tokens needs tokenize=True: a str cannot tell text from tokens.")
        if return_assistant_tokens_mask and not (tokenize and return_dict and self.is_fast):
            raise InvalidValueError("The assistant mask needs tokenize=True, return_dict=True and a fast tokenizer.")
        conversations, batched = chat.read_conversations(conversation)
        renderer = chat.Renderer(
            self.get_chat_template(chat_template, tools),
            chat.read_variables(tools, documents, variables),
            added_tokens=self._added_for_chats() if tokenize else frozenset(),
            named_tokens=self.special_tokens_map,
            control_tokens=self.chat_control_tokens,
            add_generation_prompt=add_generation_prompt,
            continue_final_message=continue_final_message,
            sanitize=(self.sanitize_control_tokens if sanitize is None else sanitize) if tokenize else False,
            find_answers=return_assistant_tokens_mask,
        )
        chats = [renderer.render(messages) for messages in conversations]
        if not tokenize:
            return [each.text for each in chats] if batched else chats[0].text
        request = {"add_special_tokens": False, "padding": padding, "truncation": truncation, "max_length": max_length}
        options = self._options(Request.of(request | {"return_tensors": return_tensors} | (tokenizer_kwargs or {})))
        if return_assistant_tokens_mask:
            options = options._replace(engine=options.engine._replace(columns=Columns.OFFSETS))
        if renderer.guarded:
            result = self._encode_guarded(chats, batched, options)
        else:
            result = self._encode([each.text for each in chats] if batched else chats[0].text, None, options)
        if return_assistant_tokens_mask:
            result["assistant_masks"] = _assistant_masks(result, chats, batched, options)
        return result if return_dict else result["input_ids"]

    def _added_for_chats(self) -> AddedTokens:
        from tomak.chat import added_tokens_of

        return added_tokens_of(self.backend_tokenizer)

    def _encode_guarded(self, chats: list[Chat], batched: bool, options: Options) -> BatchEncoding:
        from tomak.chat import encode_chats

        result = _results.gather(encode_chats(self.backend_tokenizer, chats, options.engine), batched, options)
        if options.warn_above is not None:
            ids = result["input_ids"]
            self._warn_if_too_long(ids if batched or options.tensors or options.overflow else [ids], options.warn_above)
        return result


def _assistant_masks(result: BatchEncoding, chats: list[Chat], batched: bool, options: Options) -> Any:
    samples = result.get("overflow_to_sample_mapping", range(len(chats)))
    masks = [chats[sample].answer_mask(row.offsets) for row, sample in zip(result._rows(), samples, strict=True)]
    if options.tensors:
        return to_tensor("assistant_masks", masks, options.tensors)
    return masks if batched or options.overflow else masks[0]
