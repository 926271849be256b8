import sys
from typing import Annotated

import typer

import tomak
from tomak.cli import _marking
from tomak.cli._reading import InputPaths, Reading, reads_corpus
from tomak.cli._shared import AsJson, Source, printable
from tomak.cli._writing import Overwrite
from tomak.errors import InvalidValueError


@reads_corpus
def command(
    inputs: InputPaths,
    source: Source,
    output: Annotated[str, typer.Option("--output", "-o", metavar="FOLDER", help="Where the shards go.")],
    output_format: Annotated[str, typer.Option(metavar="NAME", help="numpy, megatron or parquet.")] = "numpy",
    bos: _marking.Bos = False,
    eos: _marking.Eos = False,
    bos_token: _marking.BosToken = None,
    eos_token: _marking.EosToken = None,
    special_tokens: _marking.SpecialTokens = False,
    allow_control_tokens: _marking.AllowControlTokens = False,
    pack: Annotated[int | None, typer.Option(metavar="N", help="Join the documents into rows of N ids.")] = None,
    pad_token: Annotated[
        str | None, typer.Option(metavar="TOKEN", help="Fills the last packed row.  [default: EOS, or id 0]")
    ] = None,
    drop_last: Annotated[bool, typer.Option("--drop-last", help="Drop the last packed row if it is short.")] = False,
    shard_tokens: Annotated[int, typer.Option(metavar="N", help="About how many ids a shard holds.")] = 100_000_000,
    overwrite: Overwrite = False,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Work on this Ray cluster, or `auto`.")] = None,
    progress: Annotated[bool | None, typer.Option(help="Show a progress bar.  [default: in a terminal]")] = None,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Encode files into shards for training. If it is stopped, the same command goes on from where it was."""
    import orjson

    if reading.get("format") in ("numpy", "megatron"):
        raise InvalidValueError(f"--format is that of the inputs. Pass --output-format {reading['format']}.")
    manifest = tomak.corpus.write(
        source,
        inputs,
        output,
        output_format=output_format,
        bos=bos if bos_token is None else bos_token,
        eos=eos if eos_token is None else eos_token,
        add_special_tokens=special_tokens,
        allow_control_tokens=allow_control_tokens,
        pack=pack,
        pad=pad_token,
        drop_last=drop_last,
        shard_tokens=shard_tokens,
        overwrite=overwrite,
        ray=ray,
        progress=sys.stderr.isatty() if progress is None else progress,
        **reading,
    ).manifest
    if as_json:
        print(orjson.dumps(manifest).decode())
        return
    counts = {name: manifest[name] for name in ("documents", "tokens")} | {"shards": len(manifest["shards"])}
    if pack:
        counts |= {"rows": manifest["rows"]} | {
            name: manifest[name] for name in ("padding", "dropped") if manifest[name]
        }
    counts |= {f"skipped {kind.replace('_', ' ')}": count for kind, count in manifest["skipped"].items()}
    print(f"{printable(output)}: " + ", ".join(f"{name} {count:,}" for name, count in counts.items()))
