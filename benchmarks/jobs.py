"""The jobs of the race, and the work that each one hands to a lap."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from measuring import first_documents, first_of, megabytes_of
from supplies import WHOLE_MEGABYTES, Supplies, checked_every, save_documents

LINES = 32_000
PADDED_BATCH, LISTS_BATCH = 32, 1000
MESSAGE_CHARACTERS, MESSAGES = 1000, 80
ASKED_EVERY = 4
REFERENCE_MEGABYTES = 3
TRAINING = {"bpe": (10, 32_000), "wordpiece": (10, 32_000), "unigram": (2, 8_000)}  # MB of text, and tokens to learn


class Job(NamedTuple):
    title: str
    unit: str = "MB/s"
    megabytes: float = WHOLE_MEGABYTES  # how much of the text it takes
    agreement: float = 1  # the share of tomak's rows that must be the reference's; docs/differences.md has the rest
    laps: int = 3


# In order of importance, which is the order of a run.
JOBS = {
    "bulk": Job("Documents to ids"),
    "files": Job("A JSON Lines file to ids"),
    "call": Job("`tokenizer(text)`, one line a call"),
    "short": Job("`encode(text).ids`, one line a call"),
    "padded": Job("Padded batches to NumPy"),
    "load": Job("Import, load and encode a line", "ms", laps=5),
    "decode": Job("Ids to text", megabytes=8),
    "stream": Job("Decoding one id at a time", "million ids/s", 1, 0.99),
    "chat": Job("Chats to ids", megabytes=0.16),
    "train": Job("Training a vocabulary", "s"),
    "lists": Job("`tokenizer(texts)` to lists", megabytes=4),
    "offsets": Job("Ids and offsets as lists", megabytes=2, agreement=0.99),
    "arrays": Job("Ids and offsets as arrays", megabytes=4, agreement=0.99),
    "lookup": Job("`id_to_token` and `token_to_id`", "million ids/s", 1),
    "positions": Job("`char_to_token` and `word_to_tokens`", "million calls/s", 0.5, 0.99),
    "warm": Job("Documents to ids, with a warm cache", megabytes=12),
}
FROM_IDS = ("decode", "stream", "lookup")
SAMPLED = ("bulk", "files", "warm")  # the reference is too slow to be timed on the whole of these


@dataclass
class Work:
    amount: float  # in the job's unit: MB, or millions
    items: list[Any]  # each is the argument of one timed call
    # Calls before the clock starts. A tiny one makes work that a library puts off count under `load`.
    before: list[Any] = field(default_factory=list)
    batched: bool = True
    checked_every: int = 1
    touched_megabytes: int = 150
    held_out: list[str] = field(default_factory=list)
    size: int = 0


@cache
def documents_of(text: Path) -> list[str]:
    return first_documents(text, WHOLE_MEGABYTES)


def batches(texts: list[Any], size: int) -> list[list[Any]]:
    return [texts[at : at + size] for at in range(0, len(texts), size)]


def file_work(text: Path, scratch: Path, sampled: bool) -> Work:
    if sampled:
        save_documents(first_documents(text, REFERENCE_MEGABYTES), text := scratch / "sample.jsonl")
    save_documents(["a"], tiny := scratch / "tiny.jsonl")
    amount = text.stat().st_size / 1e6
    return Work(amount, [str(text)], [str(tiny)], checked_every=checked_every(text), touched_megabytes=250)


def line_work(job: str, documents: list[str]) -> Work:
    lines = [line for text in documents[:3000] for line in text.splitlines() if len(line.strip()) >= 20][:LINES]
    if job == "load":
        return Work(1, lines[:1])
    if job == "padded":
        return Work(megabytes_of(lines), batches(lines, PADDED_BATCH), [["a"]])
    return Work(megabytes_of(lines), lines, ["a"], batched=False)


def chat_work(documents: list[str]) -> Work:
    """As a server gets them: several conversations in turn, each sent whole again whenever it has grown."""
    contents = batches("\n".join(documents), MESSAGE_CHARACTERS)
    messages = [{"role": "assistant" if at % 2 else "user", "content": text} for at, text in enumerate(contents)]
    chats = batches(messages, MESSAGES)
    requests = [chat[:length] for length in range(1, MESSAGES, 2) for chat in chats if length <= len(chat)]
    amount = megabytes_of(message["content"] for request in requests for message in request)
    return Work(amount, requests, [[{"role": "user", "content": "a"}]], batched=False)


def position_work(documents: list[str]) -> Work:
    questions = [(text, range(0, len(text), ASKED_EVERY), range(len(text.split()))) for text in documents]
    calls = sum(len(characters) + len(words) for _, characters, words in questions)
    return Work(calls / 1e6, questions, [("a", range(1), range(1))], batched=False)


def training_work(model: str, documents: list[str]) -> Work:
    megabytes, size = TRAINING[model]
    texts = first_of(documents, megabytes / 0.9)
    if model == "unigram":  # SentencePiece trains on sentences, so everyone does
        texts = [" ".join(words) for text in texts for line in text.splitlines() if (words := line.split())]
    tenth = len(texts) // 10
    return Work(1, texts[tenth:], held_out=texts[:tenth], size=size, touched_megabytes=400)


def work_for(job: str, tokenizer: str, text: Path, supplies: Supplies, scratch: Path, sampled: bool = False) -> Work:
    if job == "files":
        return file_work(text, scratch, sampled)
    if job == "train":
        return training_work(tokenizer, documents_of(text))
    if job in ("short", "call", "padded", "load"):
        return line_work(job, documents_of(text))
    documents = first_of(documents_of(text), REFERENCE_MEGABYTES if sampled else JOBS[job].megabytes)
    if job == "chat":
        return chat_work(documents)
    if job == "positions":
        return position_work(documents)
    amount = megabytes_of(documents)
    if job in FROM_IDS:
        rows = supplies.answers(job, tokenizer, text)["ids"][: len(documents)]
        return Work(amount if job == "decode" else sum(map(len, rows)) / 1e6, [rows], [[[100]]])
    if job == "warm":  # the same words in other documents
        return Work(amount, [documents], [["".join(reversed(each.splitlines(keepends=True))) for each in documents]])
    if job == "lists":
        return Work(amount, batches(documents, LISTS_BATCH), [["a"]])
    return Work(amount, [documents], [["a"]], touched_megabytes=250 if job == "bulk" else 150)
