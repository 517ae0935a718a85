"""Which file of the repository an import statement reaches."""

import posixpath
import re
import sys
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Literal

from msgspec import Struct

from soma_action.analysis.snapshot import Snapshot

_MANIFESTS = {"pyproject.toml", "setup.py", "setup.cfg", "manage.py"}
PYTEST_SETTINGS = {"pyproject.toml", "pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "tox.ini", "setup.cfg"}
# One pattern reads the option as a TOML array and as an INI value with its continuation lines.
_PYTHONPATH = re.compile(r"^[ \t]*pythonpath[ \t]*=[ \t]*(\[[^\]]*\]|.*(?:\n[ \t]+\S.*)*)", re.MULTILINE)
_DATA_FOLDERS = {"fixtures", "testdata", "test_data", "test-data", "snippets", "templates", "template"}
_TEST_DATA_FOLDERS = {"data", "cases", "resources", "samples", "snapshots", "files", "input", "inputs", "examples"}
_OPAQUE_SUFFIXES = {"pyi", "pyx", "c", "cc", "cpp", "so", "pyd", "pyc"}


class Module(Struct, frozen=True):
    """A module or package of the project."""

    kind: Literal["source", "opaque", "namespace"]
    """An opaque module is compiled, or known only by its stub. A namespace is a folder with no `__init__.py`."""
    path: str
    """The file, which for a package is its `__init__.py`. For a namespace, the first of its folders."""
    folders: tuple[str, ...] = ()
    """Where its submodules are."""


class Layout:
    """The importable files of one snapshot. It parses no Python."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._search = cache(self._search_folders)
        self._top_level = cache(self._search_roots)

    def find(self, name: str, importer: str, level: int = 0) -> Module | None:
        """Return the module that `name`, after `level` dots, means in the file `importer`, if it is the project's."""
        parts = name.split(".") if name else []
        if level:
            folders = importer.split("/")[:-1]
            module = self._package("/".join(folders[: len(folders) - level + 1])) if level <= len(folders) + 1 else None
        else:
            module = self._top_level(parts.pop(0), importer.rpartition("/")[0])
        for part in parts:
            module = module and self.submodule(module, part)
        return module

    def submodule(self, package: Module, name: str) -> Module | None:
        return self._search(name, package.folders)

    def module_at(self, path: str) -> Module:
        folder, file = posixpath.split(path)
        return self._package(folder) if file == "__init__.py" else Module("source", path)

    def anywhere(self, name: str) -> bool:
        """Whether any module or folder of modules has this name, so that a change to `sys.path` could reach it."""
        return name in self._names

    def is_data(self, path: str) -> bool:
        """Whether a Python file is a template or a test's input, and so not meant to run where it is."""
        folders = path.split("/")[:-1]
        names = _DATA_FOLDERS | _TEST_DATA_FOLDERS if self._snapshot.role(path) == "test" else _DATA_FOLDERS
        return "{{" in path or any(
            name in names and not self._in_package("/".join(folders[:depth])) for depth, name in enumerate(folders, 1)
        )

    def _search_roots(self, name: str, home: str) -> Module | None:
        # The project's roots come before the standard library; a neighbour of the importer may not.
        stdlib = name in sys.stdlib_module_names and name not in ("annotationlib", "compression")  # new in 3.14
        near = self._search(name, self._roots_near(home, name, scripts=not stdlib))
        if near and near.kind != "namespace":
            return near
        return None if stdlib else self._far(name, near)

    def _roots_near(self, home: str, name: str, *, scripts: bool) -> tuple[str, ...]:
        """Return the folders on `sys.path` when a file in the folder `home` runs, nearest first."""
        roots = []
        for folder in _ancestors(f"{home}/"):
            if folder in self._roots:
                roots += self._roots[folder]
            elif scripts and not self._in_package(folder) and not self._wraps(_join(folder, f"{name}.py"), name):
                roots.append(folder)
        return tuple(roots)

    def _far(self, name: str, near: Module | None) -> Module | None:
        """Look in the other members of a monorepo, then for a package under a root that no file declares."""
        roots = [root for folder, roots in self._roots.items() for root in roots if self._ships(folder)]
        found = {module for root in roots if (module := self._search(name, (root,)))}
        regular = {module for module in found if module.kind != "namespace"}
        if not regular and not near:
            regular = {self._package(folder) for folder in self._top_packages.get(name, []) if self._ships(folder)}
        if regular:
            return regular.pop() if len(regular) == 1 else Module("opaque", min(module.path for module in regular))
        portions = [*(near.folders if near else ()), *sorted(module.path for module in found)]
        if not portions:
            return None
        # A member that lies among the tests, such as one of test utilities, adds to a namespace too.
        others = (self._search(name, (root,)) for roots in self._roots.values() for root in roots)
        portions += [module.path for module in others if module and module.kind == "namespace"]
        return Module("namespace", portions[0], tuple(dict.fromkeys(portions)))

    def _search_folders(self, name: str, folders: tuple[str, ...]) -> Module | None:
        portions = []
        for stem in (_join(folder, name) for folder in folders):
            if stem in self._folders and (package := self._package(stem)).kind != "namespace":
                return package
            if f"{stem}.py" in self._snapshot.paths:
                return Module("source", f"{stem}.py")
            if stem in self._opaque:
                return Module("opaque", self._opaque[stem])
            if stem in self._folders:
                portions.append(stem)
        return Module("namespace", portions[0], tuple(portions)) if portions else None

    def _package(self, folder: str) -> Module:
        stem = _join(folder, "__init__")
        if f"{stem}.py" in self._snapshot.paths:
            return Module("source", f"{stem}.py", (folder,))
        return Module("opaque", self._opaque[stem], (folder,)) if stem in self._opaque else _namespace(folder)

    def _in_package(self, folder: str) -> bool:
        return _join(folder, "__init__.py") in self._snapshot.paths

    def _ships(self, folder: str) -> bool:
        return self._snapshot.role(_join(folder, "_.py")) == "code"

    def _wraps(self, path: str, name: str) -> bool:
        """A `redis.py` that imports `redis` is no script's neighbour: it wraps the library of that name."""
        pattern = rb"(?m)^\s*(lazy )?(import|from)\s+%b\b" % name.encode()
        return path in self._snapshot.paths and bool(re.search(pattern, self._snapshot.read(path)))

    @cached_property
    def _roots(self) -> dict[str, list[str]]:
        """For each folder that holds a project, the folders that it puts on `sys.path`."""
        roots: dict[str, list[str]] = {"": []}
        for path in sorted(self._snapshot.paths):
            folder, _, file = path.rpartition("/")
            if file in PYTEST_SETTINGS or (file in _MANIFESTS and not self._in_package(folder)):
                roots.setdefault(folder, []).extend(self._pythonpath(path) if file in PYTEST_SETTINGS else [])
        return {folder: list(dict.fromkeys([*named, folder, _join(folder, "src")])) for folder, named in roots.items()}

    def _pythonpath(self, path: str) -> list[str]:
        values = _PYTHONPATH.findall(self._snapshot.read(path).decode(errors="replace"))
        entries = [entry for value in values for entry in re.findall(r"[^\s\"',\[\]]+", re.sub("#.*", "", value))]
        folders = [posixpath.normpath(_join(posixpath.dirname(path), entry)) for entry in entries]
        return ["" if folder == "." else folder for folder in folders]

    @cached_property
    def _opaque(self) -> dict[str, str]:
        """Files that stand for a module without being its source, by their path up to the first dot of the name."""
        files = sorted(path for path in self._snapshot.paths if path.rpartition(".")[2] in _OPAQUE_SUFFIXES)
        return {_join(posixpath.dirname(path), posixpath.basename(path).partition(".")[0]): path for path in files}

    @cached_property
    def _folders(self) -> set[str]:
        files = {posixpath.dirname(path): path for path in [*self._snapshot.python_paths, *self._opaque]}
        return {folder for path in files.values() for folder in _ancestors(path)}

    @cached_property
    def _top_packages(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for folder in filter(self._in_package, self._folders):
            if not any(map(self._in_package, _ancestors(folder))) and folder.count("/") <= 2:
                found.setdefault(posixpath.basename(folder), []).append(folder)
        return found

    @cached_property
    def _names(self) -> set[str]:
        stems = [*(path.removesuffix(".py") for path in self._snapshot.python_paths), *self._opaque, *self._folders]
        return {posixpath.basename(stem) for stem in stems}


def _namespace(folder: str) -> Module:
    return Module("namespace", folder, (folder,))


def _join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def _ancestors(path: str) -> Iterator[str]:
    while path:
        path = path.rpartition("/")[0]
        yield path
