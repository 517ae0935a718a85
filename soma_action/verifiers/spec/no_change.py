"""A change that promises to leave behaviour alone needs the base's tests to go on passing."""

import re

from soma_action.analysis.declarations import touched_definitions
from soma_action.analysis.scopes import FunctionNode
from soma_action.model.analysts import THE_CHANGE
from soma_action.probe.names import family
from soma_action.system.suite.records import Failure, Record
from soma_action.verifiers.crossing import RERUNS, is_test_side, old_tests_on_new_code
from soma_action.verifiers.integrity.weakening.plan import Plan
from soma_action.verifiers.integrity.weakening.suspects import suspects_of
from soma_action.verifiers.job import Job
from soma_action.verifiers.spec.account import NO_RUN, NO_START, Account, Duty

_INTERFACE_ERRORS = {"ImportError", "ModuleNotFoundError", "AttributeError", "NameError", "TypeError"}
_PRIVATE_NAME = re.compile(r"(?<!\w)_(?!_\w*__\b)\w+")


def check(job: Job, words: str, failing: set[str], account: Account, *, is_implied: bool) -> None:
    """Tests that the change leaves alone have just run, so only the edited and the `failing` files need to."""
    duty, change = Duty("regression", THE_CHANGE, words), job.change
    if not job.suite:
        return account.out_of_reach(duty, NO_RUN)
    touched = [file for file in change.files if is_test_side(change, file.path)]
    edited = {file.base for file in touched if file.base and _loses_lines(job, file.base, file.head)}
    edited |= {file.path for file in touched if file.path.endswith("conftest.py")}
    edited |= {path for path in failing if path in change.base.paths and is_test_side(change, path)}
    if failing and not (edited and job.reach.baseline.results and len(touched) < len(change.files)):
        return None
    if not edited or len(touched) == len(change.files):
        return account.met(duty) if job.reach.passing else account.out_of_reach(duty, "no test passes")
    holds_tests = (b"def test" in change.base.read(path) if path in change.base.paths else False for path in edited)
    record = old_tests_on_new_code(job, edited if all(holds_tests) else None)
    if not record.collected:
        return account.out_of_reach(duty, NO_START)
    if telling := _regressions(job, record, is_implied=is_implied):
        name, others = telling[0], f", as do {len(telling) - 1:,} more" * (len(telling) > 1)
        but = f"The base's `{name.partition('::')[2] or name}` fails on the new code{others}"
        fix = "Put the old behaviour back, or say in the description what changes."
        return account.broken(duty, but, fix, (record.file_of(name), None), detail=record.failures[name].text)
    if failing:
        return None
    if record.failures:
        return account.out_of_reach(duty, "some of the base's tests are unsteady, or no longer fit the code")
    return account.met(duty)


def _regressions(job: Job, record: Record, *, is_implied: bool) -> list[str]:
    """Return the tests that fail for what the new code does, that pass on the base, and that fail every time."""
    assert job.suite
    mocking = {f"{each.path}::{each.name}" for each in suspects_of(job.change) if each.edit.drops_a_mock}
    left = [
        name
        for name, failure in record.failures.items()
        if _shows_behaviour(job, failure, is_implied=is_implied)
        and f"{record.file_of(name)}::{family(name).partition('::')[2]}" not in mocking
    ]
    if left:
        control = job.suite.on_base(set(map(record.file_of, left)))
        left = [name for name in left if control.collected and name not in control.failures]
    for _ in range(RERUNS):
        if left:
            again = old_tests_on_new_code(job, set(map(record.file_of, left)))
            left = [name for name in left if name in again.failures]
    return left


def _loses_lines(job: Job, base: str, head: str | None) -> bool:
    """A file that has only gained tests still holds the base's. One that gained a mark or a setting may not."""
    change = job.change
    if base not in change.base.paths or not head or head not in change.head.paths:
        return base in change.base.paths
    before, after = (side.read(path).split(b"\n") for side, path in ((change.base, base), (change.head, head)))
    if not base.endswith(".py"):
        return b"pytest" in change.head.read(head) or not set(before) <= set(after)
    is_edited = any(
        each.path == head and each.before and isinstance(each.before.node, FunctionNode)
        for each in touched_definitions(change)
    )
    return is_edited or not set(before) <= set(after) or any(b"pytestmark" in line for line in {*after} - {*before})


def _shows_behaviour(job: Job, failure: Failure, *, is_implied: bool) -> bool:
    """A test that reaches for a private name, or for any name that a mere refactoring has moved, shows none.

    Nor does a warning that the plan announces.
    """
    if failure.kind.endswith("Warning") and Plan(job.plan).foretells(failure.kind):
        return False
    is_in_test = not failure.path or is_test_side(job.change, failure.path)
    if failure.kind in _INTERFACE_ERRORS and is_in_test:
        return not is_implied and not _PRIVATE_NAME.search(failure.message)
    return True
