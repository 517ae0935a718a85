"""Whether a fault is proved: its author does not expect it, and nothing elsewhere in the project mends it."""

import ast
import re

from soma_action.analysis.classes import Class, is_placeholder
from soma_action.analysis.conditions import Target
from soma_action.analysis.layout import Module
from soma_action.analysis.mentions import stem
from soma_action.analysis.scopes import Scope, last_name
from soma_action.analysis.values import Function, Receiver, Value, receiver_of
from soma_action.model.findings import Level
from soma_action.verifiers.call_graph.faults import Fault
from soma_action.verifiers.call_graph.side import Side

_PYTHONS = [Target((3, minor)) for minor in range(9, 16)]
_ERRORS: dict[str, type[Exception]] = {"call": TypeError, "attribute": AttributeError, "export": AttributeError}
_PROBES = {"hasattr", "getattr", "isinstance", "issubclass", "callable", "type", "dir", "vars", "locals", "globals"}
_SILENCED = re.compile(
    r"#.*(noqa(?!:)|F82[12]|F405|undefined-(all-)?variable|E0602|: ?ignore(?!\[)|name-defined|attr-defined|no-member)"
)
_LINTER_FILES = {"pyproject.toml", "setup.cfg", "tox.ini", ".flake8", "ruff.toml", ".ruff.toml", ".pylintrc"}
_PATCHED = r"""(patch\w*|object|setattr|multiple)\([^()]*?(['".]{}['"]|\b{}=)"""
_ASSIGNED = r"\.{}\b\s*(?:[:,][^=\n]*)?=(?!=)"


def is_expected(side: Side, fault: Fault) -> bool:
    """Whether the code round a fault shows that it never runs, or that its author knows of the error."""
    path, error = fault.scope.path, _ERRORS.get(fault.kind, NameError)
    context = side.project.guards(path).of(fault.node)
    is_test = side.snapshot.role(path) == "test"
    if not any(map(context.can_run, _PYTHONS)) or error in context.caught or UnboundLocalError in context.caught:
        return True
    # A broad handler round a call hides the fault without mending it; round a name it is a way to probe for it.
    if context.catches(error) and (is_test or error is NameError or not context.in_function):
        return True
    if is_test and _expects_failure(side, fault.scope, error):
        return True
    line = side.project.namespace(path).lines[fault.line - 1]
    if fault.kind == "call":
        return is_test and bool(re.search(r"#.*: ?ignore", line))
    calls = [node for condition in context.conditions for node in ast.walk(condition) if isinstance(node, ast.Call)]
    probes = _PROBES if fault.kind == "attribute" else {"dir", "vars", "locals", "globals"}
    return bool(_SILENCED.search(line)) or any(last_name(call) in probes for call in calls)


def level_of(fault: Fault, base: Side, head: Side) -> Level | None:
    """Return "block" for a proved fault, "revise" for a likely one, and None for the rest."""
    if re.search(_PATCHED.replace("{}", re.escape(fault.name)), head.mentions.text(fault.scope.path)):
        return None
    if isinstance(fault.node, ast.Call):
        return "block" if _call_is_proved(head, fault, fault.node) else None
    if isinstance(fault.node, ast.Attribute):
        return _attribute_level(fault, fault.node, base, head)
    return (
        None
        if _is_made_builtin(head, fault.name) or _is_assigned(head, fault.name, {stem(fault.scope.path)})
        else "block"
    )


def _expects_failure(side: Side, scope: Scope, error: type[Exception]) -> bool:
    """A test may make the bad call in an inner function, or be marked as failing."""
    while scope.parent and scope.parent.parent and not (scope.parent.is_class and not scope.parent.parent.parent):
        scope = scope.parent
    marks = {
        last_name(node) for each in (scope, scope.parent) if each for node in getattr(each.node, "decorator_list", [])
    }
    if marks & {"xfail", "skip", "expectedFailure"}:
        return True
    return bool(scope.parent) and any(last_name(node) == error.__name__ for node in ast.walk(scope.node))


def _call_is_proved(side: Side, fault: Fault, call: ast.Call) -> bool:
    resolver, scope = side.resolver, fault.scope
    callee = resolver.value(scope, call.func)
    owner: Value = None
    if isinstance(call.func, ast.Attribute):
        owner = resolver.value(scope, call.func.value)
        if _may_be_overridden(side, scope, call.func.value):
            return False
    if isinstance(callee, Function):
        binding = callee.binding
        holders = side.mentions.kin(binding.scope.qualname.rpartition(".")[2]) if binding.scope.is_class else set()
        if _is_assigned(side, binding.name, {stem(binding.scope.path), *holders}, by_tests=False):
            return False
    if isinstance(owner, Receiver) and not owner.exact:
        if _is_narrowed_by_type(side, fault):
            return False
        heirs = [Receiver(cls, owner.instance, after=owner.after) for cls in side.descendants(owner.cls)]
        signatures = [resolver.method_signature(heir, fault.name) for heir in heirs]
        is_abstract = isinstance(callee, Function) and is_placeholder(callee.binding.node)
    elif isinstance(callee, Receiver) and not callee.exact:
        signatures = [resolver.signature(Receiver(cls, callee.instance)) for cls in side.descendants(callee.cls)]
        is_abstract = not any(each.declares("__init__") or each.node.decorator_list for each in callee.cls.family)
        is_abstract &= bool(callee.cls.unknown_bases) or len(callee.cls.lineage) == len(callee.cls.family)
    else:
        return True
    return all(each and each.misfit(call) for each in signatures) and bool(signatures or not is_abstract)


