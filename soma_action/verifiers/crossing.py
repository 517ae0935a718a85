"""Run one side's tests on the other side's code."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from soma_action.analysis.change import Change
from soma_action.analysis.declarations import touched_definitions
from soma_action.analysis.layout import PYTEST_SETTINGS
from soma_action.system.suite.records import Record
from soma_action.system.suite.runner import Runner
from soma_action.system.suite.side import Scope, SideRunner
from soma_action.verifiers.job import Job

RERUNS = 2
"""How many more times an old test must fail on the new code to be believed."""


def old_tests_on_new_code(job: Job, files: Iterable[str] | None) -> Record:
    """`files` are the base's test files, or None for all. They run with the base's fixtures and pytest settings."""
    assert job.suite
    return job.suite.on_base(files, but=_paths(job.change, of_tests=False))


def new_tests_on_old_code(job: Job, files: Iterable[str] | None, functions: Iterable[str] = ()) -> Record:
    """Given `functions`, only the tests of those names in `files` run."""
    return _on_old_code(job, None if files is None else frozenset(files), frozenset(functions))


def old_suite_on_new_code(job: Job, scope: Scope) -> SideRunner:
    """The same crossing for chosen tests, traced, and kept open for mutants. The caller closes it."""
    assert job.suite
    return SideRunner(job.suite, scope, but=_paths(job.change, of_tests=False))


def outcomes_on_old_source(job: Job, suite: Runner, tests: Sequence[int]) -> dict[int, str]:
    """Return how those that report end, with the edited modules as on the base. It is far quicker than a checkout."""
    change = job.change
    edited = [(file.base, file.head) for file in change.python_files if file.base and file.head]
    sources = {head: change.base.read(base) for base, head in edited if not is_test_side(change, head)}
    results = suite.retry(tests, sources).results if tests else {}
    return {tests[step]: result.outcome for step, result in results.items()}


def edits_equality(change: Change) -> bool:
    """Then a new test that passes on the old code may do so only because the old `==` looks at less."""
    edited = (each for each in touched_definitions(change) if each.before and each.after)
    return any(each.name.endswith(".__eq__") and not is_test_side(change, each.path) for each in edited)


def is_test_side(change: Change, path: str) -> bool:
    side = change.head if path in change.head.paths else change.base
    return side.role(path) == "test" or path.rpartition("/")[2] in PYTEST_SETTINGS


def _paths(change: Change, *, of_tests: bool) -> frozenset[str]:
    paths = (path for file in change.files for path in (file.base, file.head) if path)
    return frozenset(path for path in paths if is_test_side(change, path) == of_tests)


@lru_cache(maxsize=8)
def _on_old_code(job: Job, files: frozenset[str] | None, functions: frozenset[str]) -> Record:
    assert job.suite
    only = dict.fromkeys(files or (), sorted(functions)) if functions else None
    return job.suite.on_base(files, but=_paths(job.change, of_tests=True), only=only)
