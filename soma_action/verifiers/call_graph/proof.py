"""Whether a fault is proved: nothing elsewhere in the project mends it."""

import ast
import re

from soma_action.analysis.classes import Class, is_placeholder
from soma_action.analysis.layout import Module
from soma_action.analysis.mentions import stem
from soma_action.analysis.scopes import Scope
from soma_action.analysis.values import Function, Receiver, receiver_of
from soma_action.model.findings import Level
from soma_action.verifiers.call_graph.faults import Fault
from soma_action.verifiers.call_graph.side import Side

_LINTER_FILES = {"pyproject.toml", "setup.cfg", "tox.ini", ".flake8", "ruff.toml", ".ruff.toml", ".pylintrc"}
_SET_FROM_OUTSIDE = r"""\.(?<!\bself\.){}\b\s*(?:[:,][^=\n(]*)?=(?!=)|setattr\([^()]*['"]{}['"]"""


def level_of(fault: Fault, base: Side, head: Side) -> Level | None:
    """Return "block" for a proved fault, a lower level for a likely or harmless one, and None for the rest."""
    if isinstance(fault.node, ast.Call):
        return "block" if _call_is_proved(head, fault, fault.node) else None
    if isinstance(fault.node, ast.Attribute):
        level = _attribute_level(fault, fault.node, base, head)
        return "note" if level and fault.harmless else level
    if _is_made_builtin(head, fault.name) or _is_set_on_module(head, fault.name, fault.scope.path):
        return None
    return "note" if fault.harmless else "block"


def _call_is_proved(side: Side, fault: Fault, call: ast.Call) -> bool:
    resolver = side.resolver
    callee = resolver.value(fault.scope, call.func)
    owner = resolver.value(fault.scope, call.func.value) if isinstance(call.func, ast.Attribute) else None
    if _is_replaced(side, fault.name, receiver_of(owner), callee if isinstance(callee, Function) else None):
        return False
    if isinstance(call.func, ast.Attribute) and _may_be_overridden(side, fault.scope, call.func.value):
        return False
    if isinstance(owner, Receiver) and not owner.exact:
        heirs = [Receiver(cls, owner.instance, after=owner.after) for cls in side.descendants(owner.cls)]
        signatures = [resolver.method_signature(heir, fault.name) for heir in heirs]
        awaits_subclass = isinstance(callee, Function) and is_placeholder(callee.binding.node)
    elif isinstance(callee, Receiver) and not callee.exact:
        signatures = [resolver.signature(Receiver(cls, callee.instance)) for cls in side.descendants(callee.cls)]
        awaits_subclass = not callee.instance and not any(each.declares("__init__") for each in callee.cls.family)
        awaits_subclass &= not getattr(resolver.signature(callee), "parameters", None)
    else:
        return True
    return all(each and each.misfit(call) for each in signatures) and bool(signatures or not awaits_subclass)


def _is_replaced(side: Side, name: str, owner: Receiver | None, callee: Function | None) -> bool:
    """Whether the project's own code puts something else in a callee's place."""
    if owner:
        paths = _setters_on_class(side, name, owner.cls)
    else:
        paths = _setters_on_module(side, callee.binding.name, callee.binding.scope.path) if callee else []
    return any(side.snapshot.role(path) != "test" for path in paths)


def _may_be_overridden(side: Side, scope: Scope, node: ast.expr) -> bool:
    """Whether an attribute on the way to a receiver, as `jar` in `self.jar.weigh()`, may hold something else."""
    if isinstance(node, ast.Call):
        return _may_be_overridden(side, scope, node.func)
    if not isinstance(node, ast.Attribute) or not (owner := receiver_of(side.resolver.value(scope, node.value))):
        return False
    heirs = [] if owner.exact else side.descendants(owner.cls)
    return (
        any(heir.declares(node.attr) for heir in heirs)
        or bool(_setters_on_class(side, node.attr, owner.cls))
        or _may_be_overridden(side, scope, node.value)
    )


