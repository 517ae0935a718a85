"""The rules in the form that a hook can load in a millisecond: plain tuples, with nothing left to parse."""

import re
from typing import Any, NamedTuple

from soma_action.rules.needles import Needles, may_match

Paths = tuple[tuple[str, bool, Needles], ...]
"""Patterns as regular expressions, the last first, each with whether it takes paths in."""


class Barrier(NamedTuple):
    """A gate."""

    paths: Paths
    command: tuple[Any, ...]
    after: tuple[Any, ...]
    mode: str
    read: str
    text: str


class PlainCheck(NamedTuple):
    """A rule's check, and the words for a violation. A rule that has none has only the defaults."""

    pattern: tuple[str, ...] = ()
    regex: tuple[str, ...] = ()
    needles: tuple[Needles, ...] = ()
    """Of each regex."""
    forbid_import: tuple[str, ...] = ()
    max_function_lines: int | None = None
    append_only: bool = False
    run: str | None = None
    language: str | None = None
    is_wall: bool = False
    flaw: str = ""
    """Why one of its patterns can match nothing."""
    why: str = ""
    remedy: str = ""


class Entry(NamedTuple):
    """A rule. The settings' gates are one with no id."""

    id: str
    version: str
    path: str
    enforcement: str
    fitness: float
    brief: str
    """What an agent is told of it."""
    scope: Paths
    barriers: tuple[Barrier, ...]
    check: PlainCheck
    source: bytes

    def bears_on(self, path: str) -> bool:
        return holds(self.scope, path) or any(holds(each.paths, path) for each in self.barriers)


class Handbook(NamedTuple):
    entries: tuple[Entry, ...] = ()
    """The fittest first."""
    unasked: tuple[str, ...] = ()
    fault: str = ""
    """What is wrong with the rules or the settings, and the remedy."""
    base: str = ""
    """The default branch's commit, if there is one."""

    def plain(self) -> tuple[Any, ...]:
        """As `marshal` can store it."""
        rows = [(*each[:-3], [*map(tuple, each.barriers)], tuple(each.check), each.source) for each in self.entries]
        return rows, *self[1:]

    @classmethod
    def from_plain(cls, rows: Any, *rest: Any) -> Handbook:
        entries = (
            Entry._make((*first, tuple(map(Barrier._make, barriers)), PlainCheck._make(check), source))
            for *first, barriers, check, source in rows
        )
        return cls(tuple(entries), *rest)


def holds(paths: Paths, path: str) -> bool:
    folded = path.casefold()
    matching = (includes for regex, includes, needles in paths if may_match(needles, folded) and re.search(regex, path))
    return next(matching, False)
