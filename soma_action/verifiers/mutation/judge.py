"""Hold mutants against tests, and believe a failure only when the same run without them passes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from soma_action.analysis.mutants.edits import edited_bytes, edited_text
from soma_action.analysis.mutants.generate import Candidate
from soma_action.analysis.units import first_line
from soma_action.model.evidence import MutantStatus
from soma_action.system.suite.records import Record
from soma_action.system.suite.runner import Runner
from soma_action.verifiers.reach import Reach

OUT_OF_TIME = "the time budget was spent"
_UNRELIABLE = "its tests do not pass reliably without it"
_SHORT_CONTROL = 16
_MOST_DROPPED_TESTS = 5


@dataclass(frozen=True)
class Judgement:
    status: MutantStatus
    test: int | None = None
    """The test that failed, or in which the run ended."""
    reason: str | None = None
    cold: bool = False
    """It took the exact lane."""
    loaded: bool = True

    @property
    def is_noticed(self) -> bool:
        return self.status in ("killed", "timeout", "crashed")


@dataclass(frozen=True)
class _Setup:
    """Everything about a trial but its mutants, so a control differs in nothing else."""

    tests: tuple[int, ...]
    cold: bool
    files: tuple[str, ...] | None
    patient: bool = False


class Judge:
    def __init__(self, suite: Runner, reach: Reach) -> None:
        self._suite = suite
        self._reach = reach
        self._baseline = reach.baseline
        self._controls: dict[_Setup, Record] = {}
        self._suite_seconds = sum(result.seconds for result in self._baseline.results.values())
        self.deadline = math.inf

    def attempt(self, mutants: Sequence[Candidate], tests: Sequence[int], *, cold: bool) -> Judgement:
        """Run the tests with all these mutants at once.

        Tests that fail without any mutant need company or time. They get their files' other tests, and at last
        the whole suite in a fresh process, which is how they passed in the baseline.
        """
        setup = self._setup(tests, cold or not self._baseline.warm)
        files = set(self._baseline.files_of(tests))
        company = tuple(test for test in self._reach.passing if self._baseline.places[test][0] in files)
        for rung in (setup, replace(setup, tests=company, patient=True)):
            if (judgement := self._try(mutants, rung)).reason != _UNRELIABLE:
                return judgement
        whole = _Setup(tuple(self._reach.passing), cold=True, files=None, patient=True)
        needed = {test for each in mutants for test in self._reach.passing_tests(each.logic.subject, each.statement)}
        for _ in range(_MOST_DROPPED_TESTS):
            judgement = self._try(mutants, whole)
            if judgement.reason != _UNRELIABLE or judgement.test is None or judgement.test in needed:
                break
            whole = replace(whole, tests=tuple(test for test in whole.tests if test != judgement.test))
        return judgement

    def points_on_repeat(self, tests: Sequence[int]) -> dict[int, set[int]]:
        """Run each test twice in a row, unmutated, and return what each passing second run reaches."""
        record = self._run([], replace(self._setup(tests, cold=False), patient=True), twice=True, **self._suite.tracing)
        return {tests[step]: set(result.points) for step, result in record.results.items() if not result.failure}

    def _setup(self, tests: Sequence[int], cold: bool) -> _Setup:
        return _Setup(tuple(tests), cold, tuple(self._baseline.files_of(tests)) if cold else ())

    def _try(self, mutants: Sequence[Candidate], setup: _Setup) -> Judgement:
        record = self._run(mutants, setup)
        if "unswappable" in record.notes:
            return self._try(mutants, replace(self._setup(setup.tests, cold=True), patient=setup.patient))
        judgement = self._read(record, setup, mutants)
        if not judgement.is_noticed:
            return judgement
        failed_after = setup.tests.index(judgement.test) + 1 if judgement.test is not None else 0
        if failed_after > _SHORT_CONTROL:
            alone = self._try(mutants, replace(setup, tests=setup.tests[failed_after - 1 : failed_after]))
            if alone.is_noticed:
                return alone
        return self._checked(judgement, record, mutants, replace(setup, tests=setup.tests[:failed_after]))

    def _checked(self, judgement: Judgement, record: Record, mutants: Sequence[Candidate], setup: _Setup) -> Judgement:
        """Where runs share a database or the like, an old control proves nothing: fail, pass, fail again."""
        if record.shared or setup not in self._controls:
            self._controls[setup] = self._run([], setup)
        control = self._controls[setup]
        verdict = self._read(control, setup, [])
        if verdict.reason == OUT_OF_TIME:
            return verdict
        limits = self._limits(setup)[1:]
        is_near_limit = any(4 * result.seconds > limits[step] for step, result in control.results.items())
        if verdict.status != "survived" or (judgement.status == "timeout" and is_near_limit and not setup.patient):
            return Judgement("skipped", verdict.test, _UNRELIABLE)
        if record.shared and (again := self._read(self._run(mutants, setup), setup, mutants)) != judgement:
            return again if again.reason == OUT_OF_TIME else Judgement("skipped", judgement.test, _UNRELIABLE)
        return judgement

    def _read(self, record: Record, setup: _Setup, mutants: Sequence[Candidate]) -> Judgement:
        failed = next((result for result in record.results.values() if result.failure), None)
        step = failed.step if failed else record.next_step
        test = setup.tests[step] if step < len(setup.tests) and (record.collected or not setup.cold) else None
        known = {file.path for file in self._baseline.uncollectable}
        broken = next((file for file in record.uncollectable if file.path not in known), None)
        if record.end == "cut":
            return Judgement("skipped", reason=OUT_OF_TIME)
        if "invalid" in record.notes:
            return Judgement("crashed", reason="it is not valid Python")
        if "refused" in record.notes:
            return Judgement("crashed", test, "it tried to change a file that the tests leave alone")
        if "overran" in record.notes or record.end == "hung":
            return Judgement("timeout", None if broken else test)
        if broken:
            return Judgement("crashed", reason=f"it breaks the collection of {broken.path}")
        if failed and failed.failure and failed.failure.kind == "MemoryError":
            return Judgement("crashed", test, "it used up its memory")
        if failed:
            return Judgement("killed", test)
        if record.end == "died":
            return Judgement("crashed", test, "it ends the process")
        loaded = all(str(each.logic.subject.number) in record.notes.get("loaded", ()) for each in mutants)
        return Judgement("survived", cold=setup.cold, loaded=loaded)

    def _run(self, mutants: Sequence[Candidate], setup: _Setup, **fields: Any) -> Record:
        limits = self._limits(setup)

        def patience(record: Record) -> float:
            """The clock catches what burns no processor time of ours: a deadlock, a sleep, a child's loop."""
            step = record.next_step + 1 if record.collected or not setup.cold else 0
            return 3 + 2 * limits[min(step, len(limits) - 1)]

        fields = _loading(self._suite, mutants, cold=setup.cold) | fields
        files = None if setup.files is None else list(setup.files)
        return self._suite.trial(
            setup.tests,
            cold=setup.cold,
            patience=patience,
            deadline=self.deadline,
            seconds=limits,
            files=files,
            **fields,
        )

    def _limits(self, setup: _Setup) -> list[float]:
        """Return the processor seconds allowed for collection, then for each test."""
        baseline = self._baseline
        slack = 0.5 + 3 * baseline.wide_setup + (5 + self._suite_seconds if setup.patient else 0)
        return [
            slack + 2 + 3 * baseline.collect_seconds,
            *(slack + 5 * baseline.results[test].seconds for test in setup.tests),
        ]


