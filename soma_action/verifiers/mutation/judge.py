"""Hold mutants against tests, and believe a failure only when the same run without them passes."""

from collections.abc import Sequence
from dataclasses import dataclass

from soma_action.analysis.mutants.generate import Candidate
from soma_action.model.evidence import MutantStatus
from soma_action.probe.names import family
from soma_action.system.suite.records import Lane
from soma_action.verifiers.mutation.observation import NOTICED, OUT_OF_TIME, Observation, Setup
from soma_action.verifiers.mutation.trials import Trials
from soma_action.verifiers.reach import Reach

_UNRELIABLE = "its tests do not pass reliably without it"
_SHORT_CONTROL = 16
_MOST_DROPPED_TESTS = 5
_REPEATS_OF_A_DOUBTFUL_TEST = 6


@dataclass(frozen=True)
class Judgement:
    status: MutantStatus
    test: int | None = None
    """The test that failed, or in which the run ended."""
    reason: str | None = None
    cold: bool = False
    """It survived in the exact lane."""
    loaded: bool = True

    @property
    def is_noticed(self) -> bool:
        return self.status in NOTICED


class Judge:
    def __init__(self, trials: Trials, reach: Reach) -> None:
        self._trials = trials
        self._reach = reach
        self._controls: dict[Setup, Observation] = {}
        baseline = reach.baseline
        self._failing_families = {
            family(baseline.names[test]) for test, each in baseline.results.items() if each.failure
        }

    def attempt(self, mutants: Sequence[Candidate], tests: Sequence[int], lane: Lane) -> Judgement:
        """Run the tests with all these mutants at once.

        Tests that fail without any mutant need company or time. They get their files' other tests, and at last
        the whole suite in a fresh process, which is how they passed in the baseline.
        """
        reach, trials = self._reach, self._trials
        if (judgement := self._try(mutants, trials.setup(mutants, tests, lane))).reason != _UNRELIABLE:
            return judgement
        files = set(reach.baseline.files_of(tests))
        company = [test for test in reach.passing if reach.baseline.places[test][0] in files]
        setup = trials.setup(mutants, company, "cold" if lane == "cold" else "warm")._replace(patient=True)
        if (judgement := self._try(mutants, setup)).reason != _UNRELIABLE:
            return judgement
        whole = Setup(tuple(reach.passing), "cold", files=None, patient=True)
        needed = {test for each in mutants for test in reach.passing_tests(each.logic.subject, each.statement)}
        for _ in range(_MOST_DROPPED_TESTS):
            judgement = self._try(mutants, whole)
            if judgement.reason != _UNRELIABLE or judgement.test is None or judgement.test in needed:
                break
            whole = whole._replace(tests=tuple(test for test in whole.tests if test != judgement.test))
        return judgement

    def _try(self, mutants: Sequence[Candidate], setup: Setup) -> Judgement:
        seen = self._trials.observe(mutants, setup)
        if seen.unswappable:
            return self._try(mutants, self._trials.setup(mutants, setup.tests, "cold")._replace(patient=setup.patient))
        if seen.status not in NOTICED:
            return _judgement(seen, setup)
        tests = () if seen.step is None else setup.tests[: seen.step + 1]
        if setup.lane != "cold" and any(map(self._ran_at_import, mutants)):
            # The import was the unmutated code's work. The mutant may break it, or merely disagree with what it built.
            exact = self._trials.setup(mutants, setup.tests, "cold")._replace(patient=setup.patient)
            alone = self._try(mutants, self._trials.setup(mutants, tests[-1:], "cold"))
            return alone if alone.is_noticed else self._try(mutants, exact)
        if len(tests) > _SHORT_CONTROL and (alone := self._try(mutants, setup._replace(tests=tests[-1:]))).is_noticed:
            return alone
        return self._checked(seen, mutants, setup._replace(tests=tests))

    def _ran_at_import(self, mutant: Candidate) -> bool:
        return self._reach.ran_at_import(mutant.logic.subject, mutant.statement)

    def _checked(self, seen: Observation, mutants: Sequence[Candidate], setup: Setup) -> Judgement:
        """Where runs share a database or the like, an old control proves nothing: fail, pass, fail again."""
        if seen.shared or setup not in self._controls:
            self._controls[setup] = self._trials.observe([], setup)
        control, judgement = self._controls[setup], _judgement(seen, setup)
        if control.reason == OUT_OF_TIME:
            return _judgement(self._controls.pop(setup, control), setup)
        if control.status != "survived" or (seen.status == "timeout" and control.near_limit and not setup.patient):
            return Judgement("skipped", _judgement(control, setup).test, _UNRELIABLE)
        for _ in range(_REPEATS_OF_A_DOUBTFUL_TEST if self._is_doubtful(judgement.test) else 1) if seen.shared else ():
            if (again := _judgement(self._trials.observe(mutants, setup), setup)) != judgement:
                return again if again.reason == OUT_OF_TIME else Judgement("skipped", judgement.test, _UNRELIABLE)
        return judgement

    def _is_doubtful(self, test: int | None) -> bool:
        """A test whose siblings failed in the baseline may have passed there by luck."""
        return test is not None and family(self._reach.baseline.names[test]) in self._failing_families


def _judgement(seen: Observation, setup: Setup) -> Judgement:
    test = None if seen.step is None else setup.tests[seen.step]
    return Judgement(seen.status, test, seen.reason, seen.status == "survived" and setup.lane == "cold", seen.loaded)
