"""The public names that a change removes or narrows."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from soma_action.analysis.change import Change
from soma_action.analysis.classes import Class
from soma_action.analysis.layout import Module
from soma_action.analysis.mentions import stem
from soma_action.analysis.scopes import Binding, DefinitionNode, FunctionNode, Scope
from soma_action.analysis.signatures import Signature
from soma_action.analysis.source import last_name
from soma_action.analysis.values import Function, Receiver, Value
from soma_action.verifiers.call_graph.reach import altered_names, successor
from soma_action.verifiers.call_graph.side import Side

_SCRIPT_FOLDERS = {"scripts", "script", "tools", "bin", "ci", "dev", "tasks"}
_INTERNAL_FOLDERS = {"compat", "internal", "vendor", "vendored"}
_REGISTRARS = {"command", "group", "callback", "route", "get", "post", "put", "patch", "delete", "websocket"}
_PLUMBING = {"TypeVar", "ParamSpec", "TypeVarTuple", "getLogger", "get_logger"}
_PROTOCOL_METHODS = {"__call__", "__iter__", "__len__", "__getitem__", "__contains__", "__enter__", "__aenter__"}


@dataclass(frozen=True)
class Loss:
    """A public name that is gone, or that accepts less. Its place is on the base if it is gone."""

    path: str
    line: int
    qualname: str
    is_class: bool = False
    narrowings: tuple[tuple[str, str], ...] = ()

    @property
    def name(self) -> str:
        return self.qualname.rpartition(".")[2]


def losses(change: Change, base: Side, head: Side) -> list[Loss]:
    found: list[Loss] = []
    for path in (file.base for file in change.python_files if file.base):
        if base.snapshot.role(path) != "code" or not base.runs(path):
            continue
        new = successor(path, head)
        if new and head.snapshot.source(new).tree is None:
            continue
        altered = altered_names(path, new, base, head)
        if _is_public(base, path):
            found += _module_losses(path, altered, base, head)
        else:
            found += _exported_losses(path, altered, base, head)
    # A name that a package re-exports is lost twice; the definition speaks for both.
    defined = {loss.qualname for loss in found if not loss.path.endswith("__init__.py")}
    kept = [loss for loss in found if loss.qualname not in defined or not _is_import(base, loss)]
    return _in_wheel(base, list(dict.fromkeys(kept))) if kept else []


def _in_wheel(base: Side, found: list[Loss]) -> list[Loss]:
    """Nobody outside can import what the wheel leaves out."""
    from soma_action.analysis.manifests import Manifests  # slow to import, and most changes lose nothing

    manifests = Manifests(base.snapshot)
    return [loss for loss in found if not manifests.leaves_out(loss.path)]


def _is_import(base: Side, loss: Loss) -> bool:
    if not loss.path.endswith("__init__.py") or loss.path not in base.snapshot.paths:
        return False
    return not any(
        isinstance(each.node, DefinitionNode) for each in base.scope(loss.path).bindings.get(loss.qualname, [])
    )


def _is_public(side: Side, path: str) -> bool:
    parts = side.snapshot.module_name(path).split(".")
    is_script = parts[0] in _SCRIPT_FOLDERS or not _SCRIPT_FOLDERS.isdisjoint(path.split("/")[: -len(parts)][-1:])
    if is_script and f"{parts[0]}/__init__.py" not in side.snapshot.paths and "src/" not in path:
        return False
    return all(part.isidentifier() and part[0] != "_" and part not in _INTERNAL_FOLDERS for part in parts)


def _exported_losses(path: str, altered: list[str], base: Side, head: Side) -> Iterator[Loss]:
    """A private module's definitions are public where a public module exports them."""
    for name in altered:
        for user, spellings in base.mentions.users(path, name, starring=True).items():
            exports = user.endswith("__init__.py") or "__all__" in base.mentions.text(user)
            if exports and base.snapshot.role(user) == "code" and _is_public(base, user):
                known = spellings & base.project.names(base.module(user))
                yield from _module_losses(user, sorted(known), base, head)


