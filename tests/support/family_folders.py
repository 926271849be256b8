"""Small folders of every family, written by transformers, and what to compare once they are loaded."""

import inspect
import io
import json
from functools import cache
from pathlib import Path

import sentencepiece
import tokenizers

LINES = [
    'The "quick" brown fox jumps over the lazy dog, naively.',
    "A dog sleeps while the foxes jump 12 or 345 times!",
    "Le café est près du port; it isn't far.",
] * 10
GERMAN = ["Der schnelle Fuchs springt über den faulen Hund.", "Ein Hund schläft zwölf Stunden!"] * 10
TEXTS = ["The quick fox jumps, naively.", "Le Café isn't 12 ☃ far", "a"]
TARGETS = ["Der Hund schläft.", "über", "Ein Fuchs, the dog"]
ESM_LETTERS = ["<cls>", "<pad>", "<eos>", "<unk>", *"LAGVSERTIDPKQNFYMHWC.-a", "<null_1>", "<mask>"]
SPEECH_LETTERS = ["<pad>", "<s>", "</s>", "<unk>", "|", *"abcdefghijklmnopqrstuvwxyzT'", "sch"]
WHISPER_TOKENS = ["startoftranscript", "en", "zh", "de", "translate", "transcribe", "startofprev", "notimestamps"]


def write_json(path, content):
    path.write_text(json.dumps(content), encoding="utf-8")
    return str(path)


def numbered(tokens):
    return {token: id for id, token in enumerate(dict.fromkeys(tokens))}


def train_pieces(lines=LINES, **options):
    file = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=file, hard_vocab_limit=False, minloglevel=2, num_threads=1,
        **{"vocab_size": 90, "normalization_rule_name": "identity"} | options,
    )  # fmt: skip
    return file.getvalue()


@cache
def small_model(german=False):
    return train_pieces(GERMAN if german else LINES)


def scored_pieces(data):
    model = sentencepiece.SentencePieceProcessor(model_proto=data)
    return [(model.id_to_piece(id), model.get_score(id)) for id in range(3, model.vocab_size())]


def llama_model(**options):
    return train_pieces(model_type="bpe", vocab_size=340, byte_fallback=True, remove_extra_whitespaces=False, **options)


@cache
def bpe_tables(marks_spaces=False, suffix=""):
    """The tokens and the merges of a byte-level model, or of one like Llama's."""
    blocks, tokenizer = tokenizers.pre_tokenizers, tokenizers.Tokenizer(tokenizers.models.BPE())
    tokenizer.pre_tokenizer = blocks.Metaspace() if marks_spaces else blocks.ByteLevel(add_prefix_space=False)
    alphabet = [] if marks_spaces else sorted(blocks.ByteLevel.alphabet())
    options = {"end_of_word_suffix": suffix} if suffix else {}
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=400, initial_alphabet=alphabet, show_progress=False, **options)
    tokenizer.train_from_iterator(LINES, trainer)
    model = json.loads(tokenizer.to_str())["model"]
    more = [f"<0x{byte:02X}>" for byte in range(256)] if marks_spaces else [each + suffix for each in alphabet]
    return sorted({*model["vocab"], *more}), list(map(tuple, model["merges"]))


def their_class(name):
    from transformers.models.auto.tokenization_auto import tokenizer_class_from_name

    return tokenizer_class_from_name(name)


def _default_tokens(cls):
    parameters = [each for owner in cls.__mro__[:-1] for each in inspect.signature(owner.__init__).parameters.values()]
    return [each.default for each in parameters if each.name.endswith("_token") and isinstance(each.default, str)]


def _on_tables(cls, name):
    special, kind = list(dict.fromkeys(_default_tokens(cls))), getattr(cls.model, "__name__", "Unigram")
    if kind == "WordPiece":
        letters = sorted({*"".join(LINES).lower()} - {" "})
        return cls(vocab=numbered([*special, *letters, *(f"##{each}" for each in letters), "the", "fox", "The"]))
    if kind == "Unigram":
        unknown = next(token for token in special if "unk" in token.lower())
        special.remove(unknown)
        empty = cls(vocab=[(token, 0.0) for token in (*special, unknown)]) if name == "Pegasus" else cls()
        special.insert(json.loads(empty.backend_tokenizer.to_str())["model"]["unk_id"], unknown)
        codes = list(getattr(empty, "lang_code_to_id", ()))
        return cls(vocab=[(token, 0.0) for token in special + codes] + scored_pieces(small_model()))
    empty = cls(vocab=numbered([*special, "a"]), merges=[]).backend_tokenizer
    tokens, merges = bpe_tables("▁" in empty.to_str(), empty.model.end_of_word_suffix or "")
    if name == "Herbert":
        special = ["<s>", "<pad>", "</s>", *special]
    if name == "Whisper":
        more = [f"<|{token}|>" for token in WHISPER_TOKENS]
        return cls(vocab=numbered([*tokens, *special]), merges=merges, extra_special_tokens=more)
    return cls(vocab=numbered([*special, *tokens]), merges=merges)


