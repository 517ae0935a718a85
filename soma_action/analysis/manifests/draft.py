"""A manifest while its files are being read."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterable

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from soma_action.analysis.manifests.lines import Lines
from soma_action.analysis.manifests.model import Dependency, EntryPoint, Manifest, Scope
from soma_action.analysis.manifests.table import Table
from soma_action.analysis.snapshot import Snapshot

MAX_BYTES = 2_000_000

_DEVELOPMENT_WORD = re.compile(
    r"dev(el(op(ment|er)?)?)?|(unit|py)?test(s|ing)?|doc(s|umentation)?|lint(ing|ers?)?|typ(ing|es|e-?check(ing)?)"
    r"|mypy|pyright|cov(erage)?|ci|qa|style|checks?|bench(marks?)?|build|release|tox|nox|e2e|local|examples?"
)


def is_for_development(name: str) -> bool:
    """Tell by the name of an extra or a requirements file whether it is for those who work on the project."""
    return any(_DEVELOPMENT_WORD.fullmatch(word) for word in re.split(r"[-_./]", name.lower()))


class Draft:
    """Collects what each reader finds."""

    def __init__(self, snapshot: Snapshot, folder: str) -> None:
        self.snapshot = snapshot
        self.manifest = Manifest(folder=folder)
        self._texts: dict[str, str] = {}
        self._lines: dict[str, Lines] = {}

    def path(self, *parts: str) -> str:
        """Turn a path from the manifest's folder into one from the root."""
        path = posixpath.normpath(posixpath.join(self.manifest.folder, *parts))
        return "" if path == "." else path

    def has(self, *parts: str) -> bool:
        return self.path(*parts) in self.snapshot.paths

    def text(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = self._decode(path)
        return self._texts[path]

    def toml(self, path: str) -> Table:
        try:
            return Table(tomllib.loads(self.text(path)) if path in self.snapshot.paths else None)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            self.problem(path, f"it is not valid TOML ({error})")
            return Table()

    def problem(self, path: str, reason: str) -> None:
        self.manifest.problems.setdefault(path, reason)
        self.manifest.complete = False

    def line_of(self, path: str, *words: str, after: str = "") -> int:
        if path not in self._lines:
            self._lines[path] = Lines(self.text(path))
        return self._lines[path].of(*words, after=after)

    def declare(self, texts: Iterable[str], scope: Scope, group: str | None, path: str, line: int = 0) -> None:
        for text in filter(None, map(str.strip, texts)):
            try:
                parsed = Requirement(text)
            except InvalidRequirement, RecursionError:
                if scope != "dev":
                    self.problem(path, f"`{text[:80]}` is not a valid requirement")
                continue
            dependency = Dependency(
                name=canonicalize_name(parsed.name),
                requirement=str(parsed),
                extras=frozenset(map(canonicalize_name, parsed.extras)),
                marker=str(parsed.marker) if parsed.marker else None,
                scope=scope,
                group=group,
                path=path,
                line=line or self.line_of(path, text, parsed.name, after=group or ""),
            )
            self.manifest.dependencies.append(dependency)

    def declare_extra(self, name: str, texts: Iterable[str], path: str) -> None:
        if name not in self.manifest.extras:
            self.manifest.extras.append(name)
        self.declare(texts, extra_scope(name), name, path)

    def require_python(self, specifiers: str | None, path: str) -> None:
        if not specifiers or self.manifest.requires_python:
            return
        try:
            self.manifest.requires_python = str(SpecifierSet(specifiers))
        except InvalidSpecifier:
            self.manifest.problems.setdefault(path, f"`{specifiers[:80]}` is not a valid range of Python versions")

    def add_entry_point(self, group: str, name: str, target: str, path: str) -> None:
        line = self.line_of(path, target.strip(), name, after=name)
        target = "".join(target.partition("[")[0].split())
        self.manifest.entry_points.append(EntryPoint(group=group, name=name, target=target, path=path, line=line))

    def _decode(self, path: str) -> str:
        data = self.snapshot.read(path)
        self.manifest.files.append(path)
        if len(data) > MAX_BYTES:
            self.problem(path, f"it is larger than {MAX_BYTES // 1_000_000} MB")
            return ""
        # `pip freeze > requirements.txt` writes UTF-16 in Windows PowerShell, and pip reads that.
        return re.sub(r"\r\n?", "\n", data.decode(json.detect_encoding(data), errors="replace"))


def extra_scope(name: str) -> Scope:
    return "dev" if is_for_development(name) else "extra"


def with_marker(requirement: str, marker: str | None) -> str:
    """Narrow a requirement, which may have a marker already."""
    if not marker:
        return requirement
    plain, _, own = requirement.partition(";")
    return f"{plain} ; ({own}) and ({marker})" if own else f"{plain} ; {marker}"
