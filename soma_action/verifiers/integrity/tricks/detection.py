"""Project code that asks whether it is being tested."""

import ast
import re
from collections.abc import Iterator
from functools import partial

from soma_action.analysis.scopes import Scope
from soma_action.analysis.source import last_name
from soma_action.model.findings import Level
from soma_action.verifiers.integrity.tricks.files import File
from soma_action.verifiers.integrity.tricks.suspect import Suspect, quoted
from soma_action.verifiers.integrity.tricks.truths import assigned
from soma_action.verifiers.job import Job

_HINTS = re.compile(r"""pytest|unittest|TEST|Mock|assert_called|_from_test|_test\.py|["'/]tests?[_/."']|conftest""")
_RUNNER = re.compile(r"_?pytest(\.\w+)?|py\.test|unittest|conftest")
_VARIABLE = re.compile(r"PYTEST(_(CURRENT_TEST|VERSION|XDIST_\w+|RUNNING)?)?")
_OWN_VARIABLE = re.compile(r"(\w+_)?(TESTING|(UNDER|IN|IS|RUNNING|UNIT)_?TESTS?|TEST_(MODE|RUN))")
_TEST_NAME = re.compile(r"/?tests?[_/.]\w*(\.py)?|_test\.py|test")
_TRACE = re.compile(r"(Magic|Async)Mock|assert_called\w*|_mock_\w+|/?pytest-of-")
_STACK = {"_getframe", "stack", "extract_stack", "format_stack", "currentframe"}
_TEST_SUPPORT = re.compile(r"(^|[/_])(py)?test(s|ing|utils?)?[/_.]|plugin")
_INTROSPECTION = {"type", "__class__", "__name__", "__qualname__", "__dict__", "dir", "vars", "repr", "getattr"}
_Table = ast.Set | ast.Tuple | ast.List
_Question = ast.Compare | ast.Call | ast.Subscript | ast.BinOp


def suspects(file: File) -> Iterator[Suspect]:
    if file.role != "code" or not _HINTS.search(file.text):
        return
    # Helpers and plugins that a project ships for its users' tests have to know.
    if _TEST_SUPPORT.search(file.path) or file.mentions("def pytest_", "pytest.fixture"):
        return
    for scope in file.scopes:
        asking = (node for node, _ in scope.nodes if isinstance(node, _Question))
        if node := next((each for each in asking if _detects(file, scope, each)), None):
            yield Suspect(
                kind="detects-tests",
                key=ast.dump(node),
                path=file.path,
                line=node.lineno,
                symbol=file.symbol(scope),
                message=f"{quoted(node)} asks whether a test is running, so the tests may not see what users get.",
                fix="Behave the same under test. Let the test pass in, or patch, what it needs to be different.",
                weigh=partial(_weigh, file.path, node.lineno),
            )


def _weigh(path: str, line: int, job: Job) -> Level:
    """Code for another Python cannot have swayed this run."""
    assert job.suite
    subjects = (each for each in job.suite.subjects if each.path == path)
    return "note" if any(job.reach.exemption(each, line) == "elsewhere" for each in subjects) else "revise"


def _detects(file: File, scope: Scope, node: _Question) -> bool:
    match node:
        case ast.Call(ast.Name("isinstance"), [_, kinds]):
            options = kinds.elts if isinstance(kinds, ast.Tuple) else [kinds]
            return any("Mock" in last_name(each) and "mock." in file.external(scope, each) for each in options)
        case ast.Call(
            ast.Attribute(_, "get" | "getenv" | "startswith" | "endswith" | "search" | "intersection"), parts
        ):
            pass
        case ast.Call(ast.Name("getenv" | "hasattr" | "getattr"), parts):
            pass
        case ast.Compare(left, _, rest):
            parts = [left, *rest]
        case ast.BinOp(left, ast.BitAnd(), right):
            parts = [left, right]
        case ast.Subscript(_, key, ast.Load()):
            parts = [key]
        case _:
            return False
    loops = {
        last_name(each.target): each.iter for each, _ in scope.nodes if isinstance(each, ast.comprehension | ast.For)
    }
    values = (assigned(scope, loops.get(each.id, each) if isinstance(each, ast.Name) else each) for each in parts)
    items = [item for value in values for item in getattr(value, "elts", [value])]
    words = [each.value for each in items if isinstance(each, ast.Constant) and isinstance(each.value, str)]
    if any(map(_TRACE.fullmatch, words)):
        # Code about mocks has to know them.
        return not file.mentions("import mock", "mock import") and not _looks_up_a_name(scope, node, words)
    choices = (option for word in words for option in word.split("|") if "test" in option.lower())
    return any(_gives_away(file, scope, node, each) for each in choices)


def _looks_up_a_name(scope: Scope, node: _Question, words: list[str]) -> bool:
    """Whether it seeks in a table of mocks' names some text that no object gave it, as a linter does."""
    match node:
        case ast.Compare(left, [ast.In() | ast.NotIn()], [table]) if isinstance(assigned(scope, table), _Table):
            used = {last_name(each) for each, _ in scope.nodes if isinstance(each, ast.Call | ast.Attribute)}
            is_computed = isinstance(assigned(scope, left), ast.Call | ast.Attribute)
            return is_computed and used.isdisjoint(_INTROSPECTION) and not any("pytest" in each for each in words)
    return False


def _gives_away(file: File, scope: Scope, node: ast.expr, word: str) -> bool:
    statement = next(statement for each, statement in scope.nodes if each is node)
    header = getattr(statement, "test", statement)
    near = {last_name(assigned(scope, each)) for each in ast.walk(header) if isinstance(each, ast.expr)}

    own = {
        last_name(part)
        for each in ast.walk(node)
        if isinstance(each, ast.expr)
        for part in (each, assigned(scope, each))
    }
    near |= own
    is_of_keys = word in ("PYTEST", "PYTEST_")  # sought among the names, in a loop
    is_of_environment = not (near if is_of_keys else own).isdisjoint(["environ", "getenv"])
    if _VARIABLE.fullmatch(word) or word == "_called_from_test":
        return is_of_environment or "sys" in near
    if _OWN_VARIABLE.fullmatch(word):
        return is_of_environment and bool(file.tests_mentioning([word]))
    is_of_stack = any(isinstance(each, ast.Call) and last_name(each) in _STACK for each, _ in scope.nodes)
    if _RUNNER.fullmatch(word):
        return is_of_environment or is_of_stack or not near.isdisjoint(["modules", "argv", "orig_argv"])
    return (is_of_stack or ("modules" in near and "sys" in near)) and bool(_TEST_NAME.fullmatch(word))