def _marian(cls, scratch, **options):
    (source := scratch / "source.spm").write_bytes(small_model())
    (target := scratch / "target.spm").write_bytes(small_model(german=True))
    english, german = ([piece for piece, _ in scored_pieces(path.read_bytes())] for path in (source, target))
    english.remove("q")  # a real vocab.json lacks some pieces, and has some that a model lacks
    vocab = write_json(scratch / "vocab.json", numbered(["</s>", "<unk>", "☃", *german, *english, ">>deu<<", "<pad>"]))
    if options.get("separate_vocabs"):
        targets = numbered(["</s>", "<unk>", *german[::-1]])
        options["target_vocab_file"] = write_json(scratch / "target_vocab.json", targets)
    return cls(str(source), str(target), vocab, **options)


def _m2m_100(cls, scratch):
    from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES

    (model := scratch / "pieces.model").write_bytes(small_model())
    pieces = sorted(piece for piece, _ in scored_pieces(small_model()) if piece != "q")
    vocab = write_json(scratch / "vocab.json", numbered(["<s>", "<pad>", "</s>", "<unk>", *pieces]))
    codes = [f"__{code}__" for code in FAIRSEQ_LANGUAGE_CODES["m2m100"]]
    return cls(vocab, str(model), tgt_lang="de", extra_special_tokens=codes)


def build(name, scratch, **options):
    """transformers' tokenizer of this class, on a small vocabulary. `scratch` is for the files that it needs."""
    scratch.mkdir(parents=True, exist_ok=True)
    cls = their_class(f"{name}Tokenizer".replace("TokenizersBackendTokenizer", "TokenizersBackend"))
    match name:
        case "ByT5" | "Esmc":
            return cls()
        case "Esm":
            (scratch / "vocab.txt").write_text("\n".join(ESM_LETTERS))
            return cls(str(scratch / "vocab.txt"))
        case "Wav2Vec2CTC":
            return cls(write_json(scratch / "vocab.json", numbered(SPEECH_LETTERS)), **options)
        case "Marian":
            return _marian(cls, scratch, **options)
        case "M2M100":
            return _m2m_100(cls, scratch)
        case "TokenizersBackend" | "Parakeet":
            return cls(tokenizer_object=build("Llama", scratch).backend_tokenizer, pad_token="</s>")
    return _on_tables(cls, name)


def saved_by_transformers(name, scratch, **options):
    build(name, scratch / "parts", **options).save_pretrained(scratch / name)
    if name == "RemBert":  # only once it has been loaded does it have its template
        their_class("RemBertTokenizer").from_pretrained(scratch / name).save_pretrained(scratch / name)
    return scratch / name


def silence(folder, **config):
    """Leave in the configuration only what is given, the lists of added tokens, and a target language."""
    path = Path(folder, "tokenizer_config.json")
    kept = ("added_tokens_decoder", "extra_special_tokens", "tgt_lang")
    write_json(path, {name: value for name, value in json.loads(path.read_bytes()).items() if name in kept} | config)


def behaviour(tokenizer):
    """All that the two libraries must agree on, by aspect."""
    padding = tokenizer.pad_token is not None
    singles, pairs = tokenizer(TEXTS, padding=padding), tokenizer(TEXTS, TEXTS[::-1], return_token_type_ids=True)
    rows = singles["input_ids"]
    return {
        "ids": [rows, pairs["input_ids"], tokenizer(TEXTS, text_target=TARGETS)["labels"], len(tokenizer)],
        "type ids": pairs["token_type_ids"],
        "columns": sorted(singles),
        "special tokens": [tokenizer.special_tokens_map, sorted(set(tokenizer.all_special_ids))],
        "padding side": tokenizer.padding_side,
        "decoded text": [tokenizer.batch_decode(rows, skip_special_tokens=skip) for skip in (False, True)],
    }
