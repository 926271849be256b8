"""What a race needs before it starts. Each thing is made once, and kept in a folder."""

import hashlib
import json
import pickle
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ENVIRONMENTS = {
    "peers": "tokenizers==0.23.3 transformers==5.27.1 tiktoken==0.14.0 sentencepiece==0.2.3 gigatoken==0.10.0 "
    "nanotoken==0.1.0 fastokens==0.3.5 tokie==0.1.4 rustbpe==0.1.0 snaptokens==0.2.6 splintr-rs==0.22.0 "
    "toktok-rs==0.3.0 gigabpe==0.1.0 basetenkenizer==0.2.8 quicktok-v1==0.4.0 tuetoken==0.1.3 "
    "protobuf jinja2 orjson numpy",
    "tokenizers1": "tokenizers==1.0.1 orjson numpy",
}
LINUX_PACKAGE = "linux-source-6.1"
LARGEST_SOURCE_FILE = 400_000  # larger ones are generated tables, which repeat themselves
WHOLE_MEGABYTES = 50  # of a larger text, the jobs in memory take the start, and `files` checks a sample
SAMPLE_MEGABYTES = 16


def checked_every(text: Path) -> int:
    megabytes = text.stat().st_size / 1e6
    return 1 if megabytes <= WHOLE_MEGABYTES else int(megabytes / SAMPLE_MEGABYTES)


def save_documents(documents: Iterable[str], target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_suffix(".partial")
    with partial.open("w", encoding="utf-8") as lines:
        lines.writelines(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in documents)
    partial.replace(target)


def linux_sources() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["apt-get", "download", "-qq", LINUX_PACKAGE], cwd=scratch, check=True)
        subprocess.run(["dpkg", "-x", next(Path(scratch).glob("*.deb")), scratch], check=True)
        with tarfile.open(f"{scratch}/usr/src/{LINUX_PACKAGE}.tar.xz", "r|xz") as archive:
            for member in archive:
                if member.isfile() and 0 < member.size < LARGEST_SOURCE_FILE:
                    with suppress(UnicodeDecodeError):
                        yield archive.extractfile(member).read().decode()


class Supplies:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()

    def python(self, contestant: str) -> Path:
        if contestant.startswith("tomak"):
            return Path(sys.executable)
        return self.folder / (contestant if contestant in ENVIRONMENTS else "peers") / "bin/python"

    def vocabulary(self, name: str, suffix: str = ".json") -> Path:
        return self.folder / "vocabularies" / f"{name}{suffix}"

    def install(self) -> None:
        for name, requirements in ENVIRONMENTS.items():
            stamp = self.folder / name / "installed"
            if not stamp.exists() or stamp.read_text() != requirements:
                print(f"installing {name} ...", file=sys.stderr)
                subprocess.run([sys.executable, "-m", "venv", stamp.parent], check=True)
                subprocess.run([self.python(name), "-m", "pip", "install", "-qq", *requirements.split()], check=True)
                stamp.write_text(requirements)
        if not (last := self.vocabulary("codegen")).exists():
            print("gathering vocabularies ...", file=sys.stderr)
            subprocess.run([self.python("peers"), HERE / "vocabularies.py", last.parent], check=True)

    def text(self, source: str) -> Path:
        """A JSON Lines file, which every contestant can read. A source is a path, "linux", or a name used before."""
        from tomak.corpus import read_documents

        path = Path(source).resolve()
        target = self.folder / "corpora" / f"{path.name.partition('.')[0]}.jsonl"
        if path.is_file() and path.suffix == ".jsonl":
            return path
        if path.exists():
            save_documents(read_documents(path), target)
        elif source == "linux" and not target.exists():
            print("fetching the Linux sources from Debian ...", file=sys.stderr)
            save_documents(linux_sources(), target)
        elif source != target.stem or not target.exists():
            sys.exit(f"There is no text at {source}. Give the path of a file or a folder.")
        return target

    def answers(self, job: str, tokenizer: str, text: Path) -> dict[str, Any]:
        vocabulary, every = self.vocabulary(tokenizer), checked_every(text) if job == "files" else 1
        sources = [(file.stat().st_size, file.stat().st_mtime_ns) for file in (vocabulary, text)]
        version = hashlib.sha256(repr([sources, every, ENVIRONMENTS["peers"]]).encode()).hexdigest()[:8]
        saved = self.folder / "answers" / f"{tokenizer}-{text.stem}-{version}.pickle"
        if not saved.exists():
            print(f"encoding {text.stem} with {tokenizer} in tokenizers ...", file=sys.stderr)
            saved.parent.mkdir(exist_ok=True)
            arguments = [vocabulary, text, str(every), saved]
            subprocess.run([self.python("peers"), HERE / "answers.py", *arguments], check=True)
        return pickle.loads(saved.read_bytes())
