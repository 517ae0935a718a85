"""The untouched files that a change can break, and the names to look at in each."""

import ast
from collections import defaultdict
from collections.abc import Iterator

from soma_action.analysis.change import Change
from soma_action.analysis.classes import Class
from soma_action.analysis.layout import Module
from soma_action.analysis.mentions import stem
from soma_action.analysis.signatures import Signature
from soma_action.analysis.values import Function, Receiver
from soma_action.verifiers.call_graph.side import Side

# Past this many files that use a method's name, only those that also name its class or a subclass are parsed.
_FEW_FILES = 25


def files_in_reach(change: Change, base: Side, head: Side) -> dict[str, set[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    for file in change.python_files:
        for path, names in _reach(file.base, base, head) if file.base else ():
            found[path] |= names
    return found


def successor(path: str, head: Side) -> str | None:
    """Return the file that is now imported under the name that `path` had: itself, or a package in its place."""
    name = path.removesuffix(".py").removesuffix("/__init__")
    return next((each for each in (f"{name}/__init__.py", f"{name}.py") if each in head.snapshot.paths), None)


def altered_names(old: str, new: str | None, base: Side, head: Side) -> list[str]:
    """Return the globals of a module whose statements are gone or different. It spares resolving all the others."""
    names = base.project.names(base.module(old))
    return sorted(name for name in names if not new or _spelling(base, old, name) != _spelling(head, new, name))


def _spelling(side: Side, path: str, name: str) -> list[object]:
    scope, lines = side.scope(path), side.project.namespace(path).lines
    found: list[object] = []
    for binding in scope.bindings.get(name) or scope.bindings.get("*", []):
        node = binding.statement
        assert isinstance(node, ast.stmt)
        if isinstance(node, ast.ImportFrom):
            found.append(
                (node.level, node.module, ast.dump(binding.node), name in side.project.names(side.module(path)))
            )
        else:
            first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
            found.append(lines[first - 1 : node.end_lineno])
    return found


def _reach(old: str, base: Side, head: Side) -> Iterator[tuple[str, set[str]]]:
    new = successor(old, head)
    if not new:
        yield from ((path, {stem(old)}) for path in head.mentions.matching(stem(old), r"\.{}\b"))
        return
    if head.snapshot.source(new).tree is None:
        return
    was, now = base.module(old), head.module(new)
    for name in altered_names(old, new, base, head):
        before, after = base.resolver.attribute(was, name), head.resolver.attribute(now, name)
        if isinstance(before, Class) and isinstance(after, Class):
            yield from _class_reach(before, after, base, head)
        elif not head.project.has(now, name):
            yield from _users_of_removed(new, name, head)
        elif _accepts_less(base.resolver.signature(before), head.resolver.signature(after)):
            yield from head.mentions.users(new, name).items()
        elif isinstance(after, Receiver | Module) and type(before) is type(after):
            yield from ((path, set()) for path in head.mentions.users(new, name))
    # A shorter `__all__` takes names from those who import `*`.
    for name in base.project.starred(was) - head.project.starred(now):
        yield from _users_of_removed(new, name, head)


def _users_of_removed(path: str, name: str, head: Side) -> Iterator[tuple[str, set[str]]]:
    if head.mentions.matching(name, r"\.{}\b|import \*"):
        yield from head.mentions.users(path, name).items()


def _class_reach(before: Class, after: Class, base: Side, head: Side) -> Iterator[tuple[str, set[str]]]:
    members = {name for cls in before.family for name in [*cls.scope.bindings, *cls.stores]}
    for name in sorted(members | {"__init__"}):
        old, new = Receiver(before), Receiver(after)
        nested = base.resolver.attribute(old, name), head.resolver.attribute(new, name)
        if isinstance(nested[0], Class) and isinstance(nested[1], Class):
            yield from _class_reach(nested[0], nested[1], base, head)
        elif (
            after.has(name)
            and not _accepts_less(base.resolver.method_signature(old, name), head.resolver.method_signature(new, name))
            and _needs_no_instance(base, before, name) == _needs_no_instance(head, after, name)
        ):
            continue
        elif name in ("__init__", "__call__"):
            kin = head.mentions.kin(after.name)
            yield from ((path, {*kin, name}) for path in head.mentions.among(head.snapshot.mentioning(kin), kin))
        else:
            paths = head.mentions.matching(name, r"\.\s*{}\b")
            if len(paths) > _FEW_FILES:
                paths = head.mentions.among(paths, head.mentions.kin(after.name))
            yield from ((path, {name}) for path in paths)


def _needs_no_instance(side: Side, cls: Class, name: str) -> bool:
    """A class method that becomes a plain one still takes the same calls from an instance, but not from its class."""
    member = side.resolver.attribute(cls, name)
    return isinstance(member, Function) and side.resolver.signature(member) == side.resolver.method_signature(
        Receiver(cls), name
    )


def _accepts_less(old: Signature | None, new: Signature | None) -> bool:
    return new is not None and (old is None or bool(old.narrowings(new)))
