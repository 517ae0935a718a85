"""Make sure that no test kills a survivor, including tests that the baseline did not see at its line.

A cache, a wide fixture, a lazy import or state that one test leaves for another credits a line to the first test
only. The whole suite settles that, and is shared by as many survivors as cannot hide one another. It is spared
only for a note in a large suite, and only if the note's tests reach its line again when run twice in a row, which
shows that nothing on their way remembers the result.
"""

from collections.abc import Callable, Iterable
from typing import Any

from soma_action.analysis.mutants.generate import EMPTIED, Candidate
from soma_action.system.suite.records import Lane
from soma_action.verifiers.mutation.judge import Judge, Judgement
from soma_action.verifiers.mutation.selection import Selection
from soma_action.verifiers.mutation.trials import Trials
from soma_action.verifiers.reach import Reach

_SMALL_SUITE = 100
_ENOUGH_TASKS = 4
Judged = dict[Candidate, Judgement]


class Confirmation:
    def __init__(
        self,
        trials: Trials,
        judge: Judge,
        selection: Selection,
        reach: Reach,
        each: Callable[[Callable[[Any], None], Iterable[Any]], None],
    ) -> None:
        self._trials, self._judge, self._selection, self._reach, self._each = trials, judge, selection, reach, each
        self._is_small = len(reach.passing) <= _SMALL_SUITE
        self.seen: set[Candidate] = set()
        self.by_whole_suite: set[Candidate] = set()

    def confirm(self, survivors: Judged, decisive: set[Candidate]) -> Judged:
        """Return the judgements that change."""
        self.seen.update(survivors)
        cold = {each for each, found in survivors.items() if found.cold or self._selection.ran_at_import(each)}
        spared = self._forgetful(
            [each for each, found in survivors.items() if found.loaded and each not in cold | decisive]
        )
        doubtful = [each for each in survivors if each not in spared]
        self.by_whole_suite.update(doubtful)

        groups = self._groups(sorted(doubtful, key=lambda each: each not in cold))
        parts = self._selection.parts(_ENOUGH_TASKS // max(len(groups), 1) // (2 if cold else 1))
        tasks = [(group, part) for group in groups for part in parts]
        results: list[Judged] = [{} for _ in tasks]

        def run(number: int) -> None:
            group, part = tasks[number]
            results[number] = self._hold(group, part, "warm" if cold.isdisjoint(group) else "cold")

        self._each(run, range(len(tasks)))
        changed: Judged = {}
        for each in doubtful:
            found = [result[each] for result in results if each in result]
            decided = [one for one in found if one.is_noticed] + [one for one in found if one.status != "survived"]
            if decided:
                changed[each] = decided[0]
            elif not survivors[each].loaded and any(one.loaded for one in found):
                changed[each] = Judgement("survived")
        return changed

    def _forgetful(self, notes: list[Candidate]) -> set[Candidate]:
        """Return the notes that can do without the whole suite, if finding that out is the cheaper way."""
        samples = {each: self._selection.sample(each) for each in notes}
        tests = sorted({test for sample in samples.values() for test in sample})
        if self._is_small or 2 * len(tests) >= len(self._reach.passing) * len(self._groups(notes)):
            return set()
        halves = [half for half in (tests[: len(tests) // 2], tests[len(tests) // 2 :]) if half]
        again: dict[int, set[int]] = {}
        self._each(lambda half: again.update(self._trials.points_on_repeat(half)), halves)
        return {
            each
            for each, sample in samples.items()
            if all(each.logic.subject.point(each.statement) in again.get(test, ()) for test in sample)
        }

    def _hold(self, group: list[Candidate], tests: list[int], lane: Lane) -> Judged:
        """Run a group against tests. If one fails, find the mutants that it kills, then go on with the others."""
        if not group:
            return {}
        judgement = self._judge.attempt(group, tests, lane)
        if len(group) == 1 or not judgement.is_noticed:
            return dict.fromkeys(group, judgement)
        if (test := judgement.test) is not None:
            suspects = [each for each in group if lane == "cold" or test not in self._selection.known_tests(each)]
            if found := self._noticed_by(suspects, test, lane):
                return found | self._hold([each for each in group if each not in found], tests, lane)
        return self._hold(group[::2], tests, lane) | self._hold(group[1::2], tests, lane)

    def _noticed_by(self, group: list[Candidate], test: int, lane: Lane) -> Judged:
        if not group or not (judgement := self._judge.attempt(group, [test], lane)).is_noticed:
            return {}
        if len(group) == 1:
            return {group[0]: judgement}
        return self._noticed_by(group[::2], test, lane) | self._noticed_by(group[1::2], test, lane)

    def _groups(self, mutants: list[Candidate]) -> list[list[Candidate]]:
        groups: list[list[Candidate]] = []
        for mutant in mutants:
            fitting = (group for group in groups if not any(self._may_interfere(mutant, other) for other in group))
            if group := next(fitting, None):
                group.append(mutant)
            else:
                groups.append([mutant])
        return groups

    def _may_interfere(self, one: Candidate, other: Candidate) -> bool:
        """Two edits must not overlap, and in code that runs at import one must not steer round the other."""
        pair = one, other
        if one.source is other.source and one.edit.first <= other.edit.last and other.edit.first <= one.edit.last:
            return True
        if one.arid and other.arid:
            return False
        steers = any(each.statement in each.logic.subject.branches for each in pair)
        at_import = any(map(self._selection.ran_at_import, pair))
        are_close = one.logic is other.logic and (one.statement == other.statement or (steers and at_import))
        return are_close or any(map(self._goes_alone, pair))

    def _goes_alone(self, mutant: Candidate) -> bool:
        """An emptied body hides too much, and a mutant whose tests were only guessed has most to be hidden."""
        return self._is_small or mutant.operator == EMPTIED or self._selection.needs_exact_lane(mutant)
