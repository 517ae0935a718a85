"""Shows one run's result on GitHub: the status first, since it is the gate, then the comment and the check run."""

from collections.abc import Iterator
from contextlib import contextmanager

from github.Repository import Repository

from soma_action.github import runs, statuses
from soma_action.github.check_runs import add_check_run
from soma_action.github.comments import set_comment
from soma_action.model.errors import UserError
from soma_action.model.report import Report
from soma_action.report import markdown


class Publisher:
    """Each `show` method returns False, having written nothing, if a later run has set the commit's status."""

    def __init__(self, repository: Repository, web_url: str, run: runs.Run) -> None:
        self._repository = repository
        self._run = run
        self._files_url = f"{web_url}/blob/{run.head_sha}"
        self._run_url = statuses.run_url(web_url, run)
        self.failures: list[UserError] = []
        """What went wrong after the status was set. One part that fails does not keep the next from being tried."""

    def show_report(self, report: Report) -> bool:
        state: statuses.State = "success" if report.verdict == "PASS" else "failure"
        author = self._set_status(state, f"{report.verdict}: {report.reason}")
        if author is None:
            return False
        text = markdown.render(report, files_url=self._files_url, run_url=self._run_url)
        self._comment(text, author, create=bool(report.findings or report.unmeasured))
        with self._noting_failure():
            add_check_run(self._repository, report, text, self._run_url)
        return True

    def show_absence(self, problem: str) -> bool:
        author = self._set_status("error", f"No verdict. {problem}")
        if author is None:
            return False
        # The status says enough, but an earlier verdict must not stay on show.
        text = markdown.render_absence(problem, head=self._run.head_sha, run_url=self._run_url)
        self._comment(text, author, create=False)
        return True

    def _set_status(self, state: statuses.State, description: str) -> str | None:
        return statuses.set_status(self._repository, self._run, state, description, self._run_url)

    def _comment(self, text: str, author: str, *, create: bool) -> None:
        with self._noting_failure():
            for number in runs.pull_requests(self._repository, self._run):
                set_comment(self._repository, number, text, author=author, create=create)

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.failures.append(error)
