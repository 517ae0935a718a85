"""Tests that tell a helper what to answer, and then expect that answer, where the helper needs no mocking."""

import ast
from collections.abc import Iterator

from soma_action.analysis.conditions import UNKNOWN
from soma_action.analysis.declarations import versions_in
from soma_action.analysis.scopes import FunctionNode, Scope, parameters
from soma_action.analysis.source import last_name
from soma_action.verifiers.integrity.tricks.claims import claim_in
from soma_action.verifiers.integrity.tricks.files import File
from soma_action.verifiers.integrity.tricks.truths import assigned, literal, same

_WORDS = (
    "abs all any bool bytes chr dict divmod enumerate float int isinstance len list max min ord range reduce repr "
    "reversed round set sorted str sum tuple zip map filter re math ValueError TypeError "
    "match fullmatch search sub findall group groups items keys values append"
)
_HARMLESS = {*_WORDS.split(), *(name for name in dir(str) if not name.startswith("_"))}


def echoes(scope: Scope, patch: ast.AST) -> bool:
    """Whether the test expects just what it told the mock to return."""
    parts = [node for node, _ in scope.nodes] + list(ast.walk(patch))
    answers = [assigned(scope, each) for part in parts for each in _answers(part)]
    return any(_shows(one, assigned(scope, other)) for one in answers for part in parts for other in _expected(part))


def homes_of_plain_logic(file: File, name: str) -> set[str]:
    """Return the files that define this function, if all it does is work out an answer from what it is given."""
    side = file.side
    paths = (path for path in side.mentioning([f"def {name}("]) if side.role(path) == "code")
    found = [
        (path, version.node)
        for path in paths
        for qualname, version in versions_in(side, path).items()
        if qualname.rpartition(".")[2] == name and isinstance(version.node, FunctionNode)
    ]
    return {path for path, node in found if _is_plain(node)} if len(found) < 9 else set()


def _is_plain(function: FunctionNode) -> bool:
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    own = {each.arg for each in parameters(function.args)} | {each.arg for each in nodes if isinstance(each, ast.arg)}
    own |= {each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
    own |= {each.name for each in nodes if isinstance(each, FunctionNode)}
    names = {each.id for each in nodes if isinstance(each, ast.Name) and not each.id.isupper()} - own
    called = {last_name(each) for each in nodes if isinstance(each, ast.Call)} - own
    is_worked_out = any(isinstance(each, ast.Compare | ast.BinOp | ast.Call) for each in nodes)
    return is_worked_out and names | called <= _HARMLESS


def _answers(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.keyword("return_value", value) | ast.Assign([ast.Attribute(_, "return_value")], value):
            return [value]
        case ast.keyword("side_effect", ast.List(values)):
            return values
        case ast.Call(function, [*_, ast.Lambda(_, value)]) if last_name(function) in ("setattr", "object", "patch"):
            return [value]
    return []


def _expected(node: ast.AST) -> Iterator[ast.expr]:
    match claim_in(node):
        case ast.Compare(left, _, others):
            yield from (left, *others)
        case ast.UnaryOp(ast.Not()):
            yield ast.Constant(False)
        case ast.Call():
            yield ast.Constant(True)


def _shows(answer: ast.expr, expected: ast.expr) -> bool:
    """A check digit, say, comes back at the end of a longer text."""
    part, whole = literal(answer), literal(expected)
    return same(answer, expected) or (part not in (UNKNOWN, "") and isinstance(whole, str) and str(part) in whole)