def _loading(suite: Runner, mutants: Sequence[Candidate], *, cold: bool) -> dict[str, Any]:
    """Return the fields of a request that load the mutants: as source for imports, and as code for loaded functions."""
    sources, swaps = {}, []
    for source in {each.source for each in mutants}:
        here = [each for each in mutants if each.source is source]
        sources[source.path] = edited_bytes(source, [each.edit for each in here])
        units = {each.logic.changed.unit.outermost: each.logic.changed.unit for each in here if is_swappable(each)}
        for function, unit in units.items():
            assert function
            edits = [each.edit for each in here if is_swappable(each) and each.logic.changed.unit.outermost is function]
            last = here[0].logic.subject.last_line(here[0].logic.subject.first_line(function.end_lineno or 0))
            text = edited_text(source, edits, first_line(function), last)
            swaps.append((source.path, first_line(function), function.name, list(unit.classes), text))
    targets = {path: suite.tracing["targets"][path] for path in sources}
    return {"targets": targets, "sources": sources, "swaps": [] if cold else swaps}


def is_swappable(mutant: Candidate) -> bool:
    """Whether the mutant lies in the code of a function, which can be replaced after its module has run."""
    unit = mutant.logic.changed.unit
    return unit.outermost is not None and not (mutant.in_header and unit.node is unit.outermost)
