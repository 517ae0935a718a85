"""The default branch's changes to `.soma/`, and a branch of the bot's own on top of it. Nothing is checked out."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from soma_action.system.git import Git

BOT_ADDRESS = "soma@invalid"


class Step(NamedTuple):
    commit: str
    parents: list[str]
    time: datetime
    paths: tuple[str, ...]
    """Those under `.soma/` that it changes."""


def policy_tree(git: Git, commit: str) -> str:
    return git.attempt("rev-parse", "--verify", "--quiet", f"{commit}:.soma") or ""


def steps_since(git: Git, tip: str, known: str | None) -> list[Step]:
    """Return the main line after `known`, oldest first, as far back as this clone can tell what a commit changed."""
    steps: list[Step] = []
    for line in git.text("log", "--first-parent", "--format=%H %ct %P", tip, "--").split("\n"):
        commit, seconds, *parents = line.split()
        if commit == known or (not parents and steps):
            break
        steps.append(Step(commit, parents, datetime.fromtimestamp(int(seconds), UTC), ()))
    changing = set(git.text("rev-list", "--first-parent", f"--max-count={len(steps)}", tip, "--", ".soma").split())

    def with_paths(step: Step) -> Step:
        if step.commit not in changing or not step.parents:
            return step
        listed = git.fields("diff-tree", "-r", "-z", "--name-only", step.parents[0], step.commit, "--", ".soma")
        return step._replace(paths=tuple(path.encode(errors="replace").decode() for path in listed))

    return [*map(with_paths, reversed(steps))]


def commit_files(git: Git, onto: str, files: Mapping[str, bytes | None], message: str) -> str:
    """Return a commit in which these files are written, or with None deleted."""
    git.run("read-tree", onto)
    blobs = {
        path: git.run("hash-object", "-w", "--stdin", stdin=data).decode().strip()
        for path, data in files.items()
        if data is not None
    }
    rows = (f"100644 {blobs[path]}\t{path}\0" if path in blobs else f"0 {'0' * len(onto)}\t{path}\0" for path in files)
    git.run("update-index", "-z", "--index-info", stdin="".join(rows).encode(errors="surrogateescape"))
    identity = ["-c", "user.name=Soma", "-c", f"user.email={BOT_ADDRESS}"]
    return git.text(
        *identity, "commit-tree", "--no-gpg-sign", git.text("write-tree", "--missing-ok"), "-p", onto, "-m", message
    )


def branch_tip(git: Git, branch: str) -> str | None:
    listed = [line.split() for line in git.persist("ls-remote", "origin", f"refs/heads/{branch}").split("\n") if line]
    return next((commit for commit, name in listed if name == f"refs/heads/{branch}"), None)
