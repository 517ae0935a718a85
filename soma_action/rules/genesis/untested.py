"""Modules that no test names, and that no tested module uses."""

import ast
import re
from collections.abc import Iterator

from soma_action.analysis.scopes import DefinitionNode, FunctionNode
from soma_action.model.rules import Cell, Example, Examples, Falsifier, RuleCheck
from soma_action.rules.genesis.drafts import anchored, listed, slug
from soma_action.rules.genesis.survey import Survey

MIN_FUNCTIONS, MIN_STATEMENTS, MAX_MODULES = 3, 20, 10


def untested_modules(survey: Survey) -> Iterator[Cell]:
    tests = survey.having("test")
    words = {word for path in tests for word in re.findall(r"\w+", f"{path} {survey.text(path)}")}
    words |= {word.removeprefix("test_") for word in words}
    for package, paths in survey.packages.items():
        owners: dict[str, list[str]] = {}
        for path in paths:
            for name in _names(survey, path):
                owners.setdefault(name, []).append(path)
        reached = [path for path in paths if words & _names(survey, path) or ">>> " in survey.text(path)]
        seen = set(reached)
        for path in reached:
            new = _used_by(survey, path, owners).intersection(paths) - seen
            seen |= new
            reached += new
        sizes = {path: _size(survey, path) for path in paths if path not in seen}
        bare = sorted((path for path in sizes if sizes[path]), key=lambda path: -sizes[path])[:MAX_MODULES]
        # Where most code has no tests, testing is not the project's habit, or its tests are not ones that we can read.
        if not bare or not tests or len(seen) < len(paths) / 2:
            continue
        folders = sorted({found[0] for path in tests if (found := re.match(r"(.*?/)??(tests?|testing)/", path))})
        wanted = tuple(map(anchored, folders)) if 0 < len(folders) <= 3 else ("test_*.py", "*_test.py", "tests/")
        test = f"{folders[0] if folders else ''}test_example.py"
        yield Cell(
            id=slug("untested", package.rpartition("/")[2]),
            type="chloroplast",
            hypothesis=f"No test reaches {listed(bare)}, so a change there that brings none can break it unnoticed.",
            falsification=Falsifier(clean_changes=5),
            target_paths=tuple(map(anchored, sorted(bare))),
            check=RuleCheck(requires_change=wanted),
            examples=Examples(fires=(Example(edits=(bare[0],)),), quiet=(Example(edits=(bare[0],), adds=(test,)),)),
            body="No test names these modules or anything that they define, and no tested module uses them. "
            "Take a module out of this rule once it has tests.",
        )


def _names(survey: Survey, path: str) -> set[str]:
    stem = path.removesuffix("/__init__.py").rpartition("/")[2].removesuffix(".py")
    return {stem, stem.strip("_"), *(each.name for each in survey.body(path) if isinstance(each, DefinitionNode))}


def _used_by(survey: Survey, path: str, owners: dict[str, list[str]]) -> set[str]:
    """What it imports or names. A package that only exports a module does not run its code."""
    if path.endswith("/__init__.py") and not any(map(_does_something, survey.body(path))):
        return set()
    return {*survey.imports(path), *(each for word in survey.words(path) & owners.keys() for each in owners[word])}


def _does_something(statement: ast.stmt) -> bool:
    return any(isinstance(node, DefinitionNode | ast.Call | ast.Dict) for node in ast.walk(statement))


def _size(survey: Survey, path: str) -> int:
    """Return its statements, or 0 if there is too little logic to need a test."""
    statements = list(survey.statements(path))
    functions = sum(isinstance(each, FunctionNode) for each in statements)
    branches = sum(isinstance(each, ast.If | ast.For | ast.While | ast.Try) for each in statements)
    return len(statements) if functions >= MIN_FUNCTIONS and branches >= 2 and len(statements) >= MIN_STATEMENTS else 0
