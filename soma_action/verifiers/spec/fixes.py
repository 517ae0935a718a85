"""A fix needs a test that fails without it, and "no behaviour change" needs the base's tests to go on passing."""

import ast
import re
from collections.abc import Iterable, Sequence

from soma_action.analysis.conditions import Target
from soma_action.analysis.declarations import touched_definitions
from soma_action.analysis.gist import is_logging
from soma_action.analysis.scopes import FunctionNode
from soma_action.analysis.subjects import Logic
from soma_action.analysis.units import code_of
from soma_action.model.analysts import THE_CHANGE
from soma_action.probe.names import family
from soma_action.system.suite.records import Failure, Record
from soma_action.verifiers.crossing import is_test_side, new_tests_on_old_code, old_tests_on_new_code
from soma_action.verifiers.job import Job
from soma_action.verifiers.spec.account import Account, Duty

_NO_RUN = "no test was run"
_NO_START = "pytest does not start with one side's tests on the other's code"
_INTERFACE_ERRORS = {"ImportError", "ModuleNotFoundError", "AttributeError", "NameError", "TypeError"}
_PRIVATE_NAME = re.compile(r"(?<!\w)_(?!_\w*__\b)\w+")


def check_fix(job: Job, words: str, platforms: Sequence[str], account: Account) -> None:
    duty = Duty("unmet_claim", THE_CHANGE, words)
    if not job.suite:
        return account.out_of_reach(duty, _NO_RUN)
    logic = [each for subject in job.suite.subjects for each in subject.logic if _does_something_new(job, each)]
    if not (place := (logic[0].subject.path, (logic[0].lines or logic[0].headers)[0]) if logic else _cut(job)):
        return None
    baseline, changed = job.reach.baseline, {file.head for file in job.change.files}
    passing = [test for test in job.reach.passing if baseline.results[test].outcome == "passed"]
    reaching = {test for each in logic for line in each.lines for test in job.reach.passing_tests(each.subject, line)}
    old = {each.symbol for each in touched_definitions(job.change) if each.before}
    is_traced = logic and not any(
        job.reach.ran_at_import(each.subject, line)
        for each in logic
        for line in (*each.lines, *(each.headers if each.symbol in old or not each.is_function else ()))
    )
    # A test of some function that the change also adds fails on the base whatever becomes of the fix.
    mended = [
        (each.subject, line) for each in logic if each.symbol in old for line in (each.entry, *each.lines) if line
    ]
    is_plain = is_traced and mended and not _cut(job) and all(each.is_function for each in logic)
    witnesses = {test for place in mended for test in job.reach.passing_tests(*place)} if is_plain else set(passing)
    edited = {path for path in baseline.files_of(passing) if path in changed}
    # The test is nearly always in a file that the change edits, so the rest are run only for want of one there.
    rest = {*baseline.files_of(reaching if is_traced else passing)} - edited
    foreign = next((each for each in platforms if not _is_here(each, baseline.target)), None)
    for files in filter(None, (edited, None if foreign else rest)):
        record = new_tests_on_old_code(job, files)
        if not record.collected:
            return account.out_of_reach(duty, _NO_START)
        now = {baseline.names[test] for test in witnesses}
        families = {family(name) for name in now - set(record.names)}
        if record.uncollectable or any(name in now or family(name) in families for name in _failures(record)):
            return account.met(duty)
    if foreign:
        return account.out_of_reach(duty, f"the fault may show only on {'Python ' * foreign[0].isdigit()}{foreign}")
    if why := _why_unproven(job, logic):
        return account.out_of_reach(duty, why)
    but = "No test fails without this fix" + (", the new ones included" if edited else "")
    return account.broken(duty, but, "Add a test that fails on the base and passes now.", place)


