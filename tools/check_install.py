"""`make test-install`: install tomak as users do, into clean environments outside the checkout, and use it there.

Each route compiles the kernel once for each Python. The wheel is built from the sdist, so it shows what that lacks.
The git route installs the last commit.
"""

import argparse
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

ROOT = Path(__file__).resolve().parent.parent
ROUTES = ("wheel", "sdist", "git")
TEXT = "Fog lies on the sea, 안개."
NEEDS_EXTRA = {
    "charts": "compare -t mine texts.txt --chart chart.png",
    "korean": "train --morphemes -o korean texts.txt",
    "parquet": "corpus -t mine -o shards --output-format parquet texts.txt",
    "playground": "playground -t mine --port 0 --no-browser",
    "ray": "corpus -t mine -o shards --ray auto texts.txt",
}
# Strict mypy also fails if one of the last two lines is no error, as it would be with no types.
TYPED_PROGRAM = """
from typing_extensions import assert_type

import tomak
from tomak import AutoTokenizer, normalizers

tokenizer = tomak.load("mine")
tokenizer.normalizer = normalizers.NFC()
assert_type(tokenizer.encode("fog").offsets, list[tuple[int, int]])
assert_type(tokenizer.count("fog"), int)
count: int = AutoTokenizer.from_pretrained("mine")("fog")  # type: ignore[assignment]
tokenizer.decode("fog")  # type: ignore[arg-type]
"""


def require(condition: object, problem: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {problem}")


class Environment:
    """A new virtual environment, and a folder to work in."""

    def __init__(self, python: str, folder: Path) -> None:
        self.folder, self.programs = folder, folder / "venv" / "bin"
        self.variables = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "MYPYPATH")}
        self.variables |= {"HF_HUB_OFFLINE": "1", "HF_HOME": str(folder / "hub")}
        subprocess.run([python, "-m", "venv", self.programs.parent], check=True)

    def start(self, command: str) -> subprocess.Popen[str]:
        program, *arguments = shlex.split(command)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen([self.programs / program, *arguments], cwd=self.folder, env=self.variables, **pipes)

    def run(self, command: str, status: int = 0) -> str:
        """Gives the output, or the error message of a command that is meant to fail."""
        output, errors = (process := self.start(command)).communicate()
        require(process.returncode == status, f"`{command}` ended with {process.returncode}:\n{output}{errors}")
        return errors if status else output


def source(route: str, python: str, folder: Path) -> str:
    """What to give to `pip install`."""
    if route == "git":
        return f"git+{ROOT.as_uri()}"
    builder = Environment(python, folder)
    builder.run("pip install build")
    builder.run(f"python -m build {'--sdist' if route == 'sdist' else ''} --outdir dist {shlex.quote(str(ROOT))}")
    (package,) = (folder / "dist").glob("*.tar.gz" if route == "sdist" else "*.whl")
    return package.as_uri()


def check_commands(environment: Environment) -> None:
    (environment.folder / "texts.txt").write_text(f"{TEXT}\n" * 50, encoding="utf-8")
    require(environment.run("tomak --version") == environment.run("python -m tomak --version"), "the versions differ")
    environment.run("tomak train --vocab-size 270 -o mine texts.txt")
    ids = environment.run(f"tomak encode -t mine --text '{TEXT}'")
    require(len(ids.split()) < len(TEXT.encode()), f"training learned no merge: {ids}")
    require(environment.run(f"tomak decode -t mine --text '{ids.strip()}'") == f"{TEXT}\n", "the text changed")
    environment.run("tomak train --recipe sentencepiece-unigram --vocab-size 30 -o pieces texts.txt")
    require("Fog" in environment.run("tomak show -t pieces/tokenizer.model Fog").replace(" ", ""), "show lost the text")
    environment.run("tomak corpus -t mine -o plain-shards texts.txt")
    chunks = environment.run("tomak chunk -t mine --max-tokens 8 texts.txt").splitlines()
    require(TEXT in "".join(json.loads(chunk)["text"] for chunk in chunks), "chunk lost the text")
    environment.run("tomak inspect -t mine")
    environment.run("tomak explain -t mine Fog")
    environment.run("tomak compare -t mine -t pieces texts.txt")


def check_programs(environment: Environment) -> None:
    tools = shlex.quote(str(ROOT / "tools"))
    environment.run(f"python {tools}/use_installed.py")
    require("MB/s" in environment.run(f"python {tools}/demo.py"), "the demo shows no tokenizer")


def check_missing_extras(environment: Environment) -> dict[str, str]:
    """Gives the install command that each error names."""
    advice = {}
    for extra, command in NEEDS_EXTRA.items():
        message = environment.run(f"tomak {command}", status=1)
        named = re.findall(r"`(pip install .+?)`", message)
        require(named and "Traceback" not in message, f"without {extra}, `tomak {command}` says:\n{message}")
        advice[extra] = named[0]
    return advice


def check_playground(environment: Environment) -> None:
    fetch = build_opener(ProxyHandler({})).open
    with environment.start(f"tomak {NEEDS_EXTRA['playground']}") as server:
        try:
            greeting = server.stderr.readline()
            require(url := re.search(r"http://127\.0\.0\.1:\d+/", greeting), f"the playground says: {greeting}")
            for file in (ROOT / "src/tomak/playground/static").iterdir():
                served = fetch(url[0] + file.name.removeprefix("index.html")).read()
                require(served == file.read_bytes(), f"the playground serves another {file.name}")
            answer = json.load(fetch(f"{url[0]}api/encode", json.dumps({"tokenizer": "mine", "text": TEXT}).encode()))
            require("".join(text for text, _ in answer["pieces"]) == TEXT, f"the playground answers {answer}")
        finally:
            server.send_signal(signal.SIGTERM)


def check_types(environment: Environment) -> None:
    (environment.folder / "program.py").write_text(TYPED_PROGRAM)
    environment.run("pip install mypy")
    environment.run("mypy --strict program.py")


def check(python: str, package: str, folder: Path) -> None:
    environment = Environment(python, folder)
    environment.run(f"pip install {package}")
    check_commands(environment)
    check_programs(environment)
    environment.run(check_missing_extras(environment)["playground"])
    check_playground(environment)
    check_types(environment)
    print(f"{environment.run('python --version').strip()}, {package}: passed", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="*", default=[sys.executable], metavar="PYTHON")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--route", action="append", choices=ROUTES, help="only this one; repeat it for more")
    choice.add_argument("--package", type=Path, help="a wheel or an sdist that was built from this checkout")
    options = parser.parse_args()
    for python in options.pythons:
        for route in [None] if options.package else options.route or ROUTES:
            with tempfile.TemporaryDirectory() as folder:
                package = (
                    source(route, python, Path(folder, "builder")) if route else options.package.resolve().as_uri()
                )
                check(python, package, Path(folder, "user"))


if __name__ == "__main__":
    main()
