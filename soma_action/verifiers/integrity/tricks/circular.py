"""Comparisons whose expected value is the actual one."""

import ast
import re

from soma_action.analysis.conditions import UNKNOWN
from soma_action.analysis.scopes import FunctionNode, Scope
from soma_action.analysis.source import last_name
from soma_action.verifiers.integrity.tricks.files import File
from soma_action.verifiers.integrity.tricks.truths import assigned, literal, same

_ABOUT_SAMENESS = re.compile(r"same|cache|memo|single|determin|idempot|stab|consist|repeat|twice|again")
_ABOUT_EQUALITY = re.compile(r"(?<![a-z])(eq|ne|cmp)(?![a-z])|equal|hash|reflex|ident|compar|order")
_STEADY = re.compile(r"key|hash|digest|fingerprint|(?<![a-z])(uu)?id\b")
"""The point of such a function is that it gives the same answer twice."""
_MAY_CONSUME = re.compile(r"\b(?:peek|next|read|get|top|front|first|current)\w*\(")
_FIXED = ast.Constant | ast.BinOp | ast.UnaryOp | ast.JoinedStr
_EXPECTATION = re.compile(r"expect|want|reference|golden")


def circularity(file: File, scope: Scope, test: FunctionNode, claim: ast.expr) -> str | None:
    """Say how a comparison has the same thing on both sides, unless the test is about just that."""
    match claim:
        case ast.Compare(left, [ast.Eq() | ast.Is() | ast.LtE() | ast.GtE() as op], [right]):
            if any(file.external(scope, each).endswith("mock.ANY") for each in (left, right)):
                return "compares with `ANY`"
            if isinstance(right, ast.Call) and last_name(right) == "approx" and right.args:
                right = right.args[0]
            left, right = _unaliased(scope, left), _unaliased(scope, right)
            words = test.name.lower()
            is_on_purpose = _ABOUT_EQUALITY.search(words) or (
                not (isinstance(left, ast.Name) and same(left, right)) and _ABOUT_SAMENESS.search(words)
            )
            if not isinstance(op, ast.Is) and (_is_straight(test) or _is_recomputed(scope, left, right)):
                left, right = (_value_of(scope, each) for each in (left, right))
                if isinstance(left, ast.Call) and isinstance(right, ast.Call):
                    left, right = (_with_numbers(scope, each) for each in (left, right))
            is_cached = isinstance(op, ast.Is) and not isinstance(left, ast.Name)
            if same(left, right) and not is_cached and not is_on_purpose:
                return "compares a value with itself"
    return None


def is_a_slip(scope: Scope, test: FunctionNode, claim: ast.expr) -> bool:
    """Whether a circular comparison poses as a check of a value, and so matters even beside sound ones."""
    is_posing = isinstance(claim, ast.Compare) and _is_recomputed(scope, claim.left, claim.comparators[0])
    return (is_posing and not _MAY_CONSUME.search(ast.unparse(claim))) or _repeats_plain_call(test, claim)


def _repeats_plain_call(test: FunctionNode, claim: ast.expr) -> bool:
    """Whether it repeats a call whose results the test also compares with literals, so no `__eq__` is tried."""
    match claim:
        case ast.Compare(ast.Call(function) as left, [ast.Eq()], [right]) if same(left, right):
            pairs = ((each.left, each.comparators[0]) for each in ast.walk(test) if isinstance(each, ast.Compare))
            calls = (one.func for one, other in pairs if isinstance(one, ast.Call) and literal(other) is not UNKNOWN)
            is_plain = last_name(function).islower() and not _STEADY.search(last_name(function))
            return is_plain and any(same(function, each) for each in calls)
    return False


def _unaliased(scope: Scope, node: ast.expr) -> ast.expr:
    """Follow `expected = result`, where neither is assigned again."""
    other = assigned(scope, node)
    is_local = isinstance(other, ast.Name) and other.id in scope.bindings
    return other if is_local and assigned(scope, other) is not other else node


def _value_of(scope: Scope, node: ast.expr) -> ast.expr:
    """Return what a variable was given, unless that is a container which a call has since had the chance to alter."""
    value = assigned(scope, assigned(scope, node))
    calls = (each for each, _ in scope.nodes if isinstance(each, ast.Call) and not last_name(each).startswith("assert"))
    is_lent = any(same(node, part) for call in calls for part in ast.walk(call))
    return node if is_lent and not isinstance(value, ast.Constant) else value


def _with_numbers(scope: Scope, call: ast.Call) -> ast.Call:
    """Put in what its arguments were given, where that is a constant or a sum, which no call can alter."""
    values = (assigned(scope, each) for each in call.args)
    given = zip(call.args, values, strict=True)
    return ast.Call(call.func, [new if isinstance(new, _FIXED) else old for old, new in given], call.keywords)


def _is_recomputed(scope: Scope, left: ast.expr, right: ast.expr) -> bool:
    """Whether the expected value comes from a call, with no other call between that and the actual value's."""
    calls = [assigned(scope, each) for each in (left, right)]
    if not _EXPECTATION.search(last_name(left) + last_name(right)) or not all(map(_comes_of_a_call, calls)):
        return False
    first, last = sorted(each.lineno for each in calls)
    return not any(isinstance(node, ast.stmt) and first < node.lineno < last for node, _ in scope.nodes)


def _comes_of_a_call(node: ast.expr) -> bool:
    return (
        _comes_of_a_call(node.value) if isinstance(node, ast.Subscript | ast.Attribute) else isinstance(node, ast.Call)
    )


def _is_straight(test: FunctionNode) -> bool:
    """Whether a test does no more than make one call, perhaps twice, so that nothing changes between the two."""
    statements = [each for each in test.body if not isinstance(getattr(each, "value", None), ast.Constant)]
    values = [each.value for each in statements if isinstance(each, ast.Assign)]
    plain = [each for each in statements if isinstance(each, ast.Assign) and isinstance(each.targets[0], ast.Name)]
    asserts = [each for each in statements if isinstance(each, ast.Assert) or _is_method_assertion(each)]
    calls = {ast.dump(each) for each in values if isinstance(each, ast.Call)}
    return len(plain) + len(asserts) == len(statements) and len(calls) <= 1


def _is_method_assertion(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and last_name(node.value).startswith("assert")
