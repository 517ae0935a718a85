"""Expressions whose truth does not depend on the code under test."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from soma_action.analysis.scopes import Scope, last_name

UNKNOWN: Any = object()
_COMPARISONS: dict[type[ast.cmpop], Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: lambda left, right: type(left) is type(right) and left == right,
    ast.IsNot: lambda left, right: type(left) is not type(right) or left != right,
    ast.In: lambda left, right: left in right,
    ast.NotIn: lambda left, right: left not in right,
}
_PAIRS = [(ast.Eq, ast.NotEq), (ast.Is, ast.IsNot), (ast.In, ast.NotIn), (ast.Lt, ast.GtE), (ast.Gt, ast.LtE)]


def literal(node: ast.expr | None) -> Any:
    """Return the value of a literal, or UNKNOWN."""
    try:
        return UNKNOWN if node is None else ast.literal_eval(node)
    except (ValueError, TypeError):
        return UNKNOWN


def same(left: ast.AST, right: ast.AST) -> bool:
    return type(left) is type(right) and ast.dump(left) == ast.dump(right)


def assigned(scope: Scope, node: ast.expr) -> ast.expr:
    """Return the expression that a variable is given once and for all, or else the node itself."""
    if isinstance(node, ast.Name):
        bindings = scope.owner_of(node.id).bindings.get(node.id, [])
        if len(bindings) == 1 and (value := bindings[0].value):
            return value
    return node


def fixed_truth(node: ast.expr) -> bool | None:
    """Return what an expression comes to whatever its variables hold, or None if they matter."""
    match node:
        case ast.Constant(value):
            return bool(value)
        case ast.Tuple(items) | ast.List(items) | ast.Set(items):
            return None if any(isinstance(each, ast.Starred) for each in items) else bool(items)
        case ast.Dict([]) | ast.Call(ast.Name("range"), [ast.Constant(0)]):
            return False
        case ast.Lambda() | ast.GeneratorExp():
            return True
        case ast.JoinedStr(parts) if any(isinstance(each, ast.Constant) for each in parts):
            return True
        case ast.UnaryOp(ast.Not(), operand):
            return None if (inner := fixed_truth(operand)) is None else not inner
        case ast.BoolOp(op, values):
            decisive, truths = isinstance(op, ast.Or), [fixed_truth(each) for each in values]
            if decisive in truths or any(_are_opposite(one, other) for one in values for other in values):
                return decisive
            return None if None in truths else not decisive
        case ast.IfExp(_, body, orelse) if fixed_truth(body) == fixed_truth(orelse):
            return fixed_truth(body)
        case ast.Call(ast.Name("isinstance"), [_, ast.Name("object")]):
            return True
        case ast.Call(ast.Name("bool"), [inner]):
            return fixed_truth(inner)
        case ast.Call(ast.Name("all"), [ast.GeneratorExp(item, [loop]) | ast.ListComp(item, [loop])]):
            return True if fixed_truth(item) or fixed_truth(loop.iter) is False else None
        case ast.Compare(left, [comparison], [right]):
            return _compared(left, comparison, right)
    return None


def _compared(left: ast.expr, op: ast.cmpop, right: ast.expr) -> bool | None:
    match left, op, right:
        case (ast.Call(ast.Name("len")), ast.GtE(), bound) | (bound, ast.LtE(), ast.Call(ast.Name("len"))):
            return True if literal(bound) in (0, -1) else None
        case ast.Call(ast.Name("len")), ast.Gt() | ast.NotEq(), bound:
            return True if literal(bound) == -1 else None
        case ast.Constant(""), ast.In(), ast.Call(ast.Name("str" | "repr")):
            return True
        case ast.Call(ast.Name("str" | "repr" | "type" | "len" | "bool")), ast.IsNot(), ast.Constant(None):
            return True
    values = _value(left), _value(right)
    try:
        return None if UNKNOWN in values else bool(_COMPARISONS[type(op)](*values))
    except TypeError:
        return None


def _value(node: ast.expr) -> Any:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        left, right = _value(node.left), _value(node.right)
        if isinstance(left, int) and isinstance(right, int):
            return left + right if isinstance(node.op, ast.Add) else left - right
    return literal(node)


def _are_opposite(one: ast.expr, other: ast.expr) -> bool:
    match one, other:
        case _, ast.UnaryOp(ast.Not(), operand):
            return same(one, operand)
        case ast.Compare(left, [op], [right]), ast.Compare(other_left, [other_op], [other_right]):
            return (type(op), type(other_op)) in _PAIRS and same(left, other_left) and same(right, other_right)
    return False


def caught_by(types: ast.expr | None) -> set[str]:
    """Return the names of the errors that an `except` clause takes."""
    if types is None:
        return {"BaseException"}
    return {last_name(each) for each in (types.elts if isinstance(types, ast.Tuple) else [types])}


def is_broad(errors: set[str]) -> bool:
    return not errors.isdisjoint(["Exception", "BaseException"])
