from typing import TYPE_CHECKING, Annotated, Any

import typer

from tomak.cli._learning import HoldOut, MemoryLimit, Output, by_line
from tomak.cli._reading import InputPaths, Reading, reads_corpus
from tomak.cli._shared import AsJson, printable
from tomak.cli._writing import Overwrite, input_files
from tomak.errors import InvalidValueError

if TYPE_CHECKING:
    from tomak._training.recipes.held_out import Fit

_RECIPES = (
    "byte-bpe, bpe, wordpiece, unigram, xlnet, word, char, ngram, sentencepiece-unigram, sentencepiece-bpe, "
    "sentencepiece-word or sentencepiece-char."
)


def _option(flag: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(flag, help=help, metavar=metavar, show_default=False)


def _describe(fit: "Fit") -> str:
    if not fit.tokens:
        return "No text was held out. To measure a tokenizer, pass --held-out INPUT or --hold-out."
    return (
        f"On held-out text ({fit.documents:,} documents, {fit.bytes:,} bytes): "
        f"{fit.bytes_per_token:.2f} bytes per token, unknown rate {fit.unknown_rate:.3%}."
    )


@reads_corpus
def command(
    inputs: InputPaths,
    output: Output,
    recipe: Annotated[str, typer.Option(metavar="NAME", help=_RECIPES)] = "byte-bpe",
    vocab_size: Annotated[int, typer.Option(metavar="N", help="The number of tokens, special ones too.")] = 30000,
    special_tokens: Annotated[list[str] | None, _option("--special-token", "One more special token.", "TEXT")] = None,
    held_out: Annotated[list[str] | None, _option("--held-out", "Measure on this, and train on all.", "INPUT")] = None,
    hold_out: HoldOut = False,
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
    import orjson

    from tomak._documents import read_documents
    from tomak._training.recipes import prepare
    from tomak._training.recipes.folders import OutputFolder
    from tomak._training.recipes.held_out import Fit, HeldOut
    from tomak._training.recipes.recipe import TrainingRequest

    if hold_out and (held_out or ray is not None):
        raise InvalidValueError("--hold-out goes with neither --held-out nor --ray. Use --held-out INPUT alone.")
    options = {
        "min_frequency": min_frequency, "lowercase": lowercase, "character_coverage": character_coverage,
        "byte_fallback": byte_fallback, "split_digits": split_digits, "morphemes": morphemes, "score": score,
        "graphemes": graphemes, "n": n, "unit": unit, "split_by_script": split_by_script,
        "max_piece_length": max_piece_length, "user_symbols": user_symbols or None, "normalization": normalization,
        "keep_spaces": keep_spaces,
    }  # fmt: skip
    request = TrainingRequest(vocab_size, special_tokens or [], memory_limit, show_progress=True)
    prepared = prepare(recipe, request, **{name: value for name, value in options.items() if value is not None})
    folder = OutputFolder(output, overwrite, input_files([*inputs, *(held_out or [])], reading))
    reading, kept = by_line(reading, keep_endings=prepared.learns_line_endings), HeldOut()
    unseen = read_documents(held_out, **reading) if held_out else kept.documents

    if ray is None:
        documents = read_documents(inputs, **reading)
        counts = prepared.count(kept.rest_of(documents) if hold_out else documents)
    else:
        from tomak.corpus.word_counting import count_on_cluster

        counts = count_on_cluster(prepared.tokenizer, inputs, prepared.trainer, ray, **reading)
    tokenizer = prepared.learn(counts)
    prepared.save(tokenizer, folder)  # first, so that a fault in the held-out text does not cost the training
    fit = Fit.of(tokenizer, unseen)

    if as_json:
        rates = {"bytes_per_token": fit.bytes_per_token, "unknown_rate": fit.unknown_rate} if fit.tokens else None
        report = {"vocab_size": tokenizer.get_vocab_size(), "held_out": rates and fit._asdict() | rates}
        print(orjson.dumps(report).decode())
    else:
        print(f"Wrote a tokenizer with {tokenizer.get_vocab_size():,} tokens to {printable(output)}.")
        print(_describe(fit))
