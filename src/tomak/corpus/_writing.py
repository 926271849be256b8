"""From files to shards: read, encode and write, all at the same time."""

import warnings
from contextlib import ExitStack, closing
from dataclasses import asdict
from typing import Any

import tomak
from tomak._documents import Inputs, ReadOptions, find_sources
from tomak._documents import units as division
from tomak._documents.compression import BLOCK
from tomak._documents.sources import Source
from tomak._support import checks
from tomak._support.files import PathLike, as_path
from tomak._support.outputs import locked
from tomak.corpus import _manifest, _ray, batches
from tomak.corpus._dataset import Corpus
from tomak.corpus._folder import ShardFolder
from tomak.corpus._formats import FORMATS
from tomak.corpus._overlap import overlapped
from tomak.corpus._progress import progress_bar
from tomak.corpus._sharder import Sharder
from tomak.corpus.chats import chat_rules
from tomak.corpus.control_text import warn_of_control_text
from tomak.corpus.marking import Marker, document_template, fingerprint, largest_id, marker_id
from tomak.errors import FileError, FormatError, InvalidValueError, TomakError
from tomak.tokenizer.tools import as_tokenizer

_WRITE_DEPTH = 8  # batches: enough to keep encoding while a finished shard's checksum is taken


def write(
    tokenizer: Any,
    inputs: Inputs,
    folder: PathLike,
    *,
    output_format: str = "numpy",
    bos: Marker = None,
    eos: Marker = None,
    add_special_tokens: bool = False,
    allow_control_tokens: bool = False,
    pack: int | None = None,
    pad: str | int | None = None,
    drop_last: bool = False,
    chat: bool = False,
    chat_template: PathLike | None = None,
    loss: str | None = None,
    too_long: str | None = None,
    validation: float | None = None,
    shard_tokens: int = 100_000_000,
    overwrite: bool = False,
    ray: str | None = None,
    progress: bool = False,
    **reading: Any,
) -> Corpus:
    """Encode a corpus into shards, or finish an earlier call with the same arguments.

    tokenizer: a tokenizer, or anything that `tomak.load` takes.
    inputs: files, folders, globs or URLs; or a `datasets.Dataset`, or any other iterable of dicts.
    output_format: "numpy", "megatron" or "parquet".
    bos, eos: a token or id to put before and after each document, or True for the one that the model's configuration
        names. A `Tokenizer` has no configuration: pass the model's name, its folder or its AutoTokenizer.
    add_special_tokens: apply the post-processor's template, such as [CLS] and [SEP], to each document.
    allow_control_tokens: let a special token that is spelled out in a document become its id.
    pack: join the documents, and cut them into rows of this many ids. Chats are fitted into the rows whole.
    pad, drop_last: the last packed row is filled with `pad` (by default `eos`, or else id 0), or is dropped.
    chat: each record is a chat, which is set in the model's chat template.
    chat_template: another template, as its text, its file or its name in the tokenizer.
    loss: what a model is to learn of a chat: "assistant" (the default), the "last" answer, or "all".
    too_long: a chat that is longer than `pack` is an "error" (the default); or "drop" it, or "truncate" it.
    validation: the share of the documents to set aside, for `open(folder, split="validation")`.
    shard_tokens: a shard ends with the row that brings it to this many ids.
    overwrite: replace the output of another run. Inputs, and files that tomak did not write, are never replaced.
    ray: the address of a Ray cluster to do the work.
    reading: the options of `read_documents`.

    >>> import tempfile
    >>> words = tomak.Tokenizer(tomak.models.WordLevel({"fog": 0, "sea": 1, "end": 2}))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     corpus = tomak.corpus.write(words, [{"text": "fog"}, {"text": "sea"}], folder, eos="end", pack=4)
    ...     {name: column.tolist() for name, column in corpus.example(0).items()}
    {'input_ids': [0, 2, 1, 2], 'labels': [-100, 2, -100, 2], 'position_ids': [0, 1, 0, 1]}
    """
    path, options = as_path(folder), ReadOptions.checked(**reading, chat=chat)
    output_format = checks.one_of(*FORMATS)(output_format, "output_format")
    sources = find_sources(inputs, options, without=path)
    given, rules, pack = tokenizer, None, checks.optional(checks.whole(1, 2**24))(pack, "pack")
    if chat:
        marking: Any = {"add_special_tokens": add_special_tokens, "allow_control_tokens": allow_control_tokens}
        tokenizer, rules = chat_rules(
            given, chat_template=chat_template, loss=loss, pack=pack, too_long=too_long, bos=bos, eos=eos, **marking
        )
        if drop_last:
            raise InvalidValueError("drop_last is for plain text: any packed row of chats may end in padding.")
        named = rules.named_tokens.get("pad_token") or rules.named_tokens.get("eos_token")
        bos, eos, pad = None, None, named if pack and pad is None else pad
    elif (chat_template, loss, too_long) != (None, None, None):
        raise InvalidValueError("chat_template, loss and too_long are for chats, so they need --chat (chat=True).")
    tokenizer = as_tokenizer(tokenizer)
    if validation is not None and not 0 < checks.probability(validation, "validation") < 1:
        raise InvalidValueError(f"validation must be a share between 0 and 1, such as 0.01, not {validation}")
    if tokenizer.model.is_random():
        raise InvalidValueError("This tokenizer has dropout or sampling on, so no two runs would agree. Turn it off.")
    if pack is None and (pad is not None or drop_last):
        raise InvalidValueError("pad and drop_last are for the last packed row, so they need pack.")
    first, last, filler = (marker_id(*role, given, tokenizer) for role in [("bos", bos), ("eos", eos), ("pad", pad)])
    template = document_template(tokenizer, first, last, checks.flag(add_special_tokens, "add_special_tokens"))
    before, after = template.ends or ([], [])
    dtype = FORMATS[output_format].dtype_for(max(largest_id(tokenizer), 0, *before, *after))
    settings: dict[str, Any] = {
        "kind": _manifest.KIND,
        "version": _manifest.VERSION,
        "tokenizer": {"sha256": fingerprint(tokenizer), "vocab_size": tokenizer.get_vocab_size()},
        "output_format": output_format,
        "dtype": dtype,
        "split": "train",
        "marks": bool(chat or pack),
        "options": {
            "before": before,
            "after": after,
            "allow_control_tokens": checks.flag(allow_control_tokens, "allow_control_tokens"),
            "pack": pack,
            "pad": None if pack is None or drop_last else (last or 0) if filler is None else filler,
            "drop_last": checks.flag(drop_last, "drop_last"),
            "shard_tokens": checks.whole(1, 2**62)(shard_tokens, "shard_tokens"),
            "validation": None if validation is None else float(validation),
            **(rules.settings() if rules else {}),
        },
        "reading": asdict(options),
    }
    job = batches.Job(tokenizer, options, template, allow_control_tokens, dtype, rules, validation)
    batching = f"{tomak.__version__} {division.UNIT_SIZE} {batches.BATCH_SIZE} {BLOCK}"
    outputs = [ShardFolder(path, settings, sources, batching)]
    if validation:
        # Its shards fill at the pace of the others, since a stopped run goes on from the earlier of their last ones.
        smaller = settings["options"] | {"shard_tokens": max(round(shard_tokens * validation), 1)}
        held_out = settings | {"split": "validation", "options": smaller}
        outputs.append(ShardFolder(path / _manifest.HELD_OUT, held_out, sources, batching))
    try:
        with ExitStack() as locks:
            sharders = {}
            for output in outputs:
                locks.enter_context(locked(output.path))
                if start := output.start(checks.flag(overwrite, "overwrite")):
                    sharders[output.settings["split"]] = Sharder(output, start)
            if sharders:
                _run(job, sources, sharders, ray, progress)
    except OSError as error:
        if isinstance(error, TomakError) and not str(error).startswith("Cannot write"):
            raise
        cause = error if isinstance(error, TomakError) else f"Cannot write to {path}: {error.strerror or error}"
        raise FileError(f"{cause}. The same command will go on from the last whole shard.") from error
    corpus = Corpus(path)
    totals = [corpus.manifest, *([Corpus(outputs[1].path).manifest] if validation else [])]
    warn_of_control_text(sum(each.get("control_documents", 0) for each in totals), allow_control_tokens)
    if not totals[-1]["rows"] and validation:
        warnings.warn("The validation split has no rows. Raise its share.", stacklevel=2)
    if chat and not corpus.manifest["loss_tokens"]:
        warnings.warn("No id carries loss. Give the answers the role 'assistant', and check --pack.", stacklevel=2)
    return corpus


