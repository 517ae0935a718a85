"""Findings for the broken references that the change introduced."""

import ast
import difflib
import re
from collections import defaultdict
from collections.abc import Iterator

from soma_action.analysis.layout import Module
from soma_action.analysis.values import Function, receiver_of
from soma_action.model.findings import Category, Finding, Level, handle
from soma_action.verifiers.call_graph.faults import Fault, broken_references
from soma_action.verifiers.call_graph.proof import is_expected, level_of
from soma_action.verifiers.call_graph.reach import files_in_reach
from soma_action.verifiers.call_graph.side import Side
from soma_action.verifiers.call_graph.undefined import annotation_kind, undefined_names
from soma_action.verifiers.job import Job


def new_faults(job: Job, base: Side, head: Side) -> dict[Fault, Level]:
    changed = job.change.python_files
    faults = [fault for file in changed if file.head for fault in _faults(head, file.head, None)]
    if faults:  # The changed files are compared as one, since code moves between them.
        faults = _not_among(
            faults, [fault for file in changed if file.base for fault in _faults(base, file.base, None)]
        )
    touched = {file.head for file in changed}
    for path, names in sorted(files_in_reach(job.change, base, head).items()):
        if path not in touched and (found := _faults(head, path, names or None)):
            faults += _not_among(found, _faults(base, path, names or None))
    return {fault: level for fault in faults if (level := _level(job, fault, base, head))}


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


def _faults(side: Side, path: str, names: set[str] | None) -> list[Fault]:
    if not side.runs(path) or side.snapshot.source(path).tree is None:
        return []
    faults = list(broken_references(side, path, names))
    if names is None or "*" in side.scope(path).bindings:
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


def _level(job: Job, fault: Fault, base: Side, head: Side) -> Level | None:
    level = level_of(fault, base, head)
    annotation = level and annotation_kind(fault)
    if annotation == "lazy" or (annotation and _annotations_are_lazy(job, fault.scope.path)):
        return None if fault.kind == "type-checking" else "note"
    return level


def _annotations_are_lazy(job: Job, path: str) -> bool:
    """From Python 3.14 on, an annotation is evaluated only when something asks for it."""
    from packaging.specifiers import SpecifierSet

    from soma_action.analysis.manifests import Manifests

    manifests = Manifests(job.change.head).enclosing(path)
    required = next((each.requires_python for each in manifests if each.requires_python), None)
    if required:
        return not any(SpecifierSet(required).filter(f"3.{minor}.99" for minor in range(14)))
    pinned = job.change.head.read(".python-version") if ".python-version" in job.change.head.paths else b""
    return bool(re.match(rb"\D*3\.(1[4-9]|[2-9]\d)", pinned))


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
