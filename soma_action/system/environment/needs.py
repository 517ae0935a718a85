"""Which of all that a project declares its tests need."""

import configparser
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from soma_action.analysis.layout import PYTEST_SETTINGS
from soma_action.analysis.manifests import Dependency, Manifest, Manifests
from soma_action.analysis.manifests.draft import Draft
from soma_action.analysis.manifests.requirements import logical_lines
from soma_action.analysis.snapshot import Snapshot
from soma_action.system.environment.django import PLUGIN, is_django_script

TABLES = ("pyproject.toml", "setup.cfg", "setup.py", "Pipfile")
"""The files whose dependencies can be asked for one by one. A requirements file can name sources and indexes."""

_TESTING = re.compile(r"(unit|py)?[-_]?test(s|ing)?([-_]?(require(ment)?s?|deps|core|base))?|hatch-test|ci")
_DEVELOPMENT = re.compile(r"dev(el(op(ment)?)?)?|dev-packages|default|local")
_RUNNING = re.compile(r"|base|common|main|core|runtime|prod(uction)?")
_ADDOPTS = re.compile(r'^addopts\s*[=:][ \t]*(\[[^\]]*|"""[^"]*|.*(?:\n[ \t]+[^#;\s].*)*)', re.MULTILINE)
_PLUGINS = {"--numprocesses": "pytest-xdist"} | {
    f"--{name}": f"pytest-{name}" for name in ("asyncio", "cov", "timeout")
}
_PIP_INSTALL = re.compile(rb"(?m)^[^#\n]*\bpip3? install ([^#&|;\n]*)")
_OTHER_INDEX = re.compile(rb"(?i)index[-_]url|[-_]index\b|find[-_]links|install .*-[if] ")
_PACKAGE = re.compile(rb"""["']?([A-Za-z][\w-]*)(?:$|["'\[<>=~!])""")
_IMPORT = re.compile(rb"""(?:^[ \t]*(?:import|from) +|(?:importorskip|find_spec|import_module)\(\s*["'])(\w+)""", re.M)


@dataclass
class Needs:
    """Things to install. Files are paths from the root."""

    extras: set[str] = field(default_factory=set)
    groups: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    requirements: set[str] = field(default_factory=set)

    def __bool__(self) -> bool:
        return bool(self.extras or self.groups or self.files or self.requirements)

    def __or__(self, other: Needs) -> Needs:
        return Needs(**{name: mine | getattr(other, name) for name, mine in vars(self).items()})


def needs_of(manifest: Manifest, manifests: Manifests, snapshot: Snapshot) -> tuple[Needs, Needs]:
    """Return what the tests cannot do without, and what they may want besides."""
    files = Draft(snapshot, manifest.folder)
    testing = _named(manifest, _TESTING.fullmatch)
    for folder in ("tests", "test"):
        if (inner := manifests.at(files.path(folder))) and not inner.is_project:
            testing.files |= _files(inner, _RUNNING.fullmatch) | _files(inner, _TESTING.fullmatch)
    testing = testing or _tox(files, manifest)
    development = Needs() if testing else _named(manifest, _DEVELOPMENT.fullmatch)
    running = _files(manifest, _RUNNING.fullmatch) | development.files
    used = _used(manifest, files, testing | Needs(files=running), plugins=not testing)
    required = testing | Needs(files=running, requirements=used.requirements) | _for_django(manifest, snapshot)
    required |= _for_options(files)
    extras = used.extras | _hatch_features(files, manifest)
    return required, development | Needs(extras=extras) | _from_workflows(manifest, snapshot)


def _hatch_features(files: Draft, manifest: Manifest) -> set[str]:
    """Return the extras that Hatch installs where it runs the tests."""
    environments = files.toml(files.path("pyproject.toml")).table("tool", "hatch", "envs")
    names = [name for name in environments if _TESTING.fullmatch(name)]
    features = (environments.table(name).strings("features") for name in (*names, "default"))
    return set(next(filter(None, features), ())).intersection(manifest.extras)


def _for_django(manifest: Manifest, snapshot: Snapshot) -> Needs:
    """Tests that were written for Django's own runner get their settings and database from this plugin."""
    names = {one.name for one in manifest.dependencies}
    own = [path for path in snapshot.python_paths if path.startswith(manifest.folder)]
    knows_pytest = "pytest" in names or any(path.endswith("conftest.py") for path in own)
    # Django may come in by way of another package, such as Wagtail.
    is_django = "django" in names or any(is_django_script(snapshot, path) for path in own)
    return Needs(requirements={PLUGIN} if is_django and not knows_pytest else set())


def _for_options(files: Draft) -> Needs:
    """pytest does not start without the plugin whose option its settings give. Often only a noxfile names it."""
    texts = (files.text(files.path(name)) for name in sorted(PYTEST_SETTINGS) if files.has(name))
    options = (word for text in texts for value in _ADDOPTS.findall(text) for word in re.findall(r"--\w+", value))
    return Needs(requirements={_PLUGINS[each] for each in options if each in _PLUGINS})


