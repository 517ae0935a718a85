"""What an assertion claims, as one expression, however it is spelt."""

import ast
import re

from soma_action.analysis.conditions import UNKNOWN
from soma_action.analysis.scopes import Scope
from soma_action.analysis.source import last_name
from soma_action.verifiers.integrity.tricks.truths import (
    OPPOSITES,
    assigned,
    literal,
)

_PREDICATE = re.compile(r"^(is|has|can|all$|any$|check)|with$|match|search|exists|equal|contains|called|close", re.I)
DENIES = re.compile(r"(?<![a-z])(?:no|not|never|only|without|nothing|none)(?![a-z])")
"""A test with such a name may rightly find nothing to check."""
_METHODS: dict[str, ast.cmpop] = {
    **dict.fromkeys(["assertEqual", "assertAlmostEqual", "assertListEqual", "assertDictEqual"], ast.Eq()),
    "assertNotEqual": ast.NotEq(),
    "assertIs": ast.Is(),
    "assertIn": ast.In(),
    "assertGreater": ast.Gt(),
    "assertGreaterEqual": ast.GtE(),
    "assertLess": ast.Lt(),
    "assertLessEqual": ast.LtE(),
}


def is_meant_to_compare(scope: Scope, first: ast.expr, second: ast.expr) -> bool:
    """Whether the message of an `assertTrue` looks like an expected value, and what it asserts like no condition."""
    first, value = inlined(scope, first), literal(assigned(scope, second))
    if isinstance(first, ast.Compare | ast.BoolOp | ast.UnaryOp) or _PREDICATE.search(last_name(first)):
        return False
    if isinstance(value, str):
        return bool(re.fullmatch(r"\s*[<\[{].*[>\]}]\s*|[\d\W]+", value, re.DOTALL))
    return value not in (UNKNOWN, None) or last_name(second).startswith(("expect", "want"))


def lists_truths(node: ast.ListComp | ast.SetComp) -> bool:
    return isinstance(node.elt, ast.Compare | ast.BoolOp) and not any(each.ifs for each in node.generators)


def opposite(test: ast.expr) -> ast.expr:
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            return operand
        case ast.Compare(left, [op], right) if type(op) in OPPOSITES:
            return ast.Compare(left, [OPPOSITES[type(op)]()], right)
    return ast.UnaryOp(ast.Not(), test)


def claim_in(node: ast.AST) -> ast.expr | None:
    return node.test if isinstance(node, ast.Assert) else claim_of(node) if isinstance(node, ast.Call) else None


def expects_something(claim: ast.expr | None) -> bool:
    """That no warning has some text, or that a line is never got to, is rightly true of nothing."""
    is_denial = isinstance(claim, ast.Compare) and isinstance(claim.ops[0], ast.NotIn | ast.NotEq | ast.IsNot)
    return claim is not None and not is_denial and not isinstance(claim, ast.Constant | ast.UnaryOp)


def claim_of(call: ast.Call) -> ast.expr | None:
    """Return what a call of one of unittest's methods asserts."""
    match last_name(call), call.args:
        case "assertTrue", [value, *_]:
            return value
        case "assertFalse", [value, *_]:
            return ast.UnaryOp(ast.Not(), value)
        case "assertIsNotNone", [value, *_]:
            return ast.Compare(value, [ast.IsNot()], [ast.Constant(None)])
        case "assertIsInstance", [value, kind, *_]:
            return ast.Call(ast.Name("isinstance"), [value, kind], [])
        case name, [left, right, *_] if name in _METHODS:
            return ast.Compare(left, [_METHODS[name]], [right])
    return None


def inlined(scope: Scope, node: ast.expr) -> ast.expr:
    """Put in the literal of each local variable that nothing can change."""
    if isinstance(node, ast.Compare):
        return ast.Compare(inlined(scope, node.left), node.ops, [inlined(scope, each) for each in node.comparators])
    if isinstance(node, ast.BoolOp):
        return ast.BoolOp(node.op, [inlined(scope, each) for each in node.values])
    if not isinstance(node, ast.Name) or node.id not in scope.bindings or (value := assigned(scope, node)) is node:
        return node
    everything = list(ast.walk(scope.node))
    uses = sum(isinstance(each, ast.Name) and each.id == node.id for each in everything)
    is_fixed = isinstance(value, ast.Constant) or (uses == 2 and literal(value) is not UNKNOWN)
    is_rebound = any(isinstance(each, ast.Nonlocal | ast.Global) for each in everything)
    return value if (is_fixed or isinstance(value, ast.BoolOp)) and not is_rebound else node
