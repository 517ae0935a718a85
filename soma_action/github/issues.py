"""The plan of a change: its description, and the issues that it says it closes."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec import Struct

from soma_action.analysts.statements import LINKED_ISSUE
from soma_action.github.events import Proposal, described
from soma_action.model.errors import UserError

if TYPE_CHECKING:
    from soma_action.github.client import Api

MAX_ISSUES = 10
_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)|```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
_CLOSES = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?[ \t]+"
    r"(?:([\w.-]+/[\w.-]+)?#|GH-|https?://[^/\s]+/([\w.-]+/[\w.-]+)/issues/)(\d{1,9})\b",
    re.IGNORECASE,
)


def linked_issues(text: str, repository: str) -> list[int]:
    """List the issues named after a closing keyword. Other repositories' are left out: they may be less public."""
    links = _CLOSES.findall(_HIDDEN.sub("\n", text))
    ours = [int(number) for short, long, number in links if (short or long or repository).lower() == repository.lower()]
    return list(dict.fromkeys(ours))[:MAX_ISSUES]


class _Issue(Struct):
    title: str
    body: str | None = None
    repository_url: str = ""


def description_now(proposal: Proposal, api: Api | None, warn: Callable[[str], None]) -> str:
    """A re-run repeats its old event, and a merge queue's has no description at all, so GitHub is asked."""
    if api and proposal.pull:
        try:
            need = f"read pull request #{proposal.pull}", "pull-requests: read"
            pull = api.get(f"pulls/{proposal.pull}", _Issue, need)
            return described(pull.title, pull.body)
        except UserError as error:
            if not proposal.description:
                warn(f"The plan is incomplete. {error.problem} {error.remedy}")
    return proposal.description


def plan_of(description: str, api: Api | None, warn: Callable[[str], None]) -> str:
    """What cannot be read is left out with a warning: a plan explains a change, but the verdict needs none."""
    parts = [description]
    for number in linked_issues(description, api.repository) if api else ():
        assert api
        try:
            issue = api.get(f"issues/{number}", _Issue, (f"read issue #{number}", "issues: read"))
            # The number of an issue that has been transferred leads to its new repository.
            if issue.repository_url.lower().endswith(f"/{api.repository.lower()}"):
                parts.append(LINKED_ISSUE + described(issue.title, issue.body))
            else:
                warn(f"The plan is incomplete. Issue #{number} has moved to another repository.")
        except UserError as error:
            warn(f"The plan is incomplete. {error.problem} {error.remedy}")
    return "\n\n".join(part.strip() for part in parts) + "\n"
