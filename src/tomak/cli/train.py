from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tomak.cli._learning import HoldOut, MemoryLimit, Output, by_line
from tomak.cli._reading import InputPaths, Reading, reads_corpus
from tomak.cli._shared import AsJson, print_json, printable
from tomak.cli._writing import Overwrite, input_files
from tomak.errors import InvalidValueError

if TYPE_CHECKING:
    from tomak._training.recipes.held_out import Fit
    from tomak.cli._training_inputs import TrainingInputs
    from tomak.tokenizer import Tokenizer

_RECIPES = (
    "byte-bpe, bpe, wordpiece, unigram, xlnet, word, char, ngram, sentencepiece-unigram, sentencepiece-bpe, "
    "sentencepiece-word or sentencepiece-char."
)
_SIZES = "The number of tokens, special ones too; 30000 by default. Several sizes get a folder each, and a table."


def _option(flag: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(flag, help=help, metavar=metavar, show_default=False)


def _describe(fit: "Fit") -> str:
    if not fit.tokens:
        return "No text was held out. To measure a tokenizer, pass --held-out INPUT or --hold-out."
    return (
        f"On held-out text ({fit.documents:,} documents, {fit.bytes:,} bytes): "
        f"{fit.bytes_per_token:.2f} bytes per token, unknown rate {fit.unknown_rate:.3%}."
    )


def _sizes(given: list[str]) -> list[int]:
    try:
        sizes = [size for each in given for size in each.split(",")]
        if not any(size.startswith("0") and size != "0" for size in sizes):  # as in 32,000
            return list(map(int, sizes))
    except ValueError:
        pass
    raise typer.BadParameter("write a whole number such as 32000, or several as 8000,32000.", param_hint="--vocab-size")


def _check_chart(chart: str, overwrite: bool, inputs: Iterable[str | Path]) -> None:
    from tomak._support.outputs import check_output
    from tomak.analysis.chart import chart_format

    chart_format(chart)
    check_output([Path(chart)], overwrite=overwrite, inputs=inputs)


def _report_fit(tokenizer: "Tokenizer", *, texts: "TrainingInputs", as_json: bool) -> None:
    from tomak._training.recipes.held_out import Fit

    fit = Fit.of(tokenizer, (text for _, text in texts.to_measure()))
    if as_json:
        rates = {"bytes_per_token": fit.bytes_per_token, "unknown_rate": fit.unknown_rate} if fit.tokens else None
        print_json({"vocab_size": tokenizer.get_vocab_size(), "held_out": rates and fit._asdict() | rates})
    else:
        print(_describe(fit))


def _report_sizes(trained: "dict[int, Tokenizer]", texts: "TrainingInputs", chart: str | None, as_json: bool) -> None:
    from tomak.analysis.measuring import measure

    comparison = measure({str(size): each for size, each in trained.items()}, texts.to_measure(), texts.measured_names)
    if as_json:
        sizes = [each.get_vocab_size() for each in trained.values()]
        print_json({"vocab_sizes": sizes, "is_held_out": texts.is_held_out} | comparison.to_dict())
    elif not comparison.rows:
        print("No text was held out. To compare the sizes, pass --held-out INPUT.")
    else:
        seen = "On a sample of the training text, which favors large sizes (pass --hold-out or --held-out INPUT):"
        print("", "On held-out text:" if texts.is_held_out else seen, comparison, sep="\n")
    if chart is not None:
        comparison.save_chart(chart)


@reads_corpus
def command(
    inputs: InputPaths,
    output: Output,
    recipe: Annotated[str, typer.Option(metavar="NAME", help=_RECIPES)] = "byte-bpe",
    vocab_sizes: Annotated[list[str] | None, _option("--vocab-size", _SIZES, "N[,N...]")] = None,
    weights: Annotated[
        list[str] | None, _option("--weight", "Let one of the inputs count as this share of the text.", "INPUT=SHARE")
    ] = None,
    special_tokens: Annotated[list[str] | None, _option("--special-token", "One more special token.", "TEXT")] = None,
    held_out: Annotated[list[str] | None, _option("--held-out", "Measure on this, and train on all.", "INPUT")] = None,
    hold_out: HoldOut = False,
    chart: Annotated[
        str | None, _option("--chart", "Draw each size's figures in a .png, .svg or .pdf.", "PATH")
    ] = None,
    overwrite: Overwrite = False,
    memory_limit: MemoryLimit = None,
    ray: Annotated[str | None, _option("--ray", "Count words on this Ray cluster, or auto.", "ADDRESS")] = None,
    as_json: AsJson = False,
    min_frequency: Annotated[int | None, _option("--min-frequency", "The count that a token needs.", "N")] = None,
    lowercase: Annotated[bool | None, _option("--lowercase", "Lower the text's case.")] = None,
    character_coverage: Annotated[
        float | None, _option("--character-coverage", "The share of text that the alphabet covers.", "SHARE")
    ] = None,
    byte_fallback: Annotated[bool | None, _option("--byte-fallback", "Spell unknown characters in bytes.")] = None,
    split_digits: Annotated[bool | None, _option("--split-digits", "Make each digit a token.")] = None,
    morphemes: Annotated[bool | None, _option("--morphemes", "Cut Korean into morphemes first.")] = None,
    pattern: Annotated[
        str | None,
        _option("--pattern", "byte-bpe: what cuts words: gpt2, llama3, qwen, o200k or a regex.", "NAME|REGEX"),
    ] = None,
    digits: Annotated[str | None, _option("--digits", "byte-bpe: how digits are grouped.", "1|3|3-right")] = None,
    max_token_length: Annotated[int | None, _option("--max-token-length", "byte-bpe: in bytes.", "N")] = None,
    reserved: Annotated[int | None, _option("--reserved", "byte-bpe: spare special tokens.", "N")] = None,
    bos_token: Annotated[str | None, _option("--bos-token", "byte-bpe: start each text with this.", "TEXT")] = None,
    eos_token: Annotated[str | None, _option("--eos-token", "byte-bpe: in place of <|endoftext|>.", "TEXT")] = None,
    superword_after: Annotated[
        int | None, _option("--superword-after", "byte-bpe: tokens after the Nth may span words.", "N")
    ] = None,
    score: Annotated[str | None, _option("--score", "wordpiece: what to merge by.", "frequency|likelihood")] = None,
    graphemes: Annotated[bool | None, _option("--graphemes", "char: keep marks with their letters.")] = None,
    n: Annotated[int | None, _option("--n", "ngram: how many units.", "N")] = None,
    unit: Annotated[str | None, _option("--unit", "ngram: of what.", "word|char")] = None,
    split_by_script: Annotated[
        bool | None, _option("--split-by-script/--mix-scripts", "sentencepiece: whether a piece has one script.")
    ] = None,
    max_piece_length: Annotated[int | None, _option("--max-piece-length", "sentencepiece: in characters.", "N")] = None,
    user_symbols: Annotated[
        list[str] | None, _option("--user-symbol", "sentencepiece: a piece that is matched in text.", "TEXT")
    ] = None,
    normalization: Annotated[
        str | None, _option("--normalization", "sentencepiece: [nmt_]nfkc[_cf] or identity.", "RULES")
    ] = None,
    keep_spaces: Annotated[bool | None, _option("--keep-spaces", "sentencepiece: keep runs of spaces.")] = None,
    *,
    reading: Reading,
) -> None:
    """Train a tokenizer, and write a folder that AutoTokenizer loads."""
    from tomak._training.recipes import prepare_sizes
    from tomak._training.recipes.folders import OutputFolder, folders_for
    from tomak._training.recipes.recipe import TrainingRequest
    from tomak.cli._training_inputs import TrainingInputs

    if hold_out and (held_out or ray is not None):
        raise InvalidValueError("--hold-out goes with neither --held-out nor --ray. Use --held-out INPUT alone.")
    options = {
        "min_frequency": min_frequency, "lowercase": lowercase, "character_coverage": character_coverage,
        "byte_fallback": byte_fallback, "split_digits": split_digits, "morphemes": morphemes, "score": score,
        "graphemes": graphemes, "n": n, "unit": unit, "split_by_script": split_by_script,
        "max_piece_length": max_piece_length, "user_symbols": user_symbols or None, "normalization": normalization,
        "keep_spaces": keep_spaces, "pattern": pattern, "digits": digits, "max_token_length": max_token_length,
        "reserved": reserved, "bos_token": bos_token, "eos_token": eos_token, "superword_after": superword_after,
    }  # fmt: skip
    request = TrainingRequest(0, special_tokens or [], memory_limit, show_progress=True)
    given = {name: value for name, value in options.items() if value is not None}
    recipes = prepare_sizes(recipe, _sizes(vocab_sizes or ["30000"]), request, **given)
    first, several = next(iter(recipes.values())), len(recipes) > 1
    read = partial(input_files, [*inputs, *(held_out or [])], reading)
    if several:
        folders = folders_for(recipes, output, overwrite, read)
    else:
        folders = dict.fromkeys(recipes, OutputFolder(output, overwrite, read()))
    if chart is not None:
        if ray is not None and not held_out:
            raise InvalidValueError("With --ray, --chart needs text to measure on. Pass --held-out INPUT.")
        _check_chart(chart, overwrite, read())

    reading = by_line(reading, keep_endings=first.learns_line_endings)
    texts = TrainingInputs(inputs, weights or [], held_out or [], reading, hold_out=hold_out, ray=ray)
    counts, trained = texts.count(first, with_sample=several or chart is not None), {}
    for size, prepared in recipes.items():
        trained[size] = prepared.learn(counts)
    for size, prepared in recipes.items():  # first, so that a fault in the held-out text does not cost the training
        prepared.save(trained[size], folders[size])
        if not as_json:
            place = printable(str(folders[size].path) if several else output)
            print(f"Wrote a tokenizer with {trained[size].get_vocab_size():,} tokens to {place}.")
    if several or chart is not None:
        _report_sizes(trained, texts, chart, as_json)
    else:
        _report_fit(*trained.values(), texts=texts, as_json=as_json)
