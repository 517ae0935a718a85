"""Findings for the losses to the public interface that the plan does not mention."""

import ast
import re
import shlex
from collections.abc import Iterator

from soma_action.analysis.mentions import stem
from soma_action.analysis.signatures import MOVED, listed
from soma_action.model.findings import Finding, handle
from soma_action.verifiers.call_graph.api import Loss, losses
from soma_action.verifiers.call_graph.reach import successor
from soma_action.verifiers.call_graph.side import Side
from soma_action.verifiers.job import Job

_FEW_LOSSES, _FEW_CLASSES = 2, 5
_REVERT = re.compile(
    r'\A\s*revert(?: "|(?:\(.*\))?!?: )|^This reverts commit [0-9a-f]{7}', re.IGNORECASE | re.MULTILINE
)


def unannounced(job: Job, base: Side, head: Side, blocked: set[str]) -> Iterator[Finding]:
    """`blocked` holds the symbols whose stale uses are already reported."""
    plan = set(re.findall(r"\w+", re.sub(r"(?s)<!--.*?-->", "", job.plan)))
    groups: dict[tuple[str, bool], list[Loss]] = {}
    for loss in sorted(losses(job.change, base, head), key=lambda loss: (loss.path, loss.line, loss.qualname)):
        symbol = (head if loss.narrowings else base).symbol(loss.path, loss.qualname)
        if (
            not _is_mentioned(loss, plan, head)
            and not _is_blocked(loss, symbol, blocked)
            and not _is_still_imported(loss, head)
        ):
            groups.setdefault((loss.path, bool(loss.narrowings)), []).append(loss)
    for (path, _), group in groups.items():
        for part in _split(group) if successor(path, head) else [group]:
            yield _finding(job, part, base, head)


def _is_blocked(loss: Loss, symbol: str, blocked: set[str]) -> bool:
    """A lost member may be missed on a subclass, and so under another symbol."""
    is_lost_member = "." in loss.qualname and not loss.narrowings
    return not blocked.isdisjoint({symbol, f"{symbol}.__init__"}) or (
        is_lost_member and any(each.endswith(f".{loss.name}") for each in blocked)
    )


def _is_mentioned(loss: Loss, plan: set[str], head: Side) -> bool:
    if loss.name in plan or (loss.narrowings and all(name.lstrip("*") in plan for name, _ in loss.narrowings)):
        return True
    folders = loss.path.split("/")[:-1]
    packages = {name for depth, name in enumerate(folders, 1) if not _has_modules(head, "/".join(folders[:depth]))}
    return not successor(loss.path, head) and not plan.isdisjoint({stem(loss.path), *packages})


def _has_modules(side: Side, folder: str) -> bool:
    return any(path.startswith(f"{folder}/") for path in side.snapshot.python_paths)


def _is_still_imported(loss: Loss, head: Side) -> bool:
    """The imports check reports a `from` import of a removed name, and once is enough."""
    if loss.narrowings or "." in loss.qualname or not (path := successor(loss.path, head)):
        return False
    for user in filter(head.runs, head.mentions.users(path, loss.name)):
        for binding in (
            each for scope in head.scope(user).walk() for found in scope.bindings.values() for each in found
        ):
            match binding.statement, binding.node:
                case ast.ImportFrom(), ast.alias(loss.name) if head.project.origin(binding) == head.module(path):
                    context = head.project.guards(user).of(binding.statement)
                    if not context.type_checking and not context.catches(ImportError):
                        return True
    return False


def _split(group: list[Loss]) -> list[list[Loss]]:
    """Give a few losses a finding each. Of many, a few classes stand apart, being what users build on."""
    apart = group if len(group) <= _FEW_LOSSES else [loss for loss in group if loss.is_class]
    if len(apart) > _FEW_CLASSES:
        return [group]
    return [part for part in [*([loss] for loss in apart), [loss for loss in group if loss not in apart]] if part]


def _spell(narrowings: tuple[tuple[str, str], ...]) -> str:
    """One new parameter in the middle moves all those after it, which is said once."""
    moved = [name for name, how in narrowings if how == MOVED]
    parts = [f"`{name}` {how}" for name, how in narrowings if how != MOVED or len(moved) == 1]
    return " and ".join([*parts, *([f"the positions change from `{moved[0]}` on"] if len(moved) > 1 else [])])


def _finding(job: Job, group: list[Loss], base: Side, head: Side) -> Finding:
    first, names = group[0], [loss.qualname for loss in group]
    side, it = head if first.narrowings else base, "it" if len(group) == 1 else "them"
    module = side.snapshot.module_name(first.path)
    if first.narrowings:
        changes = [f"in `{each.qualname}`, {_spell(each.narrowings)}" for each in group]
        message = f"Calls from outside the project may no longer fit: {'; '.join(changes)}."
        keep = "Keep the old calls working"
    elif successor(first.path, head):
        message = f"`{module}` no longer has the public name{'s' * (len(group) > 1)} {listed(names)}."
        keep = f"Keep {it} available under the old name"
    else:
        message = f"The public module `{module}` is gone, and with it {listed(names)}."
        keep, it = f"Leave a module there that re-exports {it}", "the module"
    return Finding(
        id=handle("call-graph", "narrowed" if first.narrowings else "removed", first.path, *sorted(names)),
        check="call-graph",
        category="contract_drift",
        level="note" if _REVERT.search(job.plan) else "revise",  # to undo a change is to remove what it added
        path=first.path,
        line=first.line,
        symbol=side.symbol(first.path, first.qualname if len(group) == 1 else ""),
        message=message,
        fix=f"{keep}, or, if this is meant, name {it} in the pull request's description.",
        reproduce=f"git diff {job.change.base_commit[:12]} -- {shlex.quote(first.path)}",
    )
