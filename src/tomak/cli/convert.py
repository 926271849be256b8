from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import tomak
from tomak.cli._reading import Reading, reads_corpus
from tomak.cli._shared import printable
from tomak.cli._writing import Overwrite, input_files
from tomak.errors import InvalidValueError

if TYPE_CHECKING:
    from tomak.tokenizer import Tokenizer

_EXAMPLES, _BATCH = 3, 256
_SAMPLES = (
    "The quick brown fox jumps over the lazy dog.",
    "It's 3:45 p.m.; they'll pay $1,234,567.89 by 2024-01-31. DON'T wait!",
    "  two spaces before, three   inside, one after ",
    "lines\nand\r\nmore lines\n\n\tand a tab",
    "def scale(values, by=2):\n    return [x * by for x in values]  # doubled\n",
    "------------------------------- ======= ....... 0000000",
    "https://example.org/path?query=a_b&page=10#top",
    "Größere Äpfel, crème brûlée, años, İstanbul, ΟΔΥΣΣΕΥΣ, Привет, мир!",
    "토막은 잘라 낸 조각이라는 뜻입니다.",
    "東京は日本の首都です。北京是中国的首都。",
    "مرحبا بالعالم नमस्ते दुनिया สวัสดีชาวโลก",
    "Ｆｕｌｌ ｗｉｄｔｈ ｶﾞｷﾞ ﬁne ① x² vie\u0323\u0302t cafe\u0301 \u1100\u1161",
    "no\u00a0break zero\u200bwidth soft\u00adhyphen bell\x07 👩\u200d💻 🇰🇷 🙂",
    "",
)


@reads_corpus
def command(
    source: Annotated[str, typer.Argument(help="A name on the Hub, a folder or a file.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="TARGET", help="Its name tells the format.")],
    to: Annotated[
        str | None, typer.Option(help="tokenizer.json, sentencepiece, tiktoken, vocab.txt or vocab.json.")
    ] = None,
    check: Annotated[
        list[str] | None, typer.Option(metavar="CORPUS", help="Check on this text instead of samples. Repeatable.")
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail, and write nothing, if the check differs.")] = False,
    pattern: Annotated[str | None, typer.Option(help="For a rank file as source: its regex, or a name.")] = None,
    special: Annotated[
        list[str] | None, typer.Option(metavar="TOKEN=ID", help="With --pattern: a special token. Repeatable.")
    ] = None,
    overwrite: Overwrite = False,
    *,
    reading: Reading,
) -> None:
    """Write a tokenizer in another format, and check that it gives the same ids."""
    from tomak._formats import format_to_write
    from tomak._support.outputs import check_output, write_output

    if output.is_dir() or not output.name:
        raise InvalidValueError(f"{output} is a folder. Name the file to write, such as {output / 'tokenizer.json'}.")
    target = format_to_write(output, to)
    tokenizer = _load(source, pattern, special or [])
    converted = target.convert(tokenizer.to_pipeline(), output)
    stale = _stale(source, tokenizer, list(converted.files))
    check_output([*converted.files, *stale], overwrite=overwrite, inputs=input_files(check or [], reading, source))
    batches = _documents(check, reading) if check else [list(_SAMPLES)]
    total, differing, examples = _compare(tokenizer, tomak.Tokenizer.from_pipeline(converted.read_back), batches)
    if not total:
        raise InvalidValueError(f"There is no text to check with in {', '.join(check or [])}.")

    texts = f"{total:,} {'texts' if check else 'sample texts'}"
    verdict = (
        f"NOT exact: the ids differ on {differing:,} of {texts}." if differing else f"The ids agree on all {texts}."
    )
    report = [verdict, *examples, *(f"Note: {note}" for note in converted.notes)]
    if not (refused := strict and differing):
        write_output(output.parent, converted.files, stale)
        report.insert(0, f"Wrote {' and '.join(map(str, converted.files))}.")
    print(*map(printable, report), sep="\n")
    if refused:
        raise InvalidValueError("Nothing was written, because of --strict.")


def _stale(source: str, tokenizer: Tokenizer, written: list[Path]) -> list[Path]:
    """A file with a name such as tokenizer.json speaks for its folder, so another tokenizer there must give way."""
    from tomak._formats import FILE_NAMES
    from tomak.pretrained.saving import holds_another_vocabulary, tokenizer_files

    folder = written[0].parent
    if any(path.name in FILE_NAMES for path in written) and holds_another_vocabulary(folder, tokenizer):
        return [path for path in tokenizer_files(folder) if not any(map(path.samefile, tokenizer_files(source)))]
    return []


def _load(source: str, pattern: str | None, special: list[str]) -> Tokenizer:
    from tomak._formats.hub import Repository
    from tomak._formats.sources import locate

    if pattern is None:
        if special:
            raise InvalidValueError("--special is for a rank file, and goes with --pattern.")
        return tomak.Tokenizer.from_pretrained(source)  # with the file's truncation and padding
    ids = {}
    for entry in special:
        token, _, id = entry.rpartition("=")
        if not (token and id.isdecimal() and len(id) < 10):
            raise InvalidValueError(f"--special must be TOKEN=ID, not {entry!r:.80}")
        ids[token] = int(id)
    return tomak.Tokenizer.from_tiktoken(locate(Repository(source)), pattern, ids or None)


def _documents(corpora: list[str], reading: Reading) -> Iterator[list[str]]:
    from tomak._documents import read_documents

    documents = read_documents(corpora, **reading)
    while batch := list(islice(documents, _BATCH)):
        yield batch


def _compare(source: Tokenizer, target: Tokenizer, batches: Iterable[list[str]]) -> tuple[int, int, list[str]]:
    """How many texts there are, how many differ, and lines that show the first few differences."""
    total = differing = 0
    examples = []
    for texts in batches:
        rows = [tokenizer.encode_ids(texts, add_special_tokens=False) for tokenizer in (source, target)]
        for number, (wanted, got) in enumerate(zip(*rows, strict=True), total + 1):
            if wanted.tobytes() == got.tobytes():
                continue
            if (differing := differing + 1) <= _EXAMPLES:
                shared = min(len(wanted), len(got))
                at = int([*(wanted[:shared] != got[:shared]), True].index(True))
                before, after = (
                    [tokenizer.id_to_token(id) for id in ids[at : at + 4].tolist()]
                    for tokenizer, ids in ((source, wanted), (target, got))
                )
                examples.append(f"  text {number:,}, token {at + 1:,}: {before} becomes {after}")
        total += len(texts)
    return total, differing, examples
