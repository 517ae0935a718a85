"""`soma ledger`: read the ledger of a clone's `origin`, and verify it."""

import re
from collections.abc import Mapping
from pathlib import Path

import msgspec

from soma_action.analysis.chain import Chain
from soma_action.app.ledger import Damaged, Ledger
from soma_action.github.client import Absent, Api
from soma_action.model.errors import UserError
from soma_action.model.ledger import Restoration
from soma_action.report.history import event_line
from soma_action.report.wording import count
from soma_action.system.git import Git
from soma_action.system.ledger_branch import BRANCH, LedgerBranch

_ORIGIN = re.compile(
    r"(?:\w+://)?(?:[^/@]+@)?(?P<host>[^/:]+)(?::\d+)?[:/](?:.*/)?(?P<name>[\w.-]+/[\w.-]+?)(?:\.git)?/?"
)
_NONE = f"`origin` has no branch `{BRANCH}`.", "The bot begins the ledger with its first pull request."


def verify(root: Path, environ: Mapping[str, str], checkpoints: int) -> tuple[str, int]:
    git = Git(root)
    ledger = Ledger(LedgerBranch(git, shallow=False), _api(git, environ), "")
    try:
        ledger.open(create=False, checkpoints=checkpoints)
    except Damaged as damage:
        return f"{damage}\n", 1
    except Absent as error:
        raise UserError(error.problem, "For a private repository, set GH_TOKEN to a token that can read it.") from None
    if not ledger.tip:
        raise UserError(*_NONE)
    events, vouching = ledger.chain.events, ledger.chain.in_force(ledger.checkpoints)
    if events and not vouching:
        return f"No checkpoint vouches for the ledger's {count(events, 'event')}.\n", 1
    lines = [f"The ledger is whole: {count(events, 'event')}, held against {count(vouching, 'checkpoint')}."]
    if newer := events[max((each.count for each in vouching), default=0) :]:
        lines.append(f"No checkpoint covers the last {count(newer, 'event')} yet.")
    lines += [event_line(event) for event in events if isinstance(event, Restoration)]
    return "".join(f"{line}\n" for line in lines), 0


def show(root: Path, *, pull: int | None, as_json: bool) -> str:
    """This needs git alone, so it checks the chain but not the checkpoints."""
    branch = LedgerBranch(Git(root), shallow=False)
    if not (tip := branch.tip()):
        raise UserError(*_NONE)
    chain = Chain()
    for data in branch.segments(tip):
        chain.read(data)
    if len(chain.events) < len(chain.digests):
        raise UserError(f"Line {len(chain.events) + 1:,} of the ledger is of an unknown format.", "Upgrade Soma.")
    if damage := chain.damage([]):
        raise Damaged(damage)
    events = (event for event in chain.events if pull in (None, event.pull))
    return "".join(f"{msgspec.json.encode(event).decode() if as_json else event_line(event)}\n" for event in events)


def _api(git: Git, environ: Mapping[str, str]) -> Api:
    """A token goes only to github.com, or to the address that the user has set for it."""
    origin = _ORIGIN.fullmatch(git.attempt("config", "remote.origin.url") or "")
    if not origin:
        raise UserError("This clone has no `origin` on GitHub.", "Run this in a clone of the repository.")
    url = environ.get("GITHUB_API_URL") or ("https://api.github.com" if origin["host"].lower() == "github.com" else "")
    if not url:
        raise UserError("`origin` is not on github.com.", "Set GITHUB_API_URL, as in https://HOST/api/v3.")
    return Api(environ.get("GH_TOKEN") or environ.get("GITHUB_TOKEN", ""), url, origin["name"])
