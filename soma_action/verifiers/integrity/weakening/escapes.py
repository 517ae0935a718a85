"""Look for a mutant that the old tests killed, and that the whole new suite lets through."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from soma_action.analysis.mutants.edits import edited_bytes
from soma_action.analysis.mutants.generate import Candidate
from soma_action.probe.points import LINES_PER_FILE
from soma_action.system.suite.records import Failure, Lane
from soma_action.system.suite.runner import Runner
from soma_action.system.suite.side import Scope, SideRunner
from soma_action.verifiers.integrity.weakening.edits import Way
from soma_action.verifiers.integrity.weakening.old_run import OldRun
from soma_action.verifiers.integrity.weakening.suspects import Suspect
from soma_action.verifiers.integrity.weakening.targets import (
    Mutants,
    Target,
    likeliest_first,
    targets_of,
    tests_at,
    tests_by_point,
)
from soma_action.verifiers.job import Job
from soma_action.verifiers.mutation.judge import Judge, Judgement
from soma_action.verifiers.mutation.observation import OUT_OF_TIME
from soma_action.verifiers.mutation.trials import Trials
from soma_action.verifiers.reach import Reach

_MOST_MUTANTS, _MOST_FOR_UPDATES = 48, 12
_MOST_WHOLE_RUNS = 4
_WAVE = 6


@dataclass(frozen=True)
class Escape:
    suspect: Suspect
    killer: str
    mutant: Candidate


@dataclass
class Search:
    escapes: list[Escape] = field(default_factory=list)
    shortfall: str | None = None
    """Why it ended before every mutant had been judged."""


class _Side:
    """One suite, with the engine that holds mutants against it."""

    def __init__(self, job: Job, suite: Runner, deadline: float) -> None:
        self.record = suite.baseline
        suite.settle()
        self.reach, self.by_point = Reach(self.record, job.change), tests_by_point(self.record)
        trials = Trials(suite, None)
        trials.deadline = deadline
        self._judge = Judge(trials, self.reach)

    def attempt(self, target: Target, mutant: Candidate, tests: list[int] | None = None) -> Judgement:
        """By default against the tests that run it. No test is credited with what runs at import."""
        at_import = not target.points or not self.record.import_points.isdisjoint(target.points)
        if tests is None:
            tests = tests_at(target.points, self.by_point) or (self.reach.passing if at_import else [])
        lane: Lane = "cold" if at_import or not mutant.is_swappable else "warm"
        return self._judge.attempt([mutant], tests, lane) if tests else Judgement("survived")


def search(job: Job, old: OldRun, owners: dict[int, Suspect], deadline: float) -> Search:
    """`owners` are the old tests to ask about. They pass on the new code."""
    if time.monotonic() >= deadline:
        return Search(shortfall=OUT_OF_TIME)
    if not (targets := targets_of(job, old.paths, old.record, owners)):
        return Search()
    with ExitStack() as stack:
        return _Hunt(job, old, owners, targets, deadline, stack).run()


class _Hunt:
    """The cheapest question comes first: the new tests nearby, the old tests, those that run the line, and then all."""

    def __init__(
        self,
        job: Job,
        old: OldRun,
        owners: dict[int, Suspect],
        targets: list[Target],
        deadline: float,
        stack: ExitStack,
    ) -> None:
        self._job, self._owners, self._targets, self._deadline, self._stack = job, owners, targets, deadline, stack
        self._old_suite, self._old = old.suite, _Side(job, old.suite, deadline)
        self._search = Search()
        self._whole_runs = 0
        self._nearby_files = self._files_nearby()
        self._nearby_suite = self._start(self._nearby_files)

    def run(self) -> Search:
        ranked = likeliest_first(self._targets, self._owners, self._nearby.by_point)
        is_loosened = any(each.is_loosened for each in self._owners.values())
        most = _MOST_MUTANTS if is_loosened else _MOST_FOR_UPDATES
        waiting = (pair for pair in Mutants(self._job, ranked) if self._open_tests(pair[0]))
        pool = ThreadPoolExecutor(self._job.jobs)
        self._stack.callback(pool.shutdown, wait=False, cancel_futures=True)
        for _ in range(most // _WAVE):
            self._job.progress("Comparing the old tests with the new on mutants")
            wave = list(islice(waiting, _WAVE))
            for (target, mutant), killer in zip(wave, list(pool.map(self._lost_killer, wave)), strict=True):
                if killer is None or killer not in self._open_tests(target) or self._is_by_chance(killer, mutant):
                    continue
                if self._survives_all(target, mutant) and not self._is_caught_alone(killer, mutant):
                    self._search.escapes.append(Escape(self._owners[killer], self._old.record.names[killer], mutant))
            if not wave or self._search.shortfall == OUT_OF_TIME:
                break
        if next(waiting, None):
            self._search.shortfall = self._search.shortfall or f"only the {most} likeliest mutants were tried"
        return self._search

    def _open_tests(self, target: Target) -> list[int]:
        """One escape is enough for a file."""
        settled = {each.suspect.path for each in self._search.escapes}
        return [test for test in target.tests if self._owners[test].path not in settled]

    def _lost_killer(self, pair: tuple[Target, Candidate]) -> int | None:
        if self._heard(self._nearby.attempt(*pair)).status != "survived":
            return None
        tests = sorted(self._open_tests(pair[0]), key=lambda test: not self._owners[test].is_loosened)
        before = self._heard(self._old.attempt(*pair, tests))
        return before.test if before.status == "killed" else None

    def _is_by_chance(self, killer: int, mutant: Candidate) -> bool:
        """A deleted test crashed on the mutant, in code that it was not about."""
        suspect, names = self._owners[killer], mutant.logic.changed.unit.name.split(".")
        if suspect.edit.way != Way.DELETED or not suspect.edit.lost.isdisjoint([*names, "raises", "assertRaises"]):
            return False
        failures = _failures(self._old_suite, [killer], mutant)
        return any(each.kind not in ("AssertionError", "Failed") for each in failures)

    def _is_caught_alone(self, killer: int, mutant: Candidate) -> bool:
        """The old test ran without the tests before it, which may fill a cache, so its successor gets that chance."""
        suite, successor = self._job.suite, self._owners[killer].runs_as
        assert suite
        heirs = [test for test in self._job.reach.passing if suite.baseline.function_of(test) == successor]
        return bool(heirs and _failures(suite, heirs, mutant)) and not _failures(suite, heirs, None)

    def _survives_all(self, target: Target, mutant: Candidate) -> bool:
        """A cache or a wide fixture can hide a line's tests, so the whole suite has the last word."""
        if time.monotonic() >= self._deadline:
            self._search.shortfall = OUT_OF_TIME
            return False
        whole = self._whole
        if whole is not self._nearby and target.points and self._heard(whole.attempt(target, mutant)).is_noticed:
            return False
        if self._whole_runs >= _MOST_WHOLE_RUNS + len(self._search.escapes):
            self._search.shortfall = self._search.shortfall or "too many mutants needed the whole suite"
            return False
        self._whole_runs += 1
        tests = whole.reach.passing
        found = self._heard(whole.attempt(target, mutant, tests))
        is_seen = found.loaded or not tests_at(target.points, whole.by_point)
        return found.status == "survived" and is_seen and self._is_sound(whole, target)

    def _is_sound(self, whole: _Side, target: Target) -> bool:
        """A test that fails or cannot be collected might have killed it."""
        record = whole.record
        is_lost = any(each.path in self._test_files for each in record.uncollectable)
        failed = {point for each in record.results.values() if each.outcome == "failed" for point in each.points}
        if record.end != "done" or is_lost or not failed.isdisjoint(target.points):
            self._search.shortfall = "the new tests do not all pass"
            return False
        return True

    def _heard(self, judgement: Judgement) -> Judgement:
        if judgement.status == "skipped" and self._search.shortfall != OUT_OF_TIME:
            self._search.shortfall = OUT_OF_TIME if judgement.reason == OUT_OF_TIME else "some mutants were not judged"
        return judgement

    @cached_property
    def _nearby(self) -> _Side:
        return _Side(self._job, self._nearby_suite, self._deadline)

    @cached_property
    def _whole(self) -> _Side:
        return self._nearby if self._nearby_files is None else _Side(self._job, self._start(None), self._deadline)

    @cached_property
    def _test_files(self) -> set[str]:
        return {*(each.path for each in self._owners.values()), *(file.path for file in self._job.change.files)}

    def _files_nearby(self) -> list[str] | None:
        """Return the files where the old checks are likeliest to be now, or None if they are most of the suite."""
        assert self._job.suite
        sizes = self._job.suite.baseline.sizes
        files = sorted(self._test_files & sizes.keys())
        return files if files and 2 * sum(sizes[path] for path in files) < sum(sizes.values()) else None

    def _start(self, files: list[str] | None) -> Runner:
        assert self._job.suite
        watch: dict[str, tuple[int, set[int]]] = {}
        for target in self._targets:
            watch.setdefault(target.unit.path, (target.number, set()))[1].update(_lines(target))
        suite = SideRunner(self._job.suite, Scope(watch, files))
        self._stack.callback(suite.close)
        return suite


def _failures(suite: Runner, tests: list[int], mutant: Candidate | None) -> list[Failure]:
    sources = {mutant.source.path: edited_bytes(mutant.source, [mutant.edit])} if mutant else {}
    return [each.failure for each in suite.retry(tests, sources).results.values() if each.failure]


def _lines(target: Target) -> Iterator[int]:
    return (point % LINES_PER_FILE for point in target.points or [target.statement.line])