def _module_losses(path: str, names: list[str], base: Side, head: Side) -> Iterator[Loss]:
    was, new = base.module(path), successor(path, head)
    compiled = not new and head.project.layout.submodule(
        Module("namespace", "", (path.rpartition("/")[0],)), stem(path)
    )
    if compiled and compiled.kind == "opaque":
        return
    for name in names:
        if not (binding := _public_binding(base, path, name)):
            continue
        now = head.module(new) if new else None
        before = base.resolver.attribute(was, name)
        if now and _still_has(head, now, name):
            yield from _compare(before, head.resolver.attribute(now, name), base, head)
        elif not (new and _is_registered_anew(binding, base.scope(path), head.scope(new))):
            yield Loss(path, binding.line, name, isinstance(binding.node, ast.ClassDef))


def _is_registered_anew(lost: Binding, before: Scope, after: Scope) -> bool:
    """Users know a command or a route by what it is registered as, so its function may be renamed."""
    added = (each for name, found in after.bindings.items() if name not in before.bindings for each in found)
    return any(_registrations(lost) & _registrations(each) for each in added)


def _registrations(binding: Binding) -> set[tuple[str, str]]:
    """Return the registrar and the registered name of each decorator such as `@cli.command("list")`."""
    found = set()
    for decorator in binding.node.decorator_list if isinstance(binding.node, FunctionNode) else ():
        if isinstance(decorator, ast.Call) and last_name(decorator.func) in _REGISTRARS:
            given = [*decorator.args, *(each.value for each in decorator.keywords if each.arg == "name")]
            name = given[0].value if given and isinstance(given[0], ast.Constant) else binding.name
            found.add((ast.unparse(decorator.func), str(name).replace("_", "-")))
    return found


def _still_has(head: Side, module: Module, name: str) -> bool:
    bindings = head.scope(module.path).bindings.get(name)
    if bindings and all(head.project.guards(module.path).of(each.statement).type_checking for each in bindings):
        return head.project.is_open(module)
    has = head.project.has(module, name)
    return has is True or (has is None and not _serves_only_others(head, module, name))


def _serves_only_others(side: Side, module: Module, name: str) -> bool:
    """Whether a module's `__getattr__`, as one that keeps deprecated names alive, compares with other names only."""
    hook = side.project.member(module, "__getattr__")
    if not isinstance(hook, Binding) or not isinstance(hook.node, FunctionNode) or not hook.node.args.args:
        return False
    asked = hook.node.args.args[0].arg
    tests = [node.test for node in hook.node.body if isinstance(node, ast.If)]
    is_plain = all(re.match(rf"{asked} (== '|in [({{\[]')", ast.unparse(test)) for test in tests)
    others = [node for node in hook.node.body if not isinstance(node, ast.If | ast.Import | ast.Expr | ast.Raise)]
    return (
        is_plain
        and not others
        and repr(name) not in ast.unparse(hook.node)
        and not side.project.has_unknown_globals(module)
    )


def _public_binding(side: Side, path: str, name: str) -> Binding | None:
    """Return where a module binds a name, if users are meant to take it from there."""
    namespace, is_package = side.project.namespace(path), path.endswith("__init__.py")
    bindings = namespace.scope.bindings.get(name) or namespace.scope.bindings.get("*")
    if name.startswith("_") or not bindings:
        return None
    binding = bindings[0]
    contexts = [side.project.guards(path).of(each.statement) for each in bindings]
    if all(context.main or context.type_checking for context in contexts):
        return None
    if namespace.exports is not None:
        return binding if name in namespace.exports else None
    if name not in namespace.scope.bindings:  # a star import also brings whatever its module imported
        found = side.project.member(side.module(path), name)
        if not isinstance(found, Binding) or isinstance(found.node, ast.alias):
            return None
    if imports := [each for each in bindings if isinstance(each.node, ast.alias)]:
        statement, alias = imports[0].statement, imports[0].node
        from_project = isinstance(statement, ast.ImportFrom) and side.project.origin(imports[0])
        is_used = any(isinstance(node, ast.Name) and node.id == name for node in ast.walk(namespace.tree))
        marked = isinstance(alias, ast.alias) and alias.asname == alias.name
        return binding if marked or (is_package and from_project and not is_used) else None
    if isinstance(binding.node, DefinitionNode):
        return binding
    is_lasting = all(each.value and each.statement in namespace.tree.body for each in bindings)
    return binding if is_lasting and last_name(binding.value) not in _PLUMBING else None


