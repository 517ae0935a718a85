"""Undo what an editable install leaves in the work tree."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from soma_action.system.git import Git

_METADATA = re.compile(r"((?:.*/)?(?:[^/]+\.egg-info|\.eggs|__pycache__))/")
_BUILD_FOLDER = re.compile(r"((?:.*?/)?build)/")


@contextmanager
def tidied(root: Path) -> Iterator[dict[str, int]]:
    """Clean up after a build, and fill the yielded mapping with the products that stay and their times.

    Someone may be editing meanwhile, so only what is known for a by-product is removed or put back. The rest, such
    as an extension module or a generated `_version.py`, is needed to import the project.
    """
    git = Git(root)
    versions = [root / path for path in git.fields("ls-files", "-z", "--", ":(glob)**/*version*.py")]
    stamped = {file: file.read_bytes() for file in versions if file.is_file()}
    before = _unversioned(git)
    products: dict[str, int] = {}
    try:
        yield products
    finally:
        for file, content in stamped.items():
            if file.is_file() and file.read_bytes() != content:
                file.write_bytes(content)
        for path, (ignored, modified) in _unversioned(git).items():
            litter = _METADATA.match(path) or (None if ignored else _BUILD_FOLDER.match(path))
            if litter and path not in before:
                _remove(root, path, litter[1])
            elif not litter and not path.endswith("/") and before.get(path) != (ignored, modified):
                products[path] = modified


def _unversioned(git: Git) -> dict[str, tuple[bool, int]]:
    """Map each untracked file and ignored folder to whether it is ignored, and when it was written."""
    entries = git.fields("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching")
    found = {entry[3:]: entry[0] == "!" for entry in entries if entry[0] in "?!"}
    return {path: (ignored, (git.folder / path).lstat().st_mtime_ns) for path, ignored in found.items()}


def _remove(root: Path, path: str, top: str) -> None:
    """Remove a new file or folder, and the folders up to `top` that this leaves empty."""
    if path.endswith("/"):
        shutil.rmtree(root / path)
    else:
        (root / path).unlink()
    for folder in (root / path).parents:
        if folder.is_relative_to(root / top):
            with suppress(OSError):
                folder.rmdir()
