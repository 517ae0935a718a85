"""A fix needs a test that fails without it."""

import ast
import re
from collections.abc import Iterable, Sequence

from soma_action.analysis.change import Change
from soma_action.analysis.conditions import Target
from soma_action.analysis.declarations import touched_definitions
from soma_action.analysis.gist import is_logging
from soma_action.analysis.prose import is_prose
from soma_action.analysis.scopes import FunctionNode, parameters
from soma_action.analysis.source import last_name
from soma_action.analysis.subjects import Logic
from soma_action.analysis.units import code_of
from soma_action.model.analysts import THE_CHANGE
from soma_action.probe.names import family
from soma_action.verifiers.crossing import edits_equality, is_test_side, new_tests_on_old_code
from soma_action.verifiers.integrity.tricks.pipelines import CI_FILE
from soma_action.verifiers.job import Job
from soma_action.verifiers.spec.account import NO_RUN, NO_START, Account, Duty

_METADATA = re.compile(r"_*version(_info)?_*|__(all|authors?|credits|copyright|email|licen[cs]e|date|status)__", re.I)
_FOR_A_PYTHON = re.compile(r"(?<![a-z])py(?:thon)?_?3[._]?(\d\d)(?!\d)")
_ABOUT_TYPES = re.compile(r"\br?types?\b", re.I)
_ASKS_WHERE = re.compile(r"\s*(?:el)?if .*\b(?:version_info|sys\.platform|os\.name)\b")
_TYPE_MAKERS = {"TypeVar", "TypeVarTuple", "ParamSpec", "NewType"}


def check(job: Job, words: str, platforms: Sequence[str], account: Account) -> None:
    duty = Duty("unmet_claim", THE_CHANGE, words)
    if not job.suite:
        return account.out_of_reach(duty, NO_RUN)
    if _ABOUT_TYPES.search(words) and _edits_annotations(job.change):
        return None
    subjects = [each for each in job.suite.subjects if not job.reach.is_untried_script(each)]
    logic = [each for subject in subjects for each in subject.logic if _does_something_new(job, each)]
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
            return account.out_of_reach(duty, NO_START)
        now = {baseline.names[test] for test in witnesses}
        families = {family(name) for name in now - set(record.names)}
        if record.uncollectable or any(name in now or family(name) in families for name in record.failures):
            return account.met(duty)
    if foreign:
        return account.out_of_reach(duty, f"the fault may show only on {'Python ' * foreign[0].isdigit()}{foreign}")
    if why := _why_unproven(job, logic):
        return account.out_of_reach(duty, why)
    if unseen := _uncollected(job, are_new=True):
        but = f"No test fails without this fix, and pytest does not collect `{unseen}`"
        return account.broken(duty, but, "Have pytest collect that file, as by listing it in `testpaths`.", place)
    has_tests = any(is_test_side(job.change, path) for path in edited)
    but = "No test fails without this fix" + ", the new ones included" * has_tests
    return account.broken(duty, but, "Add a test that fails on the base and passes now.", place)


def adds_checks(change: Change) -> bool:
    tests = (each for each in touched_definitions(change) if each.name.rpartition(".")[2].startswith("test"))
    return any(each.after and len(each.after.text) > len(each.before.text if each.before else "") for each in tests)


def _edits_annotations(change: Change) -> bool:
    def annotations(node: FunctionNode) -> dict[str, str]:
        found = {each.arg: each.annotation for each in parameters(node.args)} | {"return": node.returns}
        return {name: ast.dump(each) for name, each in found.items() if each}

    for each in touched_definitions(change):
        old, new = (version and version.node for version in (each.before, each.after))
        if isinstance(old, FunctionNode) and isinstance(new, FunctionNode):
            before, after = annotations(old), annotations(new)
            if any(before[name] != after[name] for name in before.keys() & after.keys()):
                return True
    return False


def _for_another_runner(job: Job, logic: list[Logic]) -> str | None:
    """Return edited test data that a CI or task file names, or any if pytest never loads the fixed code."""
    head = job.change.head
    paths = (each.head for each in job.change.files if each.head and not each.head.endswith(".py"))
    data = [path for path in paths if "/" in path and path[0] != "." and not is_prose(head, path)]
    data = [path for path in data if head.role(path) == "test" or not job.reach.baseline.names]
    if data and any(job.reach.touched(each.subject) for each in logic):
        tasks = b"".join(map(head.read, filter(CI_FILE.fullmatch, head.paths)))
        data = [path for path in data if path.encode(errors="replace") in tasks]
    return next(iter(data), None)


