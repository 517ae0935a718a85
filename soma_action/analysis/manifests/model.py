"""What a project says about itself, whichever files it says it in."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

Scope = Literal["runtime", "extra", "dev"]
Ships = Callable[[str], bool | None]


class Dependency(Struct, frozen=True, kw_only=True):
    """One declaration of a distribution."""

    name: str
    """Normalised, as in `ruamel-yaml`."""
    requirement: str
    """In PEP 508 form, marker included. Of a Poetry constraint only the name, extras and marker are kept."""
    extras: frozenset[str]
    marker: str | None
    scope: Scope
    group: str | None
    """The extra, dependency group or requirements file that holds it."""
    path: str
    line: int


class EntryPoint(Struct, frozen=True, kw_only=True):
    group: str
    name: str
    target: str
    """`module` or `module:attribute`."""
    path: str
    line: int


@dataclass(kw_only=True, eq=False)
class Manifest:
    """The packaging and requirements files of one folder, read together. Paths are from the repository's root."""

    folder: str
    """Empty for the root."""
    files: list[str] = field(default_factory=list)
    """Every file that was read, the main one first."""
    name: str | None = None
    is_project: bool = False
    """It has packaging metadata, and not only requirements files or dependency groups."""
    installable: bool = False
    """A project that does not opt out of being built, as Poetry's `package-mode = false` does."""
    requires_python: str | None = None
    """A valid PEP 440 specifier set."""
    dependencies: list[Dependency] = field(default_factory=list)
    states_dependencies: bool = False
    """The packaging metadata lists the run-time dependencies, be it as an empty list."""
    complete: bool = True
    """False if only running the build would tell all the dependencies."""
    extras: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    """The names in `[dependency-groups]`."""
    requirement_files: dict[str, Scope] = field(default_factory=dict)
    entry_points: list[EntryPoint] = field(default_factory=list)
    ships: Ships = lambda _: None
    """Whether the wheel would hold the Python file at a path, or None if that cannot be told without building it."""
    problems: dict[str, str] = field(default_factory=dict)
    """For each file that could not be read in full, why."""
