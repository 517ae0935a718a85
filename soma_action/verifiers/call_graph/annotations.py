"""Which annotations are evaluated when their statement runs."""

import ast
import re

from soma_action.analysis.scopes import FunctionNode, Scope, parameters
from soma_action.verifiers.call_graph.side import Side


def is_evaluated(side: Side, scope: Scope, name: ast.expr, statement: ast.AST) -> bool:
    """Whether a name is looked up when its statement runs, which many annotations are not."""
    if isinstance(statement, FunctionNode):
        annotations = [statement.returns, *(parameter.annotation for parameter in parameters(statement.args))]
    elif isinstance(statement, ast.AnnAssign):
        annotations = [statement.annotation]
    else:
        return type(statement).__name__ != "TypeAlias"  # Python 3.11 has no such node.
    if not any(name in ast.walk(annotation) for annotation in annotations if annotation):
        return True
    is_local = isinstance(statement, ast.AnnAssign) and isinstance(scope.node, FunctionNode)
    return not (is_local or _postpones(side, scope.path) or _needs_lazy_python(side, scope.path))


def _postpones(side: Side, path: str) -> bool:
    statements = side.project.namespace(path).tree.body
    futures = [each for each in statements if isinstance(each, ast.ImportFrom) and each.module == "__future__"]
    return any(alias.name == "annotations" for each in futures for alias in each.names)


def _needs_lazy_python(side: Side, path: str) -> bool:
    """From Python 3.14 on, an annotation is evaluated only when something asks for it."""
    from packaging.specifiers import SpecifierSet

    from soma_action.analysis.manifests import Manifests

    manifests = Manifests(side.snapshot).enclosing(path)
    if required := next((each.requires_python for each in manifests if each.requires_python), None):
        return not any(SpecifierSet(required).filter(f"3.{minor}.99" for minor in range(14)))
    pinned = side.snapshot.read(".python-version") if ".python-version" in side.snapshot.paths else b""
    return bool(re.match(rb"\D*3\.(1[4-9]|[2-9]\d)", pinned))
