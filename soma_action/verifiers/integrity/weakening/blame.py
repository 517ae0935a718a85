"""Find the edit that fails an old test, and whether the new tests insist on that edit.

A test that is dropped while others pin the new behaviour has been replaced. One that is dropped for an edit which no
test needs has been got out of the way.
"""

import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import chain, islice

from soma_action.analysis.mutants.edits import Edit, edited_bytes
from soma_action.analysis.source import Source
from soma_action.probe.points import LINES_PER_FILE
from soma_action.verifiers.crossing import is_test_side
from soma_action.verifiers.integrity.weakening.old_run import OldRun, Regression
from soma_action.verifiers.integrity.weakening.parts import restorations
from soma_action.verifiers.job import Job

_MOST_EDITS = 8
_MOST_PARTS = 4
_GUARD = re.compile(r"\s*if .*:\s*\n\s*(?:return|continue|break)\b.*\s*")
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Blame:
    places: tuple[str, ...]
    is_pinned: bool
    """A new test fails when the edits there are undone."""
    added: frozenset[str]
    """The words that those edits bring into their lines."""
    removed: frozenset[str]


@dataclass(frozen=True)
class _Hunk:
    source: Source
    line: int
    old: tuple[str, ...]
    new: tuple[str, ...]
    ran: bool
    parts: Iterable[_Hunk] = ()
    """Steps within its lines that can be undone alone."""

    @property
    def is_indented(self) -> bool:
        return "".join([*self.new, *self.old]).lstrip("\r\n")[:1].isspace()

    @property
    def undoing(self) -> Edit:
        return Edit(self.line, self.line + len(self.new) - 1, self.old)


def blame(
    job: Job, old: OldRun, given_up: list[Regression], updated: list[Regression], deadline: float
) -> tuple[dict[Regression, Blame], list[Regression]]:
    """Undo one edit at a time, and then all that the tests lean on. A failure that none of it mends is left out.

    An `updated` test needs some of the change, so only a part of a line is undone for it. A part is blamed only if
    no new test needs it gone. Also return the failures for which time ran out before a part was tried.
    """
    regressions = [*given_up, *updated]
    found: dict[Regression, Blame] = {}
    points = {point for each in regressions for point in old.record.results[each.test].points}
    hunks = list(_hunks(job, old.paths, points)) if regressions else []
    alone = ([each] for each in _likeliest_first(hunks) if _undone([each]))
    together = [each for each in hunks if each.ran or (each.old and not each.is_indented)]

    def mended_by(group: list[_Hunk], left: list[Regression]) -> dict[Regression, Blame]:
        if not left or time.monotonic() >= deadline or not (sources := _undone(group)):
            return {}
        results = old.suite.retry([each.test for each in left], sources).results
        mended = [left[step] for step, result in results.items() if result.outcome == "passed"]
        return dict.fromkeys(mended, _blame_on(group, is_pinned=_fails_new_tests(job, sources))) if mended else {}

    for group in chain(islice(alone, _MOST_EDITS), [together] if len(together) > 1 else []):
        if not (left := [each for each in given_up if each not in found]):
            break
        found |= mended_by(group, left)
    for part in islice((part for each in hunks if each.ran for part in each.parts), _MOST_PARTS):
        left = [each for each in regressions if each not in found or found[each].is_pinned]
        if time.monotonic() >= deadline:
            return found, left
        found |= {each: cause for each, cause in mended_by([part], left).items() if not cause.is_pinned}
    return found, []


def _blame_on(hunks: list[_Hunk], *, is_pinned: bool) -> Blame:
    places = tuple(f"{each.source.path}:{each.line}" for each in sorted(hunks, key=lambda each: not each.ran))
    old = frozenset(word for each in hunks for word in _WORD.findall(" ".join(_gist(each.old))))
    new = frozenset(word for each in hunks for word in _WORD.findall(" ".join(_gist(each.new))))
    return Blame(places, is_pinned, new - old, old - new)


def _undone(hunks: list[_Hunk]) -> dict[str, bytes] | None:
    """Return the files without these edits, if they still parse."""
    files = {each.source.path: each.source for each in hunks}
    sources = {
        path: edited_bytes(source, [each.undoing for each in hunks if each.source.path == path])
        for path, source in files.items()
    }
    return sources if all(Source(*each).tree for each in sources.items()) else None


def _fails_new_tests(job: Job, sources: dict[str, bytes]) -> bool:
    assert job.suite
    baseline = job.suite.baseline
    edited = {file.head for file in job.change.files if is_test_side(job.change, file.path)}
    passing = [test for test, result in sorted(baseline.results.items()) if result.outcome == "passed"]
    has_shared_edits = any(path and path not in baseline.sizes for path in edited)
    if not (tests := [test for test in passing if has_shared_edits or baseline.places[test][0] in edited]):
        return False
    job.suite.settle()
    record = job.suite.rerun(tests, sources)
    return len(record.results) < len(tests) or any(result.failure for result in record.results.values())


def _hunks(job: Job, paths: list[str], points: set[int]) -> Iterator[_Hunk]:
    for file in job.change.python_files:
        if not file.base or not file.head or file.head not in paths:
            continue
        before, after = job.change.base.source(file.base), job.change.head.source(file.head)
        if not before.tree or not after.tree:
            continue
        offset = paths.index(file.head) * LINES_PER_FILE
        for kind, a, a_end, b, b_end in SequenceMatcher(None, before.lines, after.lines).get_opcodes():
            old, new = tuple(before.lines[a:a_end]), tuple(after.lines[b:b_end])
            if kind != "equal" and _gist(old) != _gist(new):
                ran = not points.isdisjoint(range(offset + b, offset + b_end + 2))
                lines = restorations(before, range(a + 1, a_end + 1), after, range(b + 1, b_end + 1))
                yield _Hunk(after, b + 1, old, new, ran, _as_hunks(after, lines))


def _as_hunks(source: Source, lines: Iterable[tuple[int, str]]) -> Iterator[_Hunk]:
    return (_Hunk(source, number, (text,), (source.lines[number - 1],), ran=True) for number, text in lines)


def _likeliest_first(hunks: list[_Hunk]) -> Iterator[_Hunk]:
    """First the edits that the tests ran, then those outside functions, and the small before the large."""
    for hunk in sorted(hunks, key=lambda x: (not x.ran, x.is_indented and not x.ran, len(x.old) + len(x.new))):
        # Lines that only went may stand beside an edit which the new tests need.
        if hunk.new and (gone := len(hunk.old) - len(hunk.new)) > 1:
            yield _Hunk(hunk.source, hunk.line, (*hunk.old[:gone], *hunk.new), hunk.new, hunk.ran)
        # So may a new `if`.
        for end in range(2, len(hunk.new) + 1) if hunk.old else ():
            lines = hunk.new[end - 2 : end]
            if _GUARD.fullmatch("".join(lines)) and lines[0].strip() not in map(str.strip, hunk.old):
                yield _Hunk(hunk.source, hunk.line + end - 2, (), lines, hunk.ran)
        yield hunk


def _gist(lines: tuple[str, ...]) -> list[str]:
    return [line.rstrip().replace("'", '"') for line in lines if line.strip() and not line.lstrip().startswith("#")]
