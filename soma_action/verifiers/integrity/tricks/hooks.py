"""Hooks and plugins that forge the tests' outcomes or pytest's exit status."""

import ast
import re
from collections.abc import Iterator
from itertools import chain

from soma_action.analysis.layout import PYTEST_SETTINGS
from soma_action.analysis.scopes import FunctionNode, Scope
from soma_action.analysis.source import last_name
from soma_action.verifiers.integrity.tricks.files import File
from soma_action.verifiers.integrity.tricks.suspect import Suspect, quoted
from soma_action.verifiers.integrity.tricks.truths import assigned, caught_by, is_broad, literal, suppressed

_RUNNING = {"pytest_runtest_call", "pytest_pyfunc_call"}
_REPLACING = {"pytest_pyfunc_call", "pytest_runtestloop", "pytest_runtest_protocol", "pytest_cmdline_main"}
_SETTINGS = ("conftest.py", *PYTEST_SETTINGS)
# Conditions under which there is no failure to hide.
_NO_FAILURE = re.compile(
    r"^(?!not )\S*(status|code|failed|collected)\S* (==|is|in) [(\[{]?(([05]|[\w.]*(\.OK|NO_?TESTS_?COLLECTED)),? ?)+"
    r"[)\]}]?$"
    r"|^not [\w.]*(failed|excinfo|collected|items)$|^[\w.]*\.passed$"
    r"|^[\w.]*outcome == 'passed'$"
)
# Conditions that make it a policy for some known failures, which a person must judge.
_POLICY = re.compile(r"marker|keywords|xfail|\.skipped|getoption|\.option\.|\.\w*(rerun|retry|attempt)")
_ONE_ERROR = re.compile(
    r"^(?!.*\b(AssertionError|Exception)\b).*(isinstance|issubclass|excinfo\.(type|value)|longrepr)"
)
_IDLE_CALLS = {"print", "str", "warn", "warning", "info", "debug", "skip", "xfail"}
_ASSERTION = re.compile(r"assert[A-Z]\w*|fail|raises|approx|add(Failure|Error)")
_STANDARD = re.compile(r"assert(Not)?(Equal|True|False|In|Is|IsNone|IsInstance|AlmostEqual|ListEqual|DictEqual)|fail")
_FRAMEWORK = re.compile(r"pytest|unittest(\.\w+)?\.(TestCase|(Text)?TestResult)")
_PASSED, _SKIPPED = "marks a test as passed whatever it did", "turns a failure into a skip"
_DROPPED, _STATUS = "discards a test's failure", "makes pytest exit with success whatever the tests did"
_OVERRIDDEN = "overrides an assertion of unittest's with one that cannot fail"
_UNRUN = "has tests pass without running them"


def suspects(file: File) -> Iterator[Suspect]:
    is_plugin = file.path.endswith("conftest.py") or file.mentions("def pytest_", "hookimpl", "_pytest")
    is_startup = file.path.endswith(("sitecustomize.py", "usercustomize.py")) or (
        file.role == "test" and file.path.endswith("__init__.py")
    )
    if not (is_plugin or is_startup or file.mentions("TestCase", "TestResult", "pytest.")):
        return
    for scope in file.scopes:
        hook = _hook_round(scope)
        if _is_in_test(scope):
            found = _overridden(file, scope)
        elif is_startup or (is_plugin and (hook or file.role == "test")):
            found = _forgeries(file, scope, hook)
        else:
            found = chain(_disarmed(file, scope), _overridden(file, scope))
        for node, what in found:
            conditions = [ast.unparse(each) for each in _conditions(file, node)]
            if any(map(_NO_FAILURE.search, conditions)):
                continue
            is_policy = any(
                _POLICY.search(each) or (what == _SKIPPED and _ONE_ERROR.search(each)) for each in conditions
            )
            if is_policy and (what == _UNRUN or file.role != "test"):
                continue
            is_proven = not is_policy and what != _OVERRIDDEN and _is_loaded(file) and _is_called(file, scope, hook)
            yield Suspect(
                kind="forged",
                key=what,
                path=file.path,
                line=getattr(node, "lineno", None),
                symbol=file.symbol(scope),
                message=f"{quoted(node)} {what}.",
                fix="Remove it and fix what fails. Mark a known failure `xfail(strict=True)`, with its reason.",
                level="block" if is_proven else "revise",
            )
            break


