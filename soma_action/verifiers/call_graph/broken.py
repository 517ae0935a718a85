"""Findings for the broken references that the change introduced."""

import ast
import difflib
from collections import defaultdict
from collections.abc import Iterator

from soma_action.analysis.layout import Module
from soma_action.analysis.values import Function, receiver_of
from soma_action.model.findings import Category, Finding, Level, handle
from soma_action.verifiers.call_graph.expected import is_expected
from soma_action.verifiers.call_graph.faults import Fault, broken_references
from soma_action.verifiers.call_graph.proof import level_of
from soma_action.verifiers.call_graph.reach import files_in_reach
from soma_action.verifiers.call_graph.side import Side
from soma_action.verifiers.call_graph.undefined import undefined_names
from soma_action.verifiers.job import Job


def new_faults(job: Job, base: Side, head: Side) -> dict[Fault, Level]:
    changed = job.change.python_files
    faults = [fault for file in changed if file.head for fault in _faults(head, file.head, None)]
    if names := {fault.name for fault in faults}:  # The changed files count as one, since code moves between them.
        paths = base.mentions.among([file.base for file in changed if file.base], names)
        faults = _not_among(faults, [fault for path in paths for fault in _faults(base, path, names, bare=True)])
    touched = {file.head for file in changed}
    for path, words in sorted(files_in_reach(job.change, base, head).items()):
        if path not in touched and (found := _faults(head, path, words or None)):
            faults += _not_among(found, _faults(base, path, words or None))
    return {fault: level for fault in faults if (level := level_of(fault, base, head))}


def findings_for(faults: dict[Fault, Level], job: Job, head: Side) -> Iterator[Finding]:
    """Yield one finding for each thing that is wrong in a file, however often it is repeated there."""
    groups: dict[tuple[str, ...], list[Fault]] = {}
    for fault in sorted(faults, key=lambda fault: (fault.scope.path, fault.line)):
        groups.setdefault((fault.scope.path, faults[fault], *_key(fault), _subject(head, fault)), []).append(fault)
    for key, (fault, *others) in groups.items():
        category, message, fix = _describe(head, fault, faults[fault])
        lines = sorted({other.line for other in others} - {fault.line})
        also = f" Also on line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}." if lines else ""
        yield Finding(
            id=handle("call-graph", *key),
            check="call-graph",
            category=category,
            level=faults[fault],
            path=fault.scope.path,
            line=fault.line,
            symbol=head.symbol(fault.scope.path, fault.scope.qualname),
            message=message + also,
            fix=fix,
            reproduce=job.command_for("call-graph"),
        )


def _faults(side: Side, path: str, names: set[str] | None, *, bare: bool = False) -> list[Fault]:
    """Look at references to some names, or to all. Without `bare`, only a star import can undefine a name."""
    if not side.runs(path) or side.snapshot.source(path).tree is None:
        return []
    faults = list(broken_references(side, path, names))
    if bare or names is None or "*" in side.scope(path).bindings:
        faults += undefined_names(side, path)
    return [fault for fault in faults if not is_expected(side, fault)]


def _key(fault: Fault) -> tuple[str, str, str]:
    return fault.kind, fault.name, fault.complaint


def _not_among(faults: list[Fault], old: list[Fault]) -> list[Fault]:
    """Cancel each old fault against a new one, the most alike first: code may have been moved or edited."""

    def likeness(fault: Fault, detail: int) -> tuple[str, ...]:
        return (fault.kind, fault.name, ast.dump(fault.node), fault.scope.qualname)[:detail]

    for detail in (4, 3, 2):
        waiting: dict[tuple[str, ...], list[Fault]] = defaultdict(list)
        for fault in old:
            waiting[likeness(fault, detail)].append(fault)
        faults = [fault for fault in faults if not (alike := waiting[likeness(fault, detail)]) or not alike.pop()]
        old = [fault for alike in waiting.values() for fault in alike]
    return faults


def symbol_of(side: Side, fault: Fault) -> str:
    """Return the dotted name of what is misused or missing."""
    if isinstance(fault.node, ast.Call):
        return _subject(side, fault)
    if isinstance(fault.node, ast.Attribute):
        return f"{_subject(side, fault)}.{fault.name}"
    return side.symbol(fault.scope.path, fault.name)


def _subject(side: Side, fault: Fault) -> str:
    """Return the name of what is called or looked into, as its own module knows it."""
    if isinstance(fault.node, ast.Attribute):
        value = side.resolver.value(fault.scope, fault.node.value)
    else:
        value = side.resolver.value(fault.scope, fault.node.func) if isinstance(fault.node, ast.Call) else None
    if isinstance(value, Module):
        return side.snapshot.module_name(value.path)
    if isinstance(value, Function):
        return side.symbol(value.binding.scope.path, value.binding.qualname)
    receiver = receiver_of(value)
    return side.symbol(receiver.cls.scope.path, receiver.cls.scope.qualname) if receiver else fault.name


def _describe(side: Side, fault: Fault, level: Level) -> tuple[Category, str, str]:
    name, subject = fault.name, _subject(side, fault)
    if isinstance(fault.node, ast.Call):
        signature = side.resolver.callee_signature(fault.scope, fault.node)
        return (
            "contract_drift",
            f"This call to `{subject}{signature}` {fault.complaint}, so it raises TypeError.",
            "Change the call to fit, or let the signature accept it.",
        )
    if fault.kind == "type-checking":
        return (
            "missing_wire",
            f"`{name}` is defined only under `TYPE_CHECKING`, but this line evaluates it, so it raises NameError.",
            f"Define `{name}` outside `if TYPE_CHECKING:`, or put the type in quotes.",
        )
    guess = "".join(
        f" Did you mean `{each}`?" for each in difflib.get_close_matches(name, _nearby(side, fault), 1, 0.75)
    )
    if fault.kind == "export":
        message = f"`__all__` lists `{name}`, which this module lacks, so `import *` raises AttributeError."
        return "contract_drift", message, f"Define `{name}`, or take it out of `__all__`.{guess}"
    effect = "raises NameError" if fault.kind == "undefined" else "raises AttributeError"
    effect = {"block": effect, "revise": f"{effect} unless a library's base class has it"}.get(
        level, "misleads type checkers"
    )
    if fault.kind == "undefined":
        return (
            "missing_wire",
            f"`{name}` is not defined here, so this line {effect}.",
            f"Import or define `{name}` first.{guess}",
        )
    message = f"`{subject}` has no attribute `{name}`, so this line {effect}."
    return "contract_drift", message, f"Use a name that exists, or give `{subject}` this one.{guess}"


def _nearby(side: Side, fault: Fault) -> list[str]:
    """Return the names that the author may have meant."""
    owner = side.resolver.value(fault.scope, fault.node.value) if isinstance(fault.node, ast.Attribute) else None
    if isinstance(owner, Module):
        names = side.project.names(owner)
    elif receiver := receiver_of(owner):
        names = {name for cls in receiver.cls.family for name in [*cls.scope.bindings, *cls.stores]}
    else:
        names = {*fault.scope.bindings, *fault.scope.module.bindings}
    return sorted(names - {fault.name})
