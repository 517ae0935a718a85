"""Decide which mutants to run, run them side by side, and confirm each survivor before it is shown."""

import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

from soma_action.analysis.mutants.generate import EMPTIED, Candidate
from soma_action.analysis.subjects import Logic
from soma_action.verifiers.job import Job
from soma_action.verifiers.mutation.confirmation import Confirmation
from soma_action.verifiers.mutation.judge import Judge, Judgement
from soma_action.verifiers.mutation.observation import OUT_OF_TIME
from soma_action.verifiers.mutation.score import caught_and_counted, is_decided, is_weak
from soma_action.verifiers.mutation.selection import Selection
from soma_action.verifiers.mutation.trials import Trials

NOT_NEEDED = "it could not have changed the report"
_ONLY_FAILING = "only failing tests run it"
_NOT_LOADED = "the tests load this code in a way that Soma cannot put a mutant into"
_REMEMBERED_KILLERS = 3


class _Line:
    """The mutants of one line. They run one after another, so that each starts with its neighbours' killers."""

    def __init__(self, mutants: list[Candidate]) -> None:
        self.mutants = mutants
        self.logic = mutants[0].logic
        self.killers: list[int] = []


class Campaign:
    def __init__(self, job: Job, mutants: Sequence[Candidate], trials: Trials) -> None:
        self._job, self._smart, self._total = job, job.settings.mutants == "smart", len(mutants)
        self._trials, self._judge = trials, Judge(trials, job.reach)
        self.selection = Selection(job.reach, job.change)
        self._confirmation = Confirmation(trials, self._judge, self.selection, job.reach, self._each)
        self._by_logic: dict[Logic, list[Candidate]] = {}
        for mutant in mutants:
            self._by_logic.setdefault(mutant.logic, []).append(mutant)
        self._judged = {mutant: found for mutant in mutants if (found := self._without_running(mutant))}
        self._confirmed: set[Candidate] = set()
        self._lines = self._riskiest_first()

    def run(self) -> dict[Candidate, Judgement]:
        budget = self._job.settings.budget
        end = time.monotonic() + budget
        suite_seconds = sum(result.seconds for result in self._job.reach.baseline.results.values())
        reserve = min(budget / 3, 1 + 3 * suite_seconds)  # an unconfirmed survivor is of no use
        while True:
            self._trials.deadline = end - reserve
            while wave := [line for line in self._lines if self._is_wanted(line)]:
                self._each(self._run_line, wave)
            self._trials.deadline = end
            if not (doubtful := self._survivors_to_confirm()):
                break
            self._job.progress(f"Confirming {len(doubtful):,} surviving mutants")
            decisive = {mutant for mutant in doubtful if self._is_weak(mutant.logic)}
            self._judged |= self._confirmation.confirm({each: self._judged[each] for each in doubtful}, decisive)
            self._confirmed |= self._confirmation.by_whole_suite
        unneeded = Judgement("skipped", reason=NOT_NEEDED)
        judged = {each: self._judged.get(each, unneeded) for mutants in self._by_logic.values() for each in mutants}
        return {
            each: found if found.loaded else Judgement("skipped", reason=_NOT_LOADED) for each, found in judged.items()
        }

    def _without_running(self, mutant: Candidate) -> Judgement | None:
        reach = self._job.reach
        if not self.selection.is_reached(mutant):
            obstacle = reach.obstacle(mutant.logic.subject)
            return Judgement("skipped", reason=obstacle) if obstacle else Judgement("uncovered")
        if not reach.passing:
            return Judgement("skipped", reason=_ONLY_FAILING) if reach.baseline.names else Judgement("uncovered")
        if not self.selection.known_tests(mutant) and not self.selection.ran_at_import(mutant):
            return Judgement("skipped", reason=_ONLY_FAILING)
        return None

    def _riskiest_first(self) -> list[_Line]:
        """Take a line of each function in turn, so that a short budget leaves few functions untouched."""
        ranked = []
        for logic, mutants in self._by_logic.items():
            lines: dict[int, list[Candidate]] = {}
            for mutant in mutants:
                lines.setdefault(0 if mutant.operator == EMPTIED else mutant.line, []).append(mutant)
            risk = len(logic.lines) + sum(line in logic.subject.branches for line in logic.lines)
            ranked += [((not logic.is_function, turn, -risk), _Line(each)) for turn, each in enumerate(lines.values())]
        return [line for _, line in sorted(ranked, key=lambda pair: pair[0])]

    def _is_wanted(self, line: _Line) -> bool:
        """Once a line has a survivor, its other mutants matter only if they could tip their function's score."""
        if all(mutant in self._judged for mutant in line.mutants):
            return False
        if not self._smart or not any(map(self._survives, line.mutants)):
            return True
        mutants = self._by_logic[line.logic]
        if not line.logic.is_function or (mutants[0].operator == EMPTIED and self._survives(mutants[0])):
            return False
        untried = sum(mutant not in self._judged for mutant in mutants)
        return not is_decided(*self._score(line.logic), untried, self._job.settings.mutation_threshold)

    def _run_line(self, line: _Line) -> None:
        for mutant in (each for each in line.mutants if each not in self._judged):
            if time.monotonic() >= self._trials.deadline:
                self._judged[mutant] = Judgement("skipped", reason=OUT_OF_TIME)
                continue
            tests = self.selection.tests_for(mutant, line.killers)
            judgement = self._judge.attempt(
                [mutant], tests, "cold" if self.selection.needs_exact_lane(mutant) else "primed"
            )
            self._judged[mutant] = judgement
            self._job.progress(f"Testing mutants: {len(self._judged):,} of {self._total:,}")
            if judgement.status == "killed" and judgement.test is not None:
                line.killers = list(dict.fromkeys([judgement.test, *line.killers]))[:_REMEMBERED_KILLERS]
            elif judgement.status == "survived" and self._smart:
                return

    def _survivors_to_confirm(self) -> list[Candidate]:
        """A survivor that has come to decide the verdict since its last confirmation may need a fuller one."""
        survivors = [each for mutants in self._by_logic.values() for each in mutants if self._survives(each)]
        weak = {logic for logic in self._by_logic if self._is_weak(logic)}
        seen = self._confirmation.seen
        return [each for each in survivors if each not in seen or (each.logic in weak and each not in self._confirmed)]

    def _survives(self, mutant: Candidate) -> bool:
        return mutant in self._judged and self._judged[mutant].status == "survived"

    def _score(self, logic: Logic) -> tuple[int, int]:
        return caught_and_counted(self._judged[each].status for each in self._by_logic[logic] if each in self._judged)

    def _is_weak(self, logic: Logic) -> bool:
        first = self._by_logic[logic][0]
        is_hollow = first.operator == EMPTIED and self._survives(first)
        return logic.is_function and (is_hollow or is_weak(*self._score(logic), self._job.settings.mutation_threshold))

    def _each[T](self, work: Callable[[T], None], items: Iterable[T]) -> None:
        pool = ThreadPoolExecutor(self._job.jobs)
        try:
            list(pool.map(work, items))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # on a signal, closing the suite ends what is running
