"""The workflow runs that judge changes. All of it is GitHub's own word."""

from datetime import datetime
from urllib.parse import quote

from msgspec import Struct

from soma_action.github.client import PAGE, Api
from soma_action.github.pulls import Source


class Run(Struct, frozen=True, kw_only=True):
    id: int
    workflow_id: int
    path: str = ""
    event: str
    head_sha: str
    head_branch: str | None
    head_repository: Source | None
    """None once a fork is deleted."""
    conclusion: str | None
    run_attempt: int = 1
    run_started_at: datetime

    @property
    def order(self) -> tuple[datetime, int, int]:
        return self.run_started_at, self.id, self.run_attempt

    @property
    def is_finished(self) -> bool:
        """A run that awaits a maintainer's approval has a conclusion, though it has not begun."""
        return self.conclusion not in (None, "action_required")

    def is_from(self, source: Source | None, branch: str | None) -> bool:
        here = self.head_repository
        return self.head_branch == branch and (here and here.id) == (source and source.id)


class _Listing(Struct):
    workflow_runs: list[Run]


def latest_runs(api: Api, workflow: int | str, event: str, head: str | None = None) -> list[Run]:
    """Return the last attempt of a workflow's latest runs, newest first. It is named by its id or its file."""
    path, need = f"actions/workflows/{quote(str(workflow), safe='')}/runs", ("list the verify runs", "actions: read")
    listed = api.get(path, _Listing, need, event=event, per_page=PAGE, **({"head_sha": head} if head else {}))
    return sorted(listed.workflow_runs, key=lambda run: run.order, reverse=True)


def is_superseded(api: Api, run: Run) -> bool:
    """Say whether the same commit is being judged again, as it is after a re-run or an edit of the description."""
    others = latest_runs(api, run.workflow_id, run.event, run.head_sha)
    return any(other.order > run.order and other.is_from(run.head_repository, run.head_branch) for other in others)
