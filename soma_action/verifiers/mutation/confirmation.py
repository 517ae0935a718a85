"""Make sure that no test kills a survivor, including tests that the baseline did not see at its line.

A cache, a wide fixture, a lazy import or state that one test leaves for another credits a line to the first test
only. The whole suite settles that, and is shared by as many survivors as cannot hide one another. It is spared
only for a note in a large suite, and only if the note's tests reach its line again when run twice in a row, which
shows that nothing on their way remembers the result.
"""

from collections.abc import Callable, Iterable
from typing import Any

from soma_action.analysis.mutants.generate import EMPTIED, Candidate
from soma_action.verifiers.mutation.judge import Judge, Judgement
from soma_action.verifiers.mutation.selection import Selection
from soma_action.verifiers.mutation.trials import Trials
from soma_action.verifiers.reach import Reach

_SMALL_SUITE = 100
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
        self._judge, self._selection, self._reach, self._each = judge, selection, reach, each
        self._trials = trials
        self.seen: set[Candidate] = set()
        self.by_whole_suite: set[Candidate] = set()

    def confirm(self, survivors: Judged, decisive: set[Candidate]) -> Judged:
        """Return the judgements that change."""
        self.seen.update(survivors)
        cold = {each for each, found in survivors.items() if found.cold or self._selection.ran_at_import(each)}
        notes = [each for each, found in survivors.items() if found.loaded and each not in cold | decisive]
        spared = self._forgetful(notes) if len(self._reach.passing) > _SMALL_SUITE else set()
        doubtful = [each for each in survivors if each not in spared]
        self.by_whole_suite.update(doubtful)

        groups = _groups(sorted(doubtful, key=lambda each: each not in cold), self._selection)
        tasks = [(group, part) for group in groups for part in self._selection.parts]
        results: list[Judged] = [{} for _ in tasks]

        def run(number: int) -> None:
            group, part = tasks[number]
            results[number] = self._hold(group, part, cold=not cold.isdisjoint(group))

        self._each(run, range(len(tasks)))
        changed: Judged = {}
        for each in doubtful:
            found = [result[each] for result in results if each in result]
            if decided := [one for one in found if one.is_noticed] or [
                one for one in found if one.status != "survived"
            ]:
                changed[each] = decided[0]
            elif not survivors[each].loaded and any(one.loaded for one in found):
                changed[each] = Judgement("survived")
        return changed

    def _forgetful(self, mutants: list[Candidate]) -> set[Candidate]:
        samples = {each: self._selection.sample(each) for each in mutants}
        tests = sorted({test for sample in samples.values() for test in sample})
        halves = [half for half in (tests[: len(tests) // 2], tests[len(tests) // 2 :]) if half]
        again: dict[int, set[int]] = {}
        self._each(lambda half: again.update(self._trials.points_on_repeat(half)), halves)
        return {
            each
            for each, sample in samples.items()
            if all(each.logic.subject.point(each.statement) in again.get(test, ()) for test in sample)
        }

    def _hold(self, group: list[Candidate], tests: list[int], *, cold: bool) -> Judged:
        """Run a group against tests. If one fails, find the mutants that it kills, then go on with the others."""
        if not group:
            return {}
        judgement = self._judge.attempt(group, tests, "cold" if cold else "warm")
        if len(group) == 1 or not judgement.is_noticed:
            return dict.fromkeys(group, judgement)
        suspects = [] if judgement.test is None else self._noticed_by(group, [judgement.test], cold=cold)
        if found := dict(suspects):
            return found | self._hold([each for each in group if each not in found], tests, cold=cold)
        middle = len(group) // 2
        return self._hold(group[:middle], tests, cold=cold) | self._hold(group[middle:], tests, cold=cold)

    def _noticed_by(self, group: list[Candidate], tests: list[int], *, cold: bool) -> list[tuple[Candidate, Judgement]]:
        judgement = self._judge.attempt(group, tests, "cold" if cold else "primed")
        if not judgement.is_noticed:
            return []
        if len(group) == 1:
            return [(group[0], judgement)]
        halves = group[: len(group) // 2], group[len(group) // 2 :]
        return [pair for half in halves for pair in self._noticed_by(half, tests, cold=cold)]


def _groups(mutants: list[Candidate], selection: Selection) -> list[list[Candidate]]:
    groups: list[list[Candidate]] = []
    for mutant in mutants:
        fitting = (group for group in groups if not any(_may_interfere(mutant, other, selection) for other in group))
        if group := next(fitting, None):
            group.append(mutant)
        else:
            groups.append([mutant])
    return groups


def _may_interfere(one: Candidate, other: Candidate, selection: Selection) -> bool:
    """Two edits must not overlap. In code that runs at import, one must not steer round the other either."""
    if one.source is not other.source:
        return False
    if one.statement == other.statement or (one.edit.first <= other.edit.last and other.edit.first <= one.edit.last):
        return True
    steers = any(each.operator == EMPTIED or each.statement in each.logic.subject.branches for each in (one, other))
    return one.logic is other.logic and steers and (selection.ran_at_import(one) or selection.ran_at_import(other))
