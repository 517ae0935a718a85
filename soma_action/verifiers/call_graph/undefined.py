"""Bare names that have no value when their line runs."""

import ast
import builtins
from collections.abc import Iterator

from soma_action.analysis.project import MODULE_ATTRIBUTES
from soma_action.analysis.scopes import Binding, Scope
from soma_action.verifiers.call_graph.annotations import is_evaluated
from soma_action.verifiers.call_graph.faults import Fault
from soma_action.verifiers.call_graph.side import Side

_SUPPLIED = {
    *dir(builtins),
    *MODULE_ATTRIBUTES,
    *("__annotate__", "__static_attributes__", "__firstlineno__"),
    *("frozendict", "sentinel", "ImportCycleError", "__lazy_import__"),  # by Python 3.15
    *("WindowsError", "__qualname__", "get_ipython", "__IPYTHON__"),
} - {"_"}
_LOOPS = (ast.For, ast.AsyncFor, ast.While)


def undefined_names(side: Side, path: str, scopes: list[Scope]) -> Iterator[Fault]:
    suspects = []
    for_checkers = _type_checking_globals(side, path)
    for scope in scopes:
        for node, statement in scope.nodes:
            if not isinstance(node, ast.Name) or (node.id in _SUPPLIED and node.id not in scope.bindings):
                continue
            if isinstance(node.ctx, ast.Load) and node.id in for_checkers and not scope.owner_of(node.id).parent:
                if is_evaluated(side, scope, node, statement):
                    yield Fault("type-checking", scope, node, node.id)
            elif _is_read(node, statement) and not _may_be_bound(side, scope, node, statement):
                suspects.append(
                    Fault("undefined", scope, node, node.id, harmless=not is_evaluated(side, scope, node, statement))
                )
    places = _pyflakes_places(side, path) if suspects else set()
    yield from (fault for fault in suspects if (fault.line, fault.node.col_offset) in places)
    yield from _empty_exports(side, path)


def _pyflakes_places(side: Side, path: str) -> set[tuple[int, int]]:
    """Pyflakes knows the finer rules of scope, but it is slow, so it is asked only to confirm."""
    from pyflakes import checker, messages

    tree = ast.parse(side.snapshot.source(path).text)  # It writes on the tree, so it gets one of its own.
    reports = checker.Checker(tree, path, withDoctest=False).messages
    kinds = (messages.UndefinedName, messages.UndefinedLocal, messages.ImportStarUsage)
    return {(report.lineno, report.col) for report in reports if isinstance(report, kinds)}


def _is_read(name: ast.Name, statement: ast.AST) -> bool:
    return isinstance(name.ctx, ast.Load) or (isinstance(statement, ast.AugAssign) and statement.target is name)


def _may_be_bound(side: Side, scope: Scope, use: ast.Name, statement: ast.AST) -> bool:
    owner, namespace = scope.owner_of(use.id), side.project.namespace(scope.path)
    bindings = owner.bindings.get(use.id, [])
    if any(_reaches(each, scope, use, statement) for each in bindings):
        return True
    if use.id in namespace.rebound:
        return True
    if scope.is_class and scope.parent and bindings:  # A class body falls back on what is round it.
        return use.id in _SUPPLIED or _may_be_bound(side, scope.parent, use, statement)
    return not owner.parent and (use.id in _SUPPLIED or _may_be_global(side, owner, use.id))


def _reaches(binding: Binding, scope: Scope, use: ast.Name, statement: ast.AST) -> bool:
    """Whether a binding may give its value to a use."""
    node = binding.node
    if isinstance(node, ast.ExceptHandler):
        return node.lineno <= use.lineno <= (node.end_lineno or 0)
    if isinstance(getattr(node, "ctx", None), ast.Del) or isinstance(binding.statement, ast.AugAssign):
        return node not in (getattr(binding.statement, "target", None), *getattr(binding.statement, "targets", ()))
    if binding.is_declaration and isinstance(node, ast.Name):
        return False
    if node in binding.scope.comprehension_variables:
        return binding.statement is statement or binding.scope is not scope
    if binding.scope is not scope or isinstance(node, ast.arg):
        return True
    if binding.statement is not statement and binding.line <= use.lineno:
        return True
    if binding.statement is statement and not binding.value:
        return True
    loops = (each for each, _ in scope.nodes if isinstance(each, _LOOPS))
    return any(loop.lineno <= use.lineno <= binding.line <= (loop.end_lineno or 0) for loop in loops)


def _may_be_global(side: Side, scope: Scope, name: str) -> bool:
    project, module = side.project, side.module(scope.path)
    origins = filter(None, map(project.origin, scope.bindings.get("*", [])))
    return (
        project.has_unknown_globals(module)
        or any(name in project.starred(origin) for origin in origins)
        or bool(project.layout.submodule(module, name))  # Importing a module binds it in its package.
    )


def _type_checking_globals(side: Side, path: str) -> set[str]:
    """Return the globals that only a type checker sees defined."""
    namespace = side.project.namespace(path)
    if "TYPE_CHECKING" not in namespace.source.text:
        return set()
    guards, bindings = side.project.guards(path), namespace.scope.bindings
    names = {name for name, found in bindings.items() if all(guards.of(each.statement).type_checking for each in found)}
    return {
        name for name in names - _SUPPLIED - set(namespace.rebound) if not _may_be_global(side, namespace.scope, name)
    }


def _empty_exports(side: Side, path: str) -> Iterator[Fault]:
    scope, module = side.scope(path), side.module(path)
    exports = side.project.namespace(path).exports or ()
    missing = {name for name in exports if name not in scope.bindings and side.project.has(module, name) is False}
    listing = {statement for node, statement in scope.nodes if isinstance(node, ast.Name) and node.id == "__all__"}
    for node, statement in scope.nodes if missing else ():
        if statement in listing and isinstance(node, ast.Constant) and node.value in missing:
            yield Fault("export", scope, node, str(node.value))