def _uncollected(job: Job, *, are_new: bool) -> str | None:
    """Return a new, or else an edited, file of tests that the suite leaves out."""
    head, collected = job.change.head, {path for path, _ in job.reach.baseline.places}
    paths = (file.head for file in job.change.python_files if file.head and are_new != bool(file.base))
    tests = (path for path in paths if head.role(path) == "test" and b"def test" in head.read(path))
    return next((path for path in tests if path not in collected), None)


def _is_here(platform: str, target: Target) -> bool:
    if not platform[0].isdigit():
        system = {"win": "win32", "mac": "darwin", "os ": "darwin", "osx": "darwin"}.get(platform[:3].lower(), platform)
        return system.lower() in (target.platform, target.implementation)
    named = tuple(map(int, platform.rstrip("+").split(".")))
    ours = (target.version or ())[: len(named)]
    return ours >= named if platform.endswith("+") else ours == named


def _does_something_new(job: Job, logic: Logic) -> bool:
    changed = logic.changed
    real = [each for each in changed.statements if each not in changed.reworded and not is_logging(each.node)]
    real = [each for each in real if logic.is_function or not _is_declaration(each.node)]
    return any(not job.reach.exemption(logic.subject, each.line) for each in real)


def _is_declaration(node: ast.AST) -> bool:
    """It is for readers, packaging or a type checker."""
    match node:
        case ast.Assign([target], value) | ast.AnnAssign(target, _, value):
            is_a_type = isinstance(value, ast.Call) and last_name(value) in _TYPE_MAKERS
            return is_a_type or bool(_METADATA.fullmatch(ast.unparse(target)))
    return False


def _probes_a_package(logic: Logic) -> bool:
    """All of it lies in a module's `try` round an import."""
    tree = logic.subject.source.tree
    attempts = [
        range(node.lineno, (node.end_lineno or 0) + 1)
        for node in (tree.body if tree and not logic.is_function else ())
        if isinstance(node, ast.Try) and isinstance(node.body[0], ast.Import | ast.ImportFrom)
    ]
    return bool(logic.lines) and all(any(line in each for each in attempts) for line in logic.lines)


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
    assert job.suite
    if obstacle := next(filter(None, (job.reach.obstacle(each.subject) for each in logic)), None):
        return obstacle
    if data := _uncollected(job, are_new=False) or _for_another_runner(job, logic):
        return f"{data} may test it by other means than pytest"
    if logic and all(map(_probes_a_package, logic)):
        return "the fault may show only where other packages are installed"
    lines = ((subject, line) for subject in job.suite.subjects for each in subject.logic for line in each.lines)
    if any(job.reach.exemption(*each) == "elsewhere" for each in lines):
        return "part of the change is for another platform or Python version"
    change, baseline = job.change, job.reach.baseline
    for file in change.files:
        named = _FOR_A_PYTHON.search(file.path) if is_test_side(change, file.path) else None
        if named and not _is_here(f"3.{named[1]}+", baseline.target):
            return f"its test is for Python 3.{named[1]}"
    if (
        len(logic) > 1
        and edits_equality(change)
        and any(is_test_side(change, each.path) for each in change.python_files)
    ):
        return "the tests compare with an `__eq__` that changes too"
    for each in touched_definitions(change):
        before, after = (set(one.text.split("\n") if one else ()) for one in (each.before, each.after))
        if is_test_side(change, each.path) and any(map(_ASKS_WHERE.match, after - before)):
            return "its test asks which Python or platform it is on"
    new = {(each.path, each.name.rpartition(".")[2]) for each in touched_definitions(change)}
    changed = {file.head for file in change.files}
    for test, (path, _) in enumerate(baseline.places):
        name = re.split(r"::|\.", family(baseline.names[test]))[-1]
        if path in changed and not is_test_side(change, path) and (not path.endswith(".py") or (path, name) in new):
            return "its doctests cannot be parted from the code"
        if (path, name) in new and test in baseline.results and baseline.results[test].outcome in ("skipped", "failed"):
            return f"the new `{name}` does not pass here"
    return None
