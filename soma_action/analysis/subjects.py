"""The changed logic of each file in coverage.py's terms: statements, branches and exclusions.

This is the one adapter to coverage.py's parser. A statement is known by the first line of its logical line.
"""

import ast
import warnings
from dataclasses import dataclass
from functools import cached_property

from coverage.parser import PythonParser
from msgspec import Struct

from soma_action.analysis.logic import ChangedUnit
from soma_action.analysis.scopes import FunctionNode
from soma_action.analysis.source import Source
from soma_action.analysis.units import code_of
from soma_action.probe.points import EXIT, LINES_PER_FILE


class Pragmas(Struct, frozen=True):
    """The project's patterns for lines that need not run, and for branches that need not go both ways."""

    exclude: str
    partial: str


@dataclass(eq=False)
class Logic:
    """What there is to measure in one changed function or body."""

    changed: ChangedUnit
    subject: Subject
    lines: list[int]
    """Its changed statements."""
    headers: list[int]
    """Its changed `def`, `class` and decorator lines: they hold values to mutate, but running them proves nothing."""
    entry: int | None
    """A function's first statement."""

    @property
    def symbol(self) -> str:
        return self.changed.symbol

    @property
    def is_function(self) -> bool:
        return self.changed.unit.is_function


class Subject:
    """One file with changed logic."""

    def __init__(self, number: int, source: Source, units: list[ChangedUnit], pragmas: Pragmas) -> None:
        self.number = number
        self.source = source
        self.path = source.path
        self._pragmas = pragmas
        self._parser = PythonParser(text=source.text, filename=source.path, exclude=pragmas.exclude)
        with warnings.catch_warnings(action="ignore"):
            self._parser.parse_source()
        self.logic = [logic for logic in map(self._logic, units) if logic.lines or logic.headers]

    def point(self, line: int) -> int:
        """Return the number by which the probe reports a statement."""
        return self.number * LINES_PER_FILE + line

    def first_line(self, line: int) -> int:
        return self._parser.first_line(line)

    def last_line(self, line: int) -> int:
        """Return the line on which a statement, or a compound statement's header, ends."""
        last = line
        while self._parser.multiline_map.get(last + 1) == line:
            last += 1
        return last

    @cached_property
    def branches(self) -> dict[int, set[int]]:
        """For each changed statement that can go more than one way, every line that can come next."""
        lines = {line for logic in self.logic for line in logic.lines}
        lines -= self._parser.lines_matching(self._pragmas.partial)
        ends: dict[int, set[int]] = {}
        for origin, end in self._parser.arcs():
            if origin in lines:
                ends.setdefault(origin, set()).add(max(end, EXIT))
        return {origin: found for origin, found in ends.items() if len(found - self._parser.excluded) > 1}

    def is_excluded(self, line: int) -> bool:
        return line in self._parser.excluded

    def watch_plan(self) -> tuple[dict[int, int], dict[int, set[int]]]:
        """Return what the probe must trace: each physical line with its statement's first, and the branches."""
        watched = {line for logic in self.logic for line in (*logic.lines, *logic.headers, logic.entry) if line}
        watched.update(end for ends in self.branches.values() for end in ends if end != EXIT)
        return {each: line for line in watched for each in range(line, self.last_line(line) + 1)}, self.branches

    def _logic(self, changed: ChangedUnit) -> Logic:
        node = changed.unit.node
        definitions = [each.node for each in changed.statements if isinstance(each.node, FunctionNode | ast.ClassDef)]
        headers = self._measurable([part.lineno for each in definitions for part in (*each.decorator_list, each)])
        lines = self._measurable([each.line for each in changed.statements if not each.is_definition])
        entries = self._measurable([each.lineno for each in code_of(node)] if isinstance(node, FunctionNode) else [])
        return Logic(changed, self, lines, [line for line in headers if line not in lines], min(entries, default=None))

    def _measurable(self, lines: list[int]) -> list[int]:
        return sorted(self._parser.first_lines(lines) & self._parser.statements)
