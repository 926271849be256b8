"""A new process should reach its first ids without the imports that cost more than a tokenizer's tables."""

import ast
import importlib
import subprocess
import sys
from pathlib import Path

import pytest
from support.published import hub_file

import tomak

PROGRAM = """
import sys, tomak
tokenizer = tomak.Tokenizer.from_file(sys.argv[1])
encoding = tokenizer.encode("A red fox, 한국어!")
assert tokenizer.plan.native and encoding.offsets and "fox" in tokenizer.decode(encoding.ids)
print(*sys.modules)
"""


@pytest.mark.parametrize("name", ["gpt2", "modernbert", "bert", "t5"])
def test_the_first_ids_need_no_large_library(name):
    done = subprocess.run([sys.executable, "-c", PROGRAM, hub_file(name)], capture_output=True, text=True, check=True)
    modules = set(done.stdout.split())
    assert "tomak._kernel" in modules
    assert not modules & {"numpy", "msgspec", "regex", "jinja2", "huggingface_hub", "ast"}


@pytest.mark.parametrize(
    "stub", sorted(Path(tomak.__file__).parent.rglob("__init__.pyi")), ids=lambda stub: stub.parent.name
)
def test_a_package_has_every_name_of_its_stub(stub):
    package = tomak if stub.parent.name == "tomak" else importlib.import_module(f"tomak.{stub.parent.name}")
    imports = [node for node in ast.parse(stub.read_text()).body if isinstance(node, ast.ImportFrom)]
    assert sorted(package.__all__) == sorted(alias.name for node in imports for alias in node.names)
