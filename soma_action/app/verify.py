"""The Action's verify step: judge the event's head commit, and tell the runner. It needs no write token."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from msgspec import structs

from soma_action.analysis.binding import digest
from soma_action.analysis.secrets import Redactor, is_secret
from soma_action.app.verify_inputs import Inputs, given, proposal_of, read_inputs, workspace_of
from soma_action.app.verify_outcome import announce, cleared_report_file
from soma_action.app.verify_trial import Trial
from soma_action.github.events import Proposal
from soma_action.github.issues import description_now, plan_of
from soma_action.github.runner import Runner
from soma_action.model.report import Report
from soma_action.report import terminal
from soma_action.system.checkout import at_head, switch_to_head
from soma_action.system.confinement import Confinement, for_copy, without_tokens
from soma_action.system.git import Git
from soma_action.system.history import base_tip, job_git, merge_base, stored_secrets
from soma_action.system.workspace import checkout_root, copy_workspace, forget_credentials


def verify(environ: Mapping[str, str], runner: Runner, *, host: bool) -> int:
    """Return the step's exit status. Where there can be no verdict, raise, and leave no report."""
    workspace, report_file = workspace_of(environ), cleared_report_file(environ)
    try:
        inputs, proposal = read_inputs(environ, workspace), proposal_of(environ)
        step = _Step(environ, workspace, inputs, proposal)
        runner.redactor = Redactor(environ, step.tokens)
        description, plan = _plan(proposal, environ, runner)
        with runner.quoting() as say:
            report = runner.redactor.masked(step.judge(plan, say, host=host))
            report = structs.replace(report, plan=digest(description))
            say(terminal.render(report, color=True))
    finally:
        report_file.clear()  # on the host, the project's code has had the run of the workspace
    return announce(report, report_file, inputs.failing, environ, runner)


def _plan(proposal: Proposal, environ: Mapping[str, str], runner: Runner) -> tuple[str, str]:
    """Return the change's own description, and that with the issues that it closes."""
    api = None
    if url := environ.get("GITHUB_API_URL"):
        from soma_action.github.client import Api  # PyGithub is slow to import

        api = Api(given(environ, "github-token"), url, environ.get("GITHUB_REPOSITORY", ""))
    description = description_now(proposal, api, runner.warning)
    return description, plan_of(description, api, runner.warning)


class _Step:
    """Sets the scene for the project's code: in the workspace itself on the host, and in a copy in the container."""

    def __init__(self, environ: Mapping[str, str], workspace: Path, inputs: Inputs, proposal: Proposal) -> None:
        self._environ = environ
        self._workspace = workspace
        self._inputs = inputs
        self._proposal = proposal
        self._root = checkout_root(workspace, inputs.folder)
        self.tokens = [given(environ, "github-token"), *stored_secrets(self._git(self._root))]
        self._tip = base_tip(self._git(self._root), proposal.base, proposal.head)

    def judge(self, plan: str, say: Callable[[str], None], *, host: bool) -> Report:
        confinement = Confinement(without_tokens(self._environ, self.tokens), say)
        with tempfile.TemporaryDirectory(prefix="soma-", ignore_cleanup_errors=True) as temporary:
            scratch = Path(temporary).resolve()
            home = scratch / "home"
            home.mkdir()
            with (self._in_place if host else self._in_copy)(confinement, home) as (root, base):
                self._tell_withheld(confinement, say)
                directory = self._inputs.folder.relative_to(self._root)
                trial = Trial(confinement, self._inputs, root=root, directory=directory, scratch=scratch, home=home)
                return trial.run(self._tip, base, self._proposal.head, plan, host=host)

    @contextmanager
    def _in_place(self, _: Confinement, home: Path) -> Iterator[tuple[Path, str]]:
        """The job's environment may hold an editable install of the workspace, so a copy would not be what runs."""
        git = self._git(self._root)
        base = merge_base(git, self._proposal.base, self._proposal.head)
        with at_head(git, self._proposal.head, home.parent / "spare"):
            yield self._root, base

    @contextmanager
    def _in_copy(self, confinement: Confinement, home: Path) -> Iterator[tuple[Path, str]]:
        copy = home / "workspace"
        copy_workspace(self._workspace, copy)
        git = self._git(copy / self._root.relative_to(self._workspace))
        base = merge_base(git, self._proposal.base, self._proposal.head)
        switch_to_head(git, self._proposal.head, home.parent / "spare")
        # A partial clone fetches a file when it is first read, which takes the credentials that go next.
        git.run("diff", "--shortstat", base, "HEAD")
        git.run("diff", "--shortstat", self._tip, "HEAD", "--", ".soma")
        forget_credentials(copy)
        confinement.variables = for_copy(confinement.variables, self._workspace, copy)
        if user := self._environ.get("SOMA_USER"):
            home.parent.chmod(0o755)
            confinement.hand_over(user, home)
        yield git.folder, base

    def _git(self, root: Path) -> Git:
        return job_git(root, self._environ.get("GITHUB_SERVER_URL", ""), given(self._environ, "github-token"))

    def _tell_withheld(self, confinement: Confinement, say: Callable[[str], None]) -> None:
        dropped = self._environ.keys() - confinement.variables.keys()
        names = [name for name in sorted(dropped) if is_secret(name, self._environ[name])]
        if names := [name for name in names if not name.startswith(("ACTIONS_", "INPUT_"))]:
            say(f"Withheld from the project's code, because they look secret: {', '.join(names)}")
