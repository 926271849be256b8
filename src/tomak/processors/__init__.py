"""Post-processors set a text or a pair among special tokens, and give each part its type id."""

from tomak.processors._base import PostProcessor, Sequence
from tomak.processors._fixed import BertProcessing, ByteLevel, RobertaProcessing
from tomak.processors._template import TemplateProcessing

__all__ = ["BertProcessing", "ByteLevel", "PostProcessor", "RobertaProcessing", "Sequence", "TemplateProcessing"]
