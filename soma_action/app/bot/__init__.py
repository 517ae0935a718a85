"""The Action's bot step. It holds a write token, so it never runs or checks out a pull request's code."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import msgspec
from msgspec import Struct

from soma_action.app.bot.context import USE_INIT, Bot, required
from soma_action.app.bot.gates import close_gates, closing_on_failure, known_heads
from soma_action.app.bot.restoring import Petition
from soma_action.app.bot.sweeping import make_up_queue, sweep
from soma_action.app.bot.tending import tend
from soma_action.app.ledger import Damaged
from soma_action.github.comments import Comment
from soma_action.github.events import QUEUE_ENTRY
from soma_action.github.pulls import Pull, get_pull, open_pulls, pulls_from
from soma_action.github.runner import Runner
from soma_action.github.runs import Run
from soma_action.model.errors import UserError

_SWEEPS = ("schedule", "workflow_dispatch", "push")
_MOST_CLOSED_GATES = 200


class _Issue(Struct):
    number: int
    pull_request: dict[str, object] | None = None


class _Event(Struct):
    action: str = ""
    workflow_run: Run | None = None
    issue: _Issue | None = None
    comment: Comment | None = None


@dataclass
class _Errand:
    """What an event is about."""

    run: Run | None = None
    comment: Comment | None = None
    number: int | None = None
    pulls: list[Pull] = field(default_factory=list)


def serve(environ: Mapping[str, str], runner: Runner) -> int:
    """Whatever the verdict, return 0. Raise if GitHub did not take all of it."""
    name = required(environ, "GITHUB_EVENT_NAME")
    errand = _Errand() if name in _SWEEPS else _errand(name, Path(required(environ, "GITHUB_EVENT_PATH")))
    if not errand:
        print("Nothing to do: this event is about no pull request.")
        return 0
    with tempfile.TemporaryDirectory(prefix="soma-") as scratch:
        bot = Bot(environ, runner, Path(scratch))
        with bot.noting_failure():
            _run(bot, errand, is_sweep=name in _SWEEPS)
    if bot.failures:
        problems, remedies = zip(*((each.problem, each.remedy) for each in bot.failures), strict=True)
        raise UserError(" ".join(dict.fromkeys(problems)), " ".join(dict.fromkeys(remedies)))
    return 0


def _errand(name: str, file: Path) -> _Errand | None:
    if name not in ("workflow_run", "issue_comment"):
        raise UserError(f"The bot cannot run on `{name}`.", USE_INIT)
    try:
        event = msgspec.json.decode(file.read_bytes(), type=_Event)
    except (OSError, msgspec.DecodeError) as error:
        raise UserError(f"Cannot read the `{name}` event: {error}.", USE_INIT) from None
    if run := event.workflow_run:
        entry = QUEUE_ENTRY.search(run.head_branch or "")
        if run.event == "merge_group" and entry and run.is_finished:
            return _Errand(run=run, number=int(entry["pull"]))
        return _Errand(run=run) if run.event == "pull_request" else None
    if event.issue and event.issue.pull_request is not None:
        return _Errand(number=event.issue.number, comment=event.comment if event.action == "created" else None)
    return None


def _run(bot: Bot, errand: _Errand, *, is_sweep: bool) -> None:
    run, damage = errand.run, None

    def heads() -> list[str]:
        found = [pull.head.sha for pull in errand.pulls if pull.is_open]
        return [*found, *known_heads(bot, errand.number or 0), *([run.head_sha] if run else [])]

    with closing_on_failure(bot, heads):
        try:
            bot.ledger.open(create=True)
        except Damaged as error:
            damage = error
        except UserError:
            errand.pulls = _pulls(bot, errand)
            raise
        errand.pulls = _pulls(bot, errand)
        if damage:
            _restore(bot, errand, damage)
    if errand.pulls:
        tend(bot, errand.pulls, run=run, comment=errand.comment)
    if is_sweep or damage:
        sweep(bot)
    elif run and run.event == "merge_group":
        make_up_queue(bot)


def _pulls(bot: Bot, errand: _Errand) -> list[Pull]:
    if errand.number:
        return [get_pull(bot.api, errand.number)]
    if (run := errand.run) and run.head_repository:
        return pulls_from(bot.api, run.head_repository, run.head_branch or "", run.head_sha)
    return []


def _restore(bot: Bot, errand: _Errand, damage: Damaged) -> None:
    """Raise the damage again unless enough people have asked."""
    petitions = [Petition(bot, pull, errand.comment) for pull in errand.pulls]
    if granted := next((each for each in petitions if not each.missing), None):
        granted.grant()
        return
    pulls = errand.pulls or islice(open_pulls(bot.api), _MOST_CLOSED_GATES)
    login = close_gates(bot, [pull.head.sha for pull in pulls if pull.is_open], damage.problem)
    for petition in petitions:
        petition.refuse(damage, login)
    raise damage
