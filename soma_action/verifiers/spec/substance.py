"""What in a change could be the fix of a fault, and so calls for a test."""

import ast
import re
from collections.abc import Iterable

from soma_action.analysis.change import Change
from soma_action.analysis.declarations import touched_definitions
from soma_action.analysis.gist import is_logging
from soma_action.analysis.scopes import FunctionNode, parameters
from soma_action.analysis.source import last_name
from soma_action.analysis.subjects import Logic
from soma_action.analysis.units import code_of
from soma_action.verifiers.job import Job

_METADATA = re.compile(r"_*version(_info)?_*|__(all|authors?|credits|copyright|email|licen[cs]e|date|status)__", re.I)
_ABOUT_TYPES = re.compile(r"\br?types?\b", re.I)
_TYPE_MAKERS = {"TypeVar", "TypeVarTuple", "ParamSpec", "NewType"}
_GENERICS = {
    "Callable",
    "Literal",
    "Optional",
    "Union",
    "Dict",
    "List",
    "Tuple",
    "Type",
    "dict",
    "list",
    "tuple",
    "type",
}
_LONG_TABLE = 20


def new_logic(job: Job) -> list[Logic]:
    assert job.suite
    subjects = (each for each in job.suite.subjects if not job.reach.is_untried_script(each))
    return [each for subject in subjects for each in subject.logic if _does_something_new(job, each)]


def is_of_typing(change: Change, words: str) -> bool:
    return bool(_ABOUT_TYPES.search(words)) and _edits_annotations(change)


def is_a_long_table(node: ast.AST) -> bool:
    match getattr(node, "value", None):
        case ast.Dict(rows) | ast.List(rows) | ast.Set(rows) | ast.Tuple(rows):
            return len(rows) >= _LONG_TABLE
    return False


def cut_function(job: Job) -> tuple[str, int] | None:
    """Return the place of a function that has only lost statements, which leaves no changed one to find."""
    for each in touched_definitions(job.change):
        nodes = [version.node for version in (each.before, each.after) if version]
        sizes = [_size(code_of(node)) for node in nodes if isinstance(node, FunctionNode)]
        if len(sizes) == 2 and sizes[0] > sizes[1] and job.change.head.role(each.path) == "code":
            return each.path, nodes[1].lineno
    return None


def _does_something_new(job: Job, logic: Logic) -> bool:
    changed = logic.changed
    real = [each for each in changed.statements if each not in changed.reworded and not is_logging(each.node)]
    real = [each for each in real if not (_is_a_cast if logic.is_function else _is_declaration)(each.node)]
    return any(not job.reach.exemption(logic.subject, each.line) for each in real)


def _is_declaration(node: ast.AST) -> bool:
    """It is for readers, packaging or a type checker."""
    match getattr(node, "value", None):
        case ast.Subscript(generic) if last_name(generic) in _GENERICS:
            return True
    match node:
        case ast.Assign([target], value) | ast.AnnAssign(target, _, value):
            is_a_type = isinstance(value, ast.Call) and last_name(value) in _TYPE_MAKERS
            return is_a_type or bool(_METADATA.fullmatch(ast.unparse(target)))
    return False


def _is_a_cast(node: ast.AST) -> bool:
    match node:
        case ast.Assign([ast.Name(name)], ast.Call(function, [_, ast.Name(given)])):
            return name == given and last_name(function) == "cast"
    return False


def _edits_annotations(change: Change) -> bool:
    def annotations(node: FunctionNode) -> dict[str, str]:
        found = {each.arg: each.annotation for each in parameters(node.args)} | {"return": node.returns}
        return {name: ast.dump(each) for name, each in found.items() if each}

    for each in touched_definitions(change):
        old, new = (version and version.node for version in (each.before, each.after))
        if isinstance(old, FunctionNode) and isinstance(new, FunctionNode):
            before, after = annotations(old), annotations(new)
            if any(before[name] != after[name] for name in before.keys() & after.keys()):
                return True
    return False


def _size(body: Iterable[ast.stmt]) -> int:
    idle = ast.Import | ast.ImportFrom | ast.Pass
    nodes = (node for statement in body for node in ast.walk(statement))
    work = (node for node in nodes if isinstance(node, ast.stmt) and not isinstance(node, idle))
    return sum(not is_logging(node) and last_name(getattr(node, "value", node)) != "print" for node in work)
