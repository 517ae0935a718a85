"""A `pylock.toml` says which environments it is for, and uv refuses to install it into any other."""

import re
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

from packaging.markers import Marker, UndefinedEnvironmentName
from packaging.specifiers import SpecifierSet

from soma_action.analysis.manifests.table import Table

INSTALL = ("pip", "install", "--requirements=pylock.toml")
_PYPI = {"pypi.org", "files.pythonhosted.org"}


def is_for_elsewhere(folder: Path, environment: Path) -> bool:
    """Whether the lock rules this environment out, and the project can safely be installed without it."""
    try:
        lock = Table(tomllib.loads((folder / "pylock.toml").read_text(encoding="utf-8")))
        return not _admits(lock, environment) and all(map(_is_public, lock.tables("packages")))
    except OSError, ValueError, UndefinedEnvironmentName:  # uv says what is wrong with it
        return False


def _admits(lock: Table, environment: Path) -> bool:
    settings = (environment / "pyvenv.cfg").read_text(encoding="utf-8")
    if not (found := re.search(r"(?m)^version_info = ((\d+\.\d+)(?:\.\d+)?)", settings)):
        return True
    facts = {"python_full_version": found[1], "implementation_version": found[1], "python_version": found[2]}
    markers = lock.strings("environments")
    is_listed = not markers or any(Marker(marker).evaluate(facts) for marker in markers)
    return is_listed and found[1] in SpecifierSet(lock.text("requires-python") or "")


def _is_public(package: Table) -> bool:
    """Without the lock, a name that it takes from another source could be a stranger's on the public index."""
    if "directory" in package:
        return package.table("directory").text("path") in (".", "./")
    files = (package.table("sdist"), *package.tables("wheels"))
    urls = [package.text("index"), *(file.text("url") for file in files)]
    return urlsplit(next(filter(None, urls), "")).hostname in _PYPI
