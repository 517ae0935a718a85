"""Poetry's tables and Pipfiles, which both map a name to a constraint."""

import re

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from soma_action.analysis.manifests.draft import Draft, with_marker
from soma_action.analysis.manifests.table import Table

_CLAUSE = re.compile(r"(\^|~=?|[<>=!]=?)?\s*(\d+(?:\.\d+)*)(\.\*)?")


def read_poetry(draft: Draft, poetry: Table, path: str) -> None:
    manifest = draft.manifest
    manifest.is_project = True
    manifest.name = manifest.name or poetry.text("name")
    main = poetry.table("dependencies")
    draft.require_python(_python_range(main.text("python") or ""), path)
    # Beside `project.dependencies`, this table only tells the locker where to find them.
    if not manifest.states_dependencies:
        manifest.states_dependencies = bool(main)
        _read_main(draft, main, poetry.table("extras"), path)
    groups = [("dev", poetry.table("dev-dependencies"))]
    groups += [(name, poetry.table("group", name, "dependencies")) for name in poetry.table("group")]
    for group, table in groups:
        draft.declare([text for name in table for text in _requirements(table, name)], "dev", group, path)
    scripts = poetry.table("scripts")
    for name in scripts:
        script = scripts.table(name)
        target = scripts.text(name) or script.text("callable") or script.text("reference")
        if target and script.text("type") != "file":
            draft.add_entry_point("console_scripts", name, target, path)
    for group in poetry.table("plugins"):
        for name in (plugins := poetry.table("plugins", group)):
            draft.add_entry_point(group, name, plugins.text(name) or "", path)


def read_pipfile(draft: Draft, path: str) -> None:
    pipfile = draft.toml(path)
    for section in ("packages", "dev-packages"):
        table = pipfile.table(section)
        texts = [text for name in table for text in _requirements(table, name)]
        is_runtime = section == "packages" and not draft.manifest.states_dependencies
        draft.declare(texts, "runtime" if is_runtime else "dev", section, path)


def _read_main(draft: Draft, main: Table, extras: Table, path: str) -> None:
    optional = {}
    for name in main:
        if any(option.get("optional") for option in main.tables(name)):
            optional[canonicalize_name(name)] = _requirements(main, name)
        elif name.lower() != "python":
            draft.declare(_requirements(main, name), "runtime", None, path)
    offered = set()
    for extra in extras:
        names = [canonicalize_name(name) for name in extras.strings(extra)]
        draft.declare_extra(extra, [text for name in names for text in optional.get(name, ())], path)
        offered.update(names)
    draft.declare([text for name in optional if name not in offered for text in optional[name]], "extra", None, path)


def _requirements(table: Table, name: str) -> list[str]:
    texts = []
    for option in table.tables(name) or [Table()]:
        extras = ",".join(option.strings("extras"))
        text = with_marker(f"{name}[{extras}]", option.text("markers"))
        text = with_marker(text, _python_marker(option.text("python") or ""))
        texts.append(with_marker(text, option.text("platform") and f"sys_platform == '{option.text('platform')}'"))
    return texts


def _alternatives(constraint: str) -> list[list[tuple[str, str]]]:
    """Turn `~2.7 || ^3.8` into alternatives, each a list of PEP 440 operators and versions."""
    return [
        [clause for found in _CLAUSE.finditer(part) for clause in _clauses(found[1] or "==", found[2])]
        for part in re.split(r"\|\|?", constraint)
    ]


def _clauses(operator: str, version: str) -> list[tuple[str, str]]:
    major, *rest = version.split(".")
    if operator == "^" or (operator in ("~", "~=") and not rest):
        return [(">=", version), ("==", f"{major}.*")]
    if operator == "~":
        return [(">=", version), ("==", f"{major}.{rest[0]}.*")]
    if operator in ("=", "==", "!="):
        return [(operator[0] + "=", version if rest[1:] else f"{version}.*")]
    return [(operator, version)]


def _python_marker(constraint: str) -> str | None:
    alternatives = _alternatives(constraint)
    if not all(alternatives):
        return None
    return " or ".join(
        " and ".join(f"python_full_version {operator} '{version}'" for operator, version in clauses)
        for clauses in alternatives
    )


def _python_range(constraint: str) -> str:
    """PEP 440 has no `or`, so alternatives become the minor versions that none of them admits."""
    ranges = [",".join(map("".join, clauses)) for clauses in _alternatives(constraint)]
    if len(ranges) == 1:
        return ranges[0]
    admitted = [n for n in range(40) if any(f"3.{n}.99" in SpecifierSet(text) for text in ranges)] or [0]
    gaps = [f"!=3.{n}.*" for n in range(admitted[0], admitted[-1]) if n not in admitted]
    return ",".join([f">=3.{admitted[0]}", *gaps, f"<3.{admitted[-1] + 1}"])
