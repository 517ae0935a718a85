"""The part of the verify step in which the project's code runs: the install, and `soma check`."""

import os
import shutil
import sys
from contextlib import nullcontext
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from uv import find_uv_bin

from soma_action.app.verify_inputs import Inputs
from soma_action.model.errors import UserError
from soma_action.model.report import EXIT_STATUS, Report
from soma_action.model.shards import Shard
from soma_action.report import json_format
from soma_action.system.checkout import hide_local_work
from soma_action.system.confinement import Confinement, Ended
from soma_action.system.environment import own_python
from soma_action.system.history import git_settings
from soma_action.system.kept_results import kept_results

_SEE_THE_LOG = "The lines above this one in the log say more."
_HAS_PYTEST = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('pytest'))"


@dataclass(frozen=True)
class Trial:
    confinement: Confinement
    inputs: Inputs
    _: KW_ONLY
    root: Path
    directory: Path
    """The working directory, from the root."""
    scratch: Path
    """A folder that the project's code can read."""
    home: Path
    """A folder that it can write to."""

    def run(self, tip: str, base: str, head: str, plan: str, *, host: bool) -> Report:
        """`tip` is where the base branch is now, and `base` where the change left it."""
        if not (self.root / self.directory).is_dir():
            problem = f"The `working-directory`, {self.directory}, is not a folder of the head commit."
            raise UserError(problem, "Name the folder that holds the project.")
        excludes = self.scratch / "excludes"
        settings = [("safe.directory", str(self.root)), ("core.excludesFile", str(excludes))]
        self.confinement.variables |= git_settings(settings)
        if self.inputs.python_version:
            self.confinement.variables["UV_PYTHON"] = self.inputs.python_version
        python = self._jobs_python() if host and not self.inputs.python_version else self._fresh_python()
        hide_local_work(self._git, base, excludes)
        (self.scratch / "plan.md").write_text(plan, encoding="utf-8", errors="replace")
        options = ["--base", tip, "--plan", str(self.scratch / "plan.md"), "--format", "json"]
        options += ["--python", str(python)] if python else []
        options += [f"--directory={self.directory}"] if self.directory.parts else []
        options += ["--shard={}/{}".format(*self.inputs.shard)] if self.inputs.shard else []
        # A runner that outlives its job would otherwise hand one pull request's results to the next.
        options += [] if self.inputs.cache else ["--no-cache"]
        options += ["--", *self.inputs.pytest_args] if self.inputs.pytest_args else []
        with kept_results(self.confinement, self.inputs.cache, self.home) if self.inputs.cache else nullcontext():
            ended = self.confinement.run([sys.executable, "-I", "-m", "soma_action", "check", *options], self.root)
            return _believed(ended, base, head, self.inputs.shard)

    def _jobs_python(self) -> Path | None:
        """Return the Python that the job has set up for its tests. If there is none, `soma check` builds one."""
        self._install()
        if own := own_python(self.root, str(self.directory)):
            return own
        found = shutil.which("python") or shutil.which("python3")
        if found and not self.confinement.run([found, "-c", _HAS_PYTEST], self.scratch).status:
            return Path(found)
        return Path(found) if found and self.inputs.install_command else None

    def _fresh_python(self) -> Path | None:
        """Make an empty environment for the install command. Without one, `soma check` does the install."""
        if not self.inputs.install_command:
            return None
        uv, environment, tools = find_uv_bin(), self.home / "environment", self.scratch / "bin"
        remedy = "Give `python-version` a version that uv can get."
        self._must([uv, "venv", "--quiet", "--seed", environment], "Could not make an environment.", remedy)
        tools.mkdir()
        (tools / "uv").symlink_to(uv)
        variables = self.confinement.variables
        variables |= dict.fromkeys(("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "UV_PYTHON"), str(environment))
        variables["PATH"] = os.pathsep.join([str(environment / "bin"), str(tools), variables.get("PATH", os.defpath)])
        self._install()
        self._must([uv, "pip", "install", "--quiet", "pytest"], "Could not add pytest.", "Add it to `install-command`.")
        return environment / "bin" / "python"

    def _install(self) -> None:
        if command := self.inputs.install_command:
            remedy = "Mend the command, or leave it out so that Soma installs the project."
            self._must(["bash", "-eo", "pipefail", "-c", command], "The `install-command` failed.", remedy)

    def _must(self, command: list[str | Path], problem: str, remedy: str) -> None:
        ended = self.confinement.run(command, self.root / self.directory, capture=False)
        if ended.status:
            said = ended.last_lines[-15:]
            raise UserError("\n".join([f"{problem} It ended with status {ended.status}.", *said]), remedy)

    def _git(self, *args: str, stdin: bytes = b"") -> bytes:
        """Git obeys the repository's settings, which the project's code can have written, so it is confined too."""
        ended = self.confinement.run(["git", *args], self.root, stdin=stdin)
        if ended.status:
            raise UserError("Git cannot read the checkout after the install.", _SEE_THE_LOG)
        return ended.output


def _believed(ended: Ended, base: str, head: str, shard: Shard | None) -> Report:
    """The project's code has had every chance to write this report, so it is read as a stranger's."""
    if ended.status == 2 and ended.last_lines:
        starts = [n for n, line in enumerate(ended.last_lines) if line.startswith("soma: ")]
        *problem, remedy = ended.last_lines[starts[-1] if starts else -15 :]
        raise UserError("\n".join(problem).removeprefix("soma: "), remedy)
    if ended.status not in EXIT_STATUS.values() or not ended.output:
        raise UserError(f"`soma check` ended with status {ended.status} and no report.", _SEE_THE_LOG)
    report = json_format.loads(ended.output)
    if (report.base, report.head, report.shard, EXIT_STATUS[report.verdict]) != (base, head, shard, ended.status):
        raise UserError("The report is not about this change.", "Let the install and the tests leave git's HEAD alone.")
    return report
