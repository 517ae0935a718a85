"""What `.soma/config.yml` can say."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from soma_action.model.findings import Check

SETTINGS_PATH = ".soma/config.yml"

Percent = Annotated[float, Meta(ge=0, le=100)]
Seconds = Annotated[float, Meta(gt=0)]


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A repository's settings. A command-line option replaces the setting of its name, and `--skip` adds to it."""

    coverage_threshold: Percent = 80
    mutation_threshold: Percent = 60
    mutants: Literal["smart", "all"] = "smart"
    budget: Seconds = 600
    test_timeout: Seconds = 300
    skip: tuple[Check, ...] = ()
    exclude: tuple[str, ...] = ()
    """Gitignore-style patterns of files that coverage and mutation leave alone."""
    directory: str = "."
    """The folder that holds the project and in which pytest runs, from the repository's root."""
    pytest_args: tuple[str, ...] = ()
