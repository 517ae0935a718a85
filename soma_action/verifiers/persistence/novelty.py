"""Tell the gaps that a change made from those that were there, or that a pair has by design."""

import ast
import re

from soma_action.analysis.scopes import FunctionNode
from soma_action.verifiers.persistence.gaps import Account, Gap
from soma_action.verifiers.persistence.state import member, words

_WITHHELD = re.compile(
    r"\b(?:password|passphrase|secret|token|credentials?|(?:api|private|access) key|path|file|filename|dir|source"
    r"|running|started|stopped|active|busy|connected|open)$"
)
"""A secret, the place that an object came from, or what it is doing just now."""
_MOSTLY_WHOLE = 3
"""A pair that keeps this many attributes, and loses just one, was meant to keep all."""


def introduced(head: list[Account], base: list[Account], unfollowed: set[tuple[str, str]]) -> list[tuple[Account, Gap]]:
    """`unfollowed` has the base's pairs of which nothing could be told."""
    present = {account.trip.pair.key for account in head}
    gone = [account for account in base if account.trip.pair.key not in present]
    found = []
    for account in head:
        if account.trip.pair.key not in unfollowed:
            before = _earlier(account, base, gone)
            found += [(account, gap) for gap in _new(account, before)]
    return [each for each in found if not any(_repeats(each, other) for other in found)]


def _earlier(account: Account, base: list[Account], gone: list[Account]) -> Account | None:
    """Return the same pair on the base; else the one that was renamed to it; else the one that it inherits."""
    pair = account.trip.pair
    same = [each for each in base if each.trip.pair.key == pair.key]
    same.sort(key=lambda each: each.trip.pair.loader.scope.path != pair.loader.scope.path)
    renamed = [each for each in gone if 2 * len(each.kept & account.kept) > len(each.kept)]
    pickles = (each for each in gone if each.is_pickling and account.is_pickling)
    renamed += [each for each in pickles if each.trip.pair.key[0].split()[0] == pair.key[0].split()[0]]
    ends = (pair.saver.scope.qualname, pair.loader.scope.qualname)
    inherited = [e for e in base if (e.trip.pair.saver.scope.qualname, e.trip.pair.loader.scope.qualname) == ends]
    return next(iter([*same, *renamed, *inherited]), None)


def _new(account: Account, before: Account | None) -> list[Gap]:
    gaps = list({(gap.cls, gap.field): gap for gap in reversed(account.gaps)}.values())[::-1]
    if not before:
        # A new pair mostly chooses what it saves. Its ends must mostly agree, or they are no pair.
        gaps = [gap for gap in gaps if gap.kind not in ("left out", "unwritten") or _is_overlooked(account, gap)]
        return gaps if len(gaps) <= min(len(account.kept), 2 + len(account.kept) // 4) else []
    old = {name for gap in before.gaps if gap.kind != "left out" for name in (gap.field, gap.key)}
    lost = {gap.field for gap in before.gaps}
    # A pair that kept all that the constructor takes is whole in that respect, whatever else it drops.
    is_whole = before.kept and not before.trip.refilled and not any(_is_parameter(before, gap) for gap in before.gaps)
    chosen = [gap for gap in gaps if is_whole and _is_parameter(account, gap) and gap.field not in before.unkept]
    if not (before.kept or account.kept or account.is_pickling) or len(lost) > max(1, len(before.kept) // 2):
        spelt = {gap.key for gap in before.gaps if gap.is_spelt}
        return [gap for gap in gaps if gap in chosen or (gap.is_spelt and gap.key not in spelt)]
    # A loader that refills a live object often restores just one part of it.
    is_selective = sum(gap.kind == "left out" for gap in before.gaps) > (0 if account.trip.refilled else 1)
    is_selective |= not (before.kept or account.is_pickling)
    new = []
    for gap in gaps:
        was_raised = any(each.raises and each.field == gap.field for each in before.gaps)
        is_old = bool({gap.field, gap.key} & old) and (was_raised or not gap.raises)
        # An attribute that did not come through before is old news, unless the change saves or loads it.
        is_old |= gap.kind == "left out" and (gap.field in before.unkept or _was_set_outside(before, gap.field))
        is_old |= gap.kind == "unread" and gap.field in before.unkept and gap.field in before.trip.machine.touched
        is_old |= not before.is_clear and any(each.key == gap.key for each in before.trip.machine.faults)
        is_old |= is_selective and gap.kind == "left out" and gap not in chosen
        new += [] if is_old else [gap]
    # A lost attribute that gives way to another was renamed.
    vanished = lost - account.kept - account.unkept - account.keys - {gap.field for gap in gaps}
    kinds = [gap.kind for gap in before.gaps if gap.field in vanished]
    return [gap for gap in new if sum(each.kind == gap.kind for each in new) > kinds.count(gap.kind)]


def _was_set_outside(before: Account, name: str) -> bool:
    """The class did not know of the attribute, but code beside it gave it one."""
    cls, side = before.trip.subject, before.trip.machine.side
    text = side.project.mentions.text(cls.scope.path) if cls and name not in side.state(cls).names else ""
    return bool(re.search(rf"(?<!\bself)\.{name} = ", text))


def _is_parameter(account: Account, gap: Gap) -> bool:
    return bool(gap.cls and account.trip.machine.side.state(gap.cls).is_parameter(gap.field))


def _is_overlooked(account: Account, gap: Gap) -> bool:
    """Whether a class's own pair, which is plainly meant to be whole, never looks at a part of its state."""
    trip = account.trip
    if not gap.cls or gap.field in trip.machine.touched:
        return False
    if account.is_pickling and gap.cls is trip.subject and _is_parameter(account, gap):
        own = [each.node.args for each in member(gap.cls, "__init__") if isinstance(each.node, FunctionNode)]
        # A subclass may fix an argument of its base's.
        return all(each.kwarg or gap.field.strip("_") in ast.unparse(each) for each in own)
    if gap.cls.scope is not trip.pair.saver.scope.parent:
        return False
    if trip.pair.is_plain_copy and _is_parameter(account, gap):
        return True
    if _WITHHELD.search(words(gap.field)):
        return False
    is_alone = gap.kind == "left out" and all(each.field == gap.field for each in account.gaps)
    return is_alone and max(len(account.kept), len(account.keys)) >= _MOSTLY_WHOLE and not trip.pair.is_copy


def _repeats(one: tuple[Account, Gap], other: tuple[Account, Gap]) -> bool:
    """Whether a gap is only another's, seen through a wrapper or a subclass."""
    (account, gap), (inner, cause) = one, other
    if account is inner or gap.field != cause.field or (gap.cls and cause.cls and cause.cls not in gap.cls.family):
        return False
    loader, inner_loader = account.trip.pair.loader.scope, inner.trip.pair.loader.scope
    if loader is inner_loader:
        return gap.cls is not cause.cls
    return inner_loader in account.trip.machine.entered and loader not in inner.trip.machine.entered
