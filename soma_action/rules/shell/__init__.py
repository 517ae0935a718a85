"""Reads a shell command without running it. An agent's hook imports this, so it imports little."""

from typing import TYPE_CHECKING, NamedTuple

from soma_action.model.errors import UserError
from soma_action.model.steps import Write
from soma_action.rules.shell import files, meaning
from soma_action.rules.shell.matching import Pattern, fits, pattern_of
from soma_action.rules.shell.options import Invocation, Words
from soma_action.rules.shell.votes import is_vote
from soma_action.rules.shell.walk import Walk

if TYPE_CHECKING:
    from soma_action.model.rules import Cell

__all__ = [
    "Invocation",
    "Reading",
    "Wanted",
    "Words",
    "fires",
    "is_vote",
    "programs",
    "read_command",
    "tools_used",
    "wanted_of",
]

Wanted = tuple[Pattern, ...]
"""Invocations that must all occur. Plain values, for `marshal`."""


class Reading(NamedTuple):
    """Paths are as spelt, joined to any earlier `cd`. They may be folders or globs, and hold `~` or `$NAME`."""

    invocations: list[Invocation]
    dangers: dict[str, str]
    """By kind, a clause to follow "This command"."""
    writes: list[str]
    in_folders: dict[str, list[str]]
    """For each of `writes` that turns out to be a folder, the names written in it. An empty one is all of it."""
    texts: list[Write]
    """The writes whose text it spells out."""
    only_looks: bool
    reads: list[tuple[str, int, int]]
    """Each file shown, with its first and last line, or 0 and 0 for some unknown part."""
    runs_tests: bool
    commits: bool
    posts: list[str]
    """Files whose text is posted, and so could be a vote."""


def read_command(command: str) -> Reading:
    """Raise UserError past the bounds in `limits`."""
    walk = Walk(command)
    kinds = [*filter(None, map(meaning.danger, walk.invocations)), *["vote"] * walk.has_vote]
    if not kinds and any(map(meaning.could_hide_danger, dict.fromkeys(walk.broken))):
        kinds = ["unreadable"]
    return Reading(
        invocations=walk.invocations,
        dangers={each: meaning.CLAUSES[each] for each in kinds},
        writes=[*walk.writes],
        in_folders=walk.writes,
        texts=[*walk.texts.values()],
        only_looks=not walk.writes and all(map(files.only_looks, walk.invocations)),
        reads=[*walk.reads],
        runs_tests=any(map(meaning.runs_tests, walk.invocations)),
        commits=any(map(meaning.commits, walk.invocations)),
        posts=[*dict.fromkeys(walk.posts)],
    )


def wanted_of(gate_command: str) -> Wanted:
    try:
        found = Walk(gate_command).invocations
    except UserError as error:
        raise ValueError(error.problem) from None
    if not found or any(each.name[:1] in ("", "-") for each in found):
        raise ValueError(f"`{gate_command}` names no program.")
    return tuple(map(pattern_of, found))


def fires(wanted: Wanted, reading: Reading) -> bool:
    return all(
        any(each.name == pattern[0] and fits(pattern, each) for each in reading.invocations) for pattern in wanted
    )


def programs(command: str) -> list[Words]:
    """Return each program that a command starts, with its arguments."""
    try:
        return [each.words for each in Walk(command).invocations if each.is_program]
    except UserError:
        # A variable stands for any program, so the deny list still holds.
        return [("$PROGRAM",)]


def tools_used(cell: Cell) -> list[Words]:
    commands = [each for gate in cell.gates for each in (*gate.command, *gate.after)]
    commands += [cell.check.run] if cell.check and cell.check.run else []
    return [*(tuple(each.split()) for each in cell.tools), *(words for each in commands for words in programs(each))]