def check_no_change(job: Job, words: str, failing: set[str], account: Account, *, is_implied: bool) -> None:
    """Tests that the change leaves alone have just run, so only the edited and the `failing` files need to."""
    duty, change = Duty("regression", THE_CHANGE, words), job.change
    if not job.suite:
        return account.out_of_reach(duty, _NO_RUN)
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
        return account.out_of_reach(duty, _NO_START)
    failures = _failures(record) | {each.name: each.failure for each in record.uncollectable}
    telling = {name: each for name, each in failures.items() if _shows_behaviour(job, each, is_implied=is_implied)}
    places = dict(zip(record.names, record.places, strict=True)) | {
        f.name: (f.path, None) for f in record.uncollectable
    }
    if telling:
        control = job.suite.on_base({places[name][0] for name in telling})
        broken = {*_failures(control), *(each.name for each in control.uncollectable)}
        telling = {name: each for name, each in telling.items() if control.collected and name not in broken}
    if failing and not telling:
        return None
    if not telling:
        return (
            account.met(duty)
            if not failures
            else account.out_of_reach(duty, "some of the base's tests no longer fit the code")
        )
    name, failure = next(iter(telling.items()))
    others = f", as do {len(telling) - 1:,} more" * (len(telling) > 1)
    but = f"The base's `{name.partition('::')[2] or name}` fails on the new code{others}"
    fix = "Put the old behaviour back, or say in the description what changes."
    return account.broken(duty, but, fix, (places[name][0], None), detail=failure.text)


def _is_here(platform: str, target: Target) -> bool:
    if not platform[0].isdigit():
        system = {"win": "win32", "mac": "darwin", "os ": "darwin", "osx": "darwin"}.get(platform[:3].lower(), platform)
        return system.lower() in (target.platform, target.implementation)
    named = tuple(map(int, platform.rstrip("+").split(".")))
    ours = (target.version or ())[: len(named)]
    return ours >= named if platform.endswith("+") else ours == named


def _failures(record: Record) -> dict[str, Failure]:
    return {record.names[test]: each.failure for test, each in sorted(record.results.items()) if each.failure}


def _does_something_new(job: Job, logic: Logic) -> bool:
    changed = logic.changed
    real = [each for each in changed.statements if each not in changed.reworded and not is_logging(each.node)]
    return any(not job.reach.exemption(logic.subject, each.line) and not _is_version(each.node) for each in real)


def _is_version(node: ast.AST) -> bool:
    return isinstance(node, ast.Assign) and ast.unparse(node.targets[0]).strip("_").lower() in (
        "version",
        "version_info",
    )


def _cut(job: Job) -> tuple[str, int] | None:
    """Return the place of a function that has only lost statements, which leaves no changed one to find."""
    for each in touched_definitions(job.change):
        nodes = [version.node for version in (each.before, each.after) if version]
        sizes = [_size(code_of(node)) for node in nodes if isinstance(node, FunctionNode)]
        if len(sizes) == 2 and sizes[0] > sizes[1] and job.change.head.role(each.path) == "code":
            return each.path, nodes[1].lineno
    return None


def _size(body: Iterable[ast.stmt]) -> int:
    idle = ast.Import | ast.ImportFrom | ast.Pass
    nodes = (node for statement in body for node in ast.walk(statement))
    return sum(isinstance(node, ast.stmt) and not isinstance(node, idle) and not is_logging(node) for node in nodes)


def _why_unproven(job: Job, logic: list[Logic]) -> str | None:
    if obstacle := next(filter(None, (job.reach.obstacle(each.subject) for each in logic)), None):
        return obstacle
    change, baseline = job.change, job.reach.baseline
    new = {(each.path, each.name.rpartition(".")[2]) for each in touched_definitions(change)}
    changed = {file.head for file in change.files}
    for test, (path, _) in enumerate(baseline.places):
        name = re.split(r"::|\.", family(baseline.names[test]))[-1]
        if path in changed and not is_test_side(change, path) and (not path.endswith(".py") or (path, name) in new):
            return "its doctests cannot be parted from the code"
        if (path, name) in new and test in baseline.results and baseline.results[test].outcome in ("skipped", "failed"):
            return f"the new `{name}` does not pass here"
    return None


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
    """A test that reaches for a private name, or for any name that a mere refactoring has moved, shows none."""
    is_in_test = not failure.path or is_test_side(job.change, failure.path)
    if failure.kind in _INTERFACE_ERRORS and is_in_test:
        return not is_implied and not _PRIVATE_NAME.search(failure.message)
    return True
