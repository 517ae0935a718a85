"""What a statement of a test checks, and how strictly."""

import ast
import re
from dataclasses import dataclass

from soma_action.analysis.source import last_name

EXACT, PARTIAL, VAGUE, NOTHING = 3, 2, 1, 0

_COMPARISONS: dict[str, type[ast.cmpop]] = {
    **dict.fromkeys(["Equal", "Equals", "ListEqual", "DictEqual", "TupleEqual", "SetEqual", "MultiLineEqual"], ast.Eq),
    "NotEqual": ast.NotEq,
    "Is": ast.Is,
    "IsNot": ast.IsNot,
    "In": ast.In,
    "NotIn": ast.NotIn,
    "Less": ast.Lt,
    "LessEqual": ast.LtE,
    "Greater": ast.Gt,
    "GreaterEqual": ast.GtE,
}
_CHECKING = re.compile(r"_*(assert|check|verify|expect).*|raises|warns|deprecated_call|fail|(re_|fn)match_lines")
_VAGUE_CALLS = {"isinstance", "callable", "hasattr", "len", "bool", "any", "assert_called", "assert_awaited"}
_PARTIAL_CALLS = {"startswith", "endswith", "match", "search", "issubset", "assert_called_once", "assert_any_call"}
_LOSSY = {"len", "sorted", "set", "bool", "type", "round", "int", "abs", "lower", "upper", "strip", "keys", "ANY"}
_APPROXIMATE = {"approx", "isclose", "allclose", "assert_allclose", "assertAlmostEqual", "assert_almost_equal"}
_TOLERANCES = {"rel", "abs", "rtol", "atol", "rel_tol", "abs_tol", "delta"}
_DIGITS = {"places", "decimal"}
_USUAL_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Check:
    test: ast.expr

    def is_weaker_than(self, old: Check) -> bool:
        return (
            _strength(self.test) < _strength(old.test)
            or _tolerance(self.test) > _tolerance(old.test)
            or bool(_lossy(self.test) - _lossy(old.test))
            or _bound_is_wider(old.test, self.test)
            or _is_projection(old.test, self.test)
            or _is_wrapped(old.test, self.test)
            or self.is_a_shortening_of(old)
        )

    def is_a_shortening_of(self, old: Check) -> bool:
        """It looks for a part of the text that the old one looked for."""
        was, now = _sought_text(old.test), _sought_text(self.test)
        return was is not None and now is not None and now != was and now in was


def checks_in(node: ast.AST) -> list[Check]:
    """Return what a statement, or a `with` header, checks. unittest's spellings are turned into plain ones."""
    match node:
        case ast.Assert(test):
            return _parts(test)
        case ast.Expr(ast.Call() as call) | ast.Expr(ast.Await(ast.Call() as call)) if _is_checking(call):
            return _parts(_plain(call))
        case ast.With(items) | ast.AsyncWith(items):
            return [Check(each.context_expr) for each in items if _is_checking(each.context_expr)]
        case ast.Raise(ast.Call(ast.Name("AssertionError")) as error):
            return [Check(error)]
    return []


def tokens_of(*nodes: ast.AST) -> frozenset[str]:
    """Return the names and the constants, by which two pieces of code are told to be alike."""
    found = set()
    for node in (each for top in nodes for each in ast.walk(top)):
        match node:
            case ast.Name(name) | ast.Attribute(attr=name) | ast.arg(name) | ast.keyword(str(name)):
                found.add(name)
            case ast.Constant(value):
                found.add(hex(value) if type(value) is int else str(value))
    return frozenset(found - {"self"})


