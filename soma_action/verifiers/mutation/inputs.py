"""Digests of what a trial's result depends on. They hold no path of the machine, so they can travel between jobs."""

import hashlib
import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import soma_action
from soma_action.analysis.outline import Outline, outline_of
from soma_action.analysis.prose import is_prose
from soma_action.system.git import Git
from soma_action.verifiers.job import Job

Part = tuple[str, str]
"""A file and one of its functions; or, with no name, the whole file."""

MODULE = "<module>"
# These differ between two shells or two jobs, and say where and when the tests run but not how.
_VOLATILE = re.compile(
    r"_|(OLD)?PWD|SHLVL|HOME|PATH|TMPDIR|HOSTNAME|VIRTUAL_ENV|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID|TMUX"
    r"|(GITHUB|RUNNER|ACTIONS|GIT|SSH|UV|XDG|TERM|TMUX|VSCODE)_\w+|PYTEST_CURRENT_TEST"
)


def digest(*values: object) -> str:
    return hashlib.blake2b(ascii(values).encode(), digest_size=16).hexdigest()


class Inputs:
    def __init__(self, job: Job) -> None:
        assert job.suite
        self._job, self._change, self._scratch = job, job.change, job.suite.scratch
        self._baseline = job.suite.baseline
        self._bases = {file.head: file.base for file in job.change.python_files if file.head}
        self._leaves = set(filter(self._is_leaf, self._bases))
        self._path, self._outlines, self.state = cache(self._relative), cache(self._both_outlines), cache(self._state)

    def parts(self, footprint: Iterable[Part], test_files: Iterable[str] = ()) -> list[Part]:
        """Return a footprint by the repository's paths, with the modules that its functions and tests are in."""
        parts = {(path, name) for file, name in footprint if (path := self._path(file))}
        modules = {*test_files, *(path for path, name in parts if name)}
        # A test module could come to define one of these itself, and so hide the one that ran.
        hideable = {(path, name) for _, name in parts if name.startswith("test") for path in self._leaves & modules}
        return sorted(parts | hideable | {(path, MODULE) for path in modules})

    def context(self, at_import: Iterable[Part]) -> str:
        """Return one digest of all that every trial depends on, the branch included: no other's results are read."""
        job, change, root = self._job, self._change, str(self._job.root)
        imported = [(path, name) for path, name in self.parts(at_import) if name != MODULE or path not in self._leaves]
        sides = {path: self._outlines(path) for path in sorted(self._bases)}
        others = {path for file in change.files for path in (file.base, file.head) if path} - sides.keys()
        return digest(
            sorted(_file(str(path)) for path in Path(soma_action.__file__).parent.rglob("*.py")),
            (Git(job.root).attempt("symbolic-ref", "--quiet", "HEAD"), change.base_commit, job.shard),
            (job.settings.directory, job.settings.pytest_args, job.settings.mutants, self._baseline.target),
            sorted((k, v.replace(root, "")) for k, v in os.environ.items() if not _VOLATILE.fullmatch(k)),
            sorted(map(_file, self._baseline.libraries)),
            [(path, new.everywhere) for path, (old, new) in sides.items() if old.everywhere != new.everywhere],
            [(path, _file(f"{root}/{path}")) for path in sorted(others) if not is_prose(change.head, path)],
            sorted((change.base.paths ^ change.head.paths) - self._leaves),
            [(part, self.state(part)) for part in imported if part[1] == MODULE or self.state(part)],
        )

    def _state(self, part: Part) -> str:
        """Return nothing for code that is as on the base, which the context names."""
        path, name = part
        if not name or path not in self._change.head.paths or not path.endswith(".py"):
            return _file(os.path.join(self._job.root, path))
        if path not in self._bases:
            return ""
        old, new = (side.here if name == MODULE else side.functions.get(name) for side in self._outlines(path))
        return "" if old == new else digest(new)

    def _both_outlines(self, path: str) -> tuple[Outline, Outline]:
        change, is_leaf = self._change, path in self._leaves
        old = outline_of(change.base.source(path), is_leaf=is_leaf) if self._bases[path] == path else Outline()
        return old, outline_of(change.head.source(path), is_leaf=is_leaf)

    def _is_leaf(self, path: str) -> bool:
        head = self._change.head
        is_test_module = path in self._baseline.sizes and head.role(path) == "test"
        return is_test_module and set(head.mentioning([Path(path).stem])) <= {path}

    def _relative(self, file: str) -> str:
        """Return nothing for a file that the check itself made."""
        real = os.path.realpath(os.path.join(self._job.root, self._job.settings.directory, file))
        return "" if real.startswith(f"{self._scratch}/") else real.removeprefix(f"{self._job.root}/")


def _file(path: str) -> str:
    if not os.path.isfile(path):
        return "folder" if os.path.isdir(path) else "absent"
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha1").hexdigest()
    except OSError:
        return "unreadable"
