"""`make demo`: tokenize sample text with real tokenizers, or with one trained here if the Hub is out of reach."""

import sysconfig
import time
from pathlib import Path

from huggingface_hub import get_hf_file_metadata, hf_hub_url

import tomak
from tomak._support.resources import thread_count
from tomak.cli._shared import printable

MODELS = {
    "openai-community/gpt2": "BPE on bytes",
    "google-bert/bert-base-multilingual-cased": "WordPiece",
    "FacebookAI/xlm-roberta-base": "Unigram",
}
SAMPLES = {
    "English": "Tokenization is unbelievably useful.",
    "Korean": "문장을 토막으로 나눕니다.",
    "Code": "def area(r): return 3.14 * r ** 2",
}
CORPUS_SIZE = 4_000_000  # characters


def python_sources() -> list[str]:
    """Modules of the standard library: real text that every machine with Python has."""
    texts, size = [], 0
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        if size < CORPUS_SIZE:
            texts.append(path.read_text(encoding="utf-8", errors="replace"))
            size += len(texts[-1])
    return texts


def megabytes(texts: list[str]) -> float:
    return sum(len(text.encode()) for text in texts) / 1e6


def readable(tokenizer: tomak.Tokenizer, id: int) -> str:
    """A byte-level token is shown as its text, and half a character as its bytes."""
    if isinstance(tokenizer.decoder, tomak.decoders.ByteLevel):
        return printable(tokenizer.token_bytes(id).decode(errors="backslashreplace"))
    return printable(tokenizer.id_to_token(id))


def show(title: str, tokenizer: tomak.Tokenizer, corpus: list[str]) -> None:
    print(f"\n{title}, {tokenizer.get_vocab_size():,} tokens")
    for language, text in SAMPLES.items():
        ids = tokenizer.encode(text).ids
        print(f"  {language:8}{'|'.join(readable(tokenizer, id) for id in ids)}")
        print(f"  {'':8}{ids}")
    # One pass only: a second would find every word in the cache.
    start = time.perf_counter()
    count = len(tokenizer.encode_ids(corpus).ids)
    seconds, size = time.perf_counter() - start, megabytes(corpus)
    print(f"  {'Speed':8}{size / seconds:,.0f} MB/s: {count:,} tokens from {size:.1f} MB in {seconds * 1000:,.0f} ms")


def hub_answers() -> bool:
    """Asks once, since a download would go on trying for half a minute."""
    try:
        get_hf_file_metadata(hf_hub_url(next(iter(MODELS)), "tokenizer.json"), timeout=5)
    except Exception:  # which errors there are depends on the HTTP library of huggingface_hub's version
        return False
    return True


def show_published(corpus: list[str]) -> bool:
    """Whether there was any to show."""
    shown, online = False, hub_answers()
    for name, kind in MODELS.items():
        try:
            tokenizer = tomak.load(name, local_files_only=not online)
        except tomak.errors.FileError as error:
            print(f"\nCannot load {name}: {error if online else 'the Hub cannot be reached.'}")
            break
        show(f"{name}: {kind}", tokenizer, corpus)
        shown = True
    return shown


def show_trained(corpus: list[str]) -> None:
    training, unseen = corpus[::2], corpus[1::2]
    print(f"\nWith no tokenizer from the Hub, training a small one on the spot, on {megabytes(training):.1f} MB.")
    start = time.perf_counter()
    tokenizer = tomak.train_recipe("byte-bpe", training, vocab_size=8000, show_progress=False)
    show(f"Trained in {time.perf_counter() - start:.1f} s: BPE on bytes", tokenizer, unseen)


def main() -> None:
    corpus = python_sources()
    for language, text in SAMPLES.items():
        print(f"{language:10}{text}")
    print(f"\nSpeed is one pass with {thread_count()} threads over source files of Python's standard library,")
    print("which the tokenizer has not seen before. Loading is not counted.")
    if not show_published(corpus):
        show_trained(corpus)
    print("\nNext: .venv/bin/tomak --help")


if __name__ == "__main__":
    main()
