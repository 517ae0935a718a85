"""New definitions that nothing uses."""

import ast
import re
import sys
from collections.abc import Iterator

from soma_action.analysis.classes import Class
from soma_action.analysis.project import External
from soma_action.analysis.scopes import Binding, DefinitionNode, FunctionNode, Scope, last_name
from soma_action.analysis.values import Value, receiver_of
from soma_action.model.findings import Finding, handle
from soma_action.verifiers.call_graph.side import Side
from soma_action.verifiers.job import Job

# Any other decorator may register what it is given.
_INERT_DECORATORS = {
    *("staticmethod", "classmethod", "property", "cached_property", "setter", "cache", "lru_cache", "wraps"),
    *("contextmanager", "asynccontextmanager", "dataclass", "total_ordering", "final", "overload"),
}
_HOOKS = re.compile(r"_.*_|_|_(Meta|asdict|replace|make)")
_CONFIG_SUFFIXES = (".toml", ".cfg", ".ini", ".yml", ".yaml", ".pyx", ".c", ".cpp", ".rs", ".j2", ".jinja", "Procfile")
_LOOKUPS = {"getattr", "hasattr", "globals", "vars", "dir", "getmembers", "attrgetter", "methodcaller"}

Place = tuple[Scope, ast.AST]


def unused(job: Job, base: Side, head: Side) -> Iterator[Finding]:
    private: dict[Binding, list[Place]] = {}
    for binding in _new_definitions(job, base, head):
        if _is_reached_unseen(head, binding):
            continue
        if binding.name.startswith("_"):
            private[binding] = list(_references(head, binding))
        elif isinstance(binding.node, FunctionNode) and not binding.scope.parent and _only_tests_use(head, binding):
            yield _finding(job, head, binding)
    for binding in _orphans(private):
        if not _is_named_in_configuration(head, binding.name):
            yield _finding(job, head, binding)


def _new_definitions(job: Job, base: Side, head: Side) -> list[Binding]:
    """Return what the change adds to the project's own code, less what it only moves."""
    added, moved = [], set()
    for file in job.change.python_files:
        if file.base and base.snapshot.source(file.base).tree is None:
            continue
        old, new = _definitions(base, file.base), _definitions(head, file.head)
        moved |= {binding.name for qualname, binding in old.items() if qualname not in new}
        added += [binding for qualname, binding in new.items() if qualname not in old]
    return [binding for binding in added if binding.name not in moved]


def _definitions(side: Side, path: str | None) -> dict[str, Binding]:
    if not path or side.snapshot.role(path) != "code" or not side.runs(path):
        return {}
    bindings = [each for scope in side.scope(path).walk() for found in scope.bindings.values() for each in found]
    return {binding.qualname: binding for binding in bindings if isinstance(binding.node, DefinitionNode)}


def _is_reached_unseen(side: Side, binding: Binding) -> bool:
    """Whether Python, a decorator, a base class or a computed name may use it without naming it."""
    node, name = binding.node, binding.name
    assert isinstance(node, DefinitionNode)
    if _HOOKS.fullmatch(name) or any(last_name(each) not in _INERT_DECORATORS for each in node.decorator_list):
        return True
    if not name.startswith("_"):
        return False
    family: list[Class] = []
    if binding.scope.is_class:
        owner = side.resolver.class_of(binding.scope)
        family = owner.family
        if owner.has(name, after=owner) or owner.unknown_bases or owner.is_rewritten:
            return True
    if isinstance(cls := side.resolver.defined(binding), Class) and _registers_itself(side, cls):
        return True
    paths = {binding.scope.path, *(each.scope.path for each in family)}
    return any(_may_compute(side.project.namespace(path).tree, name) for path in paths)


def _registers_itself(side: Side, cls: Class) -> bool:
    from_library = any(base.dotted.partition(".")[0] not in sys.stdlib_module_names for base in cls.unknown_bases)
    listed = any(side.mentions.among(side.mentions.of("__subclasses__"), {each.name}) for each in cls.family[1:])
    return cls.is_rewritten or from_library or listed


def _may_compute(tree: ast.Module, name: str) -> bool:
    """Whether a module looks names up, and has a string such as `"_on_"` that this name could be built from."""
    lookups = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and last_name(node) in _LOOKUPS]

    def prefixes(root: ast.AST) -> set[str]:
        strings = [node.value for node in ast.walk(root) if isinstance(node, ast.Constant)]
        parts = {re.split("[{%]", each)[0] for each in strings if isinstance(each, str)}
        return {part for part in parts if part and name.startswith(part)}

    return bool(lookups) and bool(prefixes(tree) - {"_", "__"} or any(map(prefixes, lookups)))


