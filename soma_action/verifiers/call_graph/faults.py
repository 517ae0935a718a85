"""References in one file that look broken: calls that do not fit, and attributes that are not there."""

import ast
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Literal

from soma_action.analysis.layout import Module
from soma_action.analysis.scopes import Scope, last_name
from soma_action.analysis.values import receiver_of
from soma_action.verifiers.call_graph.side import Side


@dataclass(frozen=True)
class Fault:
    kind: Literal["call", "attribute", "undefined", "type-checking", "export"]
    scope: Scope
    node: ast.expr
    name: str
    """What is called, or missing."""
    complaint: str = ""

    @property
    def line(self) -> int:
        return self.node.lineno


def broken_references(side: Side, path: str, names: Container[str] | None) -> Iterator[Fault]:
    """Look at the references to some names, or to all. What the rest of the project may excuse is left to `proof`."""
    for scope in side.scope(path).walk():
        for node, _ in scope.nodes:
            if not isinstance(node, ast.Call | ast.Attribute):
                continue
            if names is not None and last_name(node) not in names and not _is_alias(scope, node):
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


def _attribute(side: Side, scope: Scope, node: ast.Attribute) -> Fault | None:
    name = node.attr
    if not isinstance(node.ctx, ast.Load):
        return None
    owner = side.resolver.value(scope, node.value)
    if isinstance(owner, Module):
        missing = side.project.has(owner, name) is False or (
            owner.kind == "namespace" and not side.project.has(owner, name)
        )
    elif receiver := receiver_of(owner):
        is_special = name.endswith("__") or "__" in name.lstrip("_")  # Made by Python, or mangled by hand.
        missing = not (is_special or receiver.cls.has(name, receiver.after) or receiver.cls.is_dynamic)
    else:
        missing = False
    return Fault("attribute", scope, node, name) if missing else None
