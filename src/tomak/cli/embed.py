from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

import tomak
from tomak.cli import _display, _input
from tomak.cli._shared import AsJson, print_json, printable
from tomak.cli._writing import Overwrite, input_files
from tomak.errors import InvalidValueError

_SHOWN_NUMBERS = 6
Report = tuple[dict[str, Any], str]  # for --json, and for the eye


def command(
    model: Annotated[
        str, typer.Option("--model", "-m", metavar="SOURCE", help="A name on the Hub, a folder or a .safetensors file.")
    ],
    text: _display.Text = None,
    file: _display.File = None,
    source: Annotated[
        str | None, typer.Option("--tokenizer", "-t", metavar="SOURCE", help="By default, the model's own.")
    ] = None,
    neighbors: Annotated[int | None, typer.Option(min=1, metavar="N", help="List the N nearest tokens.")] = None,
    similarity: Annotated[str | None, typer.Option(metavar="TEXT", help="Print the cosine to this text.")] = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="PATH", help="Write the vectors as a .npy file.")
    ] = None,
    projector: Annotated[
        str | None,
        typer.Option(metavar="FOLDER", help="Write Embedding Projector files of the text's tokens, or else of all."),
    ] = None,
    overwrite: Overwrite = False,
    tensor: Annotated[str | None, typer.Option(metavar="NAME", help="The matrix's name, if it is unusual.")] = None,
    special_tokens: _display.SpecialTokens = True,
    encoding: _input.TextEncoding = "utf-8",
    as_json: AsJson = False,
) -> None:
    """Print a model's input vector for each token of a text, or the text's neighbours or similarity."""
    from tomak._support.outputs import check_output
    from tomak.analysis.embeddings import projector_files

    if sum(task is not None for task in (neighbors, similarity, output, projector)) > 1:
        raise InvalidValueError("Give only one of --neighbors, --similarity, --output and --projector.")
    written = projector_files(projector) if projector is not None else [] if output is None else [Path(output)]
    check_output(written, overwrite=overwrite, inputs=_inputs(model, source, file))
    whole_vocabulary = projector is not None and text is None and file is None
    text = "" if whole_vocabulary else _display.one_text(text, file, encoding)
    embeddings = tomak.Embeddings.from_pretrained(model, None if source is None else tomak.load(source), tensor=tensor)
    ids = embeddings.tokenizer.encode_ids(text, add_special_tokens=special_tokens).ids.tolist()
    if neighbors is not None:
        data, lines = _neighbors(embeddings, text, neighbors)
    elif similarity is not None:
        cosine = embeddings.similarity(text, similarity)
        data, lines = {"similarity": cosine}, f"{cosine:.4f}"
    elif projector is not None:
        files = list(map(str, embeddings.save_projector(projector, None if whole_vocabulary else dict.fromkeys(ids))))
        data, lines = {"files": files}, printable(f"Wrote {' and '.join(files)}")
    elif output is not None:
        data, lines = _save(embeddings[ids], output)
    else:
        data, lines = _vectors(embeddings, ids)
    if as_json:
        print_json(data)
    else:
        _display.console().print(lines)


def _inputs(model: str, source: str | None, file: str | None) -> Iterator[str | Path]:
    home = Path(model).parent if Path(model).is_file() else Path(model)
    yield from (model, file or "-")
    yield from home.glob("*.safetensors*")
    yield from input_files([], {}, str(home), source or model)


def _neighbors(embeddings: tomak.Embeddings, text: str, count: int) -> Report:
    from tomak.analysis.table import table
    from tomak.encoding.spelling import visible

    found = embeddings.neighbors(text, count)
    rows = [[str(each.id), visible(each.text), f"{each.similarity:.3f}"] for each in found]
    return {"neighbors": [each._asdict() for each in found]}, table([["id", "text", "cosine"], *rows], "><>")


def _vectors(embeddings: tomak.Embeddings, ids: list[int]) -> Report:
    from tomak.analysis.table import table
    from tomak.encoding.spelling import visible

    vectors, tokens = embeddings[ids], [embeddings.tokenizer.id_to_token(id) or "" for id in ids]
    more = ["…"] * (vectors.shape[1] > _SHOWN_NUMBERS)
    rows = [
        [str(id), visible(token), *(f"{number:.4f}" for number in vector[:_SHOWN_NUMBERS]), *more]
        for id, token, vector in zip(ids, tokens, vectors, strict=True)
    ]
    lines = f"{len(ids):,} by {vectors.shape[1]:,}\n{table(rows, '><')}"
    return {"ids": ids, "tokens": tokens, "vectors": vectors}, lines


def _save(vectors: Any, path: str) -> Report:
    import io

    import numpy as np

    from tomak._support.files import write_file

    np.save(content := io.BytesIO(), vectors)
    write_file(path, content.getvalue())
    return {"files": [path]}, printable(f"Wrote {len(vectors):,} by {vectors.shape[1]:,} numbers to {path}")