def _references(side: Side, binding: Binding, paths: list[str] | None = None) -> Iterator[Place]:
    """Yield each place that may mean the definition, outside its own body."""
    if paths is None:
        is_local = binding.scope.parent and not binding.scope.is_class
        paths = [binding.scope.path] if is_local else side.snapshot.mentioning([binding.name])
    for path in paths:
        if side.snapshot.source(path).tree is None:
            yield side.scope(path), side.scope(path).node
        for scope in side.scope(path).walk():
            if not _is_within(scope, binding):
                nodes = (node for node, statement in scope.nodes if _means(side, scope, node, statement, binding))
                yield from ((scope, node) for node in nodes)


def _means(side: Side, scope: Scope, node: ast.AST, statement: ast.AST, binding: Binding) -> bool:
    name = binding.name
    if isinstance(node, ast.Name) and node.id == name:
        owner = scope.owner_of(name)
        if (
            any(node in ast.walk(each) for each in getattr(statement, "decorator_list", []))
            and statement is binding.node
        ):
            return False  # `@_size.setter`
        return owner is binding.scope or (name not in owner.bindings and "*" in owner.bindings)
    if isinstance(node, ast.Attribute) and (node.attr == name or (name[:2] == "__" and node.attr.endswith(name))):
        return _may_hold(side, side.resolver.value(scope, node.value), binding)
    if isinstance(node, ast.alias) and node.name == name:
        found = side.project.follow(Binding(name, scope, node, statement))
        return not isinstance(found, Binding | External) or found is binding
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and name in node.value:
        is_docstring = isinstance(statement, ast.Expr) and statement.value is node
        return not is_docstring and bool(re.search(rf"\b{re.escape(name)}\b", node.value))
    return False


def _may_hold(side: Side, owner: Value, binding: Binding) -> bool:
    """Whether an attribute of this owner may be the definition, rather than a namesake."""
    if owner is None:
        return True
    receiver = receiver_of(owner)
    if not binding.scope.is_class:
        found = side.resolver.attribute(owner, binding.name)
        return not receiver and found in (None, side.resolver.defined(binding))
    if not receiver:
        return False
    cls = side.resolver.class_of(binding.scope)
    related = cls in receiver.cls.lineage or receiver.cls in cls.lineage
    return (
        related
        or not receiver.cls.has(binding.name)
        or any(cls in each.lineage for each in side.descendants(receiver.cls))
    )


def _is_within(scope: Scope | None, binding: Binding) -> bool:
    return scope is not None and (scope.node is binding.node or _is_within(scope.parent, binding))


def _orphans(references: dict[Binding, list[Place]]) -> list[Binding]:
    """Return the definitions that only unused ones refer to, less those that using another of them would revive."""
    users = {
        binding: [{each for each in references if _is_within(scope, each)} for scope, _ in places]
        for binding, places in references.items()
    }
    dead = dict.fromkeys(references)
    reported: list[Binding] = []
    while True:
        while revived := [each for each in dead if any(inside.isdisjoint(dead) for inside in users[each])]:
            dead = {each: None for each in dead if each not in revived}
        if not dead:
            return [each for each in reported if not any(_is_within(each.scope, other) for other in reported)]
        reported.append(min(dead, key=lambda each: len(users[each])))
        del dead[reported[-1]]


def _only_tests_use(side: Side, binding: Binding) -> bool:
    paths = sorted({binding.scope.path, *side.mentions.users(binding.scope.path, binding.name)})
    tests = [path for path in paths if side.snapshot.role(path) == "test"]
    if not tests or any(_references(side, binding, [path for path in paths if path not in tests])):
        return False
    return not _is_named_in_configuration(side, binding.name) and any(_references(side, binding, tests))


def _is_named_in_configuration(side: Side, name: str) -> bool:
    search = re.compile(rf"[.:\"']{re.escape(name)}\b".encode()).search
    return any(search(side.snapshot.read(path)) for path in side.snapshot.paths if path.endswith(_CONFIG_SUFFIXES))


def _finding(job: Job, side: Side, binding: Binding) -> Finding:
    path, name, private = binding.scope.path, binding.qualname, binding.name.startswith("_")
    kind = "class" if isinstance(binding.node, ast.ClassDef) else "method" if binding.scope.is_class else "function"
    return Finding(
        id=handle("call-graph", "unused", path, name),
        check="call-graph",
        category="dead_code" if private else "missing_wire",
        level="revise" if private else "note",
        path=path,
        line=binding.line,
        symbol=side.symbol(path, name),
        message=f"Nothing uses the new private {kind} `{name}`."
        if private
        else f"Only tests use the new function `{name}`.",
        fix="Use it where it was meant to be used, or delete it."
        if private
        else "If it is for the project's users, there is nothing to do. If not, call it where it was meant to be used.",
        reproduce=f"git grep --untracked -nw {binding.name}",
    )
