"""Holds the manual to the product. The ```python blocks of a page run in one namespace."""

import doctest
import re
import sys
import textwrap
import types
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
HEAVY_PAGES = {"integrations.md", "new-language.md"}
BLOCK = re.compile(r"^( *)```python *\n(.*?)^\1``` *$", re.MULTILINE | re.DOTALL)


def blocks(text):
    """Each block's code, with the number of lines before it."""
    return [(text.count("\n", 0, found.start(2)), textwrap.dedent(found[2])) for found in BLOCK.finditer(text)]


def run_page(page, namespace):
    for line, code in blocks(page.read_text(encoding="utf-8")):
        if not re.search("^>>> ", code, re.MULTILINE):
            exec(compile("\n" * line + code, page, "exec"), namespace)
            continue
        examples = doctest.DocTestParser().get_doctest(code, {}, page.name, str(page), line)
        examples.globs, report = namespace, []
        runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
        if runner.run(examples, out=report.append, clear_globs=False).failed:
            pytest.fail("".join(report), pytrace=False)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.heavy] if page.name in HEAVY_PAGES else [])
        for page in MANUAL
        if blocks(page.read_text(encoding="utf-8"))
    ],
)
def test_the_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = types.ModuleType("docs_page")  # a real module, so that classes defined on the page can be pickled
    monkeypatch.setitem(sys.modules, module.__name__, module)
    run_page(page, vars(module))


def test_a_wrong_example_fails(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```python\nx = 1\n```\n\n- text\n\n  ```python\n  >>> x + 1\n  3\n  ```\n")
    with pytest.raises(pytest.fail.Exception, match=r"(?s)line 8.*Got:\s+2"):
        run_page(page, {})


def test_every_difference_names_a_test_that_exists():
    files = list(ROOT.glob("tests/**/test_*.py"))
    known = {file.name for file in files}.union(
        *(re.findall(r"^def (test_\w+)", file.read_text(encoding="utf-8"), re.MULTILINE) for file in files)
    )
    lines = (ROOT / "docs/differences.md").read_text(encoding="utf-8").splitlines()
    rows = [line for line in lines if line.startswith("| ") and not line.endswith("| Test |")]
    assert rows
    assert [row for row in rows if not set(re.findall(r"`(test_[\w.]+)`", row) or ["none"]) <= known] == []


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in [*MANUAL, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    assert [page.name for page in MANUAL[1:] if f"](docs/{page.name}) |" not in prose(MANUAL[0])] == []


def test_the_reference_names_every_command_block_and_error():
    pinned = (ROOT / "tests/samples/public_api.txt").read_text(encoding="utf-8")
    commands = re.findall(r"^(tomak \w+) ", pinned, re.MULTILINE)
    packages = "normalizers|pre_tokenizers|models|processors|decoders|errors"
    classes = re.findall(rf"^tomak\.(?:{packages})\.(\w+).* < ", pinned, re.MULTILINE)
    assert commands and classes
    reference = prose(ROOT / "docs/reference.md")
    assert {name for name in commands + classes if not re.search(rf"[`.]{name}\b", reference)} == set()


def test_the_commands_in_the_manual_have_their_flags():
    pinned = (ROOT / "tests/samples/public_api.txt").read_text(encoding="utf-8")
    known = {
        (command, flag)
        for command, flags in re.findall(r"^tomak (\w+) (\S+)", pinned, re.M)
        for flag in flags.split("/")
    }
    used = {
        (command, flag)
        for page in [*MANUAL, ROOT / "CHANGELOG.md"]
        for command, rest in re.findall(
            r"(?:^|`|\$ |\| )tomak ([a-z]+) ([^`|#\n]*)", page.read_text(encoding="utf-8"), re.M
        )
        for flag in re.findall(r"(?<!\S)--?[a-z][\w-]*", rest)
    }
    assert used and used - known == set()