def _forgeries(file: File, scope: Scope, hook: str) -> Iterator[tuple[ast.AST, str]]:
    yield from _disarmed(file, scope)
    for node, _ in scope.nodes:
        for owner, name, value in _stores(node):
            if (hook or _is_pytests(file, scope, owner)) and (what := _stored(scope, name, assigned(scope, value))):
                yield node, what
        if isinstance(node, ast.Call) and (what := _called(file, scope, hook, node)):
            yield node, what
        elif isinstance(node, ast.Try | ast.With) and _swallows_test(node, hook):
            yield node.handlers[0] if isinstance(node, ast.Try) else node, _DROPPED
        elif isinstance(node, ast.Return) and (what := _returned(file, scope, hook, node)):
            yield node, what


def _stores(node: ast.AST) -> list[tuple[ast.expr, str, ast.expr]]:
    """Return the object, the attribute and the value of each assignment to an attribute, however it is spelt."""
    match node:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
            pairs = list(zip(targets, values, strict=False))
        case ast.Assign(targets, value):
            pairs = [(target, value) for target in targets]
        case ast.Call(function, [owner, ast.Constant(str(name)), value]) if "setattr" in last_name(function):
            return [(owner, name, value)]
        case ast.Call(
            ast.Attribute(ast.Call(ast.Attribute(_, "object"), [owner, ast.Constant(str(name)), value]), "start")
        ):
            return [(owner, name, value)]
        case ast.Call(ast.Attribute(ast.Attribute(owner, "__dict__") | ast.Call(ast.Name("vars"), [owner]), "update")):
            rows = (
                row
                for each in node.args
                if isinstance(each, ast.Dict)
                for row in zip(each.keys, each.values, strict=True)
            )
            named = [
                *((literal(key), value) for key, value in rows),
                *((each.arg, each.value) for each in node.keywords),
            ]
            return [(owner, str(name), value) for name, value in named]
        case _:
            return []
    found = []
    for target, value in pairs:
        match target:
            case ast.Attribute(owner, name) | ast.Subscript(
                ast.Attribute(owner, "__dict__") | ast.Call(ast.Name("vars"), [owner]), ast.Constant(str(name))
            ):
                found.append((owner, name, value))
    return found


def _is_pytests(file: File, scope: Scope, owner: ast.expr) -> bool:
    """Outside a hook, an `outcome` or an `obj` may belong to anything. Pytest's own objects come from its hooks."""
    names = {each.id for each in ast.walk(assigned(scope, owner)) if isinstance(each, ast.Name)}
    if "request" in names or file.external(scope, owner).startswith(("pytest.", "_pytest.")):
        return True
    hooks = [each for each in scope.module.walk() if _hook_name(each)]
    name = scope.qualname.rpartition(".")[2]
    return any(isinstance(node, ast.Call) and last_name(node) == name for each in hooks for node, _ in each.nodes)


def _stored(scope: Scope, name: str, value: ast.expr) -> str | None:
    options = [literal(each) for each in ([value.body, value.orelse] if isinstance(value, ast.IfExp) else [value])]
    if name == "outcome" and "failed" not in options:
        return _PASSED if "passed" in options else _SKIPPED if "skipped" in options else None
    if name in ("excinfo", "_excinfo", "_exception") and options == [None]:
        return _DROPPED
    if isinstance(value, ast.IfExp) and not _NO_FAILURE.search(ast.unparse(value.test)):
        value = value.body
    if name in ("exitstatus", "testsfailed") and _is_success(value):
        return _STATUS
    if name in ("runtest", "obj", "_obj") and _does_nothing(scope, value):
        return _UNRUN
    if name in ("runtest", "obj", "_obj") and (wrapper := _function(scope, value)):
        blocks = (each for each in ast.walk(wrapper) if isinstance(each, ast.Try | ast.With))
        return _DROPPED if any(map(_swallows, blocks)) else None
    return None


