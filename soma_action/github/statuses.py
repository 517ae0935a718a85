"""Commit statuses. The one named `soma/verdict` is the gate."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Literal

from msgspec import Struct

from soma_action.github.client import PAGE, Api, TransientError, persist
from soma_action.github.people import Account
from soma_action.report.text import one_line

GATE = "soma/verdict"
ACTIONS_BOT = "github-actions[bot]"
_MAX_DESCRIPTION = 140
_FOUR_BYTE = re.compile("[\U00010000-\U0010ffff]")

StatusState = Literal["success", "failure", "error", "pending"]


class Status(Struct, frozen=True):
    context: str
    state: str
    description: str | None
    target_url: str | None
    creator: Account | None
    created_at: datetime


def statuses_of(api: Api, commit: str) -> Iterator[Status]:
    """The newest come first."""
    return api.pages(f"commits/{commit}/statuses", Status, ("read the statuses", "statuses: write"))


def set_status(
    api: Api, commit: str, context: str, state: StatusState, description: str, url: str, *, is_new: bool = False
) -> tuple[Status, bool]:
    """Return the status, and whether it had to be written. `is_new` spares the look at what is there."""
    # GitHub refuses a description with characters outside the Basic Multilingual Plane.
    description = one_line(_FOUR_BYTE.sub("?", description.replace("`", "")), _MAX_DESCRIPTION)
    body = {"context": context, "state": state, "description": description, "target_url": url}
    may_have_landed = False

    def attempt() -> tuple[Status, bool]:
        nonlocal may_have_landed
        if may_have_landed or not is_new:
            status = next((each for each in islice(statuses_of(api, commit), PAGE) if each.context == context), None)
            if status and (status.state, status.description, status.target_url) == (state, description, url):
                return status, may_have_landed
        try:
            need = f"set the {context} status", "statuses: write"
            return api.send("POST", f"statuses/{commit}", body, Status, need), True
        except TransientError:
            may_have_landed = True
            raise

    return persist(attempt)
