"""Chat templates: from messages to a text, with the places of the answers and of the real control tokens."""

from tomak.pretrained._chat.encoding import add_assistant_masks
from tomak.pretrained._chat.messages import read_conversations, read_variables
from tomak.pretrained._chat.renderer import Chat, Renderer

__all__ = ["Chat", "Renderer", "add_assistant_masks", "read_conversations", "read_variables"]
