"""The change that a workflow's event asks us to judge."""

import re
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from soma_action.model.errors import UserError

QUEUE_ENTRY = re.compile(r"/pr-(?P<pull>\d{1,9})-(?P<base>[0-9a-f]+)$")
"""The end of a merge queue's branch name, which holds the commit that the entry is stacked on."""
_Sha = Annotated[str, Meta(pattern=r"\A[0-9a-f]{40}([0-9a-f]{24})?\Z")]
_TRIGGERS = "Run the verify step on `pull_request` and `merge_group`, as the workflow that `soma init` writes does."


class Proposal(Struct, frozen=True, kw_only=True):
    """A change, and what its author says of it."""

    head: str
    base: str
    description: str = ""
    pull: int | None = None


def described(title: str, body: str | None) -> str:
    return f"{title}\n\n{body or ''}"


class _Side(Struct):
    sha: _Sha


class _PullRequest(Struct):
    head: _Side
    base: _Side
    number: int | None = None
    title: str = ""
    body: str | None = None


class _PullRequestEvent(Struct):
    pull_request: _PullRequest

    def proposal(self) -> Proposal:
        pull = self.pull_request
        description = described(pull.title, pull.body)
        return Proposal(head=pull.head.sha, base=pull.base.sha, description=description, pull=pull.number)


class _Group(Struct):
    head_sha: _Sha
    base_sha: _Sha
    head_ref: str = ""


class _MergeGroupEvent(Struct):
    merge_group: _Group

    def proposal(self) -> Proposal:
        group = self.merge_group
        entry = QUEUE_ENTRY.search(group.head_ref)
        return Proposal(head=group.head_sha, base=group.base_sha, pull=int(entry["pull"]) if entry else None)


class _Commit(Struct):
    message: str = ""


class _PushEvent(Struct):
    before: _Sha
    after: _Sha
    commits: tuple[_Commit, ...] = ()

    def proposal(self) -> Proposal:
        if not self.before.strip("0") or not self.after.strip("0"):
            raise UserError("This push makes or deletes a branch or a tag, so it has no change to judge.", _TRIGGERS)
        return Proposal(head=self.after, base=self.before, description="\n\n".join(one.message for one in self.commits))


_EVENTS: dict[str, type[_PullRequestEvent | _MergeGroupEvent | _PushEvent]] = {
    "pull_request": _PullRequestEvent,
    "merge_group": _MergeGroupEvent,
    "push": _PushEvent,
}


def read_proposal(name: str, file: Path) -> Proposal:
    if name == "pull_request_target":
        raise UserError(
            "The verify step refuses `pull_request_target`: it would run the pull request's code in a job that holds "
            "a write token and the repository's secrets.",
            _TRIGGERS,
        )
    if name not in _EVENTS:
        raise UserError(f"The event `{name}` names no change to judge.", _TRIGGERS)
    try:
        event = msgspec.json.decode(file.read_bytes(), type=_EVENTS[name])
    except (OSError, msgspec.DecodeError) as error:
        raise UserError(f"Cannot read the `{name}` event: {error}.", _TRIGGERS) from None
    return event.proposal()
