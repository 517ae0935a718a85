"""Which Python files setuptools puts in a wheel."""

import posixpath
import re
from fnmatch import fnmatchcase
from functools import cached_property

from soma_action.analysis.manifests.draft import Draft
from soma_action.analysis.manifests.setup_files import UNKNOWN
from soma_action.analysis.manifests.table import Table

# Folders that automatic discovery passes over. It knows more; for those the answer is "unknown".
_NEVER_DISCOVERED = {"test", "tests", "doc", "docs", "example", "examples"}
_NOT_DISCOVERED = _NEVER_DISCOVERED | {"scripts", "tools", "util", "utils", "benchmarks", "tasks", "bin", "ci"}
_ADDS_FILES = re.compile(r"(?m)^\s*(graft|(recursive-|global-)?include\s.*(\*|\.py\S*)(\s|$))")


class SetuptoolsWheel:
    """Paths are from the project's folder."""

    def __init__(self, draft: Draft, arguments: Table, document: Table) -> None:
        self._draft = draft
        self._arguments = arguments
        self._document = document
        folders = arguments.table("package_dir")
        self._folders = {package: posixpath.normpath(folders.text(package) or ".") for package in folders}

    def ships(self, path: str) -> bool | None:
        arguments = self._arguments
        values = [*arguments.items("packages"), *arguments.items("py_modules"), *arguments.items("package_dir")]
        for table in (arguments.table("packages"), arguments.table("package_dir")):
            values += [item for key in table for item in table.items(key)]
        if UNKNOWN in values or "**" in arguments or arguments.get("pbr"):
            return None
        if "packages" not in arguments and "py_modules" not in arguments:
            return self._discovers(path)
        if self._is_package(posixpath.dirname(path)) or self._name(path[:-3]) in arguments.strings("py_modules"):
            return True
        return None if "build_py" in arguments.table("cmdclass") or self._may_be_data(path) else False

    def _name(self, path: str) -> str | None:
        """Return the dotted name of a path, by the innermost entry of `package_dir` that holds it."""
        default = "src" if "packages" not in self._arguments and self._has_src else "."
        for package, folder in sorted(({"": default} | self._folders).items(), key=lambda item: -len(item[1])):
            if (rest := _within(path, folder)) is not None:
                return ".".join(filter(None, [package, *rest.split("/")]))
        return None

    def _is_package(self, folder: str) -> bool:
        find = self._arguments.table("packages")
        if not find:
            return self._name(folder) in self._arguments.strings("packages")
        for where in map(posixpath.normpath, find.strings("where") or ["."]):
            parts = (_within(folder, where) or "").split("/")
            name = ".".join(parts)
            parents = (posixpath.join(where, *parts[: n + 1]) for n in range(len(parts)))
            if (
                name
                and (find.get("namespaces") or all(self._draft.has(parent, "__init__.py") for parent in parents))
                and any(fnmatchcase(name, pattern) for pattern in find.strings("include") or ["*"])
                and not any(fnmatchcase(name, pattern) for pattern in find.strings("exclude"))
            ):
                return True
        return False

    def _may_be_data(self, path: str) -> bool:
        """A folder that is left out as a package still ships if its files count as data of a package above it."""
        parts = path.split("/")
        above = [n for n in range(1, len(parts)) if self._is_package("/".join(parts[:n]))]
        if not above:
            return False
        data = self._arguments.table("package_data")
        patterns = [
            pattern for package in data for pattern in data.strings(package) if "/" in pattern or "**" in pattern
        ]
        if any(fnmatchcase("/".join(parts[n:]), pattern) for n in above for pattern in patterns):
            return True
        if not self._arguments.data.get("include_package_data", "project" in self._document):
            return False
        draft = self._draft
        lists_tracked_files = any(
            re.search(r"setuptools-(scm|git)$", need.name) for need in draft.manifest.dependencies
        )
        template = draft.text(draft.path("MANIFEST.in")) if draft.has("MANIFEST.in") else ""
        return lists_tracked_files or "use_scm_version" in self._arguments or bool(_ADDS_FILES.search(template))

    @cached_property
    def _has_src(self) -> bool:
        prefix = self._draft.path("src") + "/"
        return any(path.startswith(prefix) for path in self._draft.snapshot.python_paths)

    def _discovers(self, path: str) -> bool | None:
        if self._folders or self._has_src:
            return any(_within(path, folder) is not None for folder in self._folders.values() or ["src"])
        top = path.partition("/")[0]
        # Without a word about building, the project may be an application that is run from its folder.
        is_built = bool(self._arguments) or "build-system" in self._document
        if top in (_NOT_DISCOVERED if is_built else _NEVER_DISCOVERED):
            return False
        own = re.sub(r"[-.]", "_", (self._draft.manifest.name or "").lower())
        if top.removesuffix(".py") == own:
            return True
        return False if is_built and top == path and self._draft.has(own, "__init__.py") else None


def _within(path: str, folder: str) -> str | None:
    if folder == ".":
        return path
    return path[len(folder) + 1 :] if f"{path}/".startswith(f"{folder}/") else None
