"""The `soma/verdict` commit status, which is the gate."""

import re
from typing import Literal

import msgspec
from github.Repository import Repository
from msgspec import Struct

from soma_action.github.client import asking, persist
from soma_action.github.runs import Account, Run
from soma_action.report.text import one_line

CONTEXT = "soma/verdict"
_ACTIONS_BOT = "github-actions[bot]"
_MAX_DESCRIPTION = 140
_RUN_IN_URL = re.compile(r"/actions/runs/(\d+)/attempts/(\d+)$")
_FOUR_BYTE = re.compile("[\U00010000-\U0010ffff]")

State = Literal["success", "failure", "error"]


class _Status(Struct, frozen=True):
    context: str
    state: str
    description: str | None
    target_url: str | None
    creator: Account | None


def run_url(repository_url: str, run: Run) -> str:
    """Return the page of a run. As a status's link, it also records which run the status came from."""
    return f"{repository_url}/actions/runs/{run.id}/attempts/{run.run_attempt}"


def set_status(repository: Repository, run: Run, state: State, description: str, url: str) -> str | None:
    """Set the status on the run's commit and return the login that we write as; None if a later run has set it."""
    # GitHub refuses a description with characters outside the Basic Multilingual Plane.
    description = one_line(_FOUR_BYTE.sub("?", description.replace("`", "")), _MAX_DESCRIPTION)

    def attempt() -> str | None:
        with asking(f"set the {CONTEXT} status", "statuses: write"):
            status = _latest(repository, run.head_sha)
            if status and _order(status) > run.order:
                return None
            if not status or (status.state, status.description, status.target_url) != (state, description, url):
                body = {"context": CONTEXT, "state": state, "description": description, "target_url": url}
                _, made = repository.requester.requestJsonAndCheck(
                    "POST", f"{repository.url}/statuses/{run.head_sha}", input=body
                )
                status = msgspec.convert(made, _Status)
        # No REST route tells a job's token or an App's token its own name, but what it writes is signed with it.
        return status.creator.login if status.creator else _ACTIONS_BOT

    return persist(attempt)


def _latest(repository: Repository, commit: str) -> _Status | None:
    # PyGithub's own method uses a retired route. The newest come first.
    _, listed = repository.requester.requestJsonAndCheck(
        "GET", f"{repository.url}/commits/{commit}/statuses", {"per_page": 100}
    )
    return next((status for status in msgspec.convert(listed, list[_Status]) if status.context == CONTEXT), None)


def _order(status: _Status) -> tuple[int, int]:
    found = _RUN_IN_URL.search(status.target_url or "")
    return (int(found[1]), int(found[2])) if found else (0, 0)