def _is_narrowed_by_type(side: Side, fault: Fault) -> bool:
    """After `isinstance`, an annotated variable may be of any class."""
    conditions = side.project.guards(fault.scope.path).of(fault.node).conditions
    subject = ast.dump(fault.node.func.value)  # type: ignore[attr-defined]
    tests = [node for each in conditions for node in ast.walk(each) if isinstance(node, ast.Call) and node.args]
    return any(last_name(test) in _PROBES and ast.dump(test.args[0]) == subject for test in tests)


def _may_be_overridden(side: Side, scope: Scope, node: ast.expr) -> bool:
    """Whether a subclass redefines an attribute on the way to a receiver, as `jar` in `self.jar.weigh()`."""
    if isinstance(node, ast.Call):
        return _may_be_overridden(side, scope, node.func)
    if not isinstance(node, ast.Attribute):
        return False
    owner = side.resolver.value(scope, node.value)
    heirs = side.descendants(owner.cls) if isinstance(owner, Receiver) and not owner.exact else []
    return any(heir.declares(node.attr) for heir in heirs) or _may_be_overridden(side, scope, node.value)


def _attribute_level(fault: Fault, node: ast.Attribute, base: Side, head: Side) -> Level | None:
    owner, name = head.resolver.value(fault.scope, node.value), fault.name
    if isinstance(owner, Module):
        if _imports_submodule(fault.scope, name) or _is_assigned(head, name, {stem(owner.path)}):
            return None
        # Other distributions may add to a namespace package.
        return "block" if owner.kind == "source" or base.project.has(owner, name) else None
    receiver = receiver_of(owner)
    assert receiver
    cls = receiver.cls
    before = _earlier(base, cls)
    removed = before is not None and any(each.declares(name) for each in before.family)
    if cls.unknown_bases:
        likely = removed and name.startswith("_") and not receiver.after
        if not likely:
            return None
    heirs = [] if receiver.exact else head.descendants(cls)
    if any(
        heir.has(name, receiver.after) or heir.is_dynamic or heir.unknown_bases != cls.unknown_bases for heir in heirs
    ):
        return None
    if _may_be_overridden(head, fault.scope, node.value) or _is_assigned(head, name, head.mentions.kin(cls.name)):
        return None
    if not removed and not _is_complete(head, receiver, name):
        return None
    return "revise" if cls.unknown_bases else "block"


def _is_complete(side: Side, receiver: Receiver, name: str) -> bool:
    """Whether an attribute that never was in the class cannot come from a user's subclass, or from other code."""
    cls = receiver.cls
    if receiver.after or side.mentions.matching(name, rf"""(?<!\bself){_ASSIGNED}|['"]{{}}['"]"""):
        return False
    made = side.mentions.matching(cls.name, r"(?<!class )\b{}\(")
    if not receiver.exact and (not made or re.search("Mixin|Base|Abstract", cls.name)):
        return False
    # A loop over `setattr` beside the class can give it anything.
    return not any(
        "setattr(" in side.mentions.text(path) or "__dict__" in side.mentions.text(path)
        for path in [cls.scope.path, *made]
    )


def _earlier(base: Side, cls: Class) -> Class | None:
    classes = base.classes(cls.scope.path) if cls.scope.path in base.snapshot.paths else []
    return next((each for each in classes if each.scope.qualname == cls.scope.qualname), None)


def _imports_submodule(scope: Scope, name: str) -> bool:
    """`import package.name` is the imports check's to judge."""
    aliases = [node for each in scope.module.walk() for node, _ in each.nodes if isinstance(node, ast.alias)]
    return any(name in alias.name.split(".")[1:] for alias in aliases)


def _is_assigned(side: Side, name: str, holders: set[str], *, by_tests: bool = True) -> bool:
    """Whether a file that knows one of the holders sets an attribute of this name on something other than `self`."""
    pattern = rf"""(?<!\bself){_ASSIGNED}|(?<!\.)setattr\([^()]*['"]{{}}['"]"""
    files = side.mentions.among(side.mentions.matching(name, pattern), holders)
    files += [path for path in side.mentions.matching(name, pattern) if stem(path) in holders]
    return any(by_tests or side.snapshot.role(path) != "test" for path in files)


def _is_made_builtin(side: Side, name: str) -> bool:
    """Whether the project puts the name among the built-ins, or tells its linter that something else does."""
    if re.fullmatch("_|N_|n?p?gettext", name) and side.mentions.matching("gettext", r"\.install\("):
        return True
    declared = re.compile(rf"(?m)^\s*(additional-)?builtins\s*=\s*(\[[^\]]*|.*)\b{re.escape(name)}\b".encode())
    return any(declared.search(side.snapshot.read(path)) for path in _LINTER_FILES & side.snapshot.paths) or bool(
        side.mentions.matching(name, r"""builtins?(__)?(\.|, ?['"]|(\.__dict__)?\[['"]){}\b""")
    )
