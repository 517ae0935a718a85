"""Run tests once, with mutants or without, and say what happened."""

import math
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from soma_action.analysis.mutants.edits import edited_bytes, edited_text
from soma_action.analysis.mutants.generate import Candidate
from soma_action.analysis.units import first_line
from soma_action.system.suite.records import Lane, Record
from soma_action.system.suite.runner import Runner
from soma_action.verifiers.mutation.memory import Memory
from soma_action.verifiers.mutation.observation import OUT_OF_TIME, Observation, Setup


class Trials:
    def __init__(self, suite: Runner, memory: Memory | None) -> None:
        self._suite = suite
        self._memory = memory
        self._baseline = suite.baseline
        self._suite_seconds = sum(result.seconds for result in self._baseline.results.values())
        self._priming = threading.Lock()
        self.deadline = math.inf

    def setup(self, mutants: Sequence[Candidate], tests: Sequence[int], lane: Lane) -> Setup:
        """Return a setup in this lane, or in the next slower one if this one would not show these mutants."""
        if not self._baseline.warm:
            lane = "cold"
        elif lane == "primed":
            with self._priming:
                primed = self._primed
            points = {each.logic.subject.point(each.statement) for each in mutants}
            lane = lane if primed and points.isdisjoint(primed.import_points) else "warm"
        return Setup(tuple(tests), lane, tuple(self._baseline.files_of(tests)) if lane == "cold" else ())

    def observe(self, mutants: Sequence[Candidate], setup: Setup) -> Observation:
        if self._memory and (known := self._memory.recall(mutants, setup)):
            return known
        fields = _loading(self._suite, mutants, setup.lane)
        if any(self._baseline.results[test].heavy for test in setup.tests):
            fields["targets"] = self._suite.tracing["targets"]  # so that a control starts a script as its mutant does
        record = self._run(setup, footprint=bool(self._memory), **fields)
        seen = self._read(record, setup, mutants)
        before = self._primed.footprint if setup.lane == "primed" and self._primed else []
        is_repeatable = not seen.shared and (bool(mutants) or seen.status == "survived")
        if self._memory and is_repeatable and record.footprint is not None and before is not None:
            self._memory.keep(mutants, setup, seen, [*before, *record.footprint])
        return seen

    def points_on_repeat(self, tests: Sequence[int]) -> dict[int, set[int]]:
        """Run each test twice in a row, unmutated, and return what each passing second run reaches."""
        setup = self.setup([], tests, "warm")._replace(patient=True)
        record = self._run(setup, twice=True, **self._suite.tracing)
        return {tests[step]: set(result.points) for step, result in record.results.items() if not result.failure}

    @cached_property
    def _primed(self) -> Record | None:
        """Start the server that has the session's fixtures set up, if there are any and forks can share them."""
        if not self._baseline.primers:
            return None
        fields = {"primers": self._baseline.primers, "footprint": bool(self._memory), **self._suite.tracing}
        record = self._run(Setup((), "warm", (), patient=True), **fields)
        return record if record.warm else None

    def _run(self, setup: Setup, **fields: Any) -> Record:
        limits = self._limits(setup)

        def patience(record: Record) -> float:
            """The clock catches what burns no processor time of ours: a deadlock, a sleep, a child's loop."""
            step = record.next_step + 1 if record.collected or setup.lane != "cold" else 0
            return 3 + 2 * limits[min(step, len(limits) - 1)]

        fields |= {"seconds": limits, "files": None if setup.files is None else list(setup.files)}
        return self._suite.trial(setup.tests, lane=setup.lane, patience=patience, deadline=self.deadline, **fields)

    def _limits(self, setup: Setup) -> list[float]:
        """Return the processor seconds allowed for collection, then for each test."""
        baseline = self._baseline
        slack = 0.5 + 3 * baseline.wide_setup + (5 + self._suite_seconds if setup.patient else 0)
        return [
            slack + 2 + 3 * baseline.collect_seconds,
            *(slack + 5 * baseline.results[test].seconds for test in setup.tests),
        ]

    def _read(self, record: Record, setup: Setup, mutants: Sequence[Candidate]) -> Observation:
        failed = next((result for result in record.results.values() if result.failure), None)
        step, failure = (failed.step, failed.failure) if failed else (record.next_step, None)
        in_test = step if step < len(setup.tests) and (record.collected or setup.lane != "cold") else None
        known = {file.path for file in self._baseline.uncollectable}
        broken = next((file for file in record.uncollectable if file.path not in known), None)
        limits = self._limits(setup)[1:]
        seen = Observation(
            "survived",
            shared=record.shared,
            unswappable="unswappable" in record.notes,
            near_limit=any(4 * result.seconds > limits[step] for step, result in record.results.items()),
        )
        if record.end == "cut":
            return seen._replace(status="skipped", reason=OUT_OF_TIME)
        if "invalid" in record.notes:
            return seen._replace(status="crashed", reason="it is not valid Python")
        if "refused" in record.notes:
            reason = "it tried to change a file that the tests leave alone"
            return seen._replace(status="crashed", step=in_test, reason=reason)
        if "overran" in record.notes or record.end == "hung":
            return seen._replace(status="timeout", step=None if broken else in_test)
        if broken:
            return seen._replace(status="crashed", reason=f"it breaks the collection of {broken.path}")
        if failure and failure.kind == "MemoryError":
            return seen._replace(status="crashed", step=in_test, reason="it used up its memory")
        if failure:
            return seen._replace(status="killed", step=in_test)
        if record.end == "died":
            return seen._replace(status="crashed", step=in_test, reason="it ends the process")
        if mutants and any(size > self._baseline.sizes.get(path, size) for path, size in record.sizes.items()):
            return seen._replace(status="skipped", reason="a mutant adds tests, which were not run")
        loaded = record.notes.get("loaded", ())
        return seen._replace(loaded=all(str(each.logic.subject.number) in loaded for each in mutants))


def _loading(suite: Runner, mutants: Sequence[Candidate], lane: Lane) -> dict[str, Any]:
    """Return the fields of a request that load the mutants: as source for imports, and as code for loaded functions."""
    sources, swaps = {}, []
    for source in {each.source for each in mutants}:
        here = [each for each in mutants if each.source is source]
        sources[source.path] = edited_bytes(source, [each.edit for each in here])
        subject, swappable = here[0].logic.subject, [each for each in here if each.is_swappable and lane != "cold"]
        for function, unit in {
            each.logic.changed.unit.outermost: each.logic.changed.unit for each in swappable
        }.items():
            assert function
            edits = [each.edit for each in swappable if each.logic.changed.unit.outermost is function]
            last = subject.last_line(subject.first_line(function.end_lineno or 0))
            text = edited_text(source, edits, first_line(function), last)
            swaps.append((source.path, first_line(function), function.name, list(unit.classes), text))
    return {"targets": {path: suite.tracing["targets"][path] for path in sources}, "sources": sources, "swaps": swaps}
