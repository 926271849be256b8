"""A new process should reach its first ids without the imports that cost more than a tokenizer's tables."""

import ast
import importlib
import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from support.published import hub_file

import tomak
from tomak._steps.characters import GRAPHEME_AUTOMATON
from tomak._steps.patterns import automaton_tables
from tomak._support.named_tuple import NamedTuple
from tomak._text.graphemes import graphemes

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


def test_the_engine_is_imported_while_the_first_file_is_read():
    program = """
import sys, tomak
load = tomak.Tokenizer.from_file
assert "tomak._engine.program" not in sys.modules
load(sys.argv[1])
assert "tomak._engine.program" in sys.modules
"""
    subprocess.run([sys.executable, "-c", program, hub_file("bert")], check=True)


def test_the_stored_grapheme_automaton_is_the_one_that_its_pattern_gives():
    """If not, run tools/grapheme_automaton.py."""
    assert json.loads(GRAPHEME_AUTOMATON.read_bytes()) == list(map(list, automaton_tables(graphemes().automaton)))


class Point(NamedTuple):
    """A place."""

    x: int
    y: int = 7

    @property
    def total(self):
        return self.x + self.y


def test_a_quick_named_tuple_is_like_that_of_typing():
    assert (Point(1), Point(1)._replace(y=2).total, repr(Point(1))) == ((1, 7), 3, "Point(x=1, y=7)")
    assert (Point.__doc__, Point.__annotations__, Point.__module__) == ("A place.", {"x": int, "y": int}, __name__)
    assert type(pickle.loads(pickle.dumps(Point(1)))) is Point and not hasattr(Point(1), "__dict__")
