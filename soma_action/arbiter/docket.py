"""One pull request's part of the ledger."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from soma_action.model.ledger import Closed, Dismissals, Event, Judged, Refusal, Said, Seen, Veto, Vote, Withdrawal

SETTLING = timedelta(seconds=30)
"""A verdict that replaced another more recently than this may not be the one that a voter was reading."""


class Docket:
    """Jobs race, so every answer goes by GitHub's times and numbers, and not by the order of recording."""

    def __init__(self, pull: int, events: Iterable[Event] = ()) -> None:
        self.pull = pull
        self.events = list(events)

    @property
    def state(self) -> Seen | Closed | None:
        states = [each for each in self.events if isinstance(each, Seen | Closed)]
        return max(reversed(states), key=lambda each: each.at, default=None)

    @property
    def verdicts(self) -> list[Judged]:
        """Oldest first."""
        return sorted((each for each in self.events if isinstance(each, Judged)), key=lambda each: each.order)

    @property
    def own_verdicts(self) -> list[Judged]:
        return [each for each in self.verdicts if not each.queued]

    @property
    def current(self) -> Judged | None:
        """The verdict on the head, the base branch and the plan that the pull request has now."""
        state, verdicts = self.state, self.own_verdicts
        if isinstance(state, Seen):
            now = state.head, state.branch, state.plan
            verdicts = [each for each in verdicts if (each.head, each.branch, each.plan) == now]
        return verdicts[-1] if verdicts else None

    @property
    def in_queue(self) -> Judged | None:
        state = self.state
        queued = [each for each in self.verdicts if isinstance(state, Seen) and each.queued == state.head]
        return queued[-1] if queued else None

    def has_run(self, run: int, attempt: int) -> bool:
        return any((each.run, each.attempt) == (run, attempt) for each in self.verdicts)

    def has_heard(self, comment: int, *, edited: bool) -> bool:
        """A comment as it was posted, and any edits of it, are heard apart."""
        said = (each for each in self.events if isinstance(each, Said) and each.comment == comment)
        return any(edited == (isinstance(each, Refusal) and each.edited) for each in said)

    def shown_at(self, time: datetime, commit: str | None = None, ids: Iterable[str] = ()) -> Judged | None:
        """Return the verdict that someone who commented at `time` had in sight, on `commit` if they named one."""
        shown = [each for each in self.own_verdicts if each.at <= time]
        named = [each for each in shown if each.head.startswith(commit or "")]
        if commit and len({each.head for each in named}) > 1:  # a short prefix can be ground
            return None
        settled = [each for each in named if each.at <= time - SETTLING]
        then = Docket(self.pull, (each for each in self.events if each.at <= time - SETTLING)).current
        settled += [then] if then in settled and then else []  # a force push can bring an older verdict back
        # To name an id that the older verdict lacks is to have seen a newer one.
        choices = [*settled[-1:], *(each for each in named if each.at > time - SETTLING)]
        knowing = [each for each in choices if {item.id for item in each.items}.issuperset(ids)]
        return next(iter(knowing or choices), None)

    def voted_on(self, vote: Vote) -> Judged | None:
        return next((each for each in self.verdicts if (each.run, each.attempt) == vote.run), None)

    @property
    def said(self) -> list[Said]:
        return sorted((each for each in self.events if isinstance(each, Said)), key=lambda each: each.order)

    @property
    def votes(self) -> list[Vote]:
        standing: list[Vote] = []
        for each in self.said:
            if isinstance(each, Vote):
                standing.append(each)
            elif isinstance(each, Withdrawal) and each.votes:
                standing = [vote for vote in standing if vote.by != each.by]
        return standing

    @property
    def dismissed(self) -> set[str]:
        return next((set(each.digests) for each in reversed(self.events) if isinstance(each, Dismissals)), set())

    @property
    def vetoes(self) -> list[Veto]:
        standing: dict[str, Veto] = {}
        for each in self.said:
            if isinstance(each, Veto):
                standing[each.by] = each
            elif isinstance(each, Withdrawal):
                standing = {by: veto for by, veto in standing.items() if by not in each.vetoes}
        return list(standing.values())


def dockets(events: Iterable[Event]) -> dict[int, Docket]:
    found: dict[int, Docket] = {}
    for event in events:
        if event.pull not in found:
            found[event.pull] = Docket(event.pull)
        found[event.pull].events.append(event)
    return found
