"""The workflow run that judged a change, and the pull requests that it judged. All of it is GitHub's own word."""

from datetime import datetime

import msgspec
from github.Repository import Repository
from msgspec import Struct

from soma_action.github.client import asking

JUDGED_EVENTS = ("pull_request", "merge_group")


class Account(Struct, frozen=True):
    login: str


class Source(Struct, frozen=True):
    """The repository that holds a run's commit: ours, or a fork."""

    id: int
    full_name: str
    owner: Account


class Run(Struct, frozen=True, kw_only=True):
    id: int
    workflow_id: int
    event: str
    head_sha: str
    head_branch: str | None
    head_repository: Source | None
    """None once a fork is deleted."""
    conclusion: str | None
    run_attempt: int = 1
    run_started_at: datetime

    @property
    def order(self) -> tuple[int, int]:
        """A re-run repeats its original event, so it ranks below every run that a later event started."""
        return self.id, self.run_attempt


def fetch_run(repository: Repository, run_id: int) -> Run:
    with asking("read this workflow run", "actions: read"):
        return msgspec.convert(repository.get_workflow_run(run_id).raw_data, Run)


def is_superseded(repository: Repository, run: Run) -> bool:
    """Say whether the same commit is being judged again, as it is after a re-run or an edit of the description."""
    with asking("list the workflow's runs", "actions: read"):
        _, listed = repository.requester.requestJsonAndCheck(
            "GET",
            f"{repository.url}/actions/workflows/{run.workflow_id}/runs",
            # The newest come first, so one page is enough.
            {"head_sha": run.head_sha, "event": run.event, "per_page": 100},
        )
    return any(
        other.order > run.order and (other.head_repository, other.head_branch) == (run.head_repository, run.head_branch)
        for other in msgspec.convert(listed["workflow_runs"], list[Run])
    )


def pull_requests(repository: Repository, run: Run) -> list[int]:
    """Return the open pull requests whose head is still the run's commit. A fork's run does not name them itself."""
    source = run.head_repository
    if run.event != "pull_request" or not source:
        return []
    with asking("find the pull request", "pull-requests: write"):
        return [
            pull.number
            for pull in repository.get_pulls(state="open", head=f"{source.owner.login}:{run.head_branch}")
            if pull.head.sha == run.head_sha and pull.head.repo and pull.head.repo.id == source.id
        ]
