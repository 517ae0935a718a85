"""The ledger's checkpoints. They are statuses on its first commit, because nobody can edit or delete a status."""

import re
from datetime import datetime
from itertools import islice

from soma_action.github.client import Api
from soma_action.github.statuses import set_status, statuses_of
from soma_action.model.ledger import Checkpoint

_CONTEXT = "soma/ledger/"
_EVENTS_PER_CONTEXT = 250  # a commit takes 1,000 statuses in each context
_SAYS = re.compile(r"(?P<count>\d{1,12}) (?P<digest>[0-9a-f]{64})(?P<restored> restored)?")
_COMMIT = re.compile(r"(?<=/commit/)[0-9a-f]{40}$|$")


def read_checkpoints(api: Api, anchor: str, most: int) -> tuple[list[Checkpoint], datetime | None]:
    """Return the newest, newest first, and the time of the very newest."""
    found, newest = [], None
    for status in islice(statuses_of(api, anchor), most):
        if status.context.startswith(_CONTEXT) and (says := _SAYS.fullmatch(status.description or "")):
            commit, restored = _COMMIT.findall(status.target_url or "")[0], bool(says["restored"])
            found.append(Checkpoint(count=int(says["count"]), digest=says["digest"], commit=commit, restored=restored))
            newest = newest or status.created_at
    return found, newest


def write_checkpoint(api: Api, anchor: str, checkpoint: Checkpoint, web_url: str) -> str | None:
    """Return the login that we write as. No route tells a token its own name, but what it writes is signed with it."""
    context = f"{_CONTEXT}{checkpoint.count // _EVENTS_PER_CONTEXT}"
    description = f"{checkpoint.count} {checkpoint.digest}{' restored' * checkpoint.restored}"
    url = f"{web_url}/commit/{checkpoint.commit}"
    creator = set_status(api, anchor, context, "success", description, url, is_new=True)[0].creator
    return creator.login if creator else None
