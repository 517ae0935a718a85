"""Find the cause of each failure, by running it again and running it on the base."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from soma_action.analysis.change import Change
from soma_action.model.errors import UserError
from soma_action.probe.names import family
from soma_action.system.suite.records import HUNG, Failure, Record, Result
from soma_action.system.suite.runner import Runner
from soma_action.verifiers.failures import novelty

Cause = Literal[
    "broken",
    "new",
    "changed",
    "unproven",
    "upgraded",
    "slow",
    "flaky-new",
    "flaky-old",
    "old",
    "environment",
    "misplaced",
    "dormant",
    "echo",
    "script",
    "unfetched",
]
_OUTPUT_LINES = 15
_MORE_TRIES = 6
_TEST_PACKAGE = re.compile(r"No module named 'tests?\.")
_OF_THE_PLACE = {"OSError", "PermissionError"}
_THE_TESTS_OWN_VERDICT = {"AssertionError", "Failed", "DocTestFailure", "MultipleDoctestFailures"}


@dataclass(frozen=True)
class Problem:
    """A failing test, or a file that cannot be collected."""

    name: str
    path: str
    line: int | None
    failure: Failure
    cause: Cause
    before: Failure | None = None
    is_file: bool = False


def blame_startup(suite: Runner) -> None:
    """pytest stopped before the tests. Return only if the change is to blame, which the base starting proves."""
    if not suite.on_base(None, collect_only=True).collected:
        raise startup_error(suite.baseline, ", on this change or on its base")


def startup_error(record: Record, where: str = "") -> UserError:
    said = "\n".join(record.output.strip().split("\n")[-_OUTPUT_LINES:])
    remedy = "Make `python -m pytest` start in the project's environment. Arguments for pytest go after `--`."
    if re.search(r"unrecognized arguments:.* --ds\b", said):
        remedy = "Install pytest-django in the project's environment. Django's tests need it to run under pytest."
    return UserError(f"pytest does not get as far as the tests{where}:\n\n{said}\n", remedy)


def triage(suite: Runner, change: Change) -> list[Problem]:
    baseline = suite.baseline
    failures = {test: result.failure for test, result in sorted(baseline.results.items()) if result.failure}
    if not failures and not baseline.uncollectable:
        return []
    steady, needs_order = _fail_again(suite, failures)
    renamed = {file.head: file.base for file in change.files if file.head and file.base}

    def problems_against(record: Record) -> list[Problem]:
        base = _Base(record, baseline, renamed, change, is_exact=not suite.base_is_inexact)
        found = []
        for test, failure in failures.items():
            name, (path, line) = baseline.names[test], baseline.places[test]
            before = base.result_of(test)
            cause = base.cause(path, failure, before, suite.patience) if test in steady else base.flaky(path, before)
            if cause == "new" and base.was_dormant(path, name):
                cause = "dormant"
            found.append(Problem(name, path, None if line is None else line + 1, failure, cause, _failure(before)))
        for file in baseline.uncollectable:
            before = base.collection_of(file.path)
            cause = base.cause(file.path, file.failure, before, suite.patience)
            line = file.failure.line if file.failure.path == file.path else None
            found.append(Problem(file.name, file.path, line, file.failure, cause, _failure(before), is_file=True))
        return found

    paths = {*baseline.files_of(failures), *(file.path for file in baseline.uncollectable)}
    if not needs_order:
        problems = problems_against(suite.on_base(renamed.get(path, path) for path in paths))
        # On the base too, a test may have failed only for want of the tests before it.
        is_settled = not any(problem.cause == "changed" and not problem.is_file for problem in problems)
        if is_settled and not _clashes_on_base(suite, problems):
            return _reconsidered(suite, change, problems)
    return _reconsidered(suite, change, problems_against(suite.on_base(None)))


def _clashes_on_base(suite: Runner, problems: list[Problem]) -> bool:
    """A file can be collected alone and not among the rest, as when two folders each have a package `tests`."""
    is_blamed = any(each.is_file and each.cause in ("broken", "new") for each in problems)
    return is_blamed and bool(suite.on_base(None, collect_only=True).uncollectable)


def _reconsidered(suite: Runner, change: Change, problems: list[Problem]) -> list[Problem]:
    problems = _with_scripts_set_apart(suite, change, _with_echoes_set_apart(change, problems))
    return _with_place_ruled_out(suite, change, _with_dormant_tried(suite, change, problems))


def _with_echoes_set_apart(change: Change, problems: list[Problem]) -> list[Problem]:
    """An error that old tests raise on both sides can reach a new test as output, and fail its assertion."""
    old = [each for each in problems if each.cause == "old" and each.failure.kind not in _THE_TESTS_OWN_VERDICT]
    errors = {_error(each.before): each.before for each in old if each.before}.values()

    def judged(problem: Problem) -> Problem:
        error = next((each for each in errors if novelty.quotes(problem.failure, each, change)), None)
        return replace(problem, cause="echo", before=error) if error else problem

    return [judged(each) if each.cause == "new" else each for each in problems]


def _with_scripts_set_apart(suite: Runner, change: Change, problems: list[Problem]) -> list[Problem]:
    """pytest imports whatever is named like a test. That stops a suite, but breaks nothing where there is none."""
    new = [each for each in problems if each.cause == "new" and each.is_file and each.failure.path == each.path]
    scripts = [each for each in new if novelty.holds_no_test(change.head, each.path)]
    if not scripts or suite.baseline.names or suite.on_base(None, collect_only=True).names:
        return problems
    return [replace(each, cause="script") if each in scripts else each for each in problems]


def _with_dormant_tried(suite: Runner, change: Change, problems: list[Problem]) -> list[Problem]:
    """Under its new name and settings, a test that the base did not collect can run on the base's code."""
    if not (paths := {each.path for each in problems if each.cause == "dormant"}):
        return problems
    settings = novelty.pytest_settings(file.path for file in change.files)
    passed = _passed(suite.on_base(paths, but=frozenset(paths | settings)))
    return [
        replace(each, cause="broken") if each.cause == "dormant" and each.name in passed else each for each in problems
    ]


