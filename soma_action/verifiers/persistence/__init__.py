"""The persistence check: state that a save and a load no longer carry through."""

import re
from collections.abc import Callable
from functools import cache

from soma_action.analysis.change import Change
from soma_action.analysis.project import collector_paused
from soma_action.model.evidence import Outcome
from soma_action.model.findings import Finding, handle
from soma_action.verifiers.job import Job
from soma_action.verifiers.persistence.gaps import Account, Gap, account_of
from soma_action.verifiers.persistence.novelty import introduced
from soma_action.verifiers.persistence.pairs import Pair, is_code
from soma_action.verifiers.persistence.state import MUTATORS
from soma_action.verifiers.persistence.suspects import Suspects
from soma_action.verifiers.persistence.trip import follow
from soma_action.verifiers.persistence.world import Side


@collector_paused()
def verify(job: Job) -> Outcome:
    base, head = Side(job.change.base), Side(job.change.head)
    suspects = Suspects(job.change, base, head)
    now = _accounts(head, suspects.pairs(head, is_head=True), _set_outside(job.change, head))
    if not any(account and account.gaps for account in now.values()):
        return Outcome()
    then = _accounts(base, suspects.pairs(base, is_head=False), _set_outside(job.change, base))
    unfollowed = {pair.key for pair, account in then.items() if not account}
    found = introduced(list(filter(None, now.values())), list(filter(None, then.values())), unfollowed)
    # Of findings with one id the last is kept, and that should name the class whose loader it is.
    found.sort(key=lambda each: (end := each[0].trip.pair.loader).owner is None or end.owner.scope is end.scope.parent)
    findings = [_finding(job, head, account, gap) for account, gap in found]
    return Outcome(findings=tuple({each.id: each for each in findings if is_code(head, each.path or "")}.values()))


def _accounts(side: Side, pairs: list[Pair], is_set_outside: Callable[[str], bool]) -> dict[Pair, Account | None]:
    return {pair: account_of(trip, is_set_outside) if (trip := follow(side, pair)) else None for pair in pairs}


def _set_outside(change: Change, side: Side) -> Callable[[str], bool]:
    """Return a test of whether the changed code sets an attribute of an object that is not its own."""

    @cache
    def test(name: str) -> bool:
        pattern = re.compile(rf"(?<!\bself)\.{name}( [-+|]?= |\.({'|'.join(MUTATORS)})\(|\[.*\] = )")
        paths = [each.path for each in change.python_files if each.path in side.snapshot.paths]
        return any(pattern.search(side.project.mentions.text(path)) and is_code(side, path) for path in paths)

    return test


def _finding(job: Job, head: Side, account: Account, gap: Gap) -> Finding:
    pair = account.trip.pair
    symbol = head.symbol(gap.cls.scope if gap.cls else pair.loader.scope)
    # A helper that reads the key may serve many loaders, in any file.
    place = gap.node if gap.scope.path == pair.loader.scope.path else pair.loader.scope.node
    message, fix = _wording(pair, gap)
    return Finding(
        id=handle("persistence", symbol, pair.loader.name, gap.field),
        check="persistence",
        category="persistence_gap",
        level="revise",
        path=pair.loader.scope.path,
        line=getattr(place, "lineno", None),
        symbol=symbol,
        message=message,
        fix=fix,
        reproduce=job.command_for("persistence"),
    )


def _wording(pair: Pair, gap: Gap) -> tuple[str, str]:
    saver, loader = f"`{pair.saver.label}`", f"`{pair.loader.label}`"
    if pair.saver == pair.loader and not pair.is_copy:
        saver, loader = ("pickling", loader) if pair.saver.name == "__setstate__" else (saver, "unpickling")
    key, state = f"`{gap.key}`", f"`{gap.cls.name}.{gap.field}`" if gap.cls else f"`{gap.field}`"
    match gap.kind:
        case "crossed":
            return f"{state} comes back from {loader} with the value of {key}.", "Give each attribute its own value."
        case _ if pair.is_copy:
            return (
                f"{state} is not passed on by {saver}, so the copy loses it.",
                f"Pass it on. If it is meant to start afresh, set it on the copy in {saver}.",
            )
        case "unwritten":
            return (
                f"{state} is filled by {loader} and not written by {saver}, so a round trip loses it.",
                f"Write it in {saver}.",
            )
        case "unread":
            return (
                f"{key} is saved by {saver} and not restored by {loader}, so a round trip loses {state}.",
                f"Restore it in {loader}, with a default for data saved earlier, or stop saving it.",
            )
        case "absent":
            effect = "loading what was saved raises an error" if gap.raises else f"a round trip resets {state}"
            return (
                f"{key} is read by {loader} and not saved by {saver}, so {effect}.",
                f"Save it in {saver} under that name, or stop reading it.",
            )
        case "refused":
            return (
                f"{key} is saved by {saver}, and {loader} passes it to a call that has no such parameter.",
                "Accept it there, or take it out of the data first.",
            )
        case "length":
            return f"{saver} saves {gap.key} by {loader}.", "Save and unpack the same values, in the same order."
    return (
        f"{state} is neither saved by {saver} nor restored by {loader}, so a round trip loses it.",
        f"Save and restore it. If it is meant to start afresh, set it in {loader}.",
    )
