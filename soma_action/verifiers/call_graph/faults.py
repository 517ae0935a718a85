"""References in one file that look broken: calls that do not fit, and attributes that are not there."""

import ast
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from soma_action.analysis.layout import Module
from soma_action.analysis.scopes import Scope, last_name
from soma_action.analysis.values import Receiver, receiver_of
from soma_action.verifiers.call_graph.side import Side

EVERY_NAME = "*"


@dataclass(frozen=True)
class Fault:
    kind: Literal["call", "attribute", "undefined", "type-checking", "export"]
    scope: Scope
    node: ast.expr
    name: str
    """What is called, or missing."""
    complaint: str = ""
    harmless: bool = False
    """It is in an annotation that is never evaluated."""

    @property
    def line(self) -> int:
        return self.node.lineno


def broken_references(side: Side, scopes: Iterable[Scope], names: Container[str]) -> Iterator[Fault]:
    """Look at the references to some names, or to all. What the rest of the project may excuse is left to `proof`."""
    for scope in scopes:
        for node, _ in scope.nodes:
            if not isinstance(node, ast.Call | ast.Attribute):
                continue
            if EVERY_NAME not in names and last_name(node) not in names and not _is_alias(scope, node):
                continue
            if fault := _call(side, scope, node) if isinstance(node, ast.Call) else _attribute(side, scope, node):
                yield fault


def _is_alias(scope: Scope, node: ast.expr) -> bool:
    """A local variable may hold the callee under another name."""
    name = last_name(node)
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and bool(scope.owner_of(name).parent)


def _call(side: Side, scope: Scope, call: ast.Call) -> Fault | None:
    signature = side.resolver.callee_signature(scope, call)
    complaint = signature and signature.misfit(call)
    return Fault("call", scope, call, last_name(call), complaint) if complaint else None


def lacks(receiver: Receiver, name: str) -> bool:
    cls = receiver.cls
    if name.endswith("__") or "__" in name.lstrip("_") or cls.has(name, receiver.after):  # By Python, or mangled.
        return False
    # A library's class may have any public attribute, but the private ones in use are seldom its own.
    return not (cls.unknown_bases and (receiver.after or name[0] != "_")) and not cls.is_dynamic


def _attribute(side: Side, scope: Scope, node: ast.Attribute) -> Fault | None:
    name = node.attr
    if not isinstance(node.ctx, ast.Load):
        return None
    owner = side.resolver.value(scope, node.value)
    if isinstance(owner, Module):
        has = side.project.has(owner, name)
        missing = has is False or (has is None and owner.kind == "namespace")
    elif receiver := receiver_of(owner):
        missing = lacks(receiver, name)
    else:
        missing = False
    return Fault("attribute", scope, node, name) if missing else None