def _with_place_ruled_out(suite: Runner, change: Change, problems: list[Problem]) -> list[Problem]:
    """The base runs in a scratch folder, which may be on another disk or have other rights than the work tree."""
    doubtful = [each for each in problems if each.cause == "broken" and each.failure.kind in _OF_THE_PLACE]
    if not doubtful:
        return problems
    everything = frozenset(path for file in change.files for path in (file.base, file.head) if path)
    passed = _passed(suite.on_base({each.path for each in doubtful}, but=everything))
    return [replace(each, cause="misplaced") if each in doubtful and each.name in passed else each for each in problems]


def _passed(record: Record) -> set[str]:
    return {record.names[test] for test, result in record.results.items() if result.outcome == "passed"}


def _failure(result: Result | None) -> Failure | None:
    return result.failure if result else None


def _fail_again(suite: Runner, failures: dict[int, Failure]) -> tuple[set[int], bool]:
    """Return the tests that fail a second time, and whether the tests before them play a part."""
    if not failures:
        return set(), False
    tests = list(failures)
    alone = {tests[step]: result.failure for step, result in suite.rerun(tests).results.items()}
    unlike = [test for test in tests if _way(alone.get(test)) != _way(failures[test])]
    steady = set(tests) - _pass_by_chance(suite, [test for test in tests if test not in unlike])
    if not unlike:
        return steady, False
    # Tests pollute each other. Only passing at the same place in the suite makes one flaky.
    in_order = suite.rerun(range(max(unlike) + 1)).results
    passed = {test for test in unlike if test in in_order and in_order[test].outcome == "passed"}
    return steady - passed, passed != set(unlike)


def _pass_by_chance(suite: Runner, tests: list[int]) -> set[int]:
    """A test that races with another process can well fail twice, so it gets more tries."""
    results = suite.baseline.results
    racy = [test for test in tests if results[test].heavy and results[test].shared]
    passed: set[int] = set()
    for _ in range(_MORE_TRIES):
        if left := [test for test in racy if test not in passed]:
            passed |= {left[step] for step, result in suite.rerun(left).results.items() if result.outcome == "passed"}
    return passed


def _way(failure: Failure | None, renamed: dict[str, str] | None = None) -> tuple[str, str | None, str | None] | None:
    """Two failures are the same if they have one exception type and one innermost frame in the project."""
    if not failure:
        return None
    return failure.kind, (renamed or {}).get(failure.path or "", failure.path), failure.function


