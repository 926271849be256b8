from typing import Annotated

import typer

import tomak
from tomak.cli._learning import HoldOut, MemoryLimit, Output, by_line
from tomak.cli._reading import InputPaths, Reading, reads_corpus
from tomak.cli._shared import Source, printable
from tomak.cli._writing import Overwrite, input_files


@reads_corpus
def command(
    inputs: InputPaths,
    source: Source,
    output: Output,
    new_tokens: Annotated[int, typer.Option(metavar="N", help="How many tokens to add.")],
    non_ascii_only: Annotated[
        bool, typer.Option("--non-ascii-only", help="Leave the ids of ASCII text as they were.")
    ] = False,
    across_words: Annotated[
        bool | None,
        typer.Option(
            "--across-words/--within-words",
            help="Whether a new token may span words, if the tokenizer does not split at spaces.",
            show_default=False,
        ),
    ] = None,
    min_frequency: Annotated[int, typer.Option(metavar="N", help="The count that a new token needs.")] = 2,
    hold_out: HoldOut = False,
    overwrite: Overwrite = False,
    memory_limit: MemoryLimit = None,
    *,
    reading: Reading,
) -> None:
    """Add tokens learned from text. Old ids keep their meaning; sources.json has those that spell each new token."""
    from tomak._documents import read_documents
    from tomak._training.recipes.folders import OutputFolder, id_table, load_to_change
    from tomak._training.recipes.held_out import Fit, HeldOut

    folder = OutputFolder(output, overwrite, input_files(inputs, reading, source))
    documents, kept = read_documents(inputs, **by_line(reading)), HeldOut()
    old = load_to_change(source)
    new, sources = tomak.extend_vocabulary(
        old,
        kept.rest_of(documents) if hold_out else documents,
        new_tokens,
        non_ascii_only=non_ascii_only,
        across_words=across_words,
        min_frequency=min_frequency,
        memory_limit=memory_limit,
    )
    before, after = (Fit.of(each.backend_tokenizer, kept.documents) for each in (old, new))
    folder.save(new, id_table("sources", sources))
    print(f"Added {len(sources):,} tokens, and wrote all {len(new):,} to {printable(output)}.")
    if before.tokens:
        print(
            f"On held-out text: {before.tokens:,} tokens before and {after.tokens:,} after "
            f"({after.tokens / before.tokens - 1:+.1%}); unknown tokens {before.unknown_tokens:,} and "
            f"{after.unknown_tokens:,}."
        )
