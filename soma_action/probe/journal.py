"""A record of what tests did to the work tree, from which it is put back."""

from __future__ import annotations

import os

from .request import append


def record(folder: str, path: str) -> None:
    """Call this before `path` changes. Only its first record counts."""
    backup = ""
    if os.path.isfile(path) or os.path.islink(path):
        import shutil

        backup = f"{folder}/backup-{os.urandom(8).hex()}"
        shutil.copy2(path, backup, follow_symlinks=False)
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
                shutil.copy2(backup, path, follow_symlinks=False)
