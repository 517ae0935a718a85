"""A proposal's observation window: how long anyone can object before it may become law."""

from datetime import datetime, timedelta

from soma_action.arbiter.docket import Docket
from soma_action.model.ledger import Judged, Remark
from soma_action.model.votes import Electorate, Electorates, Window

DEFAULT_HOURS = 24
LONGEST_WAIT_FOR_COMMENTS = timedelta(days=7)
"""So that a repository with too few voters is not locked out."""


def open_window(docket: Docket, verdict: Judged, voters: Electorates, now: datetime) -> Window | None:
    """Return the window that ends last, of those still open. Every shard that the proposal touches has its own."""
    if not verdict.proposal or verdict.is_founding:
        return None
    start = window_start(docket, verdict)
    remarks = [each for each in docket.events if isinstance(each, Remark) and start <= each.at <= now]
    windows = [_window(each, start, remarks, verdict) for each in dict.fromkeys(map(voters, verdict.proposal))]
    return max(
        (each for each in windows if each.until > now and each.comments != 0), key=lambda each: each.until, default=None
    )


def window_start(docket: Docket, verdict: Judged) -> datetime:
    """It starts again whenever what is proposed changes, but not on a rebase or a push elsewhere."""
    start = verdict.at
    for earlier in (each for each in reversed(docket.own_verdicts) if each.order <= verdict.order):
        if (earlier.proposed, earlier.branch) != (verdict.proposed, verdict.branch):
            break
        start = min(start, earlier.at)
    return start


def _window(electorate: Electorate, start: datetime, remarks: list[Remark], verdict: Judged) -> Window:
    hours, wanted = electorate.window_hours, electorate.window_comments
    span = (
        LONGEST_WAIT_FOR_COMMENTS
        if wanted and hours is None
        else timedelta(hours=DEFAULT_HOURS if hours is None else hours)
    )
    heard = {each.by for each in remarks if each.by not in verdict.authors and electorate.admits(each.by, each.teams)}
    return Window(start + span, max(wanted - len(heard), 0) if wanted else None)
