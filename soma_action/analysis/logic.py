"""Which statements of a change are new logic. Cosmetic edits, renames and moves drop out."""

import ast
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from soma_action.analysis.change import Change, FileChange
from soma_action.analysis.rewording import reworded_statements
from soma_action.analysis.source import Source
from soma_action.analysis.units import Statement, Unit, first_line, units_of


@dataclass(eq=False)
class ChangedUnit:
    unit: Unit
    symbol: str
    statements: list[Statement]
    """Those that are new or edited."""
    reworded: set[Statement] = field(default_factory=set)
    """Those of them that do what they did, in other words."""


def changed_logic(change: Change, wanted: Iterable[str]) -> dict[str, list[ChangedUnit]]:
    """Return the changed units of the wanted files. Code may have moved there from any changed file."""
    wanted_paths = set(wanted)
    gone: list[Unit] = []
    new: list[tuple[Unit, list[Unit]]] = []
    for file in change.python_files:
        if file.head in wanted_paths or (file.base and change.base.role(file.base) != "test"):
            before, after = _differing_units(change, file)
            gone += before
            namesakes = _by_name(before)
            new += [(unit, namesakes.get(unit.name, [])) for unit in after if unit.path in wanted_paths]

    moved_functions = {unit.fingerprint for unit in gone if unit.is_function}
    moved_statements = Counter(each.fingerprint for unit in gone if not unit.is_function for each in unit.statements)
    elsewhere = _by_name(gone)
    found: dict[str, list[ChangedUnit]] = {}
    edits: list[tuple[Unit, Unit]] = []
    for unit, namesakes_here in new:
        if unit.is_function and unit.fingerprint in moved_functions:
            continue
        earlier = namesakes_here or (elsewhere.get(unit.name, []) if unit.name else [])
        statements = min((_edited(old, unit) for old in earlier), key=len, default=unit.statements)
        if not unit.is_function:
            statements = _not_moved(statements, unit, earlier, moved_statements)
        if statements:
            symbol = ".".join(filter(None, [change.head.module_name(unit.path), unit.name]))
            found.setdefault(unit.path, []).append(ChangedUnit(unit, symbol, statements))
            edits += [(earlier[0], unit)] if len(earlier) == 1 else []
    reworded = reworded_statements(edits)
    for changed in (each for units in found.values() for each in units):
        changed.reworded = reworded.intersection(changed.statements)
    return found


def _by_name(units: list[Unit]) -> dict[str, list[Unit]]:
    named: dict[str, list[Unit]] = {}
    for unit in units:
        named.setdefault(unit.name, []).append(unit)
    return named


def _differing_units(change: Change, file: FileChange) -> tuple[list[Unit], list[Unit]]:
    """Return each side's units, less the functions that read the same on both."""
    sides = [change.base.source(file.base) if file.base else None, change.head.source(file.head) if file.head else None]
    before, after = (_keyed_units(source) if source else [] for source in sides)
    common = {key for key, _ in before} & {key for key, _ in after}
    return [unit for key, unit in before if key not in common], [unit for key, unit in after if key not in common]


def _keyed_units(source: Source) -> list[tuple[object, Unit]]:
    def key(unit: Unit) -> object:
        if isinstance(unit.node, ast.Module | ast.ClassDef):
            return unit.name, unit.fingerprint
        return unit.name, "".join(source.lines[first_line(unit.node) - 1 : unit.node.end_lineno])

    return [(key(unit), unit) for unit in units_of(source.path, source.tree)] if source.tree else []


def _edited(old: Unit, new: Unit) -> list[Statement]:
    """Return the statements that are new, or that now lie in another of the blocks that both versions have."""
    before, after = ([each.fingerprint for each in unit.statements] for unit in (old, new))
    blocks = SequenceMatcher(None, before, after, autojunk=len(after) > 1000).get_matching_blocks()
    twins = {new.statements[b + n]: old.statements[a + n] for a, b, size in blocks for n in range(size)}
    kept = set(twins.values())

    def stays_put(statement: Statement) -> bool:
        now = [(twins[outer], block) for outer, block in statement.within if outer in twins]
        return now == [(outer, block) for outer, block in twins[statement].within if outer in kept]

    return [each for each in new.statements if each not in twins or not stays_put(each)]


def _not_moved(statements: list[Statement], unit: Unit, earlier: list[Unit], gone: Counter[str]) -> list[Statement]:
    """Drop the statements of a body that some body lost, as when constants move to a new module."""
    if earlier:  # what this body keeps was not lost
        gone -= Counter(each.fingerprint for each in set(unit.statements) - set(statements))
    return [each for each in statements if not gone[each.fingerprint]]