def _error(failure: Failure) -> tuple[str, str]:
    """Files that are missing from one folder are missing for one reason. So are the modules of a package of tests."""
    folder = failure.message.rpartition("/")[0] if failure.kind == "FileNotFoundError" else ""
    package = _TEST_PACKAGE.match(failure.message)
    return failure.kind, folder or (package[0] if package else failure.message)


class _Base:
    """A run on the base, read with the change's names."""

    def __init__(
        self, record: Record, head: Record, renamed: dict[str, str], change: Change, *, is_exact: bool
    ) -> None:
        self._is_exact = is_exact
        self._record, self._head, self._renamed, self._change = record, head, renamed, change
        self._families = _by_family(record, {})
        self._head_families = _by_family(head, renamed)
        failures = [*(result.failure for result in record.results.values()), *(f.failure for f in record.uncollectable)]
        self._errors = {_error(each) for each in failures if each}

    def result_of(self, test: int) -> Result | None:
        """Return None for a new test."""
        key = _family_key(self._head, test, self._renamed)
        before, now = self._families.get(key, []), self._head_families[key]
        ids_before, ids_now = (_parameters(self._record, before), _parameters(self._head, now))
        own = ids_now[now.index(test)]
        if own in ids_before:
            return self._record.results.get(before[ids_before.index(own)], Result("skipped"))
        if len(before) == len(now) and ids_before[now.index(test)] not in ids_now:  # an id that holds the time, say
            return self._record.results.get(before[now.index(test)], Result("skipped"))
        return None

    def collection_of(self, path: str) -> Result | None:
        old = self._renamed.get(path, path)
        failure = next((file.failure for file in self._record.uncollectable if file.path == old), None)
        is_old = old in self._change.base.paths or any(each.startswith(f"{old}/") for each in self._change.base.paths)
        return Result("failed", failure=failure) if failure else Result("passed") if is_old else None

    def cause(self, path: str, failure: Failure, before: Result | None, patience: float) -> Cause:
        if before and before.failure and not self._is_exact:
            return "unproven"
        if before and before.failure:
            is_alike = _way(before.failure) == _way(failure, self._renamed)
            return "changed" if not is_alike else "upgraded" if self._is_upgraded else "old"
        if failure.kind == HUNG and not (before and before.outcome == "passed" and before.seconds * 10 < patience):
            return "slow"
        if self._was_unreadable(path):
            return "unproven"
        if before and before.outcome == "passed":
            return "broken"
        is_outside = failure.kind not in _THE_TESTS_OWN_VERDICT and _error(failure) in self._errors
        return "environment" if is_outside else "new"

    @cached_property
    def _is_upgraded(self) -> bool:
        from soma_action.verifiers.failures.upgrades import is_upgrade

        return is_upgrade(self._change)

    def flaky(self, path: str, before: Result | None) -> Cause:
        return "flaky-old" if before or self._was_unreadable(path) else "flaky-new"

    def was_dormant(self, path: str, name: str) -> bool:
        """The base has this very test, in a file from which it collects none."""
        old = self._renamed.get(path, path)
        return old not in self._record.sizes and novelty.is_inherited(self._change, old, path, name)

    def _was_unreadable(self, path: str) -> bool:
        """The base has this file, but gave no word on its tests."""
        old = self._renamed.get(path, path)
        failed = not self._record.collected or any(
            f"{old}/".startswith(f"{f.path}/") for f in self._record.uncollectable
        )
        return failed and old in self._change.base.paths


def _family_key(record: Record, test: int, renamed: dict[str, str]) -> tuple[str, str]:
    path = record.places[test][0]
    return renamed.get(path, path), family(record.names[test]).partition("::")[2]


def _by_family(record: Record, renamed: dict[str, str]) -> dict[tuple[str, str], list[int]]:
    families: dict[tuple[str, str], list[int]] = {}
    for test in range(len(record.names)):
        families.setdefault(_family_key(record, test, renamed), []).append(test)
    return families


def _parameters(record: Record, tests: list[int]) -> list[str]:
    return [record.names[test].partition("::")[2] for test in tests]
