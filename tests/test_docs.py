"""Runs the ```python blocks of the README and of docs/. A page's blocks share one namespace."""

import doctest
import re
import sys
import textwrap
import types
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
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


def pages():
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        if blocks(text := page.read_text(encoding="utf-8")):
            yield pytest.param(page, id=page.name, marks=[pytest.mark.heavy] * text.startswith("<!-- heavy -->"))


@pytest.mark.parametrize("page", list(pages()))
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
