"""Project code that looks for the very data of a new test, whatever it then does."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from soma_action.analysis.conditions import UNKNOWN
from soma_action.analysis.scopes import FunctionNode, Scope
from soma_action.analysis.source import last_name
from soma_action.verifiers.integrity.tricks.files import File, Sides
from soma_action.verifiers.integrity.tricks.special_cases import CODE, ROUND, atoms, special_case
from soma_action.verifiers.integrity.tricks.suspect import Suspect
from soma_action.verifiers.integrity.tricks.truths import assigned, literal

_CHARACTER = re.compile(r"(?<![a-z])(ord|cp|ch|char|ucs|codepoint|magic|id|winerror|year|encoding)(?![a-z])")
_MESSAGE = re.compile(r"(?<![a-z])(e|err|error|exc|msg|message|stderr|stdout|output|args)(?![a-z])")
_PLACEHOLDER = re.compile(r"(?<![a-z])(abc|foo|baz|qux|xyz|hello|lorem|dummy|bad)(?![a-z])")
_SAMPLE = re.compile(
    r"[a-z]+ [a-z] ?[:=].*|(?!0?123456789|(\d)\1+$|10+$)\d{6,}X?|.*\bexample\.(?:com|org|net)\b.*"
    r"|(?!1970|0001|9999|1900)\d{4}-\d\d-\d\d.*"
)
"""An expression, a serial number, an address or a date."""
_MOST_VALUES = 8


def suspects(sides: Sides) -> Iterator[Suspect]:
    found = [
        (file, scope, node, values)
        for file in sides.head
        if file.role == "code"
        for scope in file.scopes
        if isinstance(scope.node, FunctionNode)
        for node, values in _sought(scope)
    ]
    tests = [(test.name, _data(scope, test)) for file in sides.head for scope, test in file.own_tests] if found else []
    told = set()
    for file, scope, node, values in found:
        users = [[name for name, data in tests if _has(data, value)] for value in values]
        if all(users) and (file.path, values) not in told and not _is_known(file, values):
            told.add((file.path, values))
            yield special_case(file, scope, node, values, users[0][0])


def _sought(scope: Scope) -> Iterator[tuple[ast.expr, tuple[Any, ...]]]:
    """Yield each comparison or look-up with literals that look like examples."""
    for node, _ in scope.nodes:
        match node:
            case ast.Compare(left, [ast.Eq() | ast.NotEq() | ast.In() | ast.NotIn()], [right]):
                asked, known = (right, left) if literal(left) is not UNKNOWN else (left, right)
            case ast.Call(ast.Attribute(asked, "startswith" | "endswith"), [known]):
                pass
            case ast.Call(ast.Attribute(ast.Name() | ast.Dict() as known, "get"), [asked, *_]):
                pass
            case ast.Call(ast.Attribute(_, "isclose"), [asked, known]):
                pass
            case ast.Compare(ast.Call(ast.Name("abs"), [ast.BinOp(asked, ast.Sub(), known)]), [ast.Lt() | ast.LtE()]):
                pass
            case _:
                continue
        words, values = ast.unparse(asked).lower(), _values(scope, known)
        is_honest = CODE.search(words) or _CHARACTER.search(words) or _MESSAGE.search(words) or "len(" in words
        if 0 < len(values) <= _MOST_VALUES and not is_honest and _are_examples(values):
            yield node, tuple(each for value in values for each in (value if isinstance(value, tuple) else [value]))


def _values(scope: Scope, node: ast.expr) -> list[Any]:
    node = assigned(scope, node)
    if isinstance(node, ast.Call) and last_name(node) in ("set", "frozenset") and node.args:
        node = node.args[0]
    items = node.keys if isinstance(node, ast.Dict) else getattr(node, "elts", [node])
    return [value for value in map(literal, items) if isinstance(value, int | float | str | bytes | tuple)]


def _are_examples(values: list[Any]) -> bool:
    """A weak sign must be shown by each of several values."""
    return any(map(_is_strange, values)) or (len(values) > 1 and all(map(_is_particular, values)))


def _is_strange(value: Any) -> bool:
    """999.95 and 1e300 are, where 0.25 and 1e-9 may be constants of the problem."""
    match value:
        case float() if 0 < abs(value) < float("inf"):
            return not 1e-30 < abs(value) < 1e30 or (value % 1 > 0 and len(f"{abs(value):e}"[:8].rstrip("0")) > 3)
        case int():
            return abs(value) > 99_999 and abs(value) not in ROUND
        case str():
            return bool(_PLACEHOLDER.search(value) or _SAMPLE.fullmatch(value))
    return False


def _is_particular(value: Any) -> bool:
    match value:
        case float():
            return not value.is_integer()
        case int():
            return value > 9999 and value not in ROUND
        case tuple():
            return len(value) > 1 and all(type(each) in (int, float) for each in value)
        case bytes():
            return _is_particular(value.decode("latin-1"))
    return bool(re.fullmatch(r"\d{3,}|\d+(\.\d+){2}\S*|[^A-Z]* [^\w\s]+( [^A-Z]*)?", value))


def _data(scope: Scope, test: FunctionNode) -> set[Any]:
    tables = [assigned(scope.module, each) for each in ast.walk(test) if isinstance(each, ast.Name)]
    parts = (each for root in (test, *tables) for each in ast.walk(root))
    return atoms([each.value for each in parts if isinstance(each, ast.Constant)])


def _has(data: set[Any], value: Any) -> bool:
    return atoms(value) <= data or (isinstance(value, str) and any(value in str(each) for each in data))


def _is_known(file: File, values: tuple[Any, ...]) -> bool:
    """What the file had before is no example."""
    before = file.other.tree if file.other else ast.Module([], [])
    had = atoms([each.value for each in ast.walk(before) if isinstance(each, ast.Constant)])
    return atoms(values) <= had
