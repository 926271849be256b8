"""What `apply_chat_template` does: `tomak.chat` renders, and the tokenizer encodes."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from tomak import chat
from tomak._engine.options import Columns
from tomak._support import checks
from tomak.chat import Chat
from tomak.chat.dropping import newest_that_fit
from tomak.errors import InvalidValueError
from tomak.pretrained._options import Options, Request, model_limit
from tomak.pretrained.batch_encoding import BatchEncoding, to_tensor

if TYPE_CHECKING:
    from tomak.pretrained._base import PreTrainedTokenizerBase


def apply_template(
    tokenizer: PreTrainedTokenizerBase,
    conversation: Any,
    tools: Any,
    documents: Any,
    chat_template: str | None,
    add_generation_prompt: bool,
    continue_final_message: bool | str,
    tokenize: bool,
    sanitize_control_tokens: bool | None,
    return_dict: bool,
    return_assistant_tokens_mask: bool,
    variables: dict[str, Any],
    request: dict[str, Any],
) -> Any:
    """`request` holds the options for encoding."""
    sanitize = checks.optional(checks.flag)(sanitize_control_tokens, "sanitize_control_tokens")
    if sanitize and not tokenize:
        raise InvalidValueError("sanitize_control_tokens needs tokenize=True: a str cannot tell text from tokens.")
    if return_assistant_tokens_mask and not (tokenize and return_dict and tokenizer.is_fast):
        raise InvalidValueError("The assistant mask needs tokenize=True, return_dict=True and a fast tokenizer.")
    conversations, batched = chat.read_conversations(conversation)
    new_renderer = partial(
        chat.Renderer,
        tokenizer.get_chat_template(chat_template, tools),
        chat.read_variables(tools, documents, variables),
        added_tokens=tokenizer._added_for_chats() if tokenize else frozenset(),
        named_tokens=tokenizer.special_tokens_map,
        control_tokens=tokenizer.chat_control_tokens,
        add_generation_prompt=add_generation_prompt,
        continue_final_message=continue_final_message,
        sanitize=(tokenizer.sanitize_control_tokens if sanitize is None else sanitize) if tokenize else False,
    )
    renderer = new_renderer(find_answers=return_assistant_tokens_mask)
    if request["truncation"] == "oldest_turns":
        conversations = _fitted(tokenizer, conversations, new_renderer(), request)
        request = request | {"truncation": True}  # cuts nothing now, but has the lengths for padding checked
    chats = [renderer.render(messages) for messages in conversations]
    if not tokenize:
        return [each.text for each in chats] if batched else chats[0].text
    if not return_dict and not return_assistant_tokens_mask:
        request = request | {"return_attention_mask": False, "return_token_type_ids": False}
    options = tokenizer._options(Request.of(request))
    if return_assistant_tokens_mask:
        options = options._replace(engine=options.engine._replace(columns=Columns.OFFSETS))
    result = _encode(tokenizer, chats, batched, options)
    if return_assistant_tokens_mask:
        result["assistant_masks"] = _assistant_masks(result, chats, batched, options)
    return result if return_dict else result["input_ids"]


def _encode(tokenizer: PreTrainedTokenizerBase, chats: list[Chat], batched: bool, options: Options) -> BatchEncoding:
    if chats[0].guarded:
        return tokenizer._encode_guarded(chats, batched, options)
    return tokenizer._encode([each.text for each in chats] if batched else chats[0].text, None, options)


def _fitted(
    tokenizer: PreTrainedTokenizerBase, conversations: list[Any], renderer: chat.Renderer, request: dict[str, Any]
) -> list[Any]:
    """Each conversation without the early exchanges that `max_length` has no room for."""
    if (budget := model_limit(tokenizer) if request["max_length"] is None else request["max_length"]) is None:
        raise InvalidValueError('truncation="oldest_turns" needs max_length: this tokenizer has no model_max_length.')
    changing_ids = {name: request[name] for name in ("add_special_tokens", "split_special_tokens") if name in request}
    options = tokenizer._options(Request(**changing_ids, return_attention_mask=False, verbose=False))

    def count(messages: list[Any]) -> int:
        return len(_encode(tokenizer, [renderer.render(messages)], False, options)["input_ids"])

    return [newest_that_fit(messages, checks.count(budget, "max_length"), count) for messages in conversations]


def _assistant_masks(result: BatchEncoding, chats: list[Chat], batched: bool, options: Options) -> Any:
    samples = result.get("overflow_to_sample_mapping", range(len(chats)))
    masks = [chats[sample].answer_mask(row.offsets) for row, sample in zip(result._rows(), samples, strict=True)]
    if options.tensors:
        return to_tensor("assistant_masks", masks, options.tensors)
    return masks if batched or options.overflow else masks[0]
