"""Small real repositories for tests."""

import json
import os
import subprocess
import sys
import textwrap
from collections import Counter
from pathlib import Path

from soma_action.model.settings import Settings
from soma_action.system.repository import read_change
from soma_action.verifiers.job import Job
from tests.forked import run_module

IDENTITY = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
NO_UPKEEP = ["-c", "maintenance.auto=false"]


def git(repo, *args):
    return subprocess.run(
        ["git", *IDENTITY, *NO_UPKEEP, *args], cwd=repo, check=True, capture_output=True, text=True
    ).stdout.strip()


def write(repo, files):
    """Write text (dedented) or bytes to each path; None deletes it."""
    for name, content in files.items():
        file = repo / name
        file.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            file.unlink()
        else:
            file.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())


def commit(repo, files):
    write(repo, files)
    git(repo, "add", "--all")
    git(repo, "commit", "--quiet", "--allow-empty", "--message=Change")
    return git(repo, "rev-parse", "HEAD")


def pull_request(folder, base, head):
    """Make a repository with `base` on `main`, and `head` on top of it on the checked-out branch `pr`."""
    repo = folder / "repo"
    repo.mkdir(parents=True)
    git(repo, "init", "--quiet", "--initial-branch=main")
    commit(repo, base)
    git(repo, "checkout", "--quiet", "-b", "pr")
    commit(repo, head)
    return repo


def job_for(repo, **fields):
    defaults = {"settings": Settings(), "python": Path(sys.executable)}
    return Job(root=repo, change=read_change(repo, "main"), **(defaults | fields))


def soma_command(*args):
    return [sys.executable, "-m", "soma_action", *map(str, args)]


def soma(folder, *args, env=None):
    return run_module("soma_action", args, cwd=folder, env=os.environ | (env or {}))


def check_arguments(*args):
    return ["check", "--base", "main", "--python", sys.executable, "--format", "json", *args]


def checked(folder, *args, env=None):
    """Run `soma check`, and return its report without the timings, which alone may differ between two runs."""
    done = soma(folder, *check_arguments(*args), env=env)
    assert done.returncode in (0, 1, 3) and done.stdout, done.stderr
    return json.loads(done.stdout) | {"timings": {}}


def statuses(report):
    return Counter(mutant["status"] for mutant in report["mutation"]["mutants"])