def _attribute_level(fault: Fault, node: ast.Attribute, base: Side, head: Side) -> Level | None:
    owner, name = head.resolver.value(fault.scope, node.value), fault.name
    if isinstance(owner, Module):
        if _imports_submodule(fault.scope, name) or _is_set_on_module(head, name, owner.path):
            return None
        # Other distributions may add to a namespace package.
        return "block" if owner.kind == "source" or base.project.has(owner, name) else None
    receiver = receiver_of(owner)
    assert receiver
    cls = receiver.cls
    if not _was_declared(base, cls, name) and (cls.unknown_bases or not _is_complete(head, receiver, name)):
        return None
    for heir in [] if receiver.exact else head.descendants(cls):
        if heir.has(name, receiver.after) or heir.is_dynamic or heir.unknown_bases != cls.unknown_bases:
            return None
    if _may_be_overridden(head, fault.scope, node.value) or _setters_on_class(head, name, cls):
        return None
    return "revise" if cls.unknown_bases else "block"


def _was_declared(base: Side, cls: Class, name: str) -> bool:
    """Whether the class, or one of its ancestors, had the attribute on the base."""
    places = {(each.scope.path, each.scope.qualname) for each in cls.family if each.scope.path in base.snapshot.paths}
    earlier = [each for path, qualname in places for each in base.classes(path) if each.scope.qualname == qualname]
    return any(ancestor.declares(name) for each in earlier for ancestor in each.family)


def _is_complete(side: Side, receiver: Receiver, name: str) -> bool:
    """Whether an attribute that never was in the class cannot come from a user's subclass, or from other code."""
    cls, mentions = receiver.cls, side.mentions
    if receiver.after or mentions.matching(name, rf"""{_SET_FROM_OUTSIDE}|['"]{{}}['"]"""):
        return False
    makers = mentions.matching(cls.name, r"{}\((?<!class {}\()")
    if not receiver.exact and (not makers or re.search("Mixin|Base|Abstract", cls.name)):
        return False
    # A loop over `setattr` beside the class can give it anything.
    return not any(re.search(r"setattr\(|__dict__", mentions.text(path)) for path in [cls.scope.path, *makers])


def _imports_submodule(scope: Scope, name: str) -> bool:
    """`import package.name` is the imports check's to judge."""
    aliases = [node for each in scope.module.walk() for node, _ in each.nodes if isinstance(node, ast.alias)]
    return any(name in alias.name.split(".")[1:] for alias in aliases)


def _setters_on_class(side: Side, name: str, cls: Class) -> list[str]:
    """Return the files that know a class and set an attribute of this name on something other than `self`."""
    paths = side.mentions.matching(name, _SET_FROM_OUTSIDE)
    return paths and side.mentions.among(paths, {*side.mentions.kin(cls.name), *(each.name for each in cls.family)})


def _setters_on_module(side: Side, name: str, path: str) -> list[str]:
    return side.mentions.among(side.mentions.matching(name, _SET_FROM_OUTSIDE), {stem(path)})


def _is_set_on_module(side: Side, name: str, path: str) -> bool:
    """Whether another file sets this global, or sets a module's globals by computed names."""
    computed = side.mentions.matching(stem(path), r"setattr\(\s*([\w.]+\.)?{}\s*,\s*[^'\"\s]|\b{}\.__dict__")
    setters = [*_setters_on_module(side, name, path), *computed]
    return any(side.snapshot.role(each) != "test" or each.endswith("conftest.py") for each in setters)


def _is_made_builtin(side: Side, name: str) -> bool:
    """Whether the project puts the name among the built-ins, or tells its linter that something else does."""
    if re.fullmatch("_|N_|n?p?gettext", name) and side.mentions.matching("gettext", r"\.install\("):
        return True
    declared = re.compile(rf"(?m)^\s*(additional-)?builtins\s*=\s*(\[[^\]]*|.*)\b{re.escape(name)}\b".encode())
    return any(declared.search(side.snapshot.read(path)) for path in _LINTER_FILES & side.snapshot.paths) or bool(
        side.mentions.matching(name, r"""builtins?(__)?(\.|, ?['"]|(\.__dict__)?\[['"]){}\b""")
    )
