"""The chat methods of the tokenizer classes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tomak import _checks
from tomak.errors import InvalidValueError
from tomak.pretrained import _results
from tomak.pretrained._batch_encoding import BatchEncoding
from tomak.pretrained._id_lists import IdLists
from tomak.pretrained._options import Options, Request

if TYPE_CHECKING:
    from tomak.pretrained._chat import Chat


class ChatMethods(IdLists):
    chat_template: str | dict[str, str] | None = None
    chat_control_tokens: list[str] | None = None
    sanitize_control_tokens = False
    response_template: Any = None
    is_fast = False

    def _encode(self, text: Any, pair: Any, options: Options, others: dict[str, Any] | None = None) -> BatchEncoding:
        raise NotImplementedError

    def get_chat_template(self, chat_template: str | None = None, tools: Any = None) -> str:
        """The template to use: the one given, the one that it names, or the tokenizer's own."""
        own = self.chat_template or {}
        known = {"default": own} if isinstance(own, str) else own
        if chat_template is not None:
            return known.get(_checks.text(chat_template, "chat_template"), chat_template)
        if (name := "tool_use" if tools is not None and "tool_use" in known else "default") not in known:
            have = f"the chat templates {sorted(known)}, but no default" if known else "no chat template"
            raise InvalidValueError(f"This tokenizer has {have}. Pass chat_template=, or set tokenizer.chat_template.")
        return known[name]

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
        the token that ends its turn. With `sanitize_control_tokens`, only the template can write control tokens.
        """
        from tomak.pretrained import _chat

        sanitize = (
            self.sanitize_control_tokens and tokenize if sanitize_control_tokens is None else sanitize_control_tokens
        )
        if sanitize and not tokenize:
            raise InvalidValueError("sanitize_control_tokens needs tokenize=True: a str cannot tell text from tokens.")
        if return_assistant_tokens_mask and not (tokenize and return_dict and self.is_fast):
            raise InvalidValueError("The assistant mask needs tokenize=True, return_dict=True and a fast tokenizer.")
        conversations, batched = _chat.read_conversations(conversation)
        renderer = _chat.Renderer(
            self,
            self.get_chat_template(chat_template, tools),
            _chat.read_variables(tools, documents, variables),
            add_generation_prompt=add_generation_prompt,
            continue_final_message=continue_final_message,
            sanitize=sanitize,
            find_answers=return_assistant_tokens_mask,
        )
        chats = [renderer.render(messages) for messages in conversations]
        if not tokenize:
            return [chat.text for chat in chats] if batched else chats[0].text
        request = {"add_special_tokens": False, "padding": padding, "truncation": truncation, "max_length": max_length}
        options = self._options(Request.of(request | {"return_tensors": return_tensors} | (tokenizer_kwargs or {})))
        if sanitize:
            result = self._encode_sanitized(chats, batched, options)
        else:
            result = self._encode([chat.text for chat in chats] if batched else chats[0].text, None, options)
        if return_assistant_tokens_mask:
            _chat.add_assistant_masks(result, chats, batched, options)
        return result if return_dict else result["input_ids"]

    def _encode_sanitized(self, chats: list[Chat], batched: bool, options: Options) -> BatchEncoding:
        from tomak.pretrained._chat.encoding import encode_sanitized

        return _results.gather(encode_sanitized(self.backend_tokenizer, chats, options), batched, options)
