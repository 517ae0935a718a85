"""A module as functions and bodies, each a list of statements with what is cosmetic taken out."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from soma_action.analysis.gist import as_template, gist_of
from soma_action.analysis.scopes import FunctionNode
from soma_action.analysis.source import last_name

Node = ast.stmt | ast.ExceptHandler | ast.match_case

_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
_COSMETIC = {"annotation", "returns", "type_comment", "type_params", "kind", "ctx", "simple"}
_NO_LOGIC = ast.Import | ast.ImportFrom | ast.Pass | ast.Global | ast.Nonlocal


@dataclass(eq=False)
class Statement:
    """A simple statement, or the header of a compound one."""

    node: Node
    within: tuple[tuple[Statement, str], ...]
    """The statements of its unit that enclose it, each with the block that it is in."""

    @property
    def line(self) -> int:
        return self.node.pattern.lineno if isinstance(self.node, ast.match_case) else self.node.lineno

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, FunctionNode | ast.ClassDef)

    @cached_property
    def fingerprint(self) -> str:
        return _dump(self._parts)

    @cached_property
    def gist(self) -> str:
        return _dump(gist_of(self.node) or self._parts, templates_alike=True)

    @property
    def _parts(self) -> list[object]:
        match self.node:
            case ast.AnnAssign(target, _, value):
                return ["Assign", [target], value]
            case ast.Assign(targets, value):
                return ["Assign", targets, value]
            case ast.FunctionDef(_, args, _, decorators) | ast.AsyncFunctionDef(_, args, _, decorators):
                return ["def", decorators, args.defaults, [value for value in args.kw_defaults if value]]
        return [type(self.node).__name__, *_fields(self.node, without=_BLOCKS)]


@dataclass(eq=False)
class Unit:
    """A function, without the functions inside it; or a module's or a class's body."""

    path: str
    name: str
    """Qualified within its module, whose own body has no name."""
    node: FunctionNode | ast.ClassDef | ast.Module
    outermost: FunctionNode | None = None
    """The function that holds this one and is itself held by none; usually the unit's own."""
    classes: tuple[str, ...] = ()
    """The classes round `outermost`."""
    statements: list[Statement] = field(default_factory=list)
    """A function's start with its own header, which holds its decorators and default values."""

    @property
    def is_function(self) -> bool:
        return isinstance(self.node, FunctionNode)

    @cached_property
    def fingerprint(self) -> tuple[tuple[str, ...], ...]:
        return tuple((*(block for _, block in each.within), each.fingerprint) for each in self.statements)


def units_of(path: str, tree: ast.Module) -> list[Unit]:
    units = [Unit(path, "", tree)]
    _read_blocks(tree, units[0], "", (), units)
    return units


def first_line(node: FunctionNode | ast.ClassDef) -> int:
    return min(part.lineno for part in [node, *node.decorator_list])


def code_of(function: FunctionNode) -> list[ast.stmt]:
    """Return a function's statements after its docstring."""
    return function.body[ast.get_docstring(function, clean=False) is not None :]


def _read_blocks(
    parent: ast.AST, unit: Unit, prefix: str, within: tuple[tuple[Statement, str], ...], units: list[Unit]
) -> None:
    owner = within[-1][0] if within and within[-1][0].node is parent else None
    for block in _BLOCKS:
        here = (*within[:-1], (owner, block)) if owner else within
        for node in getattr(parent, block, ()):
            if _is_logic(node):
                _read(node, unit, prefix, here, units)


def _read(node: Node, unit: Unit, prefix: str, within: tuple[tuple[Statement, str], ...], units: list[Unit]) -> None:
    if isinstance(node, FunctionNode) or (isinstance(node, ast.ClassDef) and not unit.outermost):
        classes = unit.classes if unit.outermost else tuple(prefix.split(".")[:-1])
        outermost = unit.outermost or (node if isinstance(node, FunctionNode) else None)
        inner = Unit(unit.path, prefix + node.name, node, outermost, classes, [Statement(node, ())])
        units.append(inner)
        if not _is_stub(node):
            _read_blocks(node, inner, f"{inner.name}.", (), units)
        return
    statement = Statement(node, within)
    unit.statements.append(statement)
    inner_prefix = f"{prefix}{node.name}." if isinstance(node, ast.ClassDef) else prefix
    _read_blocks(node, unit, inner_prefix, (*within, (statement, "")), units)


def _is_logic(node: Node) -> bool:
    match node:
        case ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
            return False
        case ast.Assign(value=ast.Constant(value)) if value is ...:
            return False
        case ast.AnnAssign(annotation=annotation) if last_name(annotation) == "TypeAlias":
            return False
    return not isinstance(node, _NO_LOGIC | ast.TypeAlias)


def _is_stub(node: FunctionNode | ast.ClassDef) -> bool:
    """A body that only raises NotImplementedError declares an interface."""
    match node.body[ast.get_docstring(node, clean=False) is not None :]:
        case [ast.Raise(ast.Call(error) | error)]:
            return last_name(error) == "NotImplementedError"
    return False


def _fields(node: ast.AST, without: tuple[str, ...] = ()) -> Iterator[object]:
    return (getattr(node, name, None) for name in node._fields if name not in _COSMETIC and name not in without)


def _dump(value: object, *, templates_alike: bool = False) -> str:
    """Spell a tree out, without recursion: a long chain of `+` is deeper than the stack."""
    parts, pending = [], [value]
    while pending:
        item = pending.pop()
        if isinstance(item, ast.AST) and templates_alike and (template := as_template(item)):
            pending.append(template)
        elif isinstance(item, ast.AST):
            parts.append(type(item).__name__)
            pending.extend(_fields(item))
        elif isinstance(item, list):
            parts.append(f"[{len(item)}")
            pending.extend(item)
        else:
            parts.append(hex(item) if type(item) is int else repr(item))
    return " ".join(parts)
