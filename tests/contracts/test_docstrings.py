"""The examples in docstrings run. doctest's own search would pass over each class that is named by its public path."""

import ast
import doctest
import importlib
from pathlib import Path

import pytest

import tomak

SOURCE = Path(tomak.__file__).parent


def examples():
    for path in sorted(SOURCE.rglob("*.py")):
        module = ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ">>>" in (
                ast.get_docstring(node) or ""
            ):
                yield pytest.param(module, ast.get_docstring(node), id=f"{module}:{getattr(node, 'name', '')}")


@pytest.mark.parametrize(("module", "docstring"), list(examples()))
def test_the_example_runs(module, docstring, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = vars(importlib.import_module(module)) | {"tomak": tomak}
    test = doctest.DocTestParser().get_doctest(docstring, names, module, None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert attempted and not failed
