"""One side of the change, as this check reads it."""

import ast
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Set
from functools import cache, cached_property
from pathlib import Path

from packaging.specifiers import SpecifierSet

from soma_action.analysis.layout import Module
from soma_action.analysis.manifests import Manifest, Manifests
from soma_action.analysis.mentions import stem
from soma_action.analysis.project import Project
from soma_action.analysis.snapshot import Snapshot
from soma_action.system.inventory import Inventory
from soma_action.verifiers.imports.uses import Use, attributes_in, imports_in

NEWEST_PYTHON = 15
"""An open range such as `>=3.9` is taken to end here."""

_SCRIPT_FOLDERS = {"scripts", "script", "tools", "bin", "ci", "dev", "devtools", "tasks", "notebooks", "misc"}


class Side:
    def __init__(self, snapshot: Snapshot, root: Path, inventory: Inventory | None) -> None:
        self.snapshot = snapshot
        self.root = root
        self.inventory = inventory
        self.project = Project.of(snapshot)
        self.manifests = Manifests(snapshot)
        self.newly_declared: set[str] = set()
        """The distributions that the change adds to a manifest."""
        self.imports = cache(self._imports)
        self.is_shipped = cache(self._is_shipped)
        self.import_words = cache(self._import_words)

    def uses(self, path: str, enters: Callable[[ast.AST], bool] = lambda _: True) -> list[Use]:
        """List a file's imports, and what it reads from modules outside the project. The call graph has the rest."""
        imports = self.imports(path)
        outside = [use for use in imports if not use.level and not self.loaded(use)]
        # Tests and scripts import by call what they have only just written or put on the path.
        read = [use for use in self.attributes(path, outside, enters) if use.kind != "import" or self.is_shipped(path)]
        return [*imports, *read]

    def attributes(self, path: str, imports: list[Use], enters: Callable[[ast.AST], bool]) -> list[Use]:
        if not imports:
            return []
        roots = {use.bound for use in imports}
        return list(attributes_in(self.project.namespace(path), self.project.guards(path), roots, enters))

    def text(self, path: str) -> str:
        return self.snapshot.read(path).decode(errors="replace") if path in self.snapshot.paths else ""

    def governing(self, path: str) -> list[Manifest]:
        """Return the manifests that speak for a file: its project's, and any requirements files nearer than that."""
        found = []
        for manifest in self.manifests.enclosing(path):
            found.append(manifest)
            if manifest.is_project:
                break
        return found

    def owner(self, path: str) -> Manifest | None:
        return next((manifest for manifest in self.governing(path) if manifest.is_project), None)

    def admitted(self, path: str) -> frozenset[int] | None:
        """Return the Pythons that `requires-python` admits, if the project says."""
        owner = self.owner(path)
        return _admitted(owner.requires_python) if owner and owner.requires_python else None

    def importing(self, words: Iterable[str]) -> Iterator[str]:
        """Yield the files whose import statements may hold any of the words, without parsing one."""
        wanted = set(words)
        paths = self.project.mentions.of(*wanted) if len(wanted) == 1 else self.snapshot.mentioning(wanted)
        return (path for path in paths if wanted & self.import_words(path))

    def sketches(self, path: str, words: Set[str]) -> Iterator[Use]:
        """Yield the imports with one of the words that a file's text seems to hold, without parsing it."""
        for level, module, name, _ in self.project.mentions.imports(path):
            if name in words or not words.isdisjoint(module.split(".")):
                names = () if name in ("", "*") else (name,)
                yield Use(kind="import", path=path, line=0, module=module, level=level, names=names)

    def importers(self, path: str) -> Iterator[Use]:
        """Yield the imports that load a file, other than those inside the package that it starts."""
        inside, words = path.removesuffix("__init__.py"), {stem(path)}

        def loads(use: Use) -> bool:
            return stem(path) in use.parts and any(each.path == path for each in self.loaded(use))

        for file in self.importing(words):
            if not file.startswith(inside) and any(map(loads, self.sketches(file, words))):
                yield from filter(loads, self.imports(file))

    def loaded(self, use: Use) -> list[Module]:
        """Return the project's modules that an import loads, outermost first."""
        parts = use.parts
        prefixes = [".".join(parts[:count]) for count in range(0 if use.level else 1, len(parts) + 1)]
        return [module for prefix in prefixes if (module := self.project.find(prefix, use.path, use.level))]

    @cached_property
    def imported_words(self) -> set[str]:
        return {word for path in self.snapshot.python_paths for word in self.import_words(path)}

    def _import_words(self, path: str) -> frozenset[str]:
        imports = self.project.mentions.imports(path)
        return frozenset(word for each in imports for word in [*each.module.split("."), each.name] if word)

    def _imports(self, path: str) -> list[Use]:
        return imports_in(path, self.project.namespace(path).tree, self.project.guards(path))

    def _is_private_script(self, path: str, owner: Manifest | None) -> bool:
        """A script in a folder such as `_tools` is for the maintainers, even if the wheel holds it."""
        if not any(folder[:1] == "_" and folder[1:] in _SCRIPT_FOLDERS for folder in path.split("/")[:-1]):
            return False
        modules = {entry.target.partition(":")[0] for entry in owner.entry_points} if owner else ()
        return "__main__" in self.text(path) and self.snapshot.module_name(path) not in modules

    def _is_shipped(self, path: str) -> bool:
        """Tell whether a file runs for the project's users, who have only its run-time dependencies."""
        if self.snapshot.role(path) not in ("code", "migration", "generated"):
            return False
        owner = self.owner(path)
        if self._is_private_script(path, owner):
            return False
        if owner and (ships := owner.ships(path)) is not None:
            return ships
        manifest = owner or self.manifests.nearest(path)
        return posixpath.relpath(path, (manifest and manifest.folder) or ".").split("/")[0] not in _SCRIPT_FOLDERS


@cache
def _admitted(requires_python: str) -> frozenset[int] | None:
    specifiers = SpecifierSet(requires_python)
    named = [each.version for each in specifiers if re.fullmatch(r"3\.\d+\.\d+", each.version)]
    versions = [*named, *(f"3.{minor}.{micro}" for minor in range(20) for micro in (0, 99))]
    minors = sorted({int(version.split(".")[1]) for version in specifiers.filter(versions)})
    # Nobody who writes `>=3` or `>=2.7` means to promise 3.0.
    return frozenset([minor for minor in minors if 6 <= minor <= NEWEST_PYTHON] or minors[:1]) or None
