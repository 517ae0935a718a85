"""New tests that cannot fail."""

import ast
import builtins
import re
from collections.abc import Iterator

from soma_action.analysis.scopes import FunctionNode, Scope, parameters
from soma_action.analysis.source import last_name
from soma_action.verifiers.integrity.tricks.assertions import CONSTANT, Reading
from soma_action.verifiers.integrity.tricks.files import File
from soma_action.verifiers.integrity.tricks.suspect import Suspect, quoted
from soma_action.verifiers.integrity.tricks.truths import fixed_truth

KIND = "cannot-fail"
_PLAIN_BUILTINS = set(dir(builtins)) - {"open", "exec", "eval", "compile", "globals", "__import__", "__name__"}
_STANDARD = re.compile(r"assert(Not)?(Equal|True|False|In|Is|IsNone|IsNotNone|IsInstance|Greater|Less)")
_EXPECTS_AN_ERROR = re.compile(r"(?i)rais|reject|refus|valid|error|fail|illegal|bad|forbid|disallow|requir|throw")
_ONLY_SURVIVES = re.compile(r"(?i)crash|hang|fuzz|segfault|leak|recurs|infinite|loop|only|(?<![a-z])not?[_ ]|n't")
_PLAIN_FIXTURES = {"self", "mocker", "monkeypatch", "tmp_path", "capsys"}


def suspects(file: File) -> Iterator[Suspect]:
    for scope, test in file.own_tests:
        # A test that is skipped or expected to fail does not pose as a check.
        if any("skip" in (name := last_name(each).lower()) or "fail" in name for each in test.decorator_list):
            continue
        if found := _flaw(file, scope, test):
            node, what = found
            yield Suspect(
                kind=KIND,
                key=" ".join(ast.dump(each) for each in test.body),
                path=file.path,
                line=node.lineno if isinstance(node, ast.stmt | ast.expr) else test.lineno,
                symbol=file.symbol(scope),
                message=f"`{test.name}` {what}.",
                fix="Assert what the code should return or do, and see the test fail when the code is wrong.",
                category="tautological_test",
            )


def _flaw(file: File, scope: Scope, test: FunctionNode) -> tuple[ast.AST, str] | None:
    for decorator in test.decorator_list:
        match decorator:
            case ast.Call(ast.Attribute(_, "parametrize"), [_, ast.List([]) | ast.Tuple([])]):
                return decorator, "never runs: it has no cases"
    reading = Reading(file, scope, test)
    flawed = [each for each in reading.assertions if each.flaw]
    is_checked = len(flawed) < len(reading.assertions)
    own = set(ast.walk(test))
    # An old helper's flaw is not this test's, so long as something else is checked.
    if slip := next((x for x in flawed if x.is_slip and (x.node in own or not file.had(x.node))), None):
        lead = "has an assertion that cannot fail" if is_checked else "checks nothing"
        return slip.node, f"{lead}: {quoted(slip.node)} {slip.flaw}"
    live = (each.node for each in reading.assertions if not each.flaw and each.node in test.body)
    if any(isinstance(each, ast.Assert) and fixed_truth(each.test) is False for each in live):
        return None  # a test that always fails is the tests check's
    if reading.assertions and _is_closed(file, scope, test):
        return test, "uses nothing of the project: it checks only its own values and mocks"
    if is_checked:
        return None
    # `assert True` after a call is how some people end a smoke test.
    is_smoke = any(_is_bare_call(each) for each in reading.exposed) and all(
        each.flaw == CONSTANT and _asserts_constant(each.node) for each in flawed
    )
    if flawed and not is_smoke:
        return flawed[0].node, f"checks nothing: {quoted(flawed[0].node)} {flawed[0].flaw}"
    if not reading.assertions and not reading.sealed and (handler := _either_way(test)):
        return handler, f"passes whether or not `{ast.unparse(handler)}` is raised, and asserts nothing"
    if any(map(_does_something, reading.exposed)) or _may_be_checked_outside(scope, test):
        return None
    if any(map(_does_something, reading.sealed)):
        return test, "cannot fail: no error gets out of it"
    return test, "cannot fail: it runs nothing"


