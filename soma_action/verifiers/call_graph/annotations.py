"""Which annotations are evaluated when their statement runs."""

import ast

from soma_action.analysis.scopes import FunctionNode, Scope, parameters
from soma_action.verifiers.call_graph.side import Side


def is_evaluated(side: Side, scope: Scope, name: ast.expr, statement: ast.AST) -> bool:
    """Whether a name is looked up when its statement runs, which many annotations are not."""
    if isinstance(statement, FunctionNode):
        annotations = [statement.returns, *(parameter.annotation for parameter in parameters(statement.args))]
    elif isinstance(statement, ast.AnnAssign):
        annotations = [statement.annotation]
    else:
        return not isinstance(statement, ast.TypeAlias)
    if not any(name in ast.walk(annotation) for annotation in annotations if annotation):
        return True
    is_local = isinstance(statement, ast.AnnAssign) and isinstance(scope.node, FunctionNode)
    # From Python 3.14 on, an annotation is evaluated only when something asks for it.
    return not (is_local or _postpones(side, scope.path) or side.needs_python(14, scope.path))


def _postpones(side: Side, path: str) -> bool:
    statements = side.project.namespace(path).tree.body
    futures = [each for each in statements if isinstance(each, ast.ImportFrom) and each.module == "__future__"]
    return any(alias.name == "annotations" for each in futures for alias in each.names)