def _compare(before: Value, after: Value, base: Side, head: Side) -> Iterator[Loss]:
    if isinstance(after, Function | Class):
        yield from _narrowed(base.resolver.signature(before), head.resolver.signature(after), after)
    if not (isinstance(before, Class) and isinstance(after, Class)):
        return
    for name, binding in _public_members(before).items():
        if after.has(name):
            old, new = base.resolver.attribute(Receiver(before), name), head.resolver.attribute(Receiver(after), name)
            # What both sides inherit from one public class is reported there.
            is_own = binding.scope is before.scope or binding.scope.qualname.startswith("_")
            if isinstance(new, Function | Class) and (is_own or after.declares(name)):
                yield from _compare(old, new, base, head)
        elif not _may_be_computed(head, after, name) and not _may_be_inherited(base, binding, after):
            yield from _lost_member(before, after, binding)


def _lost_member(before: Class, after: Class, binding: Binding) -> Iterator[Loss]:
    owner = binding.scope.qualname
    if binding.scope is before.scope:
        yield Loss(binding.scope.path, binding.line, binding.qualname)
    elif owner.startswith("_") or all(each.scope.qualname != owner for each in after.family):
        yield Loss(before.scope.path, before.node.lineno, f"{before.scope.qualname}.{binding.name}")


def _public_members(cls: Class) -> dict[str, Binding]:
    return {
        name: bindings[0]
        for each in reversed(cls.family)
        for name, bindings in each.scope.bindings.items()
        if (not name.startswith("_") or name in _PROTOCOL_METHODS)
        and (isinstance(bindings[0].node, DefinitionNode) or _is_assigned(bindings[0]))
    }


def _is_assigned(binding: Binding) -> bool:
    """A comprehension's variable lies in an assignment too, but in its value."""
    statement = binding.statement
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return False
    return not statement.value or binding.node not in ast.walk(statement.value)


def _may_be_computed(head: Side, cls: Class, name: str) -> bool:
    """Whether a class answers to any name, sets its attributes in a loop, or hands this name to its metaclass."""
    ways = r"setattr\((cls|self)\b|locals\(" + (rf"""|["']{name}["']""" if cls.is_rewritten else "")
    return any(
        each.declares("__getattr__")
        or each.declares("__getattribute__")
        or re.search(ways, head.project.namespace(each.scope.path).text_of(each.node))
        for each in cls.family
    )


def _may_be_inherited(base: Side, binding: Binding, cls: Class) -> bool:
    """Under a library's class, a method that the project never called, or that calls `super()`, is an override."""
    if not cls.unknown_bases:
        return False
    if not isinstance(binding.node, FunctionNode) or _calls_super(binding.node):
        return True
    return not base.mentions.matching(binding.name, r"(?<!self)(?<!super\(\))\.{}\b")


def _narrowed(old: Signature | None, new: Signature | None, after: Function | Class) -> Iterator[Loss]:
    if not (old and new):
        return
    definition = after.binding.node if isinstance(after, Function) else after.node
    narrowings = tuple(each for each in old.narrowings(new).items() if _matters(*each, old, new, definition))
    if narrowings and isinstance(after, Function):
        yield Loss(after.binding.scope.path, after.binding.line, after.binding.qualname, narrowings=narrowings)
    elif narrowings and isinstance(after, Class):
        yield Loss(after.scope.path, after.node.lineno, after.scope.qualname, narrowings=narrowings)


def _matters(parameter: str, how: str, old: Signature, new: Signature, definition: ast.AST) -> bool:
    if parameter.startswith("*"):  # Spelling out what they stood for takes nothing away.
        return set(new.keywords) <= set(old.keywords)
    if "required" in how and old.more_positions and not new.more_positions and parameter not in old.keywords:
        return False  # It stood among the `*args` that were passed on.
    if "replaced" in how and new.more_keywords and not old.more_keywords:
        return False  # `**kwargs` came with the new name, to keep taking the old one.
    if parameter.startswith("_"):  # Private, or positional-only by the old convention.
        return "required" in how
    if "replaced" in how and isinstance(definition, FunctionNode):  # Python and base classes pass by position.
        return definition.name not in _PROTOCOL_METHODS - {"__call__"} and not _calls_super(definition)
    return True


def _calls_super(method: FunctionNode) -> bool:
    return f"super().{method.name}(" in ast.unparse(method)
