"""Build a project's environment with uv, once for each recipe."""

import fcntl
import hashlib
import json
import os
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from uv import find_uv_bin

from soma_action.analysis.snapshot import Snapshot
from soma_action.model.errors import UserError
from soma_action.system.environment import pylock
from soma_action.system.environment.leftovers import tidied
from soma_action.system.environment.recipe import Recipe, recipe_for
from soma_action.system.results import cache_folder

_STAMP = "soma-complete.json"
"""Written last, so an environment without it is one whose build was cut short."""
_KEPT_SECONDS = 30 * 24 * 3600
_LAST_LINES = 20
_OWN_ENVIRONMENT = "make the environment yourself and name it with `--python` (in the Action, give `install-command`)"


def built_python(root: Path, directory: str, snapshot: Snapshot, progress: Callable[[str], None]) -> Path:
    recipe = recipe_for(root, directory, snapshot)
    environment = _place(root, recipe)
    shelf = environment.parent
    with _locked(shelf):
        if not _is_complete(environment, root):
            progress(f"Installing the project into {environment}")
            with tidied(root) as products:
                _build(recipe, root / recipe.folder, environment, progress)
            (environment / "stamp").write_text(json.dumps(products))
            (environment / "stamp").replace(environment / _STAMP)
        os.utime(environment)
        for other in shelf.glob("*/"):
            if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(other)
    return environment / "bin" / "python"


def kept_python(root: Path, directory: str, snapshot: Snapshot) -> Path | None:
    """Return what `built_python` would, if it has nothing to build."""
    environment = _place(root, recipe_for(root, directory, snapshot))
    return environment / "bin" / "python" if _is_complete(environment, root) else None


def _place(root: Path, recipe: Recipe) -> Path:
    """An editable install belongs to one work tree, and two builds in one tree would trip over each other's files."""
    return cache_folder("environments") / _key(os.fsencode(root)) / _key(msgspec.json.encode(recipe))


def _key(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / "lock").open("w")
    except OSError as error:
        remedy = f"Set XDG_CACHE_HOME to a folder that you can write to, or {_OWN_ENVIRONMENT}."
        raise UserError(f"Cannot keep an environment in {folder}: {error.strerror}.", remedy) from None
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _is_complete(environment: Path, root: Path) -> bool:
    """A build is complete while its interpreter and the files that it made in the work tree are still there."""
    try:
        products: dict[str, int] = json.loads((environment / _STAMP).read_text())
        untouched = all((root / path).lstat().st_mtime_ns == modified for path, modified in products.items())
    except FileNotFoundError, NotADirectoryError:
        return False
    return untouched and (environment / "bin" / "python").exists()


def _build(recipe: Recipe, folder: Path, environment: Path, progress: Callable[[str], None]) -> None:
    shutil.rmtree(environment, ignore_errors=True)
    python = _first_available(recipe.pythons, folder, environment, progress)
    attempts = recipe.attempts
    if pylock.INSTALL in attempts[0] and pylock.is_for_elsewhere(folder, environment):
        progress("pylock.toml is for another Python or platform, so its versions are not used")
        attempts = tuple(tuple(each for each in commands if each != pylock.INSTALL) for commands in attempts)
    failure = None
    for commands in attempts:
        if failure:
            progress(failure)
            progress("That install failed. Trying again without what the tests may not need")
            _create(python, folder, environment)
        (environment / "constraints.txt").write_text("\n".join(recipe.constraints), encoding="utf-8")
        for command in commands:
            # As a URL, because uv splits this option's value at spaces.
            pins = [f"--constraints={environment.as_uri()}/constraints.txt"] if recipe.constraints else []
            if failure := run_uv(folder, environment, *command, *(pins if command is commands[-1] else [])):
                break
        else:
            if any(environment.glob("lib/*/site-packages/pytest-[1-6].*")):  # if this fails, the check says so
                run_uv(folder, environment, "pip", "install", "pytest>=7")
            return
    shutil.rmtree(environment)
    raise UserError(f"Could not install the project. {failure}", f"Mend what uv reports, or {_OWN_ENVIRONMENT}.")


def _first_available(pythons: tuple[str, ...], folder: Path, environment: Path, progress: Callable[[str], None]) -> str:
    for python in pythons:
        if not (failure := _create(python, folder, environment)):
            return python
        if python != pythons[-1]:
            progress(f"Python {python} is not available, so another that the project admits is used")
    raise UserError(
        f"Could not get Python {python} for the project. {failure}", f"Install such a Python, or {_OWN_ENVIRONMENT}."
    )


def _create(python: str, folder: Path, environment: Path) -> str | None:
    return run_uv(folder, environment, "venv", "--clear", "--no-project", f"--python={python}", str(environment))


def run_uv(folder: Path, environment: Path, *args: str) -> str | None:
    """Run uv on an environment. If it fails, return the command and its last words."""
    variables = {name: value for name, value in os.environ.items() if name not in ("UV_LOCKED", "UV_SYSTEM_PYTHON")}
    variables |= dict.fromkeys(("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "UV_PYTHON"), str(environment))
    variables["UV_NO_WRAP"] = "1"  # a secret that is broken across lines would not be masked whole
    done = subprocess.run(
        [find_uv_bin(), "--color=never", "--no-progress", *args],
        cwd=folder,
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    if not done.returncode:
        return None
    lines = [line for line in done.stderr.decode(errors="replace").split("\n") if line.strip()]
    start = next(
        (n for n, line in enumerate(lines) if line.lstrip().startswith(("error", "\N{MULTIPLICATION SIGN}"))), 0
    )
    lines = lines[start:]
    said = lines if len(lines) <= _LAST_LINES else [*lines[:3], "  ...", *lines[3 - _LAST_LINES :]]
    return "\n".join([f"`uv {shlex.join(args)}` said:", *said])
