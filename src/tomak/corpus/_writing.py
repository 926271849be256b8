"""From files to shards: read, encode and write, all at the same time."""

from contextlib import closing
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
from tomak.corpus._folder import Checkpoint, ShardFolder
from tomak.corpus._formats import FORMATS
from tomak.corpus._overlap import overlapped
from tomak.corpus._progress import progress_bar
from tomak.corpus._sharder import Sharder
from tomak.corpus.control_text import warn_of_control_text
from tomak.corpus.marking import Marker, document_template, fingerprint, largest_id, marker_id
from tomak.errors import FileError, InvalidValueError, TomakError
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
    shard_tokens: int = 100_000_000,
    overwrite: bool = False,
    ray: str | None = None,
    progress: bool = False,
    **reading: Any,
) -> Corpus:
    """Encode a corpus into shards, or finish an earlier call with the same arguments.

    tokenizer: a tokenizer, or anything that `tomak.load` takes.
    output_format: "numpy", "megatron" or "parquet".
    bos, eos: a token or id to put before and after each document, or True for the one that the model's configuration
        names. A `Tokenizer` has no configuration: pass the model's name, its folder or its AutoTokenizer.
    add_special_tokens: apply the post-processor's template, such as [CLS] and [SEP], to each document.
    allow_control_tokens: let a special token that is spelled out in a document become its id.
    pack: join the documents, and cut them into rows of this many ids.
    pad, drop_last: the last packed row is filled with `pad` (by default `eos`, or else id 0), or is dropped.
    shard_tokens: a shard ends with the row that brings it to this many ids.
    overwrite: replace the output of another run. Inputs, and files that tomak did not write, are never replaced.
    ray: the address of a Ray cluster to do the work.
    reading: the options of `read_documents`.
    """
    path, options = as_path(folder), ReadOptions.checked(**reading)
    output_format = checks.one_of(*FORMATS)(output_format, "output_format")
    sources = find_sources(inputs, options, without=path)
    given, tokenizer = tokenizer, as_tokenizer(tokenizer)
    if tokenizer.model.is_random():
        raise InvalidValueError("This tokenizer has dropout or sampling on, so no two runs would agree. Turn it off.")
    if pack is None and (pad is not None or drop_last):
        raise InvalidValueError("pad and drop_last are for the last packed row, so they need pack.")
    first, last, filler = (marker_id(*role, given, tokenizer) for role in [("bos", bos), ("eos", eos), ("pad", pad)])
    template = document_template(tokenizer, first, last, checks.flag(add_special_tokens, "add_special_tokens"))
    before, after = template.ends or ([], [])
    dtype = FORMATS[output_format].dtype_for(max(largest_id(tokenizer), 0, *before, *after))
    settings = {
        "kind": _manifest.KIND,
        "version": _manifest.VERSION,
        "tokenizer": {"sha256": fingerprint(tokenizer), "vocab_size": tokenizer.get_vocab_size()},
        "output_format": output_format,
        "dtype": dtype,
        "options": {
            "before": before,
            "after": after,
            "allow_control_tokens": checks.flag(allow_control_tokens, "allow_control_tokens"),
            "pack": checks.optional(checks.whole(1, 2**24))(pack, "pack"),
            "pad": None if pack is None or drop_last else (last or 0) if filler is None else filler,
            "drop_last": checks.flag(drop_last, "drop_last"),
            "shard_tokens": checks.whole(1, 2**62)(shard_tokens, "shard_tokens"),
        },
        "reading": asdict(options),
    }
    job = batches.Job(tokenizer, options, template, allow_control_tokens, dtype)
    output = ShardFolder(
        path, settings, sources, f"{tomak.__version__} {division.UNIT_SIZE} {batches.BATCH_SIZE} {BLOCK}"
    )
    try:
        with locked(path):
            if start := output.start(checks.flag(overwrite, "overwrite")):
                _run(job, sources, output, start, ray, progress)
    except OSError as error:
        if isinstance(error, TomakError) and not str(error).startswith("Cannot write"):
            raise
        cause = error if isinstance(error, TomakError) else f"Cannot write to {path}: {error.strerror or error}"
        raise FileError(f"{cause}. The same command will go on from the last whole shard.") from error
    corpus = Corpus(path)
    warn_of_control_text(corpus.manifest.get("control_documents", 0), allow_control_tokens)
    return corpus


def _run(
    job: batches.Job, sources: list[Source], output: ShardFolder, start: Checkpoint, ray: str | None, progress: bool
) -> None:
    units, sharder = division.plan_units(sources, job.reading), Sharder(output, start)
    if ray is None:
        encoded = batches.encode_here(job, units, start.place)
    else:
        encoded = _ray.encode_on_cluster(ray, job, units, start.place)
    try:
        with (
            progress_bar(sources, start.tally.size, progress) as show,
            closing(encoded),
            closing(overlapped(sharder.add, encoded, _WRITE_DEPTH)) as written,
        ):
            for done in written:
                show(done)
        if changed := next(filter(Source.has_changed, sources), None):
            raise FileError(f"{changed} changed while it was being read. Start again with --overwrite.")
        output.finish(sharder.finish())
    finally:
        sharder.clean_up()
    sharder.tally.warn()
