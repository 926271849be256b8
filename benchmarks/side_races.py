"""The small benchmarks that follow the race. Each is a script that prints tables in Markdown."""

import argparse
from typing import Any, NamedTuple

from supplies import HERE, Supplies


class SideRace(NamedTuple):
    title: str
    caption: str
    command: list[Any]


def side_races(options: argparse.Namespace, supplies: Supplies) -> list[SideRace]:
    file, text, templates = supplies.vocabulary, options.texts[0], options.templates
    ranks = file("cl100k", ".tiktoken")
    races = [
        SideRace(
            "The calls of tiktoken",
            "`tomak.tiktoken` and tiktoken encode the same text with new tokenizers. The best of three laps counts.",
            [HERE / "faces.py", ranks, text, "--pattern", "cl100k", "--megabytes", "2"],
        ),
        SideRace(
            "The calls of SentencePiece",
            "`tomak.sentencepiece` and SentencePiece are compared in the same way, on a Unigram model.",
            [HERE / "faces.py", file("t5", ".model"), text, "--megabytes", "2"],
        ),
        SideRace(
            "Cutting text into chunks",
            "`Tokenizer.chunks` and semchunk with tiktoken cut 2 MB into chunks of at most 512 cl100k tokens. The "
            "best of three laps counts, in processor time.",
            [HERE / "chunks.py", ranks, file("cl100k", ".pattern"), *options.texts, "--megabytes", "2"],
        ),
    ]
    if templates:
        marked, plain, gemma = (templates / f"{name}.jinja" for name in ("qwen3_training", "qwen3", "gemma4"))
        races += [
            SideRace(
                "Rendering chat templates",
                "tomak and transformers render real templates. The best of five laps counts, in processor time.",
                [HERE / "chat_templates.py", file("qwen"), plain, gemma],
            ),
            SideRace(
                "Chats to training rows",
                "A file of chats becomes ids and a loss mask under Qwen 3's template, in one lap. `datasets.map` "
                "calls `apply_chat_template` of transformers.",
                [HERE / "chats.py", file("qwen"), text, marked, "--unmarked", plain, "--chats", "2000"],
            ),
        ]
    if options.gguf:
        caption = "The time runs from `tomak.load` to the first ids in a new process, and is the median of three laps."
        races.append(SideRace("Loading GGUF files", caption, [HERE / "gguf_load.py", *options.gguf]))
    caption = (
        "The o200k vocabulary encodes 1 MB of text, and a number of 5,000 digits, under other regexes. Each figure is "
        "from one lap on one thread, in processor time, and the ratio is to `tokenizers` 0.23."
    )
    command = [HERE / "regexes.py", file("o200k"), text, "--megabytes", "1", "--digits", "5000"]
    return [*races, SideRace("Unusual splitting regexes", caption, command)]
