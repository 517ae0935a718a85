"""Versions and sources from the files of Poetry, PDM and Pipenv, which uv does not read."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from soma_action.analysis.manifests.draft import Draft
from soma_action.analysis.manifests.table import Table
from soma_action.model.errors import UserError

_CLAUSE = re.compile(r"(\^|~=?|[<>=!]=?)?\s*v?(\d[\w.*+!]*)")


def constraints(files: Draft, root: Path) -> list[str]:
    """Return lines for `--constraints`: what is locked, and for the rest what the manifest's tables allow."""
    folder = root / files.manifest.folder
    found: dict[str, str] = {}
    for entries in (list(_declared(files)), list(_locked(files))):
        # A name that is listed twice has a version for each Python or platform, and uv can choose by itself.
        texts = {(canonicalize_name(name), _constraint(entry, folder)) for name, entry in entries}
        counts = Counter(name for name, _ in texts)
        found |= {name: text for name, text in texts if text and counts[name] == 1}
    return sorted(name + text for name, text in found.items())


def indexes(files: Draft) -> list[str]:
    """Return the project's own package indexes, so that a private name is not looked up on the public one first."""
    tool = files.toml(files.path("pyproject.toml")).table("tool")
    owners = (tool.table("poetry"), tool.table("pdm"), files.toml(files.path("Pipfile")))
    sources = [source for owner in owners for source in owner.tables("source")]
    return [url for source in sources if (url := source.text("url")) and (source.text("name") or "").lower() != "pypi"]


def specifiers(constraint: str) -> str:
    """Turn a Poetry constraint into PEP 440. One that cannot be said in it, such as `1.2 || 2.1`, allows anything."""
    try:
        clauses = [clause for found in _CLAUSE.finditer(constraint) for clause in _clauses(found[1] or "=", found[2])]
        return "" if "|" in constraint else str(SpecifierSet(",".join(clauses)))
    except InvalidSpecifier, InvalidVersion:
        return ""


def _clauses(operator: str, version: str) -> list[str]:
    if operator not in ("^", "~"):
        return [("==" if operator == "=" else operator) + version]
    release = Version(version).release
    leading_zeros = next((n for n, part in enumerate(release) if part), len(release))
    fixed = release[: leading_zeros + 1 if operator == "^" else 2]
    return [f">={version}", f"=={'.'.join(map(str, fixed))}.*"]


def _declared(files: Draft) -> Iterator[tuple[str, Table]]:
    poetry = files.toml(files.path("pyproject.toml")).table("tool", "poetry")
    pipfile = files.toml(files.path("Pipfile"))
    tables = [poetry.table("dependencies"), poetry.table("dev-dependencies")]
    tables += [poetry.table("group", group, "dependencies") for group in poetry.table("group")]
    for table in (*tables, pipfile.table("packages"), pipfile.table("dev-packages")):
        for name in table:
            if name.lower() != "python":
                yield from ((name, entry) for entry in table.tables(name) or [Table({"version": table.get(name)})])


def _locked(files: Draft) -> Iterator[tuple[str, Table]]:
    for lock in ("poetry.lock", "pdm.lock"):
        for package in files.toml(files.path(lock)).tables("package"):
            source = package.table("source")
            place = {"git": "git", "directory": "path", "file": "path", "url": "url"}.get(source.text("type") or "")
            origin = {**source.data, "url": None, place: source.get("url")} if place else {}
            yield package.text("name") or "", Table({**package.data, **origin})
    if files.has("Pipfile.lock"):
        try:
            pipenv = Table(json.loads(files.text(files.path("Pipfile.lock"))))
        except ValueError, RecursionError:
            raise UserError("Pipfile.lock is not valid JSON.", "Write it again with `pipenv lock`.") from None
        for section in (pipenv.table("default"), pipenv.table("develop")):
            yield from ((name, section.table(name)) for name in section)


def _constraint(entry: Table, folder: Path) -> str:
    if url := entry.text("git"):
        keys = ("resolved_reference", "revision", "rev", "ref", "tag", "branch")
        revision = next((f"@{value}" for key in keys if (value := entry.text(key))), "")
        inside = f"#subdirectory={value}" if (value := entry.text("subdirectory")) else ""
        url = re.sub(r"^(\w+@[\w.-]+):", r"ssh://\1/", url.removeprefix("git+"))
        return f" @ git+{url}{revision}{inside}"
    if path := entry.text("path"):
        return f" @ {(folder / path).resolve().as_uri()}"
    if url := entry.text("url") or entry.text("file"):
        return f" @ {url}"
    return specifiers(entry.text("version") or "")
