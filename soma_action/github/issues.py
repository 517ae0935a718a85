"""The plan of a change: its description, and the issues that it says it closes."""

import re
from collections.abc import Callable, Mapping

from soma_action.github.events import Proposal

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


def plan_of(proposal: Proposal, environ: Mapping[str, str], token: str, warn: Callable[[str], None]) -> str:
    """What cannot be read is left out with a warning: a plan explains a change, but the verdict needs none."""
    name = environ.get("GITHUB_REPOSITORY", "")
    parts = [proposal.description]
    if (proposal.queued or linked_issues(parts[0], name)) and (api := environ.get("GITHUB_API_URL")):
        from soma_action.github.client import ApiError, asking, connect  # PyGithub is slow to import

        repository = connect(token, api).get_repo(name)
        try:
            if proposal.queued:
                with asking(f"read pull request #{proposal.queued}", "pull-requests: read"):
                    pull = repository.get_pull(proposal.queued)
                    parts = [f"{pull.title}\n\n{pull.body or ''}"]
            for number in linked_issues(parts[0], name):
                with asking(f"read issue #{number}", "issues: read"):
                    issue = repository.get_issue(number)
                    parts.append(f"{issue.title}\n\n{issue.body or ''}")
        except ApiError as error:
            warn(f"The plan is incomplete. {error.problem} {error.remedy}")
    return "\n\n".join(part.strip() for part in parts) + "\n"
