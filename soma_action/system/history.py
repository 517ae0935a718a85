"""Fetch as much history as it takes to know where a change left its base."""

import base64
import binascii
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

from soma_action.model.errors import UserError
from soma_action.system.git import Git, GitError

_DEPTHS = (50, 1000, 2**31 - 1)
"""The last is what git takes for "everything"."""
_FULL_CHECKOUT = "Give the job `contents: read`, or give actions/checkout `fetch-depth: 0`."


class NoHistory(UserError):
    """The server has answered, and has no history that joins two commits. To ask again would not help."""


def git_settings(settings: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Put settings in variables: unlike a file they leave no trace, and unlike arguments others cannot read them."""
    pairs = list(settings)
    variables = {"GIT_CONFIG_COUNT": str(len(pairs))}
    for n, (key, value) in enumerate(pairs):
        variables |= {f"GIT_CONFIG_KEY_{n}": key, f"GIT_CONFIG_VALUE_{n}": value}
    return variables


def job_git(root: Path, server: str, token: str) -> Git:
    """Return git for a checkout that another user may own, signed in to the server with the job's token."""
    settings = [("safe.directory", "*"), ("core.hooksPath", "/dev/null"), ("gc.auto", "0")]
    settings += [("maintenance.auto", "false")]  # or each fetch starts another process
    if server and token:
        basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        header = f"http.{server}/.extraheader"
        # The empty value drops the header that actions/checkout may have left, as GitHub refuses two.
        settings += [(header, ""), (header, f"Authorization: Basic {basic}")]
        settings += [(f"url.{server}/.insteadOf", f"git@{urlsplit(server).hostname}:")]
    return Git(root, git_settings(settings))


def stored_secrets(git: Git) -> list[str]:
    """Return the tokens that a checkout has left in git's settings, which need not be the job's own."""
    found = []
    for line in (git.attempt("config", "--get-regexp", r"^http\..*extraheader$") or "").split("\n"):
        if len(words := line.split()) > 2:
            try:
                found.append(base64.b64decode(words[-1], validate=True).decode().rpartition(":")[2])
            except binascii.Error, UnicodeError:
                found.append(words[-1])
    return found


def base_tip(git: Git, base: str, head: str) -> str:
    return _merged_into(git, head) or base


def merge_base(git: Git, base: str, head: str) -> str:
    """Return the commit at which `head` left `base`, fetching from `origin` what the checkout lacks."""
    return deepened_to_base(git, base_tip(git, base, head), head, int(git.text("rev-list", "--count", "HEAD")))


def deepened_to_base(git: Git, base: str, head: str, had: int = 0) -> str:
    """Return the merge base. `had` is the depth of history that is here already."""
    for depth in _DEPTHS:
        if found := _certain_merge_base(git, base, head):
            return found
        # With a depth, a fetch would make a full clone shallow, or cut a shallow one shorter.
        _fetch(git, *([f"--depth={min(had + depth, _DEPTHS[-1])}"] if _boundary(git) else []), "origin", base, head)
    if found := _certain_merge_base(git, base, head):
        return found
    raise NoHistory(f"{head[:7]} and its base {base[:7]} share no history.", "Start the branch from its base.")


def _merged_into(git: Git, head: str) -> str | None:
    """If the checkout is GitHub's test merge, return the base's tip, which can be newer than the event says."""
    header = git.text("cat-file", "commit", "HEAD").partition("\n\n")[0]
    parents = [line.split()[1] for line in header.split("\n") if line.startswith("parent ")]
    return parents[0] if parents[1:] == [head] else None


def _certain_merge_base(git: Git, base: str, head: str) -> str | None:
    """Where history is cut off between the two, git can name an older ancestor than the true one."""
    found = git.attempt("merge-base", base, head)
    return found if found and _boundary(git).isdisjoint(git.text("rev-list", f"{base}...{head}").split()) else None


def _boundary(git: Git) -> set[str]:
    file = git.folder / git.text("rev-parse", "--git-path", "shallow")
    return set(file.read_text().split()) if file.exists() else set()


def _fetch(git: Git, *args: str) -> None:
    try:
        git.run("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", *args)
    except GitError as error:
        raise UserError(f"Could not fetch the history of the change. {error.problem}", _FULL_CHECKOUT) from None
