"""Work out, from a project's files, the uv commands that install it."""

import hashlib
import os
import posixpath
import re
import sys
from fnmatch import fnmatch
from pathlib import Path

from msgspec import Struct
from packaging.specifiers import SpecifierSet

from soma_action.analysis.manifests import Manifest, Manifests
from soma_action.analysis.manifests.draft import Draft
from soma_action.analysis.snapshot import Snapshot
from soma_action.model.errors import UserError
from soma_action.system.environment import pins, pylock
from soma_action.system.environment.extensions import SOURCES
from soma_action.system.environment.needs import TABLES, Needs, needs_of

Command = tuple[str, ...]

_SUPPORTED = ">=3.9,<3.16"
_LOCKS = ("uv.lock", "uv.toml", "pylock.toml")
_BUILD_FILES = ("Cargo.toml", "Cargo.lock", "CMakeLists.txt", "meson.build", "hatch_build.py")


class Recipe(Struct, frozen=True, kw_only=True):
    """All that determines an environment."""

    folder: str
    """Where the commands run, from the root."""
    pythons: tuple[str, ...]
    """Requests for an interpreter, best first."""
    attempts: tuple[tuple[Command, ...], ...]
    """Ways to install, best first. Each later one leaves out something that the tests may not need."""
    constraints: tuple[str, ...]
    digest: str
    """Of the files that the commands read."""


def recipe_for(root: Path, directory: str, snapshot: Snapshot) -> Recipe:
    manifests = Manifests(snapshot)
    enclosing = list(manifests.enclosing(directory))
    nearest = next((one for one in enclosing if one.is_project), enclosing[0] if enclosing else None)
    project = nearest or Manifest(folder="")
    files = Draft(snapshot, project.folder)
    members = [project, *_members(project, manifests, files)]
    _refuse_broken(members)
    needs = [needs_of(member, manifests, snapshot) for member in members]
    full = [required | optional for required, optional in needs]
    lean = [required for required, _ in needs]
    choices = ((full, ()), (lean, ()), (lean, ("--no-default-groups",)))
    attempts = [
        (*_from_lock(files, chosen[0], options), _install(files, members, chosen, guess=guess))
        for guess in (True, False)
        for chosen, options in choices
    ]
    return Recipe(
        folder=project.folder,
        pythons=_pythons(files, project),
        attempts=tuple(dict.fromkeys(attempts)),
        constraints=tuple(pins.constraints(files, root)),
        digest=_digest(snapshot, [*members, *enclosing], full),
    )


def _members(project: Manifest, manifests: Manifests, files: Draft) -> list[Manifest]:
    """List the members of a uv workspace, or the projects of a repository that has none at its top."""
    workspace = files.toml(files.path("pyproject.toml")).table("tool", "uv", "workspace")

    def matches(folder: str, key: str) -> bool:
        patterns = map(files.path, workspace.strings(key))
        return any(fnmatch(folder, glob) and folder.count("/") == glob.count("/") for glob in patterns)

    if workspace:
        folders = [one for one in manifests.folders if matches(one, "members") and not matches(one, "exclude")]
    elif not project.files:
        folders = [one for one in manifests.folders if files.snapshot.role(f"{one}/module.py") == "code"]
        folders = [one for one in folders if len(list(manifests.enclosing(one))) == 1 and one.count("/") < 2]
    else:
        folders = []
    return [member for folder in sorted(folders) if folder != project.folder and (member := manifests.at(folder))]


def _refuse_broken(members: list[Manifest]) -> None:
    """A pyproject.toml that does not parse would otherwise read as a project with no dependencies."""
    for member in members:
        for path, reason in member.problems.items():
            if "not valid TOML" in reason:
                raise UserError(f"Cannot install the project from {path}: {reason}.", "Mend the file, then run again.")


def _install(files: Draft, members: list[Manifest], needs: list[Needs], *, guess: bool) -> Command:
    arguments = [f"--index={url}" for url in pins.indexes(files)]
    for member, wanted in zip(members, needs, strict=True):
        arguments += _arguments(files, member, wanted, guess=guess)
    return "pip", "install", *arguments, "pytest"


def _from_lock(files: Draft, needs: Needs, sync_options: Command) -> list[Command]:
    """Install what is locked. The command that follows keeps those versions, and adds what the lock lacks."""
    if files.has("uv.lock") or _is_in_locked_workspace(files):
        wanted = [f"--extra={name}" for name in sorted(needs.extras)]
        wanted += [f"--group={name}" for name in sorted(needs.groups)]
        everything = ["--all-packages"] if files.has("uv.lock") else []
        return [("sync", "--frozen", "--no-install-workspace", *everything, *wanted, *sync_options)]
    return [pylock.INSTALL] if files.has("pylock.toml") else []


