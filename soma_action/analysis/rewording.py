"""Edited statements that do what they did: reworded ones, and those in which only names have changed."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from soma_action.analysis.scopes import FunctionNode, parameters
from soma_action.analysis.units import Statement, Unit

_LEAST_SWEEP = 3
_PART_OF_A_NAME = re.compile(r"Name|Attribute|None|'\w+'")
_VARIABLE = re.compile(r"(?<=\bName )'(\w+)'")
_MOST_PAIRS = 2500

Renaming = tuple[tuple[str, ...], tuple[str, ...]]


def reworded_statements(edits: Sequence[tuple[Unit, Unit]]) -> set[Statement]:
    """`edits` holds the old and the new version of each changed unit."""
    found: set[Statement] = set()
    renamings: dict[Statement, set[Renaming]] = {}
    for old, new in edits:
        if _with_locals_numbered(old) == _with_locals_numbered(new):
            found.update(new.statements)
            continue
        olds, news = ([each.gist for each in unit.statements] for unit in (old, new))
        for kind, a, a_end, b, b_end in SequenceMatcher(None, olds, news, autojunk=len(news) > 1000).get_opcodes():
            before, after = old.statements[a:a_end], new.statements[b:b_end]
            if kind == "equal":
                found |= {now for was, now in zip(before, after, strict=True) if was.fingerprint != now.fingerprint}
            elif len(before) * len(after) <= _MOST_PAIRS:
                renamings |= {now: {each for was in before for each in _renaming(was, now)} for now in after}
    uses = Counter(renaming for each in renamings.values() for renaming in each)
    return found | {now for now, each in renamings.items() if any(uses[one] >= _LEAST_SWEEP for one in each)}


def _with_locals_numbered(unit: Unit) -> list[tuple[list[str], str]]:
    """Two versions of a function that differ only in what they call their variables read the same."""
    names: list[str] = []
    if isinstance(function := unit.node, FunctionNode) and not _shows_its_names(function):
        nodes = list(ast.walk(function))
        shared = {name for each in nodes if isinstance(each, ast.Global | ast.Nonlocal) for name in each.names}
        bound = (each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store))
        given = [each.arg for each in parameters(function.args)]
        names = [each for each in bound if each not in shared and each not in given]
        if re.fullmatch(r"_\w+(?<!__)", function.name):  # the callers of any other may name its parameters
            names = given + names
    numbers = {name: str(number) for number, name in enumerate(dict.fromkeys(names))}
    return [
        ([block for _, block in each.within], _VARIABLE.sub(lambda found: numbers.get(found[1], found[0]), each.gist))
        for each in unit.statements
    ]


def _shows_its_names(function: FunctionNode) -> bool:
    """An inner function reads them, and so does `locals()`."""
    inner = (each for statement in function.body for each in ast.walk(statement))
    return any(isinstance(each, FunctionNode) or getattr(each, "id", "") in ("locals", "vars") for each in inner)


def _renaming(was: Statement, now: Statement) -> Iterator[Renaming]:
    """Yield the old and the new name, if the statements differ in one name and nothing else."""
    old, new = was.gist.split(), now.gist.split()
    start = _alike(old, new)
    is_literal = old[start - 1 : start] == ["Constant"]
    end = _alike(old[start:][::-1], new[start:][::-1])
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if old and new and not is_literal and all(map(_PART_OF_A_NAME.fullmatch, (*old, *new))):
        yield tuple(old), tuple(new)


def _alike(old: list[str], new: list[str]) -> int:
    """Count the words with which both begin."""
    return next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
