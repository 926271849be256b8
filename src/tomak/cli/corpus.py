import sys
from typing import Annotated, Any

import typer

import tomak
from tomak.cli import _display, _marking
from tomak.cli._reading import InputPaths, Reading, reads_corpus
from tomak.cli._shared import AsJson, Source, print_json, printable
from tomak.cli._writing import Overwrite
from tomak.errors import InvalidValueError


@reads_corpus
def command(
    inputs: InputPaths,
    source: Source,
    output: Annotated[str | None, typer.Option("--output", "-o", metavar="FOLDER", help="Where the shards go.")] = None,
    output_format: Annotated[str, typer.Option(metavar="NAME", help="numpy, megatron or parquet.")] = "numpy",
    bos: _marking.Bos = False,
    eos: _marking.Eos = False,
    bos_token: _marking.BosToken = None,
    eos_token: _marking.EosToken = None,
    special_tokens: _marking.SpecialTokens = False,
    allow_control_tokens: _marking.AllowControlTokens = False,
    pack: Annotated[int | None, typer.Option(metavar="N", help="Fill rows of N ids. Chats stay whole.")] = None,
    pad_token: Annotated[
        str | None, typer.Option(metavar="TOKEN", help="Fills the last packed row.  [default: EOS, or id 0]")
    ] = None,
    drop_last: Annotated[bool, typer.Option("--drop-last", help="Drop the last packed row if it is short.")] = False,
    chat_template: _marking.ChatTemplate = None,
    loss: _marking.Loss = None,
    too_long: Annotated[
        str | None, typer.Option(metavar="error|drop|truncate", help="For a chat that is longer than a packed row.")
    ] = None,
    preview: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Show N chats with their loss, and write nothing.")
    ] = None,
    validation: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Set aside this share of the documents, such as 0.01.")
    ] = None,
    shard_tokens: Annotated[int, typer.Option(metavar="N", help="About how many ids a shard holds.")] = 100_000_000,
    overwrite: Overwrite = False,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Work on this Ray cluster, or `auto`.")] = None,
    progress: Annotated[bool | None, typer.Option(help="Show a progress bar.  [default: in a terminal]")] = None,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Encode files into shards for training. If it is stopped, the same command goes on from where it was."""
    from tomak._support import fast_json

    if reading.get("format") in ("numpy", "megatron"):
        raise InvalidValueError(f"--format is that of the inputs. Pass --output-format {reading['format']}.")
    choices: dict[str, Any] = {
        "bos": bos if bos_token is None else bos_token,
        "eos": eos if eos_token is None else eos_token,
        "add_special_tokens": special_tokens,
        "allow_control_tokens": allow_control_tokens,
        "pack": pack,
        "chat_template": chat_template,
        "loss": loss,
        "too_long": too_long,
    }
    if preview:
        _preview(source, inputs, preview, choices, reading, as_json)
        return
    if output is None:
        raise typer.BadParameter("Name the folder for the shards.", param_hint="--output")
    manifest = tomak.corpus.write(
        source,
        inputs,
        output,
        output_format=output_format,
        validation=validation,
        pad=pad_token,
        drop_last=drop_last,
        shard_tokens=shard_tokens,
        overwrite=overwrite,
        ray=ray,
        progress=sys.stderr.isatty() if progress is None else progress,
        **choices,
        **reading,
    ).manifest
    held_out = tomak.corpus.open(output, split="validation").manifest if validation else None
    if as_json:
        print(fast_json.dumps(manifest | ({"validation": held_out} if held_out else {})).decode())
        return
    print(f"{printable(output)}: {_summary(manifest)}")
    if held_out:
        print(f"validation: {_summary(held_out)}")


def _summary(manifest: dict[str, Any]) -> str:
    counts = {name: manifest[name] for name in ("documents", "tokens")} | {"shards": len(manifest["shards"])}
    if manifest["options"]["pack"]:
        unusual = ("padding", "dropped", "chats_dropped", "chats_truncated")
        counts |= {"rows": manifest["rows"]} | {name: manifest[name] for name in unusual if manifest.get(name)}
    counts |= {f"skipped {kind}": count for kind, count in manifest["skipped"].items()}
    facts = [f"{name.replace('_', ' ')} {count:,}" for name, count in counts.items()]
    if "loss_tokens" in manifest:
        share = manifest["loss_tokens"] / max(manifest["tokens"], 1)
        facts += [f"loss on {share:.1%} of the ids", f"chats without loss {manifest['chats_without_loss']:,}"]
    return ", ".join(facts)


def _preview(source: str, inputs: list[str], count: int, choices: Any, reading: Reading, as_json: bool) -> None:
    from rich.text import Text

    from tomak._documents import ReadOptions
    from tomak.corpus.chats import chat_rules
    from tomak.corpus.preview import preview

    if not reading.get("chat"):
        raise InvalidValueError("--preview shows the loss of chats, so it needs --chat.")
    console, (tokenizer, rules) = _display.console(), chat_rules(source, **choices)
    for heading, stretches in preview(tokenizer, rules, inputs, ReadOptions.checked(**reading), count):
        if as_json:
            print_json(
                {"chat": printable(heading), "parts": [{"text": text, "loss": loss} for text, loss in stretches]}
            )
            continue
        shown = Text()
        for text, has_loss in stretches:  # the brackets are for a pipe, and for those who cannot see the colour
            escaped = "\n".join(map(printable, text.split("\n")))
            shown.append(f"⟦{escaped}⟧" if has_loss else escaped, "black on green" if has_loss else None)
        console.print(Text(printable(heading), "bold"), shown, sep="\n")