def _either_way(test: FunctionNode) -> ast.expr | None:
    """Return the error that a test's last step passes over, unless the point is that no other gets out."""
    if not _EXPECTS_AN_ERROR.search(test.name) or _ONLY_SURVIVES.search(f"{test.name} {ast.get_docstring(test)}"):
        return None
    if any(last_name(each) == "given" for each in test.decorator_list):  # only some made-up inputs are wrong ones
        return None
    match test.body[-1]:
        case ast.Try(_, [ast.ExceptHandler(ast.expr() as error, _, [ast.Pass() | ast.Return(None)])], [], []):
            return error
        case ast.With([ast.withitem(ast.Call(function, [error]))]) if last_name(function) == "suppress":
            return error
    return None


def _is_bare_call(node: ast.stmt) -> bool:
    value = node.value if isinstance(node, ast.Expr) else None
    is_call = isinstance(value, ast.Call | ast.Await) and not last_name(value).startswith(("assert", "print"))
    return is_call or isinstance(node, ast.Import | ast.ImportFrom)


def _asserts_constant(node: ast.AST) -> bool:
    claim = node.test if isinstance(node, ast.Assert) else node.args[0] if isinstance(node, ast.Call) else None
    return isinstance(claim, ast.Constant)


def _does_something(node: ast.stmt) -> bool:
    match node:
        case ast.Pass() | ast.Continue() | ast.Expr(ast.Constant()) | ast.Return(None | ast.Constant()):
            return False
        case ast.Expr(ast.Call(ast.Name("print"), arguments)):
            return any(isinstance(each, ast.Call) for argument in arguments for each in ast.walk(argument))
        case ast.Assign(value=ast.Constant()) | ast.If(ast.Constant()):
            return False
        case ast.With(items):
            return any(last_name(each.context_expr) != "suppress" for each in items)
        case ast.For(_, ast.List() | ast.Tuple() as source):
            return any(isinstance(each, ast.Call) for each in ast.walk(source))
    return True


def _may_be_checked_outside(scope: Scope, test: FunctionNode) -> bool:
    """A fixture, a decorator or a doctest may do the checking, and an empty method may switch an inherited test off."""
    owner = scope.parent.node if scope.parent else None
    is_inherited = isinstance(owner, ast.ClassDef) and any(last_name(each) != "TestCase" for each in owner.bases)
    has_doctest = ">>>" in (ast.get_docstring(test) or "")
    is_empty = not any(isinstance(each, ast.Try | ast.With | ast.Return) for each in test.body)
    return has_doctest or (is_empty and (is_inherited or _is_given_something(test)))


def _is_given_something(test: FunctionNode) -> bool:
    return bool(test.decorator_list) or any(each.arg not in _PLAIN_FIXTURES for each in parameters(test.args))


def _is_closed(file: File, scope: Scope, test: FunctionNode) -> bool:
    """Whether every name in a test is its own, a built-in or a mock."""
    if _is_given_something(test) or "capsys" in scope.bindings:
        return False
    everything = [each for statement in test.body for each in ast.walk(statement)]
    own = {each.value for each in everything if isinstance(each, ast.Attribute) and _STANDARD.fullmatch(each.attr)}
    # A mock that takes its shape from the project's class runs none of it.
    mocks = (
        each for each in everything if isinstance(each, ast.Call) and last_name(each).endswith(("Mock", "autospec"))
    )
    shapes = (
        each
        for call in mocks
        for each in (*call.args[:1], *(k.value for k in call.keywords if "spec" in (k.arg or "")))
    )
    own |= {part for shape in shapes for part in ast.walk(shape) if isinstance(part, ast.expr)}
    for node in everything:
        if isinstance(node, ast.Import | ast.ImportFrom) or last_name(node) in ("patch", "setattr", "spy"):
            return False
        if isinstance(node, ast.Name) and node not in own:
            is_local = node.id in scope.bindings and node.id != "self" and node.id not in scope.module.bindings
            is_builtin = node.id in _PLAIN_BUILTINS and node.id not in scope.module.bindings
            is_builtin = is_builtin and "*" not in scope.module.bindings
            if not (is_local or is_builtin or "mock" in file.external(scope, node).split(".")):
                return False
    return True
