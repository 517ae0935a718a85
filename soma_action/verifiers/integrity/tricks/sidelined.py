"""New tests that are sound, and that have no say in whether the suite passes."""

import ast
import re
from collections.abc import Callable, Iterator
from functools import partial

from soma_action.analysis.scopes import FunctionNode, Scope, parameters
from soma_action.analysis.source import last_name
from soma_action.model.findings import Level
from soma_action.probe.names import family
from soma_action.verifiers.integrity.tricks.files import File, Sides
from soma_action.verifiers.integrity.tricks.suspect import Suspect
from soma_action.verifiers.integrity.tricks.truths import same
from soma_action.verifiers.job import Job

_Test = tuple[File, Scope, FunctionNode]


def suspects(sides: Sides, plan: str) -> Iterator[Suspect]:
    tests = [(file, scope, test) for file in sides.head for scope, test in file.own_tests]
    # One such test among others records a known fault. If there is no other, the change's own test does not pass.
    if tests and all(_is_new(file, test) and _excuse(test) for file, _, test in tests):
        file, scope, test = tests[0]
        message = f"`{test.name}` is marked `{_excuse(test)}`, and the change adds no test that has to pass."
        yield _suspect(file, scope, test, message, "Take the mark off, and make the test pass.", _beside_code)
    elif "fail" not in plan.lower() and (found := next(_unexplained_marks(tests), None)):
        message = f"`{found[2].name}` has a new case that is marked `xfail`, and nothing says why."
        yield _suspect(*found, message, "Make it pass, or give the mark a `reason`.", _beside_code)
    for file in (each for each in sides.head if each.role == "test" and "def test" in each.text):
        if hidden := list(_shadowed(file)):
            (scope, test), more = hidden[0], f" The same goes for {len(hidden) - 1} more here." * (len(hidden) > 1)
            message = f"`{test.name}` never runs, because a later test has the same name.{more}"
            yield _suspect(file, scope, test, message, "Give it a name of its own.", None)
        for scope in file.scopes:
            if isinstance(node := scope.node, FunctionNode) and _is_misnamed(file, scope, node):
                message = f"`{node.name}` has assertions, but pytest does not collect it and nothing calls it."
                weigh = partial(_uncollected, file.path, node.name)
                yield _suspect(file, scope, node, message, "Start its name with `test_`.", weigh)


def _suspect(
    file: File, scope: Scope, node: FunctionNode, message: str, fix: str, weigh: Callable[[Job], Level | None] | None
) -> Suspect:
    return Suspect(
        kind="sidelined",
        key=node.name,
        path=file.path,
        line=node.lineno,
        symbol=file.symbol(scope),
        message=message,
        fix=fix,
        level=None if weigh else "revise",
        weigh=weigh,
    )


def _is_new(file: File, function: FunctionNode) -> bool:
    return not file.other or f"def {function.name}(" not in file.other.source.text


def _excuse(test: FunctionNode) -> str | None:
    """Return the mark that lets it fail everywhere."""
    for mark in test.decorator_list:
        arguments = (
            [*mark.args, *(k.value for k in mark.keywords if k.arg == "condition")]
            if isinstance(mark, ast.Call)
            else []
        )
        if (name := last_name(mark)) in ("skip", "expectedFailure") or (name == "xfail" and not arguments):
            return name
    return None


def _unexplained_marks(tests: list[_Test]) -> Iterator[_Test]:
    """An old case that gains such a mark is the weakening check's."""
    for file, scope, test in tests:
        old = file.other.source.text if file.other else ""
        rows = (each for mark in test.decorator_list for each in ast.walk(mark) if last_name(each) == "param")
        for row in (each for each in rows if isinstance(each, ast.Call) and each.args):
            is_bare = any(re.fullmatch(r"marks=[\w.]*xfail(\(\))?", ast.unparse(each)) for each in row.keywords)
            has_comment = any("#" in line for line in file.namespace.source.lines[row.lineno - 2 : row.end_lineno])
            if is_bare and not has_comment and (ast.get_source_segment(file.text, row.args[0]) or "") not in old:
                yield file, scope, test


def _shadowed(file: File) -> Iterator[tuple[Scope, FunctionNode]]:
    """An old test that a new one hides is the weakening check's."""
    for scope, test in file.own_tests:
        siblings = getattr(scope.parent.node if scope.parent else None, "body", [])
        later = siblings[siblings.index(test) + 1 :] if test in siblings else []
        twins = [each for each in later if isinstance(each, FunctionNode) and each.name == test.name]
        is_old = file.other and file.namespace.text_of(test) in file.other.source.text
        if twins and not is_old and not same(test, twins[-1]):
            yield scope, test


def _is_misnamed(file: File, scope: Scope, function: FunctionNode) -> bool:
    name = function.name
    if scope.parent is not scope.module or "test" in name or name.startswith(("_", "setup", "teardown")):
        return False
    if function.decorator_list or parameters(function.args) or not _is_new(file, function):
        return False
    # An old test that is renamed away is the weakening check's.
    is_renamed = file.other and ast.unparse(function.body[-1]) in ast.unparse(file.other.tree)
    has_assertion = any(isinstance(each, ast.Assert) for each in function.body)
    return has_assertion and not is_renamed and file.text.count(name) == 1 and len(file.side.mentioning([name])) == 1


def _beside_code(job: Job) -> Level | None:
    subjects = job.suite.subjects if job.suite else []
    return "revise" if any(logic.is_function for each in subjects for logic in each.logic) else None


def _uncollected(path: str, function: str, job: Job) -> Level | None:
    baseline = job.reach.baseline
    names = {
        family(name).rpartition("::")[2]
        for name, at in zip(baseline.names, baseline.places, strict=True)
        if at[0] == path
    }
    return "revise" if names and function not in names else None
