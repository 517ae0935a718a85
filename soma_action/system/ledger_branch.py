"""The branch that holds the ledger. Git moves it, which costs no API request and gives a true compare-and-swap."""

import re

from soma_action.model.errors import UserError
from soma_action.system.git import Git, GitError
from soma_action.system.main_line import BOT_ADDRESS, branch_tip

BRANCH = "soma-ledger"
ANCHOR = "ef061b15f268eb09d696447d55ab5c26d52251de"
"""The first commit. It is the same in every repository, so checkpoints are found even when the branch is gone."""
_REF = f"refs/heads/{BRANCH}"
_ANCHOR_FILES = {
    "README.md": b"Soma's ledger of verdicts and votes. Only the bot writes here. See `soma ledger --help`.\n"
}
_SEGMENT = re.compile(r"\d{9}\.jsonl")
_REMEDY = f"Give the job `contents: write` under `permissions:`, and let it push to the branch `{BRANCH}`."

Files = dict[str, str]
"""Blobs by name."""


def segment_name(first: int) -> str:
    return f"{first:09d}.jsonl"


class LedgerBranch:
    def __init__(self, git: Git, *, shallow: bool) -> None:
        self._git = git
        self._depth = ["--depth=1"] * shallow

    def tip(self) -> str | None:
        """Ask the server."""
        try:
            return branch_tip(self._git, BRANCH)
        except GitError as error:
            raise LedgerError(f"Could not read the ledger. {error.problem}", _REMEDY) from None

    def fetch(self, commit: str) -> Files:
        """Return a commit's segments, in order."""
        if not self._git.commit(commit):
            self._ask("read", "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", *self._depth, "origin", commit)
        entries = [entry.split(maxsplit=3) for entry in self._git.fields("ls-tree", "-z", "--full-tree", commit)]
        return {name: blob for _, kind, blob, name in entries if kind == "blob" and _SEGMENT.fullmatch(name)}

    def read(self, blobs: list[str]) -> dict[str, bytes]:
        return self._git.blobs(blobs)

    def segments(self, commit: str) -> list[bytes]:
        contents = self.read(blobs := list(self.fetch(commit).values()))
        return [contents[blob] for blob in blobs]

    def store(self, data: bytes) -> str:
        return self._write("blob", data)

    def commit(self, parents: list[str], segments: Files, message: str, seconds: int) -> str:
        files = {name: self.store(data) for name, data in _ANCHOR_FILES.items()} | segments
        listing = "".join(f"100644 blob {blob}\t{name}\n" for name, blob in files.items())
        tree = self._git.run("mktree", stdin=listing.encode()).decode().strip()
        signatures = [f"{role} Soma <{BOT_ADDRESS}> {seconds} +0000" for role in ("author", "committer")]
        lines = [f"tree {tree}", *(f"parent {each}" for each in parents), *signatures, "", f"{message} [skip ci]", ""]
        return self._write("commit", "\n".join(lines).encode())

    def anchor(self) -> str:
        return self.commit([], {}, "Start the ledger", 1_767_225_600)

    def push(self, commit: str, onto: str | None) -> None:
        """Move the branch only if it is still at `onto`. After an error, it may have moved all the same."""
        self._ask("write", "push", "--quiet", f"--force-with-lease={_REF}:{onto or ''}", "origin", f"{commit}:{_REF}")

    def _write(self, kind: str, data: bytes) -> str:
        return self._git.run("hash-object", "-w", "-t", kind, "--stdin", stdin=data).decode().strip()

    def _ask(self, to: str, *args: str) -> str:
        try:
            return self._git.persist(*args) if to == "read" else self._git.text(*args)
        except GitError as error:
            raise LedgerError(f"Could not {to} the ledger. {error.problem}", _REMEDY) from None


class LedgerError(UserError):
    """The server did not give or take the branch."""
