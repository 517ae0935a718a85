"""The scheduled round: record what has been merged or closed, and make up for dropped jobs."""

import random
from datetime import timedelta

from soma_action.app.bot.cleaning import clean_up
from soma_action.app.bot.context import Bot
from soma_action.app.bot.enacting import record_enactments
from soma_action.app.bot.tending import look_up, tend
from soma_action.github import runs
from soma_action.github.client import Absent
from soma_action.github.events import QUEUE_ENTRY
from soma_action.github.pulls import Pull, default_branch, open_pulls
from soma_action.model.ledger import Seen

MAX_PULLS = 60
"""Open ones, and as many closed ones. Each takes about four of the 1,000 requests that a token has in an hour."""
_RECENT = timedelta(days=1)
_QUEUE_PATIENCE = timedelta(hours=1)


def sweep(bot: Bot) -> None:
    pulls, dockets = list(open_pulls(bot.api)), bot.ledger.dockets
    gone = {number for number, docket in dockets.items() if isinstance(docket.state, Seen)}
    for number in sorted(gone - {pull.number for pull in pulls})[:MAX_PULLS]:
        with bot.noting_failure():
            if pull := look_up(bot, number):
                tend(bot, [pull])
    for pull in _due(bot, pulls):
        with bot.noting_failure():
            tend(bot, [pull])
    make_up_queue(bot)
    with bot.noting_failure():
        record_enactments(bot, branch := default_branch(bot.api))
        clean_up(bot, branch)
    bot.ledger.vouch()


def make_up_queue(bot: Bot) -> None:
    """A merge queue stalls at an entry with no status, and no comment comes to wake the bot."""
    try:
        listed = runs.latest_runs(bot.api, bot.workflow, "merge_group")
    except Absent:
        return
    met = set()
    for run in listed:
        entry = QUEUE_ENTRY.search(run.head_branch or "")
        if not entry or (number := int(entry["pull"])) in met or run.run_started_at < bot.api.now() - _QUEUE_PATIENCE:
            continue
        met.add(number)
        docket = bot.ledger.docket(number)
        if run.is_finished and isinstance(docket.state, Seen) and not docket.has_run(run.id, run.run_attempt):
            with bot.noting_failure():
                tend(bot, [pull] if (pull := look_up(bot, number)) else [], run=run)


def _due(bot: Bot, pulls: list[Pull]) -> list[Pull]:
    """Return the proposals, the most recently changed, and others by lot, since policy bears on those too."""
    since = bot.api.now() - _RECENT
    known = [pull for pull in pulls if pull.updated_at > since or pull.number in bot.ledger.dockets]
    known.sort(key=lambda pull: not any(each.proposal for each in bot.ledger.docket(pull.number).verdicts[-1:]))
    first, rest = known[: MAX_PULLS * 2 // 3], known[MAX_PULLS * 2 // 3 :]
    return first + random.sample(rest, min(len(rest), MAX_PULLS - len(first)))
