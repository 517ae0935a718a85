"""The files in which results wait for the next check. A cache only saves time, so one that fails is an empty one."""

import contextlib
import os
import tempfile
import zlib
from pathlib import Path

_MOST_FILES = 100


def cache_folder(name: str) -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "soma" / name


def load(key: str) -> bytes:
    try:
        return zlib.decompress((cache_folder("results") / key).read_bytes())
    except OSError, zlib.error:
        return b""


def store(key: str, data: bytes) -> None:
    folder = cache_folder("results")
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            file.write(zlib.compress(data, 1))
        os.replace(file.name, folder / key)
        for old in sorted(folder.iterdir(), key=lambda each: each.stat().st_mtime)[:-_MOST_FILES]:
            old.unlink()
