"""Find what a test replaces, and for which of its lines."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from soma_action.analysis.layout import Module
from soma_action.analysis.project import Definition, External
from soma_action.analysis.scopes import FunctionNode, Scope, parameters
from soma_action.analysis.source import last_name
from soma_action.verifiers.integrity.tricks.files import File
from soma_action.verifiers.integrity.tricks.truths import assigned

_MOCKS = {"Mock", "MagicMock", "AsyncMock", "create_autospec"}


_TOOLS = re.compile(r"mock|fake|stub|patch|spy|^(self|request|tmp_?path|tmpdir|cap(sys|log|fd))$")
HERE = ast.Name("__name__")


@dataclass(frozen=True)
class Patch:
    node: ast.expr | ast.stmt
    owner: Definition | ast.expr
    """A module or a class, or the expression for an instance."""
    name: str
    lines: range
    handles: frozenset[str]
    """The variables that hold the mock."""


def patches_in(file: File, scope: Scope, test: FunctionNode) -> Iterator[Patch]:
    end = (test.end_lineno or 0) + 1
    arguments = frozenset(each.arg for each in parameters(test.args)) - {"self"}
    places: list[tuple[ast.AST, range, frozenset[str]]] = [
        (each, range(test.lineno, end), arguments) for each in test.decorator_list
    ]
    for node, statement in scope.nodes:
        if isinstance(node, ast.Call | ast.Assign) and isinstance(statement, ast.stmt):
            last = (statement.end_lineno or 0) + 1 if isinstance(statement, ast.With) else end
            bound = (name for name, found in scope.bindings.items() if any(b.statement is statement for b in found))
            given = {each.id for each in getattr(node, "args", [])[1:] if isinstance(each, ast.Name)}
            places.append((node, range(node.lineno, last), frozenset([*bound, *(given & scope.bindings.keys())])))
    # A fixture or a context manager of this file that patches does so for the whole test.
    entered = {last_name(node.context_expr) for node, _ in scope.nodes if isinstance(node, ast.withitem)}
    for name in sorted(arguments | entered):
        for binding in scope.module.bindings.get(name, []):
            if isinstance(binding.node, FunctionNode):
                calls = (each for each in ast.walk(binding.node) if isinstance(each, ast.Call))
                places += [(each, range(test.lineno, end), frozenset([name])) for each in calls]
    for node, lines, handles in places:
        if isinstance(node, ast.Call | ast.Assign) and (target := _target(file, scope, node)):
            yield Patch(node, *target, lines, handles)


def _target(file: File, scope: Scope, node: ast.Call | ast.Assign) -> tuple[Definition | ast.expr, str] | None:
    match node:
        case ast.Assign([ast.Attribute(owner, name)], value):
            is_local = any(isinstance(each.node, FunctionNode) for each in scope.bindings.get(last_name(value), []))
            is_function = isinstance(value, ast.Lambda) or (isinstance(value, ast.Name) and is_local)
            if not is_function and last_name(value) not in _MOCKS:
                return None
            return None if _delegates(scope, [value]) else _owned(file, scope, owner, name)
        case ast.Assign([ast.Name(name)], ast.Call(made)) if last_name(made) in _MOCKS:
            return _imported(file, scope, name)
        case ast.Call(ast.Attribute(_, "multiple"), [owner], [ast.keyword(str(name), value), *_]):
            return None if _delegates(scope, [value]) else _owned(file, scope, owner, name)
        case ast.Call(function, arguments, keywords) if last_name(function) in ("patch", "object", "setattr"):
            stand_ins = [*arguments[1:], *(each.value for each in keywords if each.arg != "return_value")]
            is_real = any(file.is_project_code(file.resolve(scope, each)) for each in arguments[1:][-1:])
            if is_real or any(each.arg == "wraps" for each in keywords) or _delegates(scope, stand_ins):
                return None
            match arguments:
                case [ast.Constant(str(dotted)), *_]:
                    path, _, name = dotted.rpartition(".")
                    found = _named(file, path)
                    if f"/{file.path}".endswith(f"/{path.replace('.', '/')}.py"):
                        return _imported(file, scope, name)
                    return (found, name) if found and _is_own(file, found, name) else None
                case [ast.JoinedStr([ast.FormattedValue(ast.Name("__name__")), ast.Constant(str(name))]), *_]:
                    return _imported(file, scope, name.lstrip("."))
                case [owner, ast.Constant(str(name)), *_]:
                    return _owned(file, scope, owner, name)
    return None


def _imported(file: File, scope: Scope, name: str) -> tuple[ast.expr, str] | None:
    """The test's own module has a name for project code, and that is what is replaced."""
    return (HERE, name) if file.is_project_code(file.project.lookup(scope.module, name)) else None


def _delegates(scope: Scope, stand_ins: list[ast.expr]) -> bool:
    """Whether a replacement may call the original, as a spy does."""
    for node in stand_ins:
        bindings = scope.owner_of(node.id).bindings.get(node.id, []) if isinstance(node, ast.Name) else []
        for part in ast.walk(bindings[0].value or bindings[0].node if bindings else node):
            if isinstance(part, ast.keyword) and part.arg == "wraps":
                return True
            called = part.func if isinstance(part, ast.Call) else None
            if isinstance(called, ast.Name) and isinstance(assigned(scope, called), ast.Attribute):
                return True
        if isinstance(assigned(scope, node), ast.Attribute) and "Mock" not in last_name(node):
            return True
    return False


def _named(file: File, dotted: str) -> Definition | None:
    if not dotted:
        return None
    outer, _, name = dotted.rpartition(".")
    module = file.project.find(dotted, file.path)
    owner = None if module else _named(file, outer)
    return module or (file.project.member(owner, name) if isinstance(owner, Module) else None)


def _owned(file: File, scope: Scope, owner: ast.expr, name: str) -> tuple[Definition | ast.expr, str] | None:
    found = file.resolve(scope, owner)
    if found and _is_own(file, found, name):
        return found, name
    made = assigned(scope, owner)
    is_instance = isinstance(made, ast.Call) and file.is_project_code(file.resolve(scope, made.func))
    is_attribute = isinstance(owner, ast.Attribute) and last_name(owner.value) == "self"
    return (owner, name) if is_instance or is_attribute or is_fixture(scope, owner) else None


def _is_own(file: File, owner: Definition, name: str) -> bool:
    is_imported = isinstance(owner, Module) and isinstance(file.project.member(owner, name), External | Module)
    return file.is_project_code(owner) and not is_imported


def is_fixture(scope: Scope, node: ast.expr) -> bool:
    """A parameter that is not pytest's or a mock is taken for an object of the project's."""
    bindings = scope.bindings.get(node.id, []) if isinstance(node, ast.Name) else []
    return any(isinstance(each.node, ast.arg) and not _TOOLS.search(each.name) for each in bindings)
