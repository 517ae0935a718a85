"""The one way to call git."""

import os
import subprocess
import time
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from soma_action.model.errors import UserError

if TYPE_CHECKING:
    from pathlib import Path

# Reading must not rewrite the index, ask for a password or depend on the user's language.
_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
OF_GIT_HOOKS = ("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")
"""Set by a git hook that runs us. They would point a test's or a rule's own git commands at this repository."""


class GitError(UserError):
    """Git refused."""


class Git:
    """Git in one folder, with `environment` added to ours."""

    def __init__(self, folder: Path | str, environment: Mapping[str, str] | None = None) -> None:
        self._folder = folder
        self._environment = {**os.environ, **_ENVIRONMENT, **(environment or {})}

    @cached_property
    def folder(self) -> Path:
        from pathlib import Path  # a hook has no time for it

        return Path(self._folder)

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        try:
            done = subprocess.run(
                ["git", *args], cwd=self._folder, env=self._environment, input=stdin, capture_output=True, check=False
            )
        except FileNotFoundError:
            raise UserError("Git is not installed.", "Install git and put it on PATH.") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()
            raise GitError(f"`git {args[0]}` failed: {said}", "Mend what git reports, then run again.")
        return done.stdout

    def text(self, *args: str) -> str:
        return os.fsdecode(self.run(*args)).removesuffix("\n")

    def attempt(self, *args: str) -> str | None:
        """Return the output, or None if git refuses."""
        try:
            return self.text(*args)
        except GitError:
            return None

    def persist(self, *args: str) -> str:
        """Ask a server up to three times."""
        for pause in (1, 2):
            try:
                return self.text(*args)
            except GitError:
                time.sleep(pause)
        return self.text(*args)

    def fields(self, *args: str) -> list[str]:
        """Return the output of a command that was given `-z`."""
        return os.fsdecode(self.run(*args)).split("\0")[:-1]

    def commit(self, revision: str) -> str | None:
        return self.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")

    def blobs(self, ids: Iterable[str]) -> dict[str, bytes]:
        wanted = list(ids)
        if not wanted:
            return {}
        output = self.run("cat-file", "--batch", stdin="".join(f"{blob}\n" for blob in wanted).encode())
        found, position = {}, 0
        for blob in wanted:
            start = output.index(b"\n", position) + 1
            size = output[position:start].split()[-1]
            if not size.isdigit():
                raise GitError(f"Git lacks the object {blob}.", "Run `git fetch --refetch`, or clone again.")
            found[blob] = output[start : start + int(size)]
            position = start + int(size) + 1
        return found
