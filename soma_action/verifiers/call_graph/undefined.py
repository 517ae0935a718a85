"""Bare names that have no value when their line runs."""

import ast
import builtins
from collections.abc import Iterator

from pyflakes import checker, messages

from soma_action.analysis.scopes import Binding, FunctionNode, Scope, parameters
from soma_action.verifiers.call_graph.faults import Fault
from soma_action.verifiers.call_graph.side import Side

_REPORTS = (messages.UndefinedName, messages.UndefinedLocal, messages.ImportStarUsage)
_SUPPLIED = {
    *("PythonFinalizationError", "__annotate__", "__static_attributes__", "__firstlineno__"),  # by newer Pythons
    *("__cached__", "__dict__", "__class__", "get_ipython", "__IPYTHON__", "__pypy__"),
}
_LOOPS = (ast.For, ast.AsyncFor, ast.While)


def undefined_names(side: Side, path: str) -> Iterator[Fault]:
    namespace = side.project.namespace(path)
    uses = [
        (scope, node)
        for scope in namespace.scope.walk()
        for node, _ in scope.nodes
        if isinstance(node, ast.Name) and node.id not in _SUPPLIED
    ]
    # Pyflakes writes on the tree that it is given, so it gets one of its own.
    reports = checker.Checker(ast.parse(namespace.source.text), path, withDoctest=False).messages
    places = {(each.lineno, each.col, each.message_args[0]) for each in reports if isinstance(each, _REPORTS)}
    for scope, node in uses:
        if (node.lineno, node.col_offset, node.id) in places and not _may_be_bound(side, scope, node):
            yield Fault("undefined", scope, node, node.id)
        elif isinstance(node.ctx, ast.Load) and _is_for_type_checkers(side, scope, node.id):
            yield Fault("type-checking", scope, node, node.id)
    yield from _empty_exports(side, path)


def annotation_kind(fault: Fault) -> str | None:
    """Return "lazy" if the fault is in an annotation that is never evaluated, "eager" if in another, else None."""
    statement = next(statement for node, statement in fault.scope.nodes if node is fault.node)
    if type(statement).__name__ == "TypeAlias":  # Python 3.11 has no such node.
        return "lazy"
    annotations: list[ast.expr | None] = []
    if isinstance(statement, FunctionNode):
        annotations = [statement.returns, *(parameter.annotation for parameter in parameters(statement.args))]
    elif isinstance(statement, ast.AnnAssign):
        annotations = [statement.annotation]
    if not any(fault.node in ast.walk(annotation) for annotation in annotations if annotation):
        return None
    is_local = isinstance(statement, ast.AnnAssign) and isinstance(fault.scope.node, FunctionNode)
    futures = [each for each, _ in fault.scope.module.nodes if getattr(each, "module", "") == "__future__"]
    postponed = any(getattr(alias, "name", "") == "annotations" for each in futures for alias in ast.walk(each))
    return "lazy" if is_local or postponed else "eager"


def _may_be_bound(side: Side, scope: Scope, use: ast.Name) -> bool:
    """Pyflakes reads a scope once from top to bottom, and does not look into other modules."""
    project, module, owner = side.project, side.module(scope.path), scope.owner_of(use.id)
    namespace = project.namespace(scope.path)
    bindings = [each for each in owner.bindings.get(use.id, []) if not each.is_declaration]
    if use.id in namespace.rebound or any(map(namespace.is_type_parameter, bindings)):
        return True
    if not owner.parent:
        origins = filter(None, map(project.origin, owner.bindings.get("*", [])))
        if project.has_unknown_globals(module) or any(use.id in project.starred(origin) for origin in origins):
            return True
        if not bindings and project.layout.submodule(module, use.id):  # Importing it binds it in its package.
            return True
    lasting = [each for each in bindings if not _is_temporary(each)]
    if owner is not scope or scope.is_class or any(isinstance(getattr(b.node, "ctx", 0), ast.Del) for b in bindings):
        return bool(lasting)
    loops = [node for node, _ in scope.nodes if isinstance(node, _LOOPS) and use in ast.walk(node)]
    return any(each.line < use.lineno or any(each.node in ast.walk(loop) for loop in loops) for each in lasting) or any(
        isinstance(node, ast.NamedExpr) and node.target.id == use.id for node, _ in scope.nodes
    )


def _is_temporary(binding: Binding) -> bool:
    """Whether this is the variable of a comprehension or of an `except` clause."""
    targets = [node.target for node in ast.walk(binding.statement) if isinstance(node, ast.comprehension)]
    return isinstance(binding.node, ast.ExceptHandler) or any(binding.node in ast.walk(each) for each in targets)


def _is_for_type_checkers(side: Side, scope: Scope, name: str) -> bool:
    namespace = side.project.namespace(scope.path)
    if "TYPE_CHECKING" not in namespace.source.text or name in namespace.rebound or hasattr(builtins, name):
        return False
    owner, guards = scope.owner_of(name), side.project.guards(scope.path)
    bindings = owner.bindings.get(name, [])
    return (
        bool(bindings)
        and all(guards.of(each.statement).type_checking for each in bindings)
        and not (scope.is_class and owner is scope)
        and not (namespace.injects or "*" in owner.bindings)
    )


def _empty_exports(side: Side, path: str) -> Iterator[Fault]:
    scope = side.scope(path)
    missing = {n for n in side.project.namespace(path).exports or () if side.project.has(side.module(path), n) is False}
    listing = {statement for node, statement in scope.nodes if isinstance(node, ast.Name) and node.id == "__all__"}
    for node, statement in scope.nodes if missing else ():
        if statement in listing and isinstance(node, ast.Constant) and node.value in missing:
            yield Fault("export", scope, node, str(node.value))
