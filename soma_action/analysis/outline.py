"""Cut a Python file into the parts that can change apart, so that a cached result need depend on only some."""

import ast
from dataclasses import dataclass, field

from soma_action.analysis.scopes import FunctionNode
from soma_action.analysis.source import Source
from soma_action.analysis.units import code_of, first_line

_TEST_DECORATORS = ("pytest.", "unittest.", "mock.", "patch", "given", "staticmethod", "classmethod", "property")


@dataclass
class Outline:
    everywhere: list[str] = field(default_factory=list)
    """What runs at import and may affect any test."""
    here: list[str] = field(default_factory=list)
    """What affects only this test module's tests."""
    functions: dict[str, str] = field(default_factory=dict)
    """By bare name: what matters only to a run that calls it."""


def outline_of(source: Source, *, is_leaf: bool) -> Outline:
    """A leaf is a test module that no other file uses."""
    outline = Outline()
    if not source.tree:
        outline.everywhere.append(source.data.hex())
        return outline

    def text(first: int, last: int | None) -> str:
        return "".join(source.lines[first - 1 : last])

    def read(node: ast.stmt, owner: str, is_inert: bool) -> None:
        frame = outline.here if is_inert else outline.everywhere
        if not isinstance(node, FunctionNode | ast.ClassDef):
            frame.append(owner + text(node.lineno, node.end_lineno))
            return
        body = node.body if isinstance(node, ast.ClassDef) else code_of(node)
        start = _start(body[0]) if body else (node.end_lineno or 0) + 1
        is_on_own_line = not body or not source.lines[start - 1][: body[0].col_offset].strip()
        header = owner + text(first_line(node), start - 1 if is_on_own_line else node.end_lineno)
        if isinstance(node, ast.ClassDef):
            frame.append(header)
            for each in body:
                read(each, f"{owner}{node.name}.", is_inert)
            return
        whole = owner + text(first_line(node), node.end_lineno)
        outline.functions[node.name] = outline.functions.get(node.name, "") + whole
        if not (is_inert and node.name.startswith("test")) or "fixture" in header:
            frame.append(header)

    for node in source.tree.body:
        read(node, "", is_leaf and _is_inert(node))
    return outline


def _start(node: ast.stmt) -> int:
    return first_line(node) if isinstance(node, FunctionNode | ast.ClassDef) else node.lineno


def _is_inert(node: ast.stmt) -> bool:
    """Tell a statement that only binds a name."""
    decorators = getattr(node, "decorator_list", ())
    if not all(ast.unparse(each).startswith(_TEST_DECORATORS) for each in decorators):
        return False
    match node:
        case ast.ClassDef(name=name, body=body):
            return "Test" in name and all(map(_is_inert, body))
        case ast.Assign(targets=[ast.Name()], value=value):
            return not any(isinstance(part, ast.Call) for part in ast.walk(value))
        case ast.Expr(ast.Constant()):
            return True
    return isinstance(node, FunctionNode | ast.Import | ast.ImportFrom)
