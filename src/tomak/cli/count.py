from collections import Counter
from typing import Annotated

import typer

import tomak
from tomak.cli._reading import Reading, reads_corpus
from tomak.cli._shared import AsJson, Source, printable
from tomak.errors import InvalidValueError


@reads_corpus
def command(
    source: Source,
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILES]...", help="Files, folders, globs or URLs. None, or -, is standard input."),
    ] = None,
    text: Annotated[str | None, typer.Option(help="Count this instead of files.")] = None,
    special_tokens: Annotated[bool, typer.Option(help="Count the model's own tokens, such as [CLS].")] = True,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Print the number of tokens. Several inputs get a line each, and a total."""
    import orjson

    from tomak._reader import ReadOptions, find_sources
    from tomak._reader.tally import Tally
    from tomak._reader.units import plan_units
    from tomak.corpus._batches import Job, Place, encode_here, template_of

    if text is not None and (files or reading):
        raise InvalidValueError("Give either --text, or files and the options for reading them.")
    options, tally = ReadOptions.checked(**reading), Tally()
    inputs = [] if text is not None else [(name, find_sources(name, options)) for name in files or ["-"]]
    tokenizer = tomak.load(source)
    results: list[tuple[str, Counter[str]]] = []
    if text is not None:
        results.append(
            ("--text", Counter(tokens=tokenizer.count(text, add_special_tokens=special_tokens), documents=1))
        )
    for name, sources in inputs:
        job = Job(tokenizer, options, template_of(tokenizer, special_tokens), not tokenizer.encode_special_tokens, None)
        results.append((name, counts := Counter(tokens=0, documents=0)))
        for batch in encode_here(job, plan_units(sources, options), Place(0, 0)):
            counts.update(tokens=batch.size, documents=len(batch.ends))
            tally.add(batch.tally)
    tally.warn()

    total = {key: sum(counts[key] for _, counts in results) for key in ("tokens", "documents")}
    if as_json:
        each = [{"input": name.encode(errors="replace").decode(), **counts} for name, counts in results]
        print(orjson.dumps({**total, "skipped": dict(tally.skipped), "inputs": each}).decode())
    elif len(results) == 1:
        print(total["tokens"])
    else:
        for name, counts in [*results, ("total", Counter(total))]:
            print(f"{counts['tokens']}\t{printable(name)}")