def _from_workflows(manifest: Manifest, snapshot: Snapshot) -> Needs:
    """Find packages that the tests import, and that only a workflow's `pip install` names."""
    workflows = (snapshot.read(path) for path in snapshot.paths if path.startswith(".github/workflows/"))
    # A name from a private index could be a stranger's on the public one.
    public = (text for text in workflows if not _OTHER_INDEX.search(text))
    words = (word for text in public for line in _PIP_INSTALL.findall(text) for word in line.split())
    names = {canonicalize_name(found[1].decode()) for word in words if (found := _PACKAGE.match(word))}
    names -= {"pytest", canonicalize_name(manifest.name or ""), *(one.name for one in manifest.dependencies)}
    paths = [path for path in snapshot.python_paths if path.startswith(manifest.folder)] if names else []
    own = {part.removesuffix(".py").lower() for path in paths for part in path.split("/")}
    imported = _imported(snapshot, (path for path in paths if snapshot.role(path) == "test")) - own
    return Needs(requirements={name for name in names if name.replace("-", "_") in imported - sys.stdlib_module_names})


def _named(manifest: Manifest, wanted: Callable[[str], object]) -> Needs:
    extras = {name for name in manifest.extras if wanted(name.lower())}
    groups = {name for name in manifest.groups if wanted(name.lower())}
    loose = [one for one in _declared(manifest) if one.group not in extras | groups and wanted(one.group or "")]
    return Needs(extras, groups, _files(manifest, wanted), {one.requirement for one in loose})


def _files(manifest: Manifest, wanted: Callable[[str], object]) -> set[str]:
    """Choose requirements files by the rest of their name: `test` in `requirements/test.txt`."""
    chosen = {}
    for path in sorted(manifest.requirement_files):  # a compiled .txt sorts after its .in, and replaces it
        name = path.removeprefix(manifest.folder).lower().rpartition(".")[0]
        if wanted(purpose := re.sub(r"requirements|reqs", "", name).strip("-_./")):
            chosen[purpose] = path
    if "base" in chosen:  # what only the production file adds, such as a web server, may not even build
        chosen = {purpose: path for purpose, path in chosen.items() if not purpose.startswith("prod")}
    return set(chosen.values())


def _declared(manifest: Manifest) -> list[Dependency]:
    optional = (one for one in manifest.dependencies if one.scope != "runtime" and one.group != "build-system")
    return [one for one in optional if one.path.endswith(TABLES)]


def _used(manifest: Manifest, files: Draft, taken: Needs, *, plugins: bool) -> Needs:
    """Find further extras and development dependencies that the tests import, and maybe pytest's `plugins`.

    What the code itself imports counts for the latter: a library may leave its framework to a dependency group.
    """
    holders = {*taken.extras, *taken.groups, *(path.removeprefix(f"{manifest.folder}/") for path in taken.files)}
    present = {one.name for one in manifest.dependencies if one.scope == "runtime" or one.group in holders}
    present.add(canonicalize_name(manifest.name or ""))
    # Asked for alone, a name with a source of its own would be fetched from the index instead.
    sourced = set(map(canonicalize_name, files.toml(files.path("pyproject.toml")).table("tool", "uv", "sources")))
    candidates = [one for one in _declared(manifest) if one.name not in present]
    paths = [path for path in files.snapshot.python_paths if path.startswith(manifest.folder)] if candidates else []
    imported = {"extra": _imported(files.snapshot, (path for path in paths if "test" in path))}
    if any(one.scope == "dev" for one in candidates):
        code = (path for path in paths if files.snapshot.role(path) == "code")
        imported["dev"] = imported["extra"] | _imported(files.snapshot, code)
    # Of several extras that hold a name, as `all` does, the smallest is enough.
    sizes = Counter(one.group for one in candidates)
    largest_first = sorted(candidates, key=lambda one: -sizes[one.group])
    wanted = (
        one
        for one in largest_first
        if _is_imported(one, imported[one.scope]) or (plugins and one.name.startswith("pytest"))
    )
    used = {one.name: one for one in wanted}.values()
    return Needs(
        extras={one.group for one in used if one.scope == "extra" and one.group},
        requirements={one.requirement for one in used if one.scope == "dev" and one.name not in sourced},
    )


def _is_imported(dependency: Dependency, imported: set[str]) -> bool:
    module = dependency.name.replace("-", "_")
    guesses = {module, module.removeprefix("python_"), module.removeprefix("py")}
    if dependency.scope == "extra":  # namespace packages, such as `azure` for azure-identity
        guesses.add(module.partition("_")[0])
    return not imported.isdisjoint(guesses)


def _imported(snapshot: Snapshot, paths: Iterable[str]) -> set[str]:
    return {name.decode().lower() for path in paths for name in _IMPORT.findall(snapshot.read(path))}


def _tox(files: Draft, manifest: Manifest) -> Needs:
    """Read what tox installs in every environment. Lines for some factors only are left out."""
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(files.text(files.path("tox.ini")) if files.has("tox.ini") else "")
    except configparser.Error:
        return Needs()

    def values(key: str) -> list[str]:
        return [line for _, line in logical_lines(parser.get("testenv", key, fallback=""))]

    def known(key: str, names: Iterable[str]) -> set[str]:
        return {word.strip() for line in values(key) for word in line.split(",")} & set(names)

    included = (re.fullmatch(r"-r\s*(?:\{tox_?(?:inidir|root)\}/)?(\S+)", line) for line in values("deps"))
    return Needs(
        extras=known("extras", manifest.extras),
        groups=known("dependency_groups", manifest.groups),
        files={files.path(found[1]) for found in included if found and files.has(found[1])},
        requirements=set(filter(_is_requirement, values("deps"))),
    )


def _is_requirement(text: str) -> bool:
    try:
        return bool(Requirement(text))
    except InvalidRequirement:
        return False
