"""The inputs of the Action's verify step."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from soma_action.model.errors import UserError
from soma_action.model.report import Verdict

_FAILING: dict[str, tuple[Verdict, ...]] = {"revise": ("REVISE", "BLOCK"), "block": ("BLOCK",), "never": ()}


class Inputs(Struct, frozen=True, kw_only=True):
    python_version: str
    install_command: str
    folder: Path
    """The working directory, inside the workspace."""
    pytest_args: list[str]
    failing: tuple[Verdict, ...]


def given(environ: Mapping[str, str], name: str) -> str:
    return environ.get(f"INPUT_{name.upper()}", "").strip()


def read_inputs(environ: Mapping[str, str], workspace: Path) -> Inputs:
    def wrong(name: str, remedy: str) -> UserError:
        return UserError(f"The input `{name}` is `{given(environ, name)}`.", remedy)

    fail_on = given(environ, "fail-on").lower() or "revise"
    if fail_on not in _FAILING:
        raise wrong("fail-on", "Make it `revise`, `block` or `never`.")
    version = given(environ, "python-version").removesuffix(".x")
    if re.fullmatch(r"2(\.\d+)*|3\.[0-8](\.\d+)?", version):
        raise wrong("python-version", 'Give 3.9 or later, in quotes: YAML reads 3.10 as 3.1, but keeps "3.10".')
    folder = (workspace / given(environ, "working-directory")).resolve()
    if not folder.is_relative_to(workspace):
        raise wrong("working-directory", "Name a folder inside the workspace.")
    try:
        pytest_args = shlex.split(given(environ, "pytest-args"))
    except ValueError as error:
        raise wrong("pytest-args", f"Quote it as for a shell ({str(error).lower()}).") from None
    return Inputs(
        python_version=version,
        install_command=given(environ, "install-command"),
        folder=folder,
        pytest_args=pytest_args,
        failing=_FAILING[fail_on],
    )
