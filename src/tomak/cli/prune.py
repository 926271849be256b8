from typing import Annotated

import typer

import tomak
from tomak.cli._learning import Output
from tomak.cli._reading import InputPaths, Reading, reads_corpus
from tomak.cli._shared import Source, printable


@reads_corpus
def command(
    inputs: InputPaths,
    source: Source,
    output: Output,
    vocab_size: Annotated[int | None, typer.Option(metavar="N", help="Keep at most this many tokens.")] = None,
    min_frequency: Annotated[int, typer.Option(metavar="N", help="The count that a token needs to stay.")] = 1,
    keep: Annotated[list[str] | None, typer.Option(metavar="TOKEN", help="A token that stays in any case.")] = None,
    *,
    reading: Reading,
) -> None:
    """Shrink a vocabulary to what some text needs. id_map.json leads from the old ids to the new."""
    from tomak._reader import read_documents
    from tomak._recipes._folders import check_folder, load_with_config, save_id_table, save_with_config

    check_folder(output)
    documents = read_documents(inputs, **reading)
    old, config = load_with_config(source)
    new, id_map = tomak.prune_vocabulary(old, documents, vocab_size, min_frequency=min_frequency, keep=keep or ())
    save_with_config(new, config, output)
    save_id_table(output, "id_map", id_map)
    print(f"Kept {new.get_vocab_size():,} of {old.get_vocab_size():,} tokens, and wrote them to {printable(output)}.")