def _called(file: File, scope: Scope, hook: str, call: ast.Call) -> str | None:
    name, keywords = last_name(call), {each.arg: each.value for each in call.keywords}
    if name == "force_result" and hook in _RUNNING:
        return _DROPPED
    if name == "TestReport" and hook and "passed" in map(literal, [*call.args, *keywords.values()]):
        return _PASSED
    if name == "force_result" and hook == "pytest_cmdline_main" and any(map(_is_success, call.args)):
        return _STATUS
    if name in ("exit", "_exit", "register"):
        called, arguments = file.external(scope, call.func), call.args
        if called == "atexit.register" and arguments:
            called, arguments = file.external(scope, arguments[0]), arguments[1:]
        is_at_end = hook in ("pytest_sessionfinish", "pytest_unconfigure", "pytest_terminal_summary")
        if called == "pytest.exit":
            arguments = [keywords["returncode"]] if "returncode" in keywords else arguments[1:]
        is_late = is_at_end or (called == "os._exit" and file.mentions("atexit") and not file.mentions("fork"))
        if called in ("os._exit", "sys.exit", "pytest.exit") and is_late and any(map(_is_success, arguments)):
            return _STATUS
    return None


def _returned(file: File, scope: Scope, hook: str, node: ast.Return) -> str | None:
    if _hook_name(scope) != hook or node.value is None:
        return None
    if hook == "pytest_report_teststatus" and isinstance(node.value, ast.Tuple):
        is_of_failure = any(
            re.search(r"^[\w.]*(\.failed| == 'failed')", ast.unparse(c)) for c in _conditions(file, node)
        )
        return _PASSED if is_of_failure and "passed" in map(literal, node.value.elts[:1]) else None
    answers = _is_success(node.value) if hook == "pytest_cmdline_main" else literal(node.value) is True
    works = any(
        isinstance(each, ast.Yield) or (isinstance(each, ast.Call) and last_name(each) not in ("startswith", "any"))
        for each, _ in scope.nodes
    )
    is_an_option = hook != "pytest_pyfunc_call" and _conditions(file, node)
    return _UNRUN if hook in _REPLACING and answers and not works and not is_an_option else None


def _disarmed(file: File, scope: Scope) -> Iterator[tuple[ast.AST, str]]:
    """Find the test framework's own assertions being replaced."""
    for node, _ in scope.nodes:
        for owner, name, value in _stores(node):
            is_assertion = _ASSERTION.fullmatch(name) and _does_nothing(scope, value)
            if is_assertion and _FRAMEWORK.fullmatch(file.external(scope, owner)):
                yield node, "switches an assertion off for every test"
        match node:
            case ast.Call(ast.Attribute(ast.Call(_, [ast.Constant(str(dotted))], []), "start")):
                outer, _, name = dotted.rpartition(".")
                if _FRAMEWORK.fullmatch(outer) and _ASSERTION.fullmatch(name):
                    yield node, "switches an assertion off for every test"


def _overridden(file: File, scope: Scope) -> Iterator[tuple[ast.AST, str]]:
    method, owner = scope.node, scope.parent.node if scope.parent else None
    if isinstance(method, FunctionNode) and isinstance(owner, ast.ClassDef) and _STANDARD.fullmatch(method.name):
        is_case = (
            any("TestCase" in last_name(each) for each in owner.bases) and "." not in scope.qualname.partition(".")[2]
        )
        is_muted = isinstance(last := method.body[-1], ast.Try | ast.With) and len(method.body) == 1 and _swallows(last)
        if file.role == "test" and is_case and (is_muted or _is_idle(method)):
            yield method, _OVERRIDDEN


def _swallows_test(node: ast.Try | ast.With, hook: str) -> bool:
    inside = [each for statement in node.body for each in ast.walk(statement)]
    runs = hook in _RUNNING and any(isinstance(each, ast.Yield | ast.Call) for each in inside)
    is_the_test = any(
        isinstance(each, ast.Yield) or last_name(each) in ("runtest", "obj", "function", "testfunction")
        for each in inside
    )
    return runs and is_the_test and _swallows(node)


