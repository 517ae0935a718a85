"""What the ledger says of each rule and built-in check: one trial for each pull request that came under it."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal, NamedTuple

from soma_action.arbiter.docket import Docket
from soma_action.arbiter.sessions import absorb, sessions_in
from soma_action.model.checks import Check
from soma_action.model.findings import Category
from soma_action.model.ledger import Closed, Item, Judged, Mark, Session
from soma_action.model.rules import Cell
from soma_action.rules.store import version_of

VIOLATED: Category = "convention_violation"
SUPPRESSED: Category = "weakened_check"
TOUCHED: Category = "unguarded_transition"
"""The categories of a rule's findings. The last is a path match alone."""


class Trial(NamedTuple):
    """However many pushes it took."""

    at: datetime
    pull: int
    fired: bool
    violated: bool
    passed_first: bool
    outcome: Literal["true", "false"] | None


class Sighting(NamedTuple):
    """A rule in the scope of one agent's session. It is no trial, since nobody has checked it."""

    at: datetime
    fired: bool
    violated: bool
    """The hook stopped a write, which was then mended."""
    outcome: Literal["true", "false"] | None

    @classmethod
    def of(cls, at: datetime, marks: tuple[Mark, ...]) -> Sighting:
        """An agent mends what it is made to, so its own word counts for more."""
        is_true = "mended" in marks or "true" in marks
        return cls(at, bool(marks), "mended" in marks, "false" if "false" in marks else "true" if is_true else None)


class Record:
    def __init__(self, dockets: Iterable[Docket] = ()) -> None:
        self.pulls: list[datetime] = []
        """When each pull request was first judged."""
        self._trials: dict[tuple[str, str], list[Trial]] = {}
        dockets = list(dockets)
        self.sessions = sessions_in(event for docket in dockets for event in docket.events)
        for docket in dockets:
            if verdicts := [each for each in docket.own_verdicts if not each.problem]:
                self.pulls.append(verdicts[0].at)
                self._add(docket, verdicts)
        self.pulls.sort()

    def of_rule(self, cell: Cell) -> list[Trial]:
        return sorted(self._trials.get((cell.id, version_of(cell)), ()), key=lambda each: each[:2])

    def sightings(self, cell: Cell) -> list[Sighting]:
        name = f"{cell.id}@{version_of(cell)}"
        return [Sighting.of(each.at, each.rules[name]) for each in self.sessions.values() if name in each.rules]

    def add_sessions(self, sessions: Iterable[Session]) -> None:
        absorb(self.sessions, sessions)

    def of_check(self, check: Check) -> list[Trial]:
        return sorted(self._trials.get((check, ""), ()), key=lambda each: each[:2])

    def _add(self, docket: Docket, verdicts: list[Judged]) -> None:
        state, last = docket.state, verdicts[-1]
        is_merged = isinstance(state, Closed) and state.merged and state.head == last.head
        dismissed = docket.dismissed
        confirmed = {digest for vote in docket.votes if vote.choice == "confirm" for digest in vote.digests}
        passed_first = all(item.level == "note" for item in verdicts[0].items)
        found: dict[tuple[str, str], list[Item]] = {}
        times: dict[tuple[str, str], datetime] = {}
        for verdict in verdicts:
            for subject in (*verdict.rules.items(), *((check, "") for check in verdict.checks)):
                found.setdefault(subject, [])
                times[subject] = verdict.at
            for item in verdict.items:
                if (subject := _subject(item, verdict)) in found:
                    found[subject].append(item)
        for subject, items in found.items():
            name, version = subject
            faults = [item for item in items if item.category != TOUCHED or not item.rule]
            left = [item for item in last.items if _subject(item, last) == subject and item.category != TOUCHED]
            # A rule that has died or been amended, or a check that is skipped, has not been satisfied.
            is_judged = (
                (name not in last.silenced and last.rules.get(name, version) == version)
                if version
                else name in last.checks
            )
            standing = {item.id for item in left} | {item.id for item in items if item.digest in dismissed}
            is_mended = is_merged and is_judged and any(item.id not in standing for item in faults)
            is_mended = is_mended and all(item.digest in dismissed for item in left)
            is_true = is_mended or any(item.digest in confirmed for item in items)
            is_false = any(item.digest in dismissed for item in items)
            outcome: Literal["true", "false"] | None = None if is_true == is_false else "true" if is_true else "false"
            trial = Trial(times[subject], docket.pull, bool(items), bool(faults), passed_first, outcome)
            self._trials.setdefault(subject, []).append(trial)


def _subject(item: Item, verdict: Judged) -> tuple[str, str]:
    """A rule and its version, or a built-in check. A check's notes are not held for or against it."""
    if item.rule:
        return item.rule, verdict.rules.get(item.rule, "unknown")
    return item.check if item.level != "note" else "", ""
