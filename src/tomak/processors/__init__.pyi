from .base import PostProcessor as PostProcessor
from .bert import BertProcessing as BertProcessing
from .byte_level import ByteLevel as ByteLevel
from .roberta import RobertaProcessing as RobertaProcessing
from .sequence import Sequence as Sequence
from .template import TemplateProcessing as TemplateProcessing
