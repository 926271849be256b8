"""Chat templates: from messages to a text, with the places of the answers and of what must stay text.

This package needs a `Tokenizer`, its named special tokens and plain arguments, and nothing of the pretrained classes.
"""

from tomak.pretrained._chat.controls import AddedTokens, added_tokens_of
from tomak.pretrained._chat.encoding import encode_chats
from tomak.pretrained._chat.messages import read_conversations, read_variables
from tomak.pretrained._chat.rendered import Chat
from tomak.pretrained._chat.renderer import Renderer, choose_template

__all__ = [
    "AddedTokens",
    "Chat",
    "Renderer",
    "added_tokens_of",
    "choose_template",
    "encode_chats",
    "read_conversations",
    "read_variables",
]
