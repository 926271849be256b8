from collections import Counter
from typing import Annotated, Any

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
    chat_template: _marking.ChatTemplate = None,
    loss: _marking.Loss = None,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Print the number of tokens that `tomak corpus` would write. Several inputs get a line each, and a total."""
    from tomak._documents import ReadOptions, find_sources
    from tomak._documents.tally import Tally
    from tomak._documents.units import plan_units
    from tomak._support import fast_json
    from tomak.corpus.batches import Job, Place, encode_here
    from tomak.corpus.chats import chat_rules
    from tomak.corpus.control_text import warn_of_control_text
    from tomak.corpus.marking import document_template, marker_id
    from tomak.encoding.template import Template

    if text is not None and (files or reading):
        raise InvalidValueError("Give either --text, or files and the options for reading them.")
    options, tally = ReadOptions.checked(**reading), Tally()
    try:
        inputs = [] if text is not None else [(name, find_sources(name, options)) for name in files or ["-"]]
    except MissingFileError as error:
        raise MissingFileError(f"{str(error).rstrip('.')}. To count a text itself, pass it with --text.") from None
    markers: dict[str, Any] = {
        "bos": bos if bos_token is None else bos_token,
        "eos": eos if eos_token is None else eos_token,
    }
    if options.chat:
        marking: Any = {"add_special_tokens": special_tokens, "allow_control_tokens": allow_control_tokens, **markers}
        tokenizer, rules = chat_rules(source, chat_template=chat_template, loss=loss, **marking)
        template, names = Template.of_text(0), [*_COUNTS, "loss_tokens", "chats_without_loss"]
    elif chat_template is None and loss is None:
        tokenizer, rules, names = tomak.load(source), None, [*_COUNTS]
        first, last = (marker_id(role, marker, source, tokenizer) for role, marker in markers.items())
        template = document_template(tokenizer, first, last, special_tokens)
    else:
        raise InvalidValueError("--chat-template and --loss are for chats, so they need --chat.")
    job = Job(tokenizer, options, template, allow_control_tokens, None, rules)
    work = [(name, encode_here(job, plan_units(sources, options), Place(0, 0))) for name, sources in inputs]
    results: list[tuple[str, Counter[str]]] = []
    for name, batches in work if text is None else [("--text", [job.encode_text(text)])]:
        results.append((name, counts := Counter(dict.fromkeys(names, 0))))
        for batch in batches:
            counts.update(batch.counts, tokens=batch.size, documents=len(batch.ends))
            tally.add(batch.tally)
    total = {key: sum(counts[key] for _, counts in results) for key in names}
    tally.warn()
    warn_of_control_text(total["control_documents"], allow_control_tokens)

    if as_json:
        each = [{"input": name.encode(errors="replace").decode(), **counts} for name, counts in results]
        print(fast_json.dumps({**total, "skipped": dict(tally.skipped), "inputs": each}).decode())
    elif len(results) == 1:
        print(total["tokens"])
    else:
        for name, counts in [*results, ("total", Counter(total))]:
            print(f"{counts['tokens']}\t{printable(name)}")
