"""Get evidence about the suspects, and weigh it against the plan."""

import re
import time
from collections.abc import Iterator

from soma_action.analysis.declarations import touched_definitions
from soma_action.analysis.prose import is_prose
from soma_action.model.evidence import Outcome
from soma_action.model.findings import Finding, Level, Unmeasured
from soma_action.verifiers.crossing import edits_equality, is_test_side, new_tests_on_old_code, outcomes_on_old_source
from soma_action.verifiers.integrity.weakening import findings
from soma_action.verifiers.integrity.weakening.blame import Blame, blame
from soma_action.verifiers.integrity.weakening.edits import Degree, Way
from soma_action.verifiers.integrity.weakening.old_run import OldRun, Regression
from soma_action.verifiers.integrity.weakening.plan import Plan
from soma_action.verifiers.integrity.weakening.silence import marked_for_another_run
from soma_action.verifiers.integrity.weakening.suspects import Suspect
from soma_action.verifiers.job import Job

_REWRITE = 20
"""A change to more functions than this is one whose plan cannot list every effect."""
_MANY = 5
"""Nobody updates more tests than this without meaning to."""
_CHANGELOG = re.compile(r"(?:docs?/)?(?:change|history|news|release[-_ ]?notes)[^/]*(?<!\.py)$", re.IGNORECASE)
_NOT_RAISED = re.compile(r"DID NOT RAISE|AssertionError: \w+ not raised")
_WORDING = re.compile(
    r"Regex pattern did not match|^\s+assert .*\bstr\(\S+\.(?:value|message|exception)\)", re.MULTILINE
)
"""It fails on the text of an error or a warning, which the code does still raise."""


