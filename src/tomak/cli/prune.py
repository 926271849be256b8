from typing import Annotated

import typer

import tomak
from tomak.cli._learning import Output
from tomak.cli._reading import InputPaths, Reading, reads_corpus
from tomak.cli._shared import Source, printable
from tomak.cli._writing import Overwrite, input_files


@reads_corpus
def command(
    inputs: InputPaths,
    source: Source,
    output: Output,
    vocab_size: Annotated[int | None, typer.Option(metavar="N", help="Keep at most this many tokens.")] = None,
    min_frequency: Annotated[int, typer.Option(metavar="N", help="The count that a token needs to stay.")] = 1,
    keep: Annotated[list[str] | None, typer.Option(metavar="TOKEN", help="A token that stays in any case.")] = None,
    overwrite: Overwrite = False,
    *,
    reading: Reading,
) -> None:
    """Shrink a vocabulary to what some text needs. id_map.json leads from the old ids to the new."""
    from tomak._documents import read_documents
    from tomak._training.recipes.folders import OutputFolder, id_table, load_to_change

    folder = OutputFolder(output, overwrite, input_files(inputs, reading, source))
    documents = read_documents(inputs, **reading)
    old = load_to_change(source)
    new, id_map = tomak.prune_vocabulary(old, documents, vocab_size, min_frequency=min_frequency, keep=keep or ())
    folder.save(new, id_table("id_map", id_map))
    print(f"Kept {len(new):,} of {len(old):,} tokens, and wrote them to {printable(output)}.")
