"""The Action's bot step. It holds a write token, so it never runs or checks out a pull request's code."""

import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import msgspec
from msgspec import Struct

from soma_action.app.bot.context import USE_INIT, Bot, required
from soma_action.app.bot.restoring import Petition
from soma_action.app.bot.sweeping import make_up_queue, sweep
from soma_action.app.bot.tending import tend
from soma_action.app.ledger import Damaged
from soma_action.github import statuses
from soma_action.github.comments import Comment
from soma_action.github.events import QUEUE_ENTRY
from soma_action.github.pulls import Pull, get_pull, open_pulls, pulls_from
from soma_action.github.runner import Runner
from soma_action.github.runs import Run
from soma_action.model.errors import UserError
from soma_action.model.ledger import Seen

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
    run = errand.run
    try:
        if errand.number:
            errand.pulls = [get_pull(bot.api, errand.number)]
        elif run and run.head_repository:
            errand.pulls = pulls_from(bot.api, run.head_repository, run.head_branch or "", run.head_sha)
        if not (errand.pulls or is_sweep):
            print("Nothing to do: no open pull request is at this commit.")
            return
        was_restored = _open_ledger(bot, errand)
        if errand.pulls:
            tend(bot, errand.pulls, run=run, comment=errand.comment)
    except Exception as error:
        # A veto or a worse verdict may have gone unrecorded, so the gate must not stay green.
        with suppress(UserError):
            _close_gates(
                bot, _heads(bot, errand), error.problem if isinstance(error, UserError) else "The bot crashed."
            )
        raise
    if is_sweep or was_restored:
        sweep(bot)
    elif run and run.event == "merge_group":
        make_up_queue(bot)


def _open_ledger(bot: Bot, errand: _Errand) -> bool:
    """Return whether it had to be restored."""
    try:
        bot.ledger.open(create=True)
    except Damaged as damage:
        petitions = [Petition(bot, pull, errand.comment) for pull in errand.pulls]
        if granted := next((each for each in petitions if not each.missing), None):
            granted.grant()
            return True
        pulls = errand.pulls or islice(open_pulls(bot.api), _MOST_CLOSED_GATES)
        login = _close_gates(bot, [pull.head.sha for pull in pulls if pull.is_open], damage.problem)
        for petition in petitions:
            petition.refuse(damage, login)
        raise
    return False


def _heads(bot: Bot, errand: _Errand) -> list[str]:
    heads = [pull.head.sha for pull in errand.pulls if pull.is_open] + ([errand.run.head_sha] if errand.run else [])
    docket = bot.ledger.docket(errand.number or 0)
    known = [each.head for each in (docket.state, docket.in_queue) if each and isinstance(docket.state, Seen)]
    return list(dict.fromkeys(heads + known))


def _close_gates(bot: Bot, heads: Iterable[str], problem: str) -> str:
    """Set the status to error, and return the login that we write as."""
    login, url = "github-actions[bot]", f"{bot.web_url}/actions"
    for head in heads:
        text = f"No verdict. {bot.runner.redactor.text(problem)}"
        creator = statuses.set_status(bot.api, head, statuses.GATE, "error", text, url)[0].creator
        login = creator.login if creator else login
    return login
