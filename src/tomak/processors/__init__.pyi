from ._base import PostProcessor as PostProcessor
from ._base import Sequence as Sequence
from ._fixed import BertProcessing as BertProcessing
from ._fixed import ByteLevel as ByteLevel
from ._fixed import RobertaProcessing as RobertaProcessing
from ._template import TemplateProcessing as TemplateProcessing
