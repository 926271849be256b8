"""The tokenizer classes of `transformers`, on tomak's engine."""

from tomak._support.pickling import make_public
from tomak.pretrained._auto import AutoTokenizer
from tomak.pretrained._base import PreTrainedTokenizerBase
from tomak.pretrained._bridge import accelerate
from tomak.pretrained._families import (
    BertTokenizer,
    CodeGenTokenizer,
    GPT2Tokenizer,
    LlamaTokenizer,
    Qwen2Tokenizer,
    RobertaTokenizer,
    T5Tokenizer,
    XLMRobertaTokenizer,
    XLNetTokenizer,
)
from tomak.pretrained._fast import PreTrainedTokenizerFast
from tomak.pretrained._python import PreTrainedTokenizer
from tomak.pretrained.batch_encoding import BatchEncoding

BertTokenizerFast = BertTokenizer
CodeGenTokenizerFast = CodeGenTokenizer
GPT2TokenizerFast = GPT2Tokenizer
LlamaTokenizerFast = LlamaTokenizer
Qwen2TokenizerFast = Qwen2Tokenizer
RobertaTokenizerFast = RobertaTokenizer
T5TokenizerFast = T5Tokenizer
XLMRobertaTokenizerFast = XLMRobertaTokenizer
XLNetTokenizerFast = XLNetTokenizer

__all__ = [
    "AutoTokenizer",
    "BatchEncoding",
    "BertTokenizer",
    "BertTokenizerFast",
    "CodeGenTokenizer",
    "CodeGenTokenizerFast",
    "GPT2Tokenizer",
    "GPT2TokenizerFast",
    "LlamaTokenizer",
    "LlamaTokenizerFast",
    "PreTrainedTokenizer",
    "PreTrainedTokenizerBase",
    "PreTrainedTokenizerFast",
    "Qwen2Tokenizer",
    "Qwen2TokenizerFast",
    "RobertaTokenizer",
    "RobertaTokenizerFast",
    "T5Tokenizer",
    "T5TokenizerFast",
    "XLMRobertaTokenizer",
    "XLMRobertaTokenizerFast",
    "XLNetTokenizer",
    "XLNetTokenizerFast",
    "accelerate",
]
make_public(globals())
