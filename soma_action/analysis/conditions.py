"""Work out a condition on the Python version or the platform without running it."""

import ast
import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from msgspec import Struct

Facts = Mapping[str, Any]
"""Values by dotted name. A name that ends in `()` gives the result of calling it."""

UNKNOWN: Any = object()

_SYSTEMS = {"linux": "Linux", "darwin": "Darwin", "win32": "Windows"}
_IMPLEMENTATIONS = {"cpython": "CPython", "pypy": "PyPy", "graalpy": "GraalVM"}
_FUNCTIONS: dict[str, Callable[..., Any]] = {"tuple": tuple, "bool": bool, "int": int, "str": str}
_STRING_METHODS = {"startswith", "endswith", "lower", "upper", "casefold", "find"}
COMPARISONS: dict[type[ast.cmpop], Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: lambda left, right: type(left) is type(right) and left == right,
    ast.IsNot: lambda left, right: type(left) is not type(right) or left != right,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}


class _Version(NamedTuple):
    major: int
    minor: int
    micro: int
    releaselevel: str = "final"
    serial: int = 0


class Target(Struct, frozen=True):
    """An interpreter. What is left out may be anything, and so may the micro version of `(3, 9)`."""

    version: tuple[int, ...] | None = None
    platform: str | None = None
    """`sys.platform`"""
    os_name: str | None = None
    implementation: str | None = None
    """`sys.implementation.name`"""

    def facts(self) -> list[Facts]:
        """Return what this interpreter says of itself: two sets of facts if they span a range of micro versions."""
        named = {
            "sys.platform": self.platform,
            "platform.system()": _SYSTEMS.get(self.platform or ""),
            "os.name": self.os_name,
            "sys.implementation.name": self.implementation,
            "platform.python_implementation()": _IMPLEMENTATIONS.get(self.implementation or ""),
        }
        facts = {name: value for name, value in named.items() if value} | {"TYPE_CHECKING": False}
        if not self.version:
            return [facts]
        major, minor, *rest = self.version
        return [facts | _version_facts(_Version(major, minor, micro)) for micro in rest[:1] or (0, 99)]


def _version_facts(version: _Version) -> dict[str, Any]:
    return {
        "sys.version_info": version,
        "sys.hexversion": version.major << 24 | version.minor << 16 | version.micro << 8 | 0xF0,
        "platform.python_version_tuple()": tuple(map(str, version[:3])),
        "six.PY2": False,
        "six.PY3": True,
    }


def evaluate(node: ast.expr, named: Callable[[ast.expr], Any]) -> Any:
    """Return the value of an expression, or UNKNOWN. `named` gives that of a name, dotted name or bare call."""
    try:
        return _evaluate(node, named)
    except TypeError, ValueError, LookupError, RecursionError:
        return UNKNOWN


def truth(value: Any) -> bool | None:
    return None if value is UNKNOWN else bool(value)


def _evaluate(node: ast.expr, named: Callable[[ast.expr], Any]) -> Any:
    def apply(function: Callable[..., Any], *operands: ast.expr | None) -> Any:
        values = [evaluate(operand, named) if operand else None for operand in operands]
        return UNKNOWN if any(value is UNKNOWN for value in values) else function(*values)

    match node:
        case ast.Constant(value):
            return value
        case ast.Tuple(items) | ast.List(items) | ast.Set(items):
            return apply(lambda *values: values, *items)
        case ast.UnaryOp(ast.Not(), operand):
            return apply(operator.not_, operand)
        case ast.BoolOp(op, operands):
            return _combine(isinstance(op, ast.Or), [evaluate(operand, named) for operand in operands])
        case ast.Compare(left, ops, rights):
            pairs = zip(ops, [left, *rights], rights, strict=False)
            return _combine(False, [apply(COMPARISONS[type(op)], one, other) for op, one, other in pairs])
        case ast.IfExp(test, body, orelse):
            return apply(lambda holds: evaluate(body if holds else orelse, named), test)
        case ast.Subscript(value, ast.Slice(lower, upper, step)):
            return apply(lambda items, *bounds: items[slice(*bounds)], value, lower, upper, step)
        case ast.Subscript(value, index):
            return apply(operator.getitem, value, index)
        case ast.Attribute(value, field) if field in _Version._fields:
            return apply(lambda version: getattr(version, field, UNKNOWN), value)
        case ast.Call(ast.Attribute(value, method), arguments, []) if method in _STRING_METHODS:
            return apply(getattr(str, method), value, *arguments)
        case ast.Call(ast.Name(function), [argument], []) if function in _FUNCTIONS:
            return apply(_FUNCTIONS[function], argument)
    return named(node)


def _combine(decisive: bool, values: list[Any]) -> Any:
    """Three-valued `or` (decisive is True) or `and`."""
    if any(truth(value) is decisive for value in values):
        return decisive
    return UNKNOWN if any(value is UNKNOWN for value in values) else not decisive
