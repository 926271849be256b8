"""Small, valid inputs for the fuzzer to start from, and the tokenizers that encoding and decoding are tried on."""

import io
import json
import random
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import sentencepiece
from fuzz_mutators import SEPARATOR, rank_lines
from support import gguf_files as small
from support.published import published
from support.random_pipelines import CL100K, EMPTY_MATCHES, FRAGMENTS, O200K, REGEXES, random_text, random_tokenizer

import tomak
from tomak import AddedToken, Regex, decoders, models, normalizers, pre_tokenizers, trainers
from tomak._formats import sentencepiece as _sentencepiece
from tomak._formats.model_proto import Description
from tomak._text.charsmap import to_base64

SAMPLES = Path(__file__).parent.parent / "samples"
PROSE = "the other band's in the inn, and THAT is 1200 ==\n    if a:\n\treturn 한국어 국어 中文 文字 été мир 🧭"
CODE = "def f(a):\n    if a  in the:\r\n\t\treturn  (1200, 's')\n\n  "
RULES = {
    "A": "a",
    "ﬁ": "fi",
    "e\u0301": "é",
    "\x01": "",
    "\u3000": " ",
    "ab": "b a",
    "abc": "▁",
    "🧭": "  x ",
    "\r\n": "\n",
}
REGEX_PARTS = [
    *"()[]|*+?.^$-\\ ab\n", "(?:", "(?i)", "(?i:", "(?m)", "(?s)", "(?x)", "(?-i)", "(?=", "(?!", "(?<=", "(?<!",
    "(?>", "(?<n>", "(?P<n>", "(?#", r"\k<n>", r"\1", "{2}", "{0}", "{1,3}", "{,2}", "{2,}", "{999}", "{99999}", "*?",
    "++", "[^", "&&", "--", "~~", "[:alpha:]", "[:^punct:]", "a-z", r"\p{L}", r"\P{Han}", r"\p{^N}", r"\pM", r"\x41",
    r"\x{10FFFF}", r"\ud800", r"\0", r"\101", "(a|ab)", "(a*)", "()", "[ab]", *FRAGMENTS[30::2],
    *(f"\\{letter}" for letter in "bBAzZGRNOwWdDsShHte"),
]  # fmt: skip


def sentences():
    rng = random.Random(0)
    return [" ".join(rng.choices(PROSE.split(" "), k=6)) + rng.choice([random_text(rng, 5), CODE]) for _ in range(150)]


@cache
def sentencepiece_model(model_type="unigram", **options):
    """Trained by SentencePiece itself, with a charsmap of a few rules in place of its usual 240 kB."""

    def codes(text):
        return " ".join(f"{ord(char):X}" for char in text)

    with tempfile.TemporaryDirectory() as folder:
        (rules := Path(folder, "rules.tsv")).write_text("".join(f"{codes(a)}\t{codes(b)}\n" for a, b in RULES.items()))
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(sentences()),
            model_writer=(model := io.BytesIO()),
            model_type=model_type,
            vocab_size=70 + 256 * options.get("byte_fallback", False),
            character_coverage=0.98,
            hard_vocab_limit=False,
            normalization_rule_tsv=str(rules),
            minloglevel=2,
            num_threads=1,
            **options,
        )
    return Description.from_bytes(model.getvalue()).to_bytes()


def model_files():
    variants = [{}, {"byte_fallback": True}, {"user_defined_symbols": "<m>,in", "treat_whitespace_as_suffix": True}]
    return [sentencepiece_model(kind, **each) for kind in ("unigram", "bpe", "word", "char") for each in variants]


def charsmaps():
    return [Description.from_bytes(sentencepiece_model()).charsmap]


def from_model_file(data):
    return tomak.Tokenizer.from_pipeline(_sentencepiece.read(data, "the input"))


def _trained(model, trainer, normalizer, splitters, decoder, **options):
    tokenizer = tomak.Tokenizer(model)
    tokenizer.normalizer, tokenizer.decoder = normalizer, decoder
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(splitters)
    size = 150 + len(options.get("initial_alphabet", ""))
    tokenizer.train_from_iterator(
        sentences(), trainer(vocab_size=size, special_tokens=["<unk>", "<s>"], show_progress=False, **options)
    )
    return tokenizer


def byte_bpe(pattern, normalizer=None, added=(), **options):
    splitters = [pre_tokenizers.Split(Regex(pattern), "isolated"), pre_tokenizers.ByteLevel(False, use_regex=False)]
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    tokenizer = _trained(
        models.BPE(**options),
        trainers.BpeTrainer,
        normalizer,
        splitters,
        decoders.ByteLevel(),
        initial_alphabet=alphabet,
    )
    tokenizer.add_tokens(added)
    return tokenizer


def _unigram():
    blocks = normalizers.Precompiled(charsmaps()[0]), [pre_tokenizers.Metaspace()], decoders.Metaspace()
    return _trained(models.Unigram(), trainers.UnigramTrainer, *blocks, unk_token="<unk>")


def _word_piece():
    blocks = normalizers.BertNormalizer(), [pre_tokenizers.BertPreTokenizer()], decoders.WordPiece()
    return _trained(models.WordPiece(unk_token="<unk>"), trainers.WordPieceTrainer, *blocks)