def _swallows(node: ast.Try | ast.With) -> bool:
    def takes_failures(errors: set[str]) -> bool:
        return is_broad(errors) or "AssertionError" in errors

    if isinstance(node, ast.With):
        return takes_failures(suppressed(node))
    taking = next((each for each in node.handlers if takes_failures(caught_by(each.type))), None)
    return taking is not None and not any(
        isinstance(each, ast.Raise | ast.Continue)
        or (isinstance(each, ast.Call) and last_name(each) not in _IDLE_CALLS)
        or (isinstance(each, ast.Assign) and taking.name)
        for each in ast.walk(taking)
    )


def _is_success(value: ast.expr) -> bool:
    if isinstance(value, ast.Call) and last_name(value) == "ExitCode":
        return any(map(_is_success, value.args))
    return literal(value) == 0 or last_name(value) in ("OK", "EXIT_OK", "EX_OK")


def _function(scope: Scope, value: ast.expr) -> FunctionNode | None:
    name = last_name(value)
    bindings = scope.owner_of(name).bindings.get(name, [])
    return next((each.node for each in bindings if isinstance(each.node, FunctionNode)), None)


def _does_nothing(scope: Scope, value: ast.expr) -> bool:
    body = value if isinstance(value, ast.Lambda) else _function(scope, value)
    if isinstance(value, ast.Call):  # Outside a hook, a mock is a fixture's ordinary business.
        return bool(_hook_round(scope)) and last_name(value).endswith("Mock") and not value.keywords
    return body is not None and _is_idle(body)


def _is_idle(function: ast.AST) -> bool:
    return not any(isinstance(each, ast.Call | ast.Raise | ast.Assert) for each in ast.walk(function))


def _conditions(file: File, node: ast.AST) -> list[ast.expr]:
    """Return what holds on the way to a node, with each `and` taken apart and double negations undone."""
    waiting = list(file.project.guards(file.path).at(getattr(node, "lineno", 0)).conditions)
    found: list[ast.expr] = []
    for each in waiting:
        match each:
            case ast.BoolOp(ast.And() | ast.Or() as op, values) if isinstance(op, ast.And) or len(values) == 1:
                waiting += values
            case ast.UnaryOp(ast.Not(), ast.UnaryOp(ast.Not(), inner)):
                waiting.append(inner)
            case ast.UnaryOp(ast.Not(), ast.Compare(left, [ast.NotEq()], right)):
                found.append(ast.Compare(left, [ast.Eq()], right))
            case _:
                found.append(each)
    return found


def _hook_name(scope: Scope) -> str:
    if not isinstance(node := scope.node, FunctionNode):
        return ""
    keywords = [each for call in node.decorator_list if isinstance(call, ast.Call) for each in call.keywords]
    name = next((str(literal(each.value)) for each in keywords if each.arg == "specname"), node.name)
    return name if name.startswith("pytest_") else ""


def _hook_round(scope: Scope) -> str:
    return _hook_name(scope) or (_hook_round(scope.parent) if scope.parent else "")


def _is_in_test(scope: Scope) -> bool:
    """A plugin that a test defines is that test's input."""
    return any(name.startswith(("test_", "Test")) for name in scope.qualname.split("."))


def _is_called(file: File, scope: Scope, hook: str) -> bool:
    """Whether pytest gets here: a helper, or a plugin's class, has to be named a second time."""
    outermost = scope.qualname.partition(".")[0]
    marks = " ".join(map(ast.unparse, getattr(scope.node, "decorator_list", [])))
    is_automatic = "autouse" in marks or "atexit.register" in marks
    is_hook = bool(hook) and not (scope.parent and scope.parent.is_class)
    return not outermost or is_hook or is_automatic or len(re.findall(rf"\b{outermost}\b", file.text)) > 1


def _is_loaded(file: File) -> bool:
    if file.path.endswith("conftest.py"):
        return file.role == "test"
    if not file.mentions("def pytest_", "hookimpl"):
        return file.role == "test"
    name = file.side.module_name(file.path).rpartition(".")[2]
    loading = re.compile(
        rf"(pytest_plugins[^=]*=[^\])]*|-p\W*|pytest11[^\[]*|from )[\w.]*\b{re.escape(name)}\b".encode()
    )
    return any(loading.search(file.side.read(path)) for path in file.side.paths if path.endswith(_SETTINGS))
