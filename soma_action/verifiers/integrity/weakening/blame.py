"""Find the edit that fails an old test, and whether the new tests insist on that edit.

A test that is dropped while others pin the new behaviour has been replaced. One that is dropped for an edit which no
test needs has been got out of the way.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from soma_action.analysis.mutants.edits import Edit, edited_bytes
from soma_action.analysis.source import Source
from soma_action.probe.points import LINES_PER_FILE
from soma_action.verifiers.crossing import is_test_side
from soma_action.verifiers.integrity.weakening.old_run import OldRun, Regression
from soma_action.verifiers.job import Job

_MOST_EDITS = 8


@dataclass(frozen=True)
class Blame:
    path: str
    line: int
    is_pinned: bool
    """A new test fails when the edit is undone."""


def blame(job: Job, old: OldRun, regressions: list[Regression], deadline: float) -> dict[Regression, Blame]:
    """Undo one edit at a time. A failure that no single undoing mends is left out."""
    found: dict[Regression, Blame] = {}
    points = {point for each in regressions for point in old.record.results[each.test].points}
    tries = 0
    for source, undo in _undoings(job, old.paths, points) if regressions else ():
        left = [each for each in regressions if each not in found]
        if not left or tries == _MOST_EDITS or time.monotonic() >= deadline:
            break
        sources = {source.path: edited_bytes(source, [undo])}
        if not Source(source.path, sources[source.path]).tree:
            continue
        tries += 1
        results = old.suite.retry([each.test for each in left], sources).results
        if mended := [left[step] for step, result in results.items() if result.outcome == "passed"]:
            found |= dict.fromkeys(mended, Blame(source.path, undo.first, _fails_new_tests(job, sources)))
    return found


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


def _undoings(job: Job, paths: list[str], points: set[int]) -> Iterator[tuple[Source, Edit]]:
    """First the edits that the tests ran, then those outside functions, and the small before the large."""
    ranked = []
    for file in job.change.python_files:
        if not file.base or file.head not in paths or not file.head:
            continue
        before, after = job.change.base.source(file.base), job.change.head.source(file.head)
        if not before.tree or not after.tree:
            continue
        offset = paths.index(file.head) * LINES_PER_FILE
        for kind, a, a_end, b, b_end in SequenceMatcher(None, before.lines, after.lines).get_opcodes():
            if kind != "equal" and _gist(before.lines[a:a_end]) != _gist(after.lines[b:b_end]):
                ran = not points.isdisjoint(range(offset + b, offset + b_end + 2))
                is_indented = "".join([*after.lines[b:b_end], *before.lines[a:a_end]]).lstrip("\r\n")[:1].isspace()
                rank = not ran, is_indented and not ran, a_end - a + b_end - b
                # Lines that only went may stand beside an edit which the new tests need.
                if b < b_end and (cut := a_end - (b_end - b)) > a + 1:
                    ranked.append((rank, after, Edit(b + 1, b_end, (*before.lines[a:cut], *after.lines[b:b_end]))))
                ranked.append((rank, after, Edit(b + 1, b_end, tuple(before.lines[a:a_end]))))
    return ((source, edit) for _, source, edit in sorted(ranked, key=lambda each: each[0]))


def _gist(lines: list[str]) -> list[str]:
    return [line.rstrip().replace("'", '"') for line in lines if line.strip() and not line.lstrip().startswith("#")]
