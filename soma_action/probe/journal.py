"""A record of what tests did to the work tree, from which it is put back."""

from __future__ import annotations

from .request import append
from .unmocked import open, os


def record(folder: str, path: str) -> None:
    """Call this before `path` changes. Only its first record counts."""
    backup = ""
    if os.path.isfile(path) or os.path.islink(path):
        backup = f"{folder}/backup-{os.urandom(8).hex()}"
        _copy(path, backup)
    elif os.path.isdir(path):
        backup = "folder"
    append(f"{folder}/journal", os.fsencode(f"{path}\0{backup}\0"))


def restore(folder: str) -> None:
    """Undo what a run recorded, once its processes have ended."""
    import contextlib
    import shutil

    try:
        with open(f"{folder}/journal", "rb") as file:
            fields = os.fsdecode(file.read()).split("\0")
        os.remove(f"{folder}/journal")
    except FileNotFoundError:
        return
    first_records = dict(reversed(list(zip(fields[::2], fields[1::2]))))
    for path, backup in sorted(first_records.items()):
        with contextlib.suppress(OSError):  # one file that cannot be put back must not stop the others
            if backup == "folder":
                os.makedirs(path, exist_ok=True)
                continue
            if os.path.isdir(path) and not os.path.islink(path):
                shutil.rmtree(path)
            elif os.path.islink(path) or (os.path.exists(path) and not backup):
                os.remove(path)
            if backup:
                os.makedirs(os.path.dirname(path), exist_ok=True)
                _copy(backup, path)


def _copy(source: str, target: str) -> None:
    """As `shutil.copy2`, which the running test may have mocked."""
    if os.path.islink(source):
        os.symlink(os.readlink(source), target)
        return
    with open(source, "rb") as old, open(target, "wb") as new:
        while block := old.read(1 << 20):
            new.write(block)
    status = os.stat(source)
    os.chmod(target, status.st_mode)
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