def _run(
    job: batches.Job, sources: list[Source], sharders: dict[str, Sharder], ray: str | None, progress: bool
) -> None:
    """`sharders` has one for each split that is not finished."""
    units, first = division.plan_units(sources, job.reading), next(iter(sharders.values()))
    start = min(sharder.start for sharder in sharders.values())
    encoded = batches.encode_here(job, units, start) if ray is None else _ray.encode_on_cluster(ray, job, units, start)

    def add(batch: batches.IdBatch) -> int:
        parts: dict[str, Any] = {"train": batch, "validation": batch.held_out}
        return max(sharder.add(parts[split]) for split, sharder in sharders.items())

    try:
        with (
            progress_bar(sources, first.tally.size, progress) as show,
            closing(encoded),
            closing(overlapped(add, encoded, _WRITE_DEPTH)) as written,
        ):
            for done in written:
                show(done)
        if changed := next(filter(Source.has_changed, sources), None):
            raise FileError(f"{changed} changed while it was being read. Start again with --overwrite.")
        if job.chats:
            add(job.closing_batch(units))
        if "train" in sharders and not first.documents:
            first.tally.warn()
            raise FormatError(_why_empty(sharders))
        for sharder in reversed(sharders.values()):  # the main manifest is the last file
            sharder.folder.finish(sharder.finish())
    finally:
        for sharder in sharders.values():
            sharder.clean_up()
    for sharder in sharders.values():
        sharder.tally.warn()


def _why_empty(sharders: dict[str, Sharder]) -> str:
    if sharders["train"].counts["chats_dropped"]:
        return "Every chat is longer than a row. Raise --pack."
    if any(sharder.documents for sharder in sharders.values()):
        return "Every document was set aside for validation. Lower --validation."
    return "The inputs hold no documents."
