"""Why a fix that no test shows here may be tested all the same."""

import ast
import re
import sys
from collections.abc import Iterator

from soma_action.analysis.conditions import Target
from soma_action.analysis.declarations import touched_definitions
from soma_action.analysis.prose import is_prose
from soma_action.analysis.subjects import Logic
from soma_action.probe.names import family
from soma_action.verifiers.crossing import edits_equality, is_test_side
from soma_action.verifiers.integrity.tricks.pipelines import CI_FILE
from soma_action.verifiers.job import Job
from soma_action.verifiers.spec.substance import is_a_long_table, is_of_typing

_FOR_A_PYTHON = re.compile(r"(?<![a-z])py(?:thon)?_?3[._]?(\d\d)(?!\d)")
_IMPORT = re.compile(r"(?m)^[ \t]*(?:from|import) (\w+)")
_COMPATIBILITY = re.compile(r"(?i)\b(?:in)?compat|\bnightly\b|[a-z][<>]=?\d")
_ASKS_WHERE = re.compile(r"\s*(?:el)?if .*\b(?:version_info|sys\.platform|os\.name)\b")
_NOT_PASSING = ("skipped", "failed")


def why_unproven(job: Job, words: str, logic: list[Logic]) -> str | None:
    reasons = (_from_the_run(job, logic), _from_the_fix(job, words, logic), _from_its_tests(job, logic))
    return next((reason for each in reasons for reason in each), None)


def is_here(platform: str, target: Target) -> bool:
    if not platform[0].isdigit():
        system = {"win": "win32", "mac": "darwin", "os ": "darwin", "osx": "darwin"}.get(platform[:3].lower(), platform)
        return system.lower() in (target.platform, target.implementation)
    named = tuple(map(int, platform.rstrip("+").split(".")))
    ours = (target.version or ())[: len(named)]
    return ours >= named if platform.endswith("+") else ours == named


def uncollected(job: Job, *, are_new: bool) -> str | None:
    """Return a new, or else an edited, file of tests that the suite leaves out."""
    head, collected = job.change.head, {path for path, _ in job.reach.baseline.places}
    paths = (file.head for file in job.change.python_files if file.head and are_new != bool(file.base))
    tests = (path for path in paths if head.role(path) == "test" and b"def test" in head.read(path))
    return next((path for path in tests if path not in collected), None)


def _from_the_run(job: Job, logic: list[Logic]) -> Iterator[str]:
    change, baseline = job.change, job.reach.baseline
    yield from filter(None, (job.reach.obstacle(each.subject) for each in logic))
    if logic and not any(job.reach.touched(each.subject) for each in logic) and not uncollected(job, are_new=True):
        yield f"pytest never loads {logic[0].subject.path}, which may be tested by other means"
    points = {each.subject.point(line) for each in logic for line in (each.entry, *each.lines) if line}
    new = {(each.path, each.name.rpartition(".")[2]) for each in touched_definitions(change)}
    changed = {file.head for file in change.files}
    for test, (path, _) in enumerate(baseline.places):
        name, result = re.split(r"::|\.", family(baseline.names[test]))[-1], baseline.results.get(test)
        if path in changed and not is_test_side(change, path) and (not path.endswith(".py") or (path, name) in new):
            yield "its doctests cannot be parted from the code"
        if result and result.outcome in _NOT_PASSING and ((path, name) in new or points.intersection(result.points)):
            yield f"`{name}`, which may be its test, does not pass here"


def _from_the_fix(job: Job, words: str, logic: list[Logic]) -> Iterator[str]:
    assert job.suite
    if is_of_typing(job.change, words):
        yield "the fault may show only to a type checker"
    if _is_of_other_releases(job, words):
        yield "the fault may show only with other releases of what the project uses"
    if logic and all(map(_probes_a_package, logic)):
        yield "the fault may show only where other packages are installed"
    if logic and all(is_a_long_table(statement.node) for each in logic for statement in each.changed.statements):
        yield "it lies in a long table, whose rows a test could only repeat"
    lines = ((subject, line) for subject in job.suite.subjects for each in subject.logic for line in each.lines)
    asks_where = any(_ASKS_WHERE.match(each.subject.source.lines[line - 1]) for each in logic for line in each.lines)
    if asks_where or any(job.reach.exemption(*each) == "elsewhere" for each in lines):
        yield "part of the change is for another platform or Python version"


def _from_its_tests(job: Job, logic: list[Logic]) -> Iterator[str]:
    change = job.change
    if data := uncollected(job, are_new=False) or _for_another_runner(job):
        yield f"{data} may test it by other means than pytest"
    paths = [file.path for file in change.files if is_test_side(change, file.path)]
    for named in filter(None, map(_FOR_A_PYTHON.search, paths)):
        if not is_here(f"3.{named[1]}+", job.reach.baseline.target):
            yield f"its test is for Python 3.{named[1]}"
    if len(logic) > 1 and edits_equality(change) and any(path.endswith(".py") for path in paths):
        yield "the tests compare with an `__eq__` that changes too"
    for each in touched_definitions(change):
        before, after = (set(one.text.split("\n") if one else ()) for one in (each.before, each.after))
        if not is_test_side(change, each.path):
            if each.after and ".test_" in f".{each.name}":
                yield f"`{each.name}` in {each.path} may test it elsewhere"
        elif any(map(_ASKS_WHERE.match, after - before)):
            yield "its test asks which Python or platform it is on"
        elif any("assert_type(" in line for line in after - before):
            yield "its test is for a type checker"


def _for_another_runner(job: Job) -> str | None:
    """Return an edited Gherkin file, or edited test data that a CI or task file names."""
    head = job.change.head
    paths = [each.head for each in job.change.files if each.head and not each.head.endswith(".py")]
    data = [path for path in paths if head.role(path) == "test" and not is_prose(head, path)]
    tasks = b"".join(map(head.read, filter(CI_FILE.fullmatch, head.paths))) if data else b""
    named = (path for path in data if path.encode(errors="replace") in tasks)
    return next(named, None) or next((path for path in paths if path.endswith(".feature")), None)


def _is_of_other_releases(job: Job, words: str) -> bool:
    """It speaks of compatibility, or of the release of a package that the edited code imports."""
    assert job.suite
    own = {job.change.head.module_name(each.path).partition(".")[0] for each in job.suite.subjects}
    imported = {name for each in job.suite.subjects for name in _IMPORT.findall(each.source.text)}
    names = "|".join(sorted(imported - own - sys.stdlib_module_names)) or "(?!)"
    release = rf"\b(?:(?:latest|new|old|recent)\w* \W?(?:{names})\b|(?:{names})\W* (?:versions?\b|[<>=v ]*\d))"
    return bool(_COMPATIBILITY.search(words) or re.search(release, words, re.IGNORECASE))


def _probes_a_package(logic: Logic) -> bool:
    """All of it lies in a module's `try` round an import."""
    tree = logic.subject.source.tree
    attempts = [
        range(node.lineno, (node.end_lineno or 0) + 1)
        for node in (tree.body if tree and not logic.is_function else ())
        if isinstance(node, ast.Try) and isinstance(node.body[0], ast.Import | ast.ImportFrom)
    ]
    return bool(logic.lines) and all(any(line in each for each in attempts) for line in logic.lines)
