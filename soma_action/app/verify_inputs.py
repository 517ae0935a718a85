"""What a job tells the Action's steps: their inputs, the workspace and the event."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from soma_action.github.events import Proposal, read_proposal
from soma_action.model.errors import UserError
from soma_action.model.report import Verdict
from soma_action.model.shards import SHARD_FORM, Shard, shard_from

_FAILING: dict[str, tuple[Verdict, ...]] = {"revise": ("REVISE", "BLOCK"), "block": ("BLOCK",), "never": ()}


class Inputs(Struct, frozen=True, kw_only=True):
    """Those of the verify step."""

    python_version: str
    install_command: str
    folder: Path
    """The working directory, inside the workspace."""
    pytest_args: list[str]
    failing: tuple[Verdict, ...]
    shard: Shard | None
    cache: Path | None


def given(environ: Mapping[str, str], name: str) -> str:
    return environ.get(f"INPUT_{name.upper()}", "").strip()


def workspace_of(environ: Mapping[str, str]) -> Path:
    if not environ.get("GITHUB_WORKSPACE"):
        raise UserError("GITHUB_WORKSPACE is not set, so this is not a job of GitHub Actions.", "Run `soma check`.")
    return Path(environ["GITHUB_WORKSPACE"]).resolve()


def proposal_of(environ: Mapping[str, str]) -> Proposal:
    return read_proposal(environ.get("GITHUB_EVENT_NAME", ""), Path(environ.get("GITHUB_EVENT_PATH", "")))


def failing_verdicts(environ: Mapping[str, str]) -> tuple[Verdict, ...]:
    fail_on = given(environ, "fail-on").lower() or "revise"
    if fail_on not in _FAILING:
        raise _wrong(environ, "fail-on", "Make it `revise`, `block` or `never`.")
    return _FAILING[fail_on]


def read_inputs(environ: Mapping[str, str], workspace: Path) -> Inputs:
    version = given(environ, "python-version").removesuffix(".x")
    if re.fullmatch(r"2(\.\d+)*|3\.[0-8](\.\d+)?", version):
        remedy = 'Give 3.9 or later, in quotes: YAML reads 3.10 as 3.1, but keeps "3.10".'
        raise _wrong(environ, "python-version", remedy)
    folder = (workspace / given(environ, "working-directory")).resolve()
    if not folder.is_relative_to(workspace):
        raise _wrong(environ, "working-directory", "Name a folder inside the workspace.")
    try:
        pytest_args = shlex.split(given(environ, "pytest-args"))
    except ValueError as error:
        raise _wrong(environ, "pytest-args", f"Quote it as for a shell ({str(error).lower()}).") from None
    return Inputs(
        python_version=version,
        install_command=given(environ, "install-command"),
        folder=folder,
        pytest_args=pytest_args,
        failing=failing_verdicts(environ),
        shard=_shard(environ),
        cache=_cache(environ, workspace),
    )


def _shard(environ: Mapping[str, str]) -> Shard | None:
    text = given(environ, "shard")
    if text and not shard_from(text):
        raise _wrong(environ, "shard", SHARD_FORM)
    return shard_from(text)


def _cache(environ: Mapping[str, str], workspace: Path) -> Path | None:
    if not (text := given(environ, "cache")):
        return None
    folder = workspace / text
    if folder.is_relative_to(workspace) or folder.resolve().is_relative_to(workspace):
        remedy = "Name a folder under `runner.temp`. In the workspace, the change could supply results of its own."
        raise _wrong(environ, "cache", remedy)
    return folder


def _wrong(environ: Mapping[str, str], name: str, remedy: str) -> UserError:
    return UserError(f"The input `{name}` is `{given(environ, name)}`.", remedy)
