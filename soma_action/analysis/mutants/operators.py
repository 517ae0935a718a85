"""The one adapter to mutmut, whose operators have moved and changed shape between releases; and our own few."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import libcst as cst
from mutmut.mutation import mutators

Replacement = tuple[str, cst.CSTNode]
"""An operator's name, and what it puts in a node's place."""

# These two are offered every node, and take longer to decline one than the others take to mutate it.
_NARROWER: dict[str, Any] = {
    "operator": cst.BinaryOperation | cst.UnaryOperation | cst.BooleanOperation | cst.ComparisonTarget | cst.AugAssign,
    "keyword": cst.BaseCompOp | cst.Break | cst.Continue,
}


def mutmut_replacements(node: cst.CSTNode) -> Iterator[Replacement]:
    for name, operator in _operators_for(type(node)):
        try:
            yield from ((name, replacement) for replacement in operator(node))
        except cst.CSTValidationError:  # such as dropping the only argument that lets the next one stand
            continue


@cache
def _operators_for(kind: type) -> list[tuple[str, Callable[[Any], Iterable[cst.CSTNode]]]]:
    return [
        (name, operator)
        for applies_to, name, operator in mutators.mutation_operators
        if issubclass(kind, _NARROWER.get(name, applies_to))
    ]


def plain_replacement(node: cst.CSTNode) -> tuple[cst.CSTNode, Replacement] | None:
    """Return a part of a statement and its replacement, for a statement that mutmut leaves alone."""
    nothing = cst.Name("None")
    match node:
        case cst.If(test=test) | cst.While(test=test):
            bracketed = test if test.lpar else test.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])
            is_plain = isinstance(test, cst.Name | cst.Attribute | cst.Call | cst.Subscript)
            return test, ("condition", cst.UnaryOperation(cst.Not(), test if is_plain else bracketed))
        case cst.For(iter=items):
            return items, ("loop", cst.Tuple([])) if node.asynchronous is None else ("loop", nothing)
        case cst.Return(value=cst.Name(value="None") | None):
            return None
        case (
            cst.Return(value=cst.BaseExpression() as value)
            | cst.Expr(value=cst.Yield(value=cst.BaseExpression() as value))
        ):
            return value, ("value", nothing)
        case cst.Expr(value=cst.Yield(value=cst.From(item=items))):
            return items, ("value", cst.Tuple([]))
        case cst.Expr(value=cst.Call() | cst.Await()) | cst.Raise() | cst.Del():
            return node, ("statement", cst.Pass(semicolon=node.semicolon))
    return None
