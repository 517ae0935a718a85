"""Failures that the run on the base makes look new, and what the sources say about them."""

import ast
import re
from collections.abc import Iterable
from pathlib import Path

from soma_action.analysis.change import Change
from soma_action.analysis.layout import PYTEST_SETTINGS
from soma_action.analysis.snapshot import Snapshot
from soma_action.probe.names import family
from soma_action.system.suite.records import Failure

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_SUBMODULE = re.compile(r"(?m)^\s*path\s*=\s*(.*\S)")


def is_inherited(change: Change, old: str, path: str, name: str) -> bool:
    """Whether the base's file `old` holds this test just as it is now."""
    before = _definition(change.base, old, name)
    return before is not None and before == _definition(change.head, path, name)


def holds_no_test(side: Snapshot, path: str) -> bool:
    """Whether pytest would find no test function in this file, even if it could import it."""
    tree = _tree(side, path)
    if not tree or any(b"python_functions" in side.read(each) for each in pytest_settings(side.paths)):
        return False
    return not any(isinstance(node, _FUNCTIONS) and node.name.startswith("test") for node in ast.walk(tree))


def quotes(failure: Failure, error: Failure, change: Change) -> bool:
    """Whether a failure shows `error`, by type and whole message, as when a program under test catches and prints it.

    Words that a changed file spells do not count: they may be what the test expects, or the change's own error.
    """
    explanation = (line for line in failure.text.split("\n") if line.startswith("E "))
    if not error.message or not any(error.kind in line and error.message in line for line in explanation):
        return False
    words = error.message.encode(errors="replace")
    return not any(words in change.head.read(file.head) for file in change.python_files if file.head)


def names_an_empty_submodule(root: Path, side: Snapshot, path: str) -> bool:
    listed = side.read(".gitmodules").decode(errors="replace") if {".gitmodules", path} <= side.paths else ""
    empty = (each for each in _SUBMODULE.findall(listed) if not (root / each / ".git").exists())
    return any(re.search(rf"""["'/]{re.escape(Path(each).name)}["'/]""", side.source(path).text) for each in empty)


def pytest_settings(paths: Iterable[str]) -> set[str]:
    return {path for path in paths if path.rpartition("/")[2] in PYTEST_SETTINGS}


def _definition(side: Snapshot, path: str, name: str) -> str | None:
    node: ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef | None = _tree(side, path)
    for part in family(name).split("::")[1:]:
        inside = [each for each in node.body if isinstance(each, (ast.ClassDef, *_FUNCTIONS))] if node else []
        node = next((each for each in reversed(inside) if each.name == part), None)
    return ast.dump(node) if isinstance(node, _FUNCTIONS) else None


def _tree(side: Snapshot, path: str) -> ast.Module | None:
    return side.source(path).tree if path.endswith(".py") and path in side.paths else None
