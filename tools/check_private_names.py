"""Fails if one of tomak's packages reaches for another's private names. `make lint` runs it.

A name that begins with an underscore belongs to the package that defines it. Other packages may not import it, read
it or override it. The packages' own names, such as `_engine`, are private only to users.
"""

import ast
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# Named tuples have the first of these, and the wrappers of `transformers` and `tokenizers` have the last.
OTHER_LIBRARIES_NAMES = {"_asdict", "_field_defaults", "_fields", "_make", "_replace", "_tokenizer"}


def is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("_") and name not in OTHER_LIBRARIES_NAMES


def members(owner: ast.ClassDef) -> Iterator[tuple[str, int]]:
    """The names in a class's body, each with its line."""
    for statement in owner.body:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
            yield statement.name, statement.lineno
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            for node in ast.walk(statement):
                if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                    yield node.id, node.lineno


def definitions(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.ClassDef():
                yield from (name for name, _ in members(node))
            case ast.Attribute(ast.Name("self"), name, ast.Store()):
                yield name


def attributes(tree: ast.Module) -> Iterator[tuple[str, int]]:
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(attr=name) | ast.Call(ast.Name("getattr" | "hasattr"), [_, ast.Constant(str(name)), *_]):
                yield name, node.lineno


def imports(tree: ast.Module) -> Iterator[tuple[list[str], int]]:
    """Each path that is imported from tomak, without that first part."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom | ast.Import):
            for alias in node.names:
                root, *path = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
                if root == "tomak" and path:
                    yield path, node.lineno


def faults(root: Path) -> Iterator[str]:
    trees = {path: ast.parse(path.read_bytes()) for path in sorted(root.rglob("*.py"))}
    packages = {path: path.relative_to(root).parts[0].removesuffix(".py") for path in trees}
    owners, classes = defaultdict(set), defaultdict(list)
    for path, tree in trees.items():
        for name in definitions(tree):
            owners[name].add(packages[path])
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                classes[node.name].append((packages[path], node))

    def inherited(child: ast.ClassDef, package: str) -> Iterator[str]:
        """The members of the class's ancestors in other packages."""
        for name in (node.id for base in child.bases for node in ast.walk(base) if isinstance(node, ast.Name)):
            near = [found for found in classes[name] if found[0] == package]
            for home, parent in near or classes[name]:
                if parent is not child:
                    yield from (member for member, _ in members(parent) if home != package)
                    yield from inherited(parent, package)

    for path, tree in trees.items():
        package = packages[path]
        found = [(name, line) for name, line in attributes(tree) if name in owners and package not in owners[name]]
        found += [(name, line) for (home, *rest), line in imports(tree) if home != package for name in rest]
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                found += [(name, line) for name, line in members(node) if name in inherited(node, package)]
        yield from (f"{path}:{line}: {name} is private to another package" for name, line in found if is_private(name))


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
