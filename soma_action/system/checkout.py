"""Put a job's checkout at the head commit, so that every line number is the head's, and put it back."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from soma_action.system.git import Git

_EDITED = ("-c", "diff.autoRefreshIndex=true", "diff", "--name-only", "-z", "--no-renames", "--ignore-submodules")
_PATHS_ON_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")


def switch_to_head(git: Git, head: str, spare: Path) -> None:
    """Check out `head`. An earlier step's edit stays if the file is the same in both commits."""
    _switch_keeping(git, head, spare, _set_aside(git, head, spare))


@contextmanager
def at_head(git: Git, head: str, spare: Path) -> Iterator[None]:
    """Switch to `head` for a while, then put back the commit, the branch, the index and every edit."""
    index = git.folder / ".git" / "index"
    found_at = git.attempt("symbolic-ref", "--quiet", "--short", "HEAD") or git.text("rev-parse", "HEAD")
    found_index = index.read_bytes()
    edited = _set_aside(git, head, spare)
    try:
        _switch_keeping(git, head, spare, edited)
        yield
    finally:
        _switch(git, found_at)
        for path in edited:
            _copy(spare / path, git.folder / path)
        index.write_bytes(found_index)


def hide_local_work(git: Callable[..., bytes], base: str, excludes: Path) -> None:
    """Keep what the job's steps made or edited out of the change, which is the commits' alone.

    New files stay for the tests to use, and so do edits, except where they would move the lines of a finding.
    `git` takes arguments and `stdin`, and must have `excludes` as its `core.excludesFile`.
    """

    def paths(*args: str) -> set[bytes]:
        return set(git(*args).split(b"\0")[:-1])

    edited = paths(*_EDITED, "HEAD")
    undone = {path for path in edited if path.endswith(b".py")} | (edited & paths(*_EDITED, base, "HEAD"))
    if undone:
        git("--literal-pathspecs", "restore", "--source=HEAD", "-SW", *_PATHS_ON_STDIN, stdin=b"\0".join(undone))
    git("update-index", "--assume-unchanged", "-z", "--stdin", stdin=b"".join(path + b"\0" for path in edited - undone))
    made = paths("ls-files", "-z", "--others", "--exclude-standard", "--directory")
    patterns = (re.sub(rb"[\r\n]", b"?", re.sub(rb"[][*?\\ ]", rb"\\\g<0>", path)) for path in made)
    excludes.write_bytes(b"".join(b"/" + pattern + b"\n" for pattern in patterns))


def _set_aside(git: Git, head: str, spare: Path) -> set[str]:
    """Copy to `spare` the files that were edited, and the untracked ones that the head would overwrite."""
    added = git.fields(*_EDITED, "--diff-filter=A", "HEAD", head)
    edited = {*git.fields(*_EDITED, "HEAD"), *(path for path in added if _is_file(git.folder / path))}
    for path in edited:
        _copy(git.folder / path, spare / path)
    return edited


def _switch_keeping(git: Git, head: str, spare: Path, edited: set[str]) -> None:
    kept = edited.difference(git.fields(*_EDITED, "HEAD", head))
    _switch(git, head)
    for path in kept:
        _copy(spare / path, git.folder / path)


def _switch(git: Git, revision: str) -> None:
    moved = git.fields("diff-tree", "-r", "-z", "HEAD", revision)
    git.run("checkout", "--quiet", "--force", revision, "--")
    if any(field.startswith(":160000 160000") for field in moved):
        git.run("submodule", "--quiet", "update", "--recursive")  # only those that the job has checked out


def _is_file(path: Path) -> bool:
    return path.is_symlink() or path.is_file()


def _copy(source: Path, target: Path) -> None:
    """Make `target` what `source` is: a file, a link or nothing. A commit can turn a folder on the way into a link."""
    if os.path.realpath(target.parent) != str(target.parent):
        return
    if _is_file(target):
        target.unlink()
    if _is_file(source):
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, target, follow_symlinks=False)
