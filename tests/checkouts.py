"""A pull request as a job of GitHub Actions finds it: an origin, a checkout, an event and the runner's variables."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tests.forked import run_module
from tests.repos import commit, git, pull_request

NUMBER = 7
TOKEN = "canary-of-the-job-3f9a1c77d2e84b60"
_ENTRY = "soma_action.entry.action"
_FILE_COMMANDS = ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE")


@dataclass
class Step:
    """What a finished step left with the runner."""

    status: int
    log: str
    outputs: dict
    summary: str

    @property
    def commands(self):
        """The (name, properties, message) of each workflow command that the runner would obey."""
        obeyed, resume = [], None
        for line in re.split(r"\r\n?|\n", self.log):
            found = re.match(r"\s*::([^ :]+) ?(.*?)::(.*)", line) or re.search(r"##\[([^ \]]+) ?(.*?)\](.*)", line)
            if not found or resume not in (None, found[1]):
                continue
            if resume or found[1] == "stop-commands":
                resume = None if resume else found[3]
            else:
                properties = dict(pair.split("=", 1) for pair in found[2].split(",") if pair)
                obeyed.append((found[1], properties, found[3].replace("%0A", "\n").replace("%25", "%")))
        return obeyed

    @property
    def errors(self):
        """The messages of the errors that are about the step itself."""
        return [message for name, properties, message in self.commands if name == "error" and "file" not in properties]


@dataclass
class Job:
    folder: Path
    origin: Path
    """A bare repository with `main`, `refs/pull/7/head` and `refs/pull/7/merge`."""
    workspace: Path
    base: str
    """The commit at which the pull request left `main`."""
    head: str
    merge: str
    environ: dict = field(default_factory=dict)

    def set_event(self, name, payload):
        self.environ["GITHUB_EVENT_NAME"] = name
        Path(self.environ["GITHUB_EVENT_PATH"]).write_text(json.dumps(payload))

    def run(self, *, host=False, **inputs):
        """Run the Action's entry point. An input's name has underscores for its hyphens."""
        given = {f"INPUT_{name.upper().replace('_', '-')}": value for name, value in inputs.items()}
        return self._step(partial(run_module, _ENTRY, ["--host"] * host, merged=True), given)

    def command(self, *, host):
        return [sys.executable, "-I", "-m", _ENTRY, *(["--host"] if host else [])]

    def run_command(self, command, variables):
        start = partial(subprocess.run, command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
        return self._step(start, variables)

    def _step(self, start, variables):
        for name in _FILE_COMMANDS:
            Path(self.environ[name]).write_text("")
        done = start(cwd=self.workspace, env=self.environ | variables)
        outputs = dict(line.split("=", 1) for line in Path(self.environ["GITHUB_OUTPUT"]).read_text().splitlines())
        summary = Path(self.environ["GITHUB_STEP_SUMMARY"]).read_text("utf-8")
        return Step(done.returncode, done.stdout, outputs, summary)

    def report(self):
        return json.loads((self.workspace / "soma-report.json").read_text())


def job_for_pull_request(folder, base, head, *, main_after=None, title="Change", body="", ref="merge", depth=1):
    """Make the job for a pull request from files `base` to files `head`, after which `main` got `main_after`."""
    repo = pull_request(folder, base, head)
    base_commit = git(repo, "rev-parse", "main")
    if main_after:
        git(repo, "checkout", "--quiet", "main")
        commit(repo, main_after)
    return job_for_branches(folder, repo, base_commit, title=title, body=body, ref=ref, depth=depth)


def job_for_branches(folder, repo, base, *, title="Change", body="", ref="merge", depth=1):
    """Make the job for merging `pr` into `main`. `ref` is `merge` or `head`, and a `depth` of 0 fetches everything."""
    git(repo, "checkout", "--quiet", "--detach", "main")
    git(repo, "merge", "--quiet", "--no-ff", "--allow-unrelated-histories", "--message=Merge", "pr")
    origin = folder / "origin.git"
    git(folder, "init", "--quiet", "--bare", "--initial-branch=main", origin)
    git(repo, "push", "--quiet", origin, "main", f"pr:refs/pull/{NUMBER}/head", f"HEAD:refs/pull/{NUMBER}/merge")
    job = Job(folder, origin, folder / "workspace", base, git(repo, "rev-parse", "pr"), git(repo, "rev-parse", "HEAD"))
    _check_out(job, ref, depth)
    job.environ = _runner_environment(job)
    sides = {"head": {"sha": job.head, "ref": "pr"}, "base": {"sha": base, "ref": "main"}}
    pull = {"number": NUMBER, "title": title, "body": body or None, **sides}
    job.set_event("pull_request", {"action": "opened", "number": NUMBER, "pull_request": pull})
    return job


def _check_out(job, ref, depth):
    """Do what actions/checkout does."""
    git(job.folder, "init", "--quiet", "--initial-branch=master", job.workspace)
    git(job.workspace, "remote", "add", "origin", job.origin.as_uri())
    wanted = [f"--depth={depth}"] if depth else ["+refs/heads/*:refs/remotes/origin/*"]
    name = f"pull/{NUMBER}/{ref}"
    git(job.workspace, "fetch", "--quiet", "--no-tags", "origin", *wanted, f"+refs/{name}:refs/remotes/{name}")
    git(job.workspace, "checkout", "--quiet", "--force", f"refs/remotes/{name}")


def _runner_environment(job):
    commands = job.folder / "file_commands"
    commands.mkdir()
    # These tests may themselves run in a job of GitHub Actions.
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("GITHUB_", "ACTIONS_", "INPUT_", "RUNNER_", "PYTEST_", "VIRTUAL_ENV"))
    }
    return inherited | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "CI": "true",
        "GITHUB_ACTIONS": "true",
        "GITHUB_WORKSPACE": str(job.workspace),
        "GITHUB_REPOSITORY": "acme/shop",
        "GITHUB_SERVER_URL": "https://github.example",
        "GITHUB_SHA": job.merge,
        "GITHUB_REF": f"refs/pull/{NUMBER}/merge",
        "GITHUB_EVENT_PATH": str(job.folder / "event.json"),
        "INPUT_GITHUB-TOKEN": TOKEN,
        **{name: str(commands / name.lower()) for name in _FILE_COMMANDS},
    }