def _is_in_locked_workspace(files: Draft) -> bool:
    folder = files.manifest.folder
    for depth in range(1, folder.count("/") + 2 if folder else 0):
        above = Draft(files.snapshot, files.path(*[".."] * depth))
        globs = above.toml(above.path("pyproject.toml")).table("tool", "uv", "workspace").strings("members")
        if above.has("uv.lock") and any(fnmatch(folder, above.path(glob)) for glob in globs):
            return True
    return False


def _arguments(files: Draft, member: Manifest, needs: Needs, *, guess: bool) -> list[str]:
    """Ask for one project and its needs. With `guess`, one that does not say how it is built counts as a package."""

    def relative(path: str) -> str:
        return posixpath.relpath(path or ".", files.manifest.folder or ".")

    own = Draft(files.snapshot, member.folder)
    pyproject = relative(own.path("pyproject.toml"))
    arguments = [f"--group={pyproject}:{name}" for name in sorted(needs.groups)]
    arguments += [f"--requirements={relative(path)}" for path in sorted(needs.files)]
    arguments += sorted(needs.requirements)
    # uv does not install a workspace's root that has no build system, so no test counts on it.
    uv = own.toml(own.path("pyproject.toml")).table("tool", "uv")
    guess = guess and ("workspace" not in uv or uv.get("package") is True)
    if member.installable and (guess or _is_built(own, member)):
        extras = f"[{','.join(sorted(needs.extras))}]" if needs.extras else ""
        return [f"--editable=./{relative(member.folder)}{extras}", *arguments]
    listed = [one for one in member.dependencies if one.path.endswith(TABLES)]
    arguments += [one.requirement for one in listed if one.group in needs.extras]
    if "dependencies" in own.toml(own.path("pyproject.toml")).table("project"):  # so that `tool.uv.sources` holds
        return [f"--requirements={pyproject}", *arguments]
    return [*(one.requirement for one in listed if one.scope == "runtime"), *arguments]


def _is_built(files: Draft, manifest: Manifest) -> bool:
    """Tell whether the project says that it is a package, so that a failure to build it is an error."""
    document = files.toml(files.path("pyproject.toml"))
    poetry = document.table("tool", "poetry")
    if poetry and "packages" not in poetry:  # `poetry init` writes a build system for applications too
        module = re.sub(r"[-.]", "_", manifest.name or "").lower()
        starts = tuple(files.path(top, module) + end for top in ("", "src") for end in ("/", ".py"))
        return any(path.lower().startswith(starts) for path in files.snapshot.python_paths)
    return "build-system" in document or files.has("setup.py")


def _pythons(files: Draft, project: Manifest) -> tuple[str, ...]:
    if asked := os.environ.get("UV_PYTHON"):
        return (asked,)
    allowed = SpecifierSet(project.requires_python or "") & _SUPPORTED
    ours = [sys.executable] if ".".join(map(str, sys.version_info[:3])) in allowed else []
    places = [path for path in (files.path(".python-version"), ".python-version") if path in files.snapshot.paths]
    pinned = re.findall(r"(?m)^\s*(?:c?python[-@]?)?(3\.\d+(?:\.\d+)?)", files.text(places[0])) if places else []
    fitting = [version for version in pinned if version in allowed or f"{version}.99" in allowed]
    return (*fitting[:1], *(ours or [str(allowed)]))


def _digest(snapshot: Snapshot, manifests: list[Manifest], needs: list[Needs]) -> str:
    """Hash the manifests, the locks and what gets compiled, and the names of what an editable install maps."""
    read = {path for manifest in manifests for path in manifest.files} | {path for one in needs for path in one.files}
    built = (*_LOCKS, *SOURCES, *_BUILD_FILES)
    read |= {path for path in snapshot.paths if path.endswith(built) or re.search(r"constraints?[^/]*\.txt$", path)}
    digest = hashlib.sha256()
    for path in sorted(read):
        digest.update(os.fsencode(path) + hashlib.sha256(snapshot.read(path)).digest())
    tops = {Draft(snapshot, manifest.folder).path(top) for manifest in manifests for top in ("", "src")}
    modules = [path for path in snapshot.python_paths if path.removesuffix("/__init__.py").rpartition("/")[0] in tops]
    digest.update(os.fsencode("\0".join(modules)))
    return digest.hexdigest()
