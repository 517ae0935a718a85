"""The code that a change can break without touching it, and the names to look at there."""

import ast
from collections.abc import Iterator

from msgspec.structs import replace

from soma_action.analysis.change import Change
from soma_action.analysis.classes import Class
from soma_action.analysis.layout import Module
from soma_action.analysis.mentions import held, stem
from soma_action.analysis.signatures import Parameter, Signature
from soma_action.analysis.values import Function, Receiver, Value
from soma_action.verifiers.call_graph.faults import EVERY_NAME, lacks
from soma_action.verifiers.call_graph.side import Side

Reach = dict[str, set[str]]
"""For one altered definition, the files that may use it, each with its names for it."""

# Past this many files that use a method's name, only those that also name its class or a subclass are parsed.
_FEW_FILES = 25


def reaches(change: Change, base: Side, head: Side) -> list[Reach]:
    return [each for file in change.python_files if file.base for each in _reach(file.base, base, head)]


def successor(path: str, head: Side) -> str | None:
    """Return the file that is now imported under the name that `path` had: itself, or a package in its place."""
    name = path.removesuffix(".py").removesuffix("/__init__")
    return next((each for each in (f"{name}/__init__.py", f"{name}.py") if each in head.snapshot.paths), None)


def altered_names(old: str, new: str | None, base: Side, head: Side) -> list[str]:
    """Return the globals of a module whose statements are gone or different. It spares resolving all the others."""
    names = base.project.names(base.module(old))
    return sorted(name for name in names if not new or _spelling(base, old, name) != _spelling(head, new, name))


def _spelling(side: Side, path: str, name: str) -> list[object]:
    namespace = side.project.namespace(path)
    bindings = namespace.scope.bindings
    found: list[object] = [name in side.project.names(side.module(path))]
    for binding in bindings.get(name) or bindings.get("*", []):
        node = binding.statement
        assert isinstance(node, ast.stmt)
        if isinstance(node, ast.ImportFrom) and isinstance(binding.node, ast.alias):
            found.append((node.level, node.module, binding.node.name))
        else:
            found.append(namespace.text_of(node))
        if node.col_offset and "TYPE_CHECKING" in namespace.source.text:
            found.append(side.project.guards(path).of(node).type_checking)
    return found


def _reach(old: str, base: Side, head: Side) -> Iterator[Reach]:
    new = successor(old, head)
    if not new:
        yield from _users_of_deleted(old, head)
        return
    if head.snapshot.source(new).tree is None:
        return
    was, now = base.module(old), head.module(new)
    for name in altered_names(old, new, base, head):
        if not head.project.has(now, name) or head.project.is_never_bound(new, name):
            yield _users_of_removed(new, name, head)
            continue
        before, after = base.resolver.attribute(was, name), head.resolver.attribute(now, name)
        signatures = base.resolver.signature(before), head.resolver.signature(after)
        if isinstance(before, Class) and isinstance(after, Class):
            yield from _class_reach(before, after, base, head)
        elif _accepts_less(*signatures):
            users = head.mentions.users(new, name)
            yield _misfitting(users, *signatures, head) if isinstance(after, Function) else users
        elif isinstance(after, Receiver | Module) and _identity(before) != _identity(after):
            yield {path: {EVERY_NAME} for path in head.mentions.users(new, name)}
    # A shorter `__all__` takes names from those who import `*`.
    for name in base.project.starred(was) - head.project.starred(now):
        if head.project.has(now, name):
            yield _users_of_removed(new, name, head)


def _identity(value: Value) -> object:
    return (value.cls.scope.path, value.cls.scope.qualname) if isinstance(value, Receiver) else value


def _users_of_deleted(path: str, head: Side) -> Iterator[Reach]:
    """A module is read as an attribute of its package, which the reader then names too."""
    package = stem(path.removesuffix("/__init__.py").rpartition("/")[0])
    if package:
        readers = head.mentions.matching(stem(path), r"\.{}\b")
        yield {each: {stem(path)} for each in head.mentions.among(readers, {package})}


def _users_of_removed(path: str, name: str, head: Side) -> Reach:
    """An import by name is the imports check's to report, and so is whatever comes by way of it."""
    return head.mentions.users(path, name, named=False) if head.mentions.matching(name, r"\.{}\b|import \*") else {}


def _class_reach(before: Class, after: Class, base: Side, head: Side) -> Iterator[Reach]:
    members = {name for cls in before.family for name in [*cls.scope.bindings, *cls.stores]}
    old, new = Receiver(before), Receiver(after)
    for name in sorted(members | {"__init__"}):
        nested = base.resolver.attribute(old, name), head.resolver.attribute(new, name)
        signatures = base.resolver.method_signature(old, name), head.resolver.method_signature(new, name)
        if isinstance(nested[0], Class) and isinstance(nested[1], Class):
            yield from _class_reach(nested[0], nested[1], base, head)
        elif lacks(new, name) or (
            signatures[1] and _needs_no_instance(base, before, name) != _needs_no_instance(head, after, name)
        ):
            yield _users_of_member(after, name, head)
        elif _accepts_less(*signatures):
            users = _users_of_member(after, name, head)
            yield users if name == "__call__" else _misfitting(users, *signatures, head)


def _users_of_member(cls: Class, name: str, head: Side) -> Reach:
    mentions = head.mentions
    if name in ("__init__", "__call__"):
        kin = mentions.kin(cls.name)
        spelt = ((path, held(mentions.text(path), kin)) for path in head.snapshot.python_paths)
        return {path: {*words, name, "cls"} for path, words in spelt if words}
    paths = mentions.matching(name, r"\.\s*{}\b")
    if len(paths) > _FEW_FILES:
        paths = mentions.among(paths, mentions.kin(cls.name))
    return {path: {name} for path in paths}


def _misfitting(users: Reach, old: Signature | None, new: Signature | None, head: Side) -> Reach:
    """Keep the files with a call that fitted and no longer does, as far as its text tells. Parsing all takes long."""
    if not old or not new or len(users) <= _FEW_FILES:
        return users
    pairs = [(old, new), (_with_self(old), _with_self(new))]

    def may_break(call: ast.Call | None) -> bool:
        return not call or any(after.misfit(call) and not before.misfit(call) for before, after in pairs)

    return {path: names for path, names in users.items() if any(map(may_break, head.mentions.calls(path, names)))}


def _with_self(signature: Signature) -> Signature:
    return replace(signature, parameters=(Parameter("self", required=True), *signature.parameters))


def _needs_no_instance(side: Side, cls: Class, name: str) -> bool:
    """A class method that becomes a plain one still takes the same calls from an instance, but not from its class."""
    member = side.resolver.attribute(cls, name)
    return isinstance(member, Function) and side.resolver.signature(member) == side.resolver.method_signature(
        Receiver(cls), name
    )


def _accepts_less(old: Signature | None, new: Signature | None) -> bool:
    return new is not None and (old is None or bool(old.narrowings(new)))