def _unsplit_bpe():
    """As in Llama 2: no pre-tokenizer, and the standard blocks that stand in for SentencePiece's."""
    document = json.loads(from_model_file(sentencepiece_model("bpe", byte_fallback=True)).to_str())
    del document["model"]["tomak"]
    spaces = [{"type": "Prepend", "prepend": "▁"}, {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]
    return tomak.Tokenizer.from_str(json.dumps(document | {"normalizer": {"type": "Sequence", "normalizers": spaces}}))


SMALL_FAMILIES = [
    lambda: byte_bpe(CL100K, normalizers.NFC()),
    lambda: byte_bpe(O200K, ignore_merges=True),
    lambda: byte_bpe(r"\p{N}{1,3}", added=["   ", AddedToken("<m>", lstrip=True), AddedToken("in", single_word=True)]),
    lambda: byte_bpe(CL100K, added=["   ", "\n\t", " in"]),
    _unigram,
    _word_piece,
    _unsplit_bpe,
    lambda: from_model_file(sentencepiece_model("unigram", byte_fallback=True)),
    lambda: from_model_file(sentencepiece_model("bpe", user_defined_symbols="<m>,in")),
]
FAMILIES = [*SMALL_FAMILIES, *(lambda name=name: published(name) for name in ("gpt2", "smollm2", "bert", "t5"))]
PIPELINES = 48


@cache
def pipeline(number):
    """The usual families, and after them random mixtures of all blocks. It must not be changed."""
    return FAMILIES[number]() if number < len(FAMILIES) else random_tokenizer(random.Random(number))


@cache
def tokenizer_files():
    rng = random.Random(0)
    tokenizers = [*(make() for make in SMALL_FAMILIES[3:]), *(random_tokenizer(rng) for _ in range(40))]
    tokenizers += [from_model_file(sentencepiece_model(kind)) for kind in ("word", "char")]
    for tokenizer in tokenizers[::5]:
        tokenizer.enable_truncation(9, 1, rng.choice(["longest_first", "only_second"]), rng.choice(["left", "right"]))
        tokenizer.enable_padding(length=rng.choice([None, 12]), pad_to_multiple_of=rng.choice([None, 4]))
    tokenizers += [byte_bpe(CL100K, dropout=0.3, seed=1)]
    small = {"precompiled_charsmap": to_base64(charsmaps()[0])}
    texts = [tokenizer.to_str() for tokenizer in tokenizers]
    texts += [(SAMPLES / name).read_text("utf-8") for name in ("tokenizer-2.0.json", "extras-v1.json")]
    documents = [json.loads(text, object_hook=lambda o: o | small if small.keys() <= o.keys() else o) for text in texts]
    unigram = documents[1]
    documents += [unigram | {"model": unigram["model"] | {"alpha": 0.5, "nbest_size": size}} for size in (0, 3)]
    units = [{"type": "NGram", "n": 2, "unit": "word"}, {"type": "Characters", "graphemes": True}]
    documents += [unigram | {"pre_tokenizer": unit} for unit in units]
    return [json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode() for document in documents]


def rank_files():
    words = [word.encode() for word in PROSE.split(" ")]
    parts = sorted({word[:size] for word in words for size in range(2, 7)}, key=lambda part: (len(part), part))
    alphabets = [bytes(range(256)), sorted(set(PROSE.encode())), b"ab "]
    files = [dict.fromkeys([*(bytes([byte]) for byte in alphabet), *filter(None, parts)]) for alphabet in alphabets]
    return [rank_lines((token, rank) for rank, token in enumerate(tokens)) for tokens in files]


def gguf_files():
    charsmap = np.frombuffer(charsmaps()[0], np.uint8)
    models = [small.byte_level(pre=pre) for pre in ("qwen2", "llama3", "falcon", "gemma4")]
    models += [small.scored(), small.scored("t5", precompiled_charsmap=charsmap), small.word_pieces()]
    return [*map(small.gguf_bytes, models), small.gguf_bytes(small.word_pieces(), ">")]


def tekken_files():
    return [small.tekken_bytes(), small.tekken_bytes(["<unk>", "<s>", "[A]"], version="v13")]


def printed_ids():
    return [b"1 2, 3", b"array([[1 2]\n [3 -100]], dtype=int64)", b"{'a': '[', 'input_ids': tensor([1], device='cpu')}"]


@cache
def shard_folders():
    folders = []
    with tempfile.TemporaryDirectory() as scratch:
        (source := Path(scratch, "corpus.txt")).write_text("\n".join(PROSE.split(" ")[:9]), "utf-8")
        for format in ("numpy", "megatron", "parquet"):
            for options in ({}, {"pack": 4, "shard_tokens": 8}):
                corpus = tomak.corpus.write(
                    _word_piece(), source, Path(scratch, "out"), output_format=format, overwrite=True, **options
                )
                names = ["manifest.json", *(name for shard in corpus.manifest["shards"] for name in shard["files"])]
                folders.append(SEPARATOR.join((corpus.folder / name).read_bytes() for name in names))
    return folders


def regexes():
    rng = random.Random(0)
    patterns = [*REGEXES, *EMPTY_MATCHES, r"(?x) a \ b # c", r"(?<n>a)\k<n>\R", r"[[:alpha:]--\x41]{2,}+", "(?i)[ß]"]
    return [bytes([rng.randrange(128)]) + f"{each}\0ab a{random_text(rng)}".encode() for each in patterns * 2]


def texts():
    rng = random.Random(0)
    samples = [(number, text) for number in range(PIPELINES) for text in (PROSE, random_text(rng, 60))]
    samples += [(number, CODE * 8) for number in range(len(FAMILIES))]
    return [bytes([number, rng.randrange(128)]) + text.encode() for number, text in samples]


def id_lists():
    rng = random.Random(0)
    return [bytes([number, decoder]) + rng.randbytes(24) for number in range(16) for decoder in (0, rng.randrange(256))]