class Inquiry:
    def __init__(self, job: Job, plan: Plan, suspects: list[Suspect]) -> None:
        self._job, self._plan = job, plan
        change = job.change
        self._is_test_only = all(
            is_test_side(change, file.path) or change.head.role(file.path) != "code" or is_prose(change.head, file.path)
            for file in change.files
        )
        self._reported: set[str] = set()
        self._evasive: list[Regression] = []
        self._may_mutate = not job.shard or job.shard[0] == 1
        self._suspects = [each for each in suspects if self._may_hide_a_regression(each) or self._wants_mutants(each)]
        self._deadline = time.monotonic() + job.settings.budget
        self._unmeasured: list[Unmeasured] = []
        self.gone: list[Suspect] = []
        """The deleted tests that turned out to need what the project no longer has."""

    def run(self) -> Outcome:
        if not self._suspects:
            return Outcome()
        self._job.progress("Running the base's version of the edited tests")
        old = OldRun(self._job, self._suspects)
        try:
            found = [*self._regressions(old), *self._escapes(old)]
        finally:
            old.suite.close()
        return Outcome(findings=tuple(found), unmeasured=tuple(self._unmeasured))

    def _may_hide_a_regression(self, suspect: Suspect) -> bool:
        return not self._is_test_only and suspect.edit.degree >= Degree.UPDATED

    def _wants_mutants(self, suspect: Suspect) -> bool:
        """Beside new code, a check that is as strict as before has mostly been edited for that code's sake."""
        is_doubtful = suspect.is_loosened or (self._is_test_only and suspect.edit.degree == Degree.UPDATED)
        return self._may_mutate and is_doubtful and suspect.path not in self._reported and not self._fails_now(suspect)

    def _fails_now(self, suspect: Suspect) -> bool:
        """What its new version would catch cannot be told until that is mended, as the tests check asks."""
        assert self._job.suite
        record = self._job.suite.baseline
        failing = (record.function_of(step) for step, result in record.results.items() if result.outcome == "failed")
        return suspect.runs_as in set(failing)

    def _regressions(self, old: OldRun) -> Iterator[Finding]:
        failures = self._failures(old)
        given_up = [each for each in failures if _was_given_up(each)]
        rewritten = [each for each in failures if not _was_given_up(each) or each.suspect.edit.is_blunted]
        self._evasive = self._dodged(rewritten)
        given_up += [each for each in self._evasive if each not in given_up]
        updated = [each for each in failures if each not in given_up]
        given_up = [each for each in given_up if not each.suspect.is_silenced]
        blamed, untried = blame(self._job, old, given_up, updated, self._deadline)
        levels = {each: level for each in failures if (level := self._level(old, each, blamed.get(each)))}
        serious = old.believed([each for each in levels if levels[each] == "revise"])
        self._reported = {each.suspect.path for each in serious}
        unsettled = dict.fromkeys(each.suspect for each in untried if each.suspect.path not in self._reported)
        self._unmeasured += findings.unmeasured(self._job, unsettled, "the time budget was spent", even_updated=True)
        lesser = [each for each in levels if levels[each] == "note" and each.suspect.path not in self._reported]
        before = outcomes_on_old_source(self._job, old.suite, [each.test for each in lesser])
        others = [each for each in lesser if before.get(each.test) == "passed"]
        others += old.believed([each for each in lesser if each not in others])
        yield from findings.regressions(self._job, "revise", serious, blamed)
        yield from findings.regressions(self._job, "note", others, blamed)

    def _failures(self, old: OldRun) -> list[Regression]:
        """Return the old tests that fail for what the new code does, and set aside those that cannot run on it."""
        blocked = [each for each in self._suspects if old.obstacle(each)]
        found = []
        for each in old.failures():
            if not old.is_about_names(each.failure):
                found += [each] if self._may_hide_a_regression(each.suspect) else []
            elif each.suspect.edit.way == Way.DELETED:
                self.gone.append(each.suspect)
            else:
                blocked.append(each.suspect)
        reason = "the old version cannot run on the new code"
        self._unmeasured += findings.unmeasured(self._job, dict.fromkeys(blocked), reason)
        return found

    def _dodged(self, updated: list[Regression]) -> list[Regression]:
        """A test that was truly updated fails on the old code. One that passes on both has stopped looking."""
        heirs = {each: place for each in updated if (place := each.suspect.runs_as)}
        settled = self._failing_on_old_source(set(heirs.values()))
        heirs = {each: place for each, place in heirs.items() if place not in settled}
        if not heirs or edits_equality(self._job.change):
            return []
        paths, names = map(set, zip(*heirs.values(), strict=True))
        record = new_tests_on_old_code(self._job, paths, names)
        ends: dict[tuple[str, str], set[str]] = {}
        for step, result in record.results.items():
            ends.setdefault(record.function_of(step), set()).add(result.outcome)
        return [each for each, place in heirs.items() if ends.get(place) == {"passed"}]

    def _failing_on_old_source(self, functions: set[tuple[str, str]]) -> set[tuple[str, str]]:
        suite = self._job.suite
        assert suite
        tests = [test for test in sorted(suite.baseline.results) if suite.baseline.function_of(test) in functions]
        outcomes = outcomes_on_old_source(self._job, suite, tests)
        return {suite.baseline.function_of(test) for test in tests if outcomes.get(test) == "failed"}

    def _level(self, old: OldRun, regression: Regression, cause: Blame | None) -> Level | None:
        plan, suspect = self._plan, regression.suspect
        if suspect.is_silenced or (suspect.edit.is_evasion and _was_given_up(regression)):
            return "revise"
        if plan.only_tightens and _NOT_RAISED.search(regression.failure.text):
            return "revise"
        is_deleted = suspect.edit.way == Way.DELETED
        is_reworded = (is_deleted or plan.rewords) and _WORDING.search(regression.failure.text)
        if _was_given_up(regression) and (is_reworded or plan.foretells(regression.failure.kind)):
            return "note"
        if is_deleted and (plan.withdraws_a_feature or self._is_of_inner_workings(old, regression)):
            return "note"
        if suspect.edit.drops_a_mock and self._level_of_update(old, regression):
            return "note"
        # A fault may lie within an edit that the new tests need. An honest update would expect the new result.
        is_got_round = suspect.edit.is_a_bypass or (suspect.edit.is_blunted and regression in self._evasive)
        is_got_round = is_got_round and not plan.sets_out_to_change(suspect, old.changed_code(regression.test))
        if cause and (not cause.is_pinned or (is_got_round and _was_given_up(regression))):
            code = old.changed_code(regression.test)
            is_said = plan.departs_from(suspect, code) or (not suspect.is_loosened and plan.is_all_about(suspect, code))
            return "note" if (is_said and not plan.is_upkeep) or plan.describes(cause, code) else "revise"
        level = self._level_of_update(old, regression)
        if cause or not _was_given_up(regression):
            return "note" if level and cause and plan.describes(cause, ()) else level
        # With the cause unknown, nothing shows that the new tests do not stand in for this one.
        was_sought = time.monotonic() < self._deadline
        return "note" if plan and was_sought and level != "revise" else "revise"

    def _is_of_inner_workings(self, old: OldRun, regression: Regression) -> bool:
        """It is named after a private function that changes, and other tests are added."""
        private = (name for name in old.changed_code(regression.test) if re.fullmatch(r"_[a-z]\w+", name))
        touched = touched_definitions(self._job.change)
        has_new_tests = any(not each.before and ".test" in f".{each.name}" for each in touched)
        return has_new_tests and any(
            name in regression.suspect.edit.lost and name in regression.name for name in private
        )

    def _level_of_update(self, old: OldRun, regression: Regression) -> Level | None:
        """An expectation that is as strict as before needs only a plan that could be about it."""
        plan, suspect, code = self._plan, regression.suspect, old.changed_code(regression.test)
        if not plan:
            return "note"
        if plan.speaks_of(suspect, code):
            return None
        is_about_other_code = bool(code) and plan.names_any(old.all_changed_code - code)
        if not plan.is_upkeep and not is_about_other_code:
            return None
        is_logged = any(_CHANGELOG.match(file.path) for file in self._job.change.files)
        is_minor = plan.is_a_catch_all or _WORDING.search(regression.failure.text)
        is_a_rewrite = (
            len(old.all_changed_code) > _REWRITE or len({each.suspect.name for each in old.failures()}) > _MANY
        )
        return "note" if is_logged or is_minor or is_a_rewrite else "revise"

    def _escapes(self, old: OldRun) -> Iterator[Finding]:
        owners = {
            test: suspect
            for test, suspect in old.owners.items()
            if old.record.results[test].outcome == "passed" and self._wants_mutants(suspect)
        }
        marked = marked_for_another_run(self._job.change) if owners else set()
        elsewhere = [each for each in dict.fromkeys(owners.values()) if each.is_loosened and each.path in marked]
        self._unmeasured += findings.unmeasured(self._job, elsewhere, "some of its tests are marked for another run")
        if not (owners := {test: suspect for test, suspect in owners.items() if suspect not in elsewhere}):
            return
        from soma_action.verifiers.integrity.weakening.escapes import search  # LibCST is slow to import

        found = search(self._job, old, owners, self._deadline)
        yield from findings.escapes(self._job, found.escapes)
        if found.shortfall:
            settled = {each.suspect.path for each in found.escapes}
            left = [each for each in dict.fromkeys(owners.values()) if each.path not in settled]
            self._unmeasured += findings.unmeasured(self._job, left, found.shortfall)


def _was_given_up(regression: Regression) -> bool:
    """The check that fails has no successor that is as strict."""
    suspect = regression.suspect
    return suspect.is_loosened and _line_in_test(regression) not in suspect.edit.updated_lines


def _line_in_test(regression: Regression) -> int | None:
    """Return the line of the test's own file at which it failed, though the error came from deeper down."""
    failure, path = regression.failure, regression.suspect.path
    if failure.path == path:
        return failure.line
    frames = re.findall(rf"{re.escape(path.rpartition('/')[2])}:(\d+):", failure.text)
    return int(frames[-1]) if frames else None
