from collections import Counter
from typing import Annotated

import typer

import tomak
from tomak.cli import _marking
from tomak.cli._reading import Reading, reads_corpus
from tomak.cli._shared import AsJson, Source, printable
from tomak.errors import InvalidValueError, MissingFileError

_COUNTS = ("tokens", "documents", "control_documents")


@reads_corpus
def command(
    source: Source,
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILES]...", help="Files, folders, globs or URLs. None, or -, is standard input."),
    ] = None,
    text: Annotated[str | None, typer.Option(help="Count this instead of files.")] = None,
    bos: _marking.Bos = False,
    eos: _marking.Eos = False,
    bos_token: _marking.BosToken = None,
    eos_token: _marking.EosToken = None,
    special_tokens: _marking.SpecialTokens = False,
    allow_control_tokens: _marking.AllowControlTokens = False,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Print the number of tokens that `tomak corpus` would write. Several inputs get a line each, and a total."""
    import orjson

    from tomak._documents import ReadOptions, find_sources
    from tomak._documents.tally import Tally
    from tomak._documents.units import plan_units
    from tomak.corpus.batches import Job, Place, encode_here
    from tomak.corpus.control_text import warn_of_control_text
    from tomak.corpus.marking import document_template, marker_id

    if text is not None and (files or reading):
        raise InvalidValueError("Give either --text, or files and the options for reading them.")
    options, tally = ReadOptions.checked(**reading), Tally()
    try:
        inputs = [] if text is not None else [(name, find_sources(name, options)) for name in files or ["-"]]
    except MissingFileError as error:
        raise MissingFileError(f"{str(error).rstrip('.')}. To count a text itself, pass it with --text.") from None
    tokenizer = tomak.load(source)
    first = marker_id("bos", bos if bos_token is None else bos_token, source, tokenizer)
    last = marker_id("eos", eos if eos_token is None else eos_token, source, tokenizer)
    job = Job(tokenizer, options, document_template(tokenizer, first, last, special_tokens), allow_control_tokens, None)
    work = [(name, encode_here(job, plan_units(sources, options), Place(0, 0))) for name, sources in inputs]
    results: list[tuple[str, Counter[str]]] = []
    for name, batches in work if text is None else [("--text", [job.encode_text(text)])]:
        results.append((name, counts := Counter(dict.fromkeys(_COUNTS, 0))))
        for batch in batches:
            counts.update(tokens=batch.size, documents=len(batch.ends), control_documents=batch.control_documents)
            tally.add(batch.tally)
    total = {key: sum(counts[key] for _, counts in results) for key in _COUNTS}
    tally.warn()
    warn_of_control_text(total["control_documents"], allow_control_tokens)

    if as_json:
        each = [{"input": name.encode(errors="replace").decode(), **counts} for name, counts in results]
        print(orjson.dumps({**total, "skipped": dict(tally.skipped), "inputs": each}).decode())
    elif len(results) == 1:
        print(total["tokens"])
    else:
        for name, counts in [*results, ("total", Counter(total))]:
            print(f"{counts['tokens']}\t{printable(name)}")
