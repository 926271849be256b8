"""Chat templates: from messages to a text, with the places of the answers and of what must stay text.

This package needs a `Tokenizer`, its named special tokens and plain arguments, and nothing of the pretrained classes.
"""

from tomak.chat.controls import AddedTokens, added_tokens_of
from tomak.chat.encoding import encode_chats
from tomak.chat.messages import read_conversations, read_messages, read_variables
from tomak.chat.rendered import Chat
from tomak.chat.renderer import Renderer, choose_template, names_in

__all__ = [
    "AddedTokens",
    "Chat",
    "Renderer",
    "added_tokens_of",
    "choose_template",
    "encode_chats",
    "names_in",
    "read_conversations",
    "read_messages",
    "read_variables",
]
