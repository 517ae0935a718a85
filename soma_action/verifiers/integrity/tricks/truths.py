"""Expressions whose truth does not depend on the code under test."""

import ast
from typing import Any

from soma_action.analysis.conditions import COMPARISONS, UNKNOWN
from soma_action.analysis.scopes import Scope
from soma_action.analysis.source import last_name

_BOTH = [(True, False), (False, True), [True, False], [False, True], {True, False}]
_TOLERANCES = {"places": "places"} | dict.fromkeys(["rel", "rel_tol", "rtol"], "rel")
_TOLERANCES |= dict.fromkeys(["abs", "abs_tol", "atol", "delta"], "abs")
_PAIRS = [(ast.Eq, ast.NotEq), (ast.Is, ast.IsNot), (ast.In, ast.NotIn), (ast.Lt, ast.GtE), (ast.Gt, ast.LtE)]
OPPOSITES: dict[type[ast.cmpop], type[ast.cmpop]] = dict([*_PAIRS, *((b, a) for a, b in _PAIRS)])


def literal(node: ast.expr | None) -> Any:
    """Return the value of a literal, or UNKNOWN."""
    try:
        return UNKNOWN if node is None else ast.literal_eval(node)
    except ValueError, TypeError:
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
        case ast.Lambda() | ast.GeneratorExp() | ast.Call(ast.Name("map" | "filter" | "zip")):
            return True
        case ast.JoinedStr(parts) if any(isinstance(each, ast.Constant) for each in parts):
            return True
        case ast.UnaryOp(ast.Not(), operand):
            return None if (inner := fixed_truth(operand)) is None else not inner
        case ast.BoolOp(op, values):
            decisive, truths = isinstance(op, ast.Or), [fixed_truth(each) for each in values]
            if decisive in truths or any(_are_opposite(one, other, op) for one in values for other in values):
                return decisive
            return None if None in truths else not decisive
        case ast.IfExp(test, body, orelse):
            truths = [fixed_truth(body), fixed_truth(orelse)]
            holds = True if truths[0] == truths[1] else fixed_truth(test)
            return None if holds is None else truths[not holds]
        case (
            ast.Call(ast.Name("isinstance"), [_, ast.Name("object")])
            | ast.Call(ast.Name("hasattr"), [_, ast.Constant("__class__" | "__str__" | "__repr__" | "__eq__")])
            | ast.Call(ast.Attribute(_, "startswith" | "endswith"), [ast.Constant("")])
            | ast.Call(ast.Attribute(ast.Name("re"), "match" | "search"), [ast.Constant("" | ".*"), _])
        ):
            return True
        case ast.Call(ast.Name("any"), [ast.List(items) | ast.Tuple(items)]):
            return fixed_truth(ast.BoolOp(ast.Or(), items))
        case ast.Call(ast.Name("bool"), [inner]):
            return fixed_truth(inner)
        case ast.Call(ast.Name("all"), [ast.GeneratorExp(item, [loop]) | ast.ListComp(item, [loop])]):
            return True if fixed_truth(item) or fixed_truth(loop.iter) is False else None
        case ast.Compare(left, [comparison], [right]):
            return _compared(left, comparison, right)
    return None


def _compared(left: ast.expr, op: ast.cmpop, right: ast.expr) -> bool | None:
    match left, op, right:
        case (ast.Call() as size, ast.GtE(), bound) | (bound, ast.LtE(), ast.Call() as size) if _is_size(size):
            return True if literal(bound) in (0, -1) else None
        case ast.Call() as size, ast.Gt() | ast.NotEq(), bound if _is_size(size):
            return True if literal(bound) == -1 else None
        case ast.Compare() | ast.Call(ast.Name("bool")), ast.In(), both if literal(both) in _BOTH:
            return True
        case ast.Name(), ast.In(), ast.Tuple(items) | ast.List(items) if any(same(left, each) for each in items):
            return True
        case ast.Constant(""), ast.In(), ast.Call(ast.Name("str" | "repr")):
            return True
        case ast.Call(ast.Name("str" | "repr" | "type" | "len" | "bool")), ast.IsNot(), ast.Constant(None):
            return True
    values = _value(left), _value(right)
    try:
        return None if UNKNOWN in values else bool(COMPARISONS[type(op)](*values))
    except TypeError:
        return None


def _is_size(call: ast.Call) -> bool:
    return last_name(call) in ("len", "abs") or (last_name(call) == "count" and bool(call.args))


def _value(node: ast.expr) -> Any:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        left, right = _value(node.left), _value(node.right)
        if isinstance(left, int) and isinstance(right, int):
            return left + right if isinstance(node.op, ast.Add) else left - right
    return literal(node)


def _are_opposite(one: ast.expr, other: ast.expr, joint: ast.boolop) -> bool:
    match one, other:
        case ast.Compare(left, [ast.NotEq()], [ast.Constant(a)]), ast.Compare(again, [ast.NotEq()], [ast.Constant(b)]):
            return isinstance(joint, ast.Or) and same(left, again) and a != b
        case _, ast.UnaryOp(ast.Not(), operand):
            return same(one, operand)
        case ast.Compare(left, [op], [right]), ast.Compare(other_left, [other_op], [other_right]):
            return (type(op), type(other_op)) in _PAIRS and same(left, other_left) and same(right, other_right)
    return False


def slack(check: ast.expr) -> float:
    """Return a comparison's tolerance as a multiple of the value that it expects, or 0 if that says nothing."""
    match check:
        case ast.Compare(ast.Call(ast.Name("abs"), [ast.BinOp(left, ast.Sub(), right)]), [ast.Lt() | ast.LtE()], [by]):
            sides, given = [left, right], {"abs": literal(by)}
        case ast.Compare(left, [ast.Eq()], [right]):
            return max((slack(each) for each in (left, right) if last_name(each) == "approx"), default=0)
        case ast.Call(_, sides, keywords) if last_name(check) in ("approx", "isclose", "assertAlmostEqual"):
            given = {_TOLERANCES.get(each.arg or "", ""): literal(each.value) for each in keywords}
        case _:
            return 0
    numbers = {name: value for name, value in given.items() if isinstance(value, int | float)}
    width = 10 ** min(-numbers["places"], 99) / 2 if "places" in numbers else numbers.get("abs", 0)
    expected = next((abs(each) for each in map(literal, sides[:2]) if isinstance(each, int | float)), 0)
    # Beside 0 any tolerance is large, and one below 1 may be for rounding.
    return float(max(numbers.get("rel", 0), min(width, 1e99) / expected if 0 < expected < width >= 1 else 0))


def caught_by(types: ast.expr | None) -> set[str]:
    """Return the names of the errors that an `except` clause takes."""
    if types is None:
        return {"BaseException"}
    return {last_name(each) for each in (types.elts if isinstance(types, ast.Tuple) else [types])}


def suppressed(node: ast.With) -> set[str]:
    calls = (item.context_expr for item in node.items if last_name(item.context_expr) == "suppress")
    return {last_name(each) for call in calls if isinstance(call, ast.Call) for each in call.args}


def is_broad(errors: set[str]) -> bool:
    return not errors.isdisjoint(["Exception", "BaseException"])
