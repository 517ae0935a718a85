"""The two sides of a change, as the checks read them."""

from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import PurePosixPath

from msgspec import Struct

from soma_action.analysis.roles import Role, role_of
from soma_action.analysis.source import Source


class FileChange(Struct, frozen=True):
    """One file's path on each side: no `base` if it was added, no `head` if deleted, two paths if renamed."""

    base: str | None
    head: str | None

    @property
    def path(self) -> str:
        return self.head or self.base or ""


class Snapshot:
    """The regular files of one side. Paths are relative to the root, with forward slashes."""

    def __init__(self, paths: frozenset[str], source: Callable[[str], Source]) -> None:
        self.paths = paths
        self.source = source
        """A file that is the same on both sides gives the same object, so it is read and parsed once."""

    def read(self, path: str) -> bytes:
        return self.source(path).data

    @cached_property
    def python_paths(self) -> list[str]:
        return sorted(path for path in self.paths if path.endswith(".py"))

    def mentioning(self, words: Iterable[str]) -> list[str]:
        """Return the Python files whose bytes hold any of the words: far cheaper than parsing them all."""
        needles = {word.encode(errors="replace") for word in words}
        return [path for path in self.python_paths if any(needle in self.read(path) for needle in needles)]

    def role(self, path: str) -> Role:
        return role_of(path, self.paths, self.read)

    def module_name(self, path: str) -> str:
        """Return the dotted name by which people know a file. It labels findings and identifies nothing."""
        file = PurePosixPath(path)
        folders = list(file.parent.parts)
        packages = [n for n in range(len(folders)) if "/".join([*folders[: n + 1], "__init__.py"]) in self.paths]
        after_src = folders.index("src") + 1 if "src" in folders else 0
        names = folders[packages[0] if packages else after_src :]
        return ".".join(names if file.stem == "__init__" and names else [*names, file.stem])


class Change(Struct, frozen=True, kw_only=True, eq=False):
    """The work tree against the merge base."""

    base_commit: str
    head_commit: str
    base: Snapshot
    head: Snapshot
    files: tuple[FileChange, ...]
    """Symbolic links and submodules count here, though neither snapshot holds them."""
    tip: Snapshot | None = None
    """If the base has moved on since the change left it, what it holds now. It may be `.soma/` alone."""

    @property
    def policy(self) -> Snapshot:
        """Where settings and rules are read, so that neither an edit nor an old starting point relaxes them."""
        return self.tip or self.base

    @property
    def python_files(self) -> list[FileChange]:
        """The changed Python files. A side on which the file is no Python file is None."""
        sides = [(_python(file.base, self.base), _python(file.head, self.head)) for file in self.files]
        return [FileChange(base, head) for base, head in sides if base or head]


def _python(path: str | None, side: Snapshot) -> str | None:
    return path if path and path.endswith(".py") and path in side.paths else None
