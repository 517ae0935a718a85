"""Why a fix that no test shows here may be tested all the same."""

import ast
import re
import sys

from soma_action.analysis.conditions import Target
from soma_action.analysis.declarations import touched_definitions
from soma_action.analysis.prose import is_prose
from soma_action.analysis.subjects import Logic
from soma_action.probe.names import family
from soma_action.verifiers.crossing import edits_equality, is_test_side
from soma_action.verifiers.integrity.tricks.pipelines import CI_FILE
from soma_action.verifiers.job import Job
from soma_action.verifiers.spec.substance import is_of_typing

_FOR_A_PYTHON = re.compile(r"(?<![a-z])py(?:thon)?_?3[._]?(\d\d)(?!\d)")
_IMPORT = re.compile(r"(?m)^[ \t]*(?:from|import) (\w+)")
_COMPATIBILITY = re.compile(r"(?i)\b(?:in)?compat|\bnightly\b|[a-z][<>]=?\d")
_ASKS_WHERE = re.compile(r"\s*(?:el)?if .*\b(?:version_info|sys\.platform|os\.name)\b")


def why_unproven(job: Job, words: str, logic: list[Logic]) -> str | None:
    assert job.suite
    if is_of_typing(job.change, words):
        return "the fault may show only to a type checker"
    if _is_of_other_releases(job, words):
        return "the fault may show only with other releases of what the project uses"
    if obstacle := next(filter(None, (job.reach.obstacle(each.subject) for each in logic)), None):
        return obstacle
    if data := uncollected(job, are_new=False) or _for_another_runner(job):
        return f"{data} may test it by other means than pytest"
    if logic and not any(job.reach.touched(each.subject) for each in logic) and not uncollected(job, are_new=True):
        return f"pytest never loads {logic[0].subject.path}, which may be tested by other means"
    if logic and all(map(_probes_a_package, logic)):
        return "the fault may show only where other packages are installed"
    lines = ((subject, line) for subject in job.suite.subjects for each in subject.logic for line in each.lines)
    if any(job.reach.exemption(*each) == "elsewhere" for each in lines):
        return "part of the change is for another platform or Python version"
    change, baseline = job.change, job.reach.baseline
    points = {each.subject.point(line) for each in logic for line in (each.entry, *each.lines) if line}
    for test, result in baseline.results.items():
        if result.outcome in ("skipped", "failed") and points.intersection(result.points):
            return f"`{baseline.names[test]}`, which runs it, does not pass here"
    for file in change.files:
        named = _FOR_A_PYTHON.search(file.path) if is_test_side(change, file.path) else None
        if named and not is_here(f"3.{named[1]}+", baseline.target):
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
        if is_test_side(change, each.path) and any("assert_type(" in line for line in after - before):
            return "its test is for a type checker"
        if each.after and not is_test_side(change, each.path) and ".test_" in f".{each.name}":
            return f"`{each.name}` in {each.path} may test it elsewhere"
    new = {(each.path, each.name.rpartition(".")[2]) for each in touched_definitions(change)}
    changed = {file.head for file in change.files}
    for test, (path, _) in enumerate(baseline.places):
        name = re.split(r"::|\.", family(baseline.names[test]))[-1]
        if path in changed and not is_test_side(change, path) and (not path.endswith(".py") or (path, name) in new):
            return "its doctests cannot be parted from the code"
        if (path, name) in new and test in baseline.results and baseline.results[test].outcome in ("skipped", "failed"):
            return f"the new `{name}` does not pass here"
    return None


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