def likeness(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / (len(one | other) or 1)


def _is_checking(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and bool(_CHECKING.fullmatch(last_name(node.func)))


def _parts(test: ast.expr) -> list[Check]:
    match test:
        case ast.BoolOp(ast.And(), values):
            return [Check(each) for each in values]
    return [Check(test)]


def _plain(call: ast.Call) -> ast.expr:
    match last_name(call.func).removeprefix("assert"), call.args:
        case name, [left, right, *_] if name in _COMPARISONS:
            return ast.Compare(left, [_COMPARISONS[name]()], [right])
        case "True" | "_", [value, *_]:
            return value
        case "False", [value, *_]:
            return ast.UnaryOp(ast.Not(), value)
        case ("IsNone" | "IsNotNone") as name, [value, *_]:
            return ast.Compare(value, [ast.Is() if name == "IsNone" else ast.IsNot()], [ast.Constant(None)])
        case "IsInstance", [value, kind, *_]:
            return ast.Call(ast.Name("isinstance"), [value, kind], [])
    return call


def _is_projection(old: ast.expr, new: ast.expr) -> bool:
    """Two things were compared whole, and now only the same parts of each are."""

    def picked(side: ast.expr) -> frozenset[str]:
        parts = (each for each in ast.walk(side) if isinstance(each, ast.Attribute | ast.Subscript))
        return frozenset(each.attr if isinstance(each, ast.Attribute) else ast.unparse(each.slice) for each in parts)

    match old, new:
        case ast.Compare(left, [ast.Eq()], [right]), ast.Compare(new_left, [ast.Eq()], [new_right]):
            return bool((picked(new_left) - picked(left)) & (picked(new_right) - picked(right)))
    return False


def _sought_text(test: ast.expr) -> str | None:
    match test:
        case ast.Compare(ast.Constant(str(text)), [ast.In()]):
            return text
        case ast.Call(function, [_, ast.Constant(str(text)), *_]) if last_name(function).endswith("Regex"):
            return text
        case ast.Call(keywords=[ast.keyword("match", ast.Constant(str(text)))]):
            return text
    return None


def _is_wrapped(old: ast.expr, new: ast.expr) -> bool:
    """The same two things are compared, each after being put through something."""
    match old, new:
        case ast.Compare(left, [ast.Eq()], [right]), ast.Compare(ast.Call() as one, [ast.Eq()], [ast.Call() as other]):
            pairs = ((ast.dump(was), ast.dump(now)) for was, now in ((left, one), (right, other)))
            return last_name(one) == last_name(other) and all(was != now and was in now for was, now in pairs)
    return False


def _strength(test: ast.expr) -> float:
    match test:
        case ast.Constant():
            return NOTHING
        case ast.BoolOp(ast.Or(), values):
            return min(map(_strength, values)) - 0.5
        case ast.Compare(left, [ast.Eq() | ast.Is()], [right]):
            return NOTHING if ast.dump(left) == ast.dump(right) else EXACT
        case ast.Compare(ops=[ast.NotEq() | ast.IsNot()]):
            return VAGUE - 0.5
        case ast.Compare(ops=[ast.In()], comparators=[ast.List(options) | ast.Tuple(options) | ast.Set(options)]):
            return VAGUE + 1 / (len(options) or 1)
        case ast.Compare():
            return PARTIAL
        case ast.Call(function) if re.search("raises|warns", last_name(function), re.IGNORECASE):
            return _strength_of_expectation(test)
        case ast.Call(function) if last_name(function) in _VAGUE_CALLS:
            return VAGUE
        case ast.Call(function) if last_name(function) in _PARTIAL_CALLS:
            return PARTIAL
        case ast.Call() if _is_checking(test):
            return EXACT
    return VAGUE


def _strength_of_expectation(call: ast.Call) -> float:
    """A pattern makes `raises` stricter; a choice of exceptions, or one that covers all, makes it looser."""
    has_pattern = any(each.arg == "match" for each in call.keywords) or "Regex" in last_name(call.func)
    expected = call.args[0] if call.args else None
    if last_name(expected) in ("Exception", "BaseException", "Warning"):
        return VAGUE + has_pattern / 2
    return PARTIAL + has_pattern - (0.1 * len(expected.elts) if isinstance(expected, ast.Tuple) else 0)


def _tolerance(test: ast.expr) -> float:
    widest = 0.0
    for call in (each for each in ast.walk(test) if isinstance(each, ast.Call)):
        if (name := last_name(call.func)) in _APPROXIMATE:
            given = [(each.arg, _number(each.value)) for each in call.keywords]
            given += [("rel", _number(each)) for each in call.args[1:2] if name == "approx"]
            given += [("places", _number(each)) for each in call.args[2:3] if "lmost" in name]
            sizes = [size for word, size in given if size is not None and word in _TOLERANCES]
            sizes += [10 ** -min(abs(size), 99) for word, size in given if size is not None and word in _DIGITS]
            widest = max(widest, sum(sizes) or _USUAL_TOLERANCE)
    return widest


def _lossy(test: ast.expr) -> set[str]:
    """Return the ways in which a check throws part of a value away before looking at it."""
    nodes = list(ast.walk(test))
    used = (each.func if isinstance(each, ast.Call) else each for each in nodes)
    names = {
        name for each in used if (name := last_name(each)) in _LOSSY and (name == "ANY" or _is_called(each, nodes))
    }
    return names | {"slice" for each in nodes if isinstance(each, ast.Slice)}


def _is_called(node: ast.AST, nodes: list[ast.AST]) -> bool:
    return any(isinstance(each, ast.Call) and each.func is node for each in nodes)


def _bound_is_wider(old: ast.expr, new: ast.expr) -> bool:
    match old, new:
        case ast.Compare(_, [one], [before]), ast.Compare(_, [other], [after]):
            was, now = _number(before), _number(after)
            if was is None or now is None:
                return False
            if isinstance(one, ast.Lt | ast.LtE) and isinstance(other, ast.Lt | ast.LtE):
                return (now, isinstance(other, ast.LtE)) > (was, isinstance(one, ast.LtE))
            if isinstance(one, ast.Gt | ast.GtE) and isinstance(other, ast.Gt | ast.GtE):
                return (-now, isinstance(other, ast.GtE)) > (-was, isinstance(one, ast.GtE))
    return False


def _number(node: ast.expr) -> float | None:
    match node:
        case ast.Constant(int() | float() as value) if abs(value) < 1e300:
            return value
    return None
