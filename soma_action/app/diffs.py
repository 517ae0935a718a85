"""Read the diff that the HTML report shows."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from soma_action.analysis.change import Change, FileChange
from soma_action.analysis.diffs import file_diff
from soma_action.analysis.secrets import Redactor
from soma_action.model.diff import Diff, FileDiff
from soma_action.model.errors import UserError
from soma_action.model.report import Report
from soma_action.system.git import Git
from soma_action.system.repository import find_root, read_change

_FILE_MIB, _TOTAL_MIB = 1, 16


def diff_to_judge(folder: Path, base: str | None) -> Diff:
    """Call this before the checks, so that an edit made while they run is not shown as judged."""
    root = find_root(folder)
    return _diff(root, read_change(root, base), ())


def diff_judged_in(report: Report, folder: Path, inputs: Iterable[Path]) -> Diff | None:
    """Return None unless `folder` is in a checkout of the report's head. The `inputs` are no part of the change."""
    with suppress(UserError):
        root = find_root(folder)
        git = Git(root)
        if git.commit("HEAD") == report.head and git.commit(report.base):
            return _diff(root, read_change(root, report.base), inputs)
    return None


def _diff(root: Path, change: Change, inputs: Iterable[Path]) -> Diff:
    redactor, room = Redactor(os.environ), _TOTAL_MIB << 20
    ours = {(each.st_dev, each.st_ino) for each in map(os.stat, inputs)} | _output_file()
    files = []
    # Code gets its share of the room before data does.
    for file in sorted(change.files, key=lambda each: not each.path.endswith(".py")):
        try:
            stat = (root / file.head).lstat() if file.head else None
            if stat and not file.base and (stat.st_dev, stat.st_ino) in ours:
                continue
            shown, size = _read(change, file, stat.st_size if stat else 0, room, redactor)
        except OSError as error:
            shown, size = _unshown(file, f"It cannot be read: {error.strerror}."), 0
        files.append(shown)
        room -= size
    return Diff(name=redactor.text(root.name), files=tuple(files))


def _read(change: Change, file: FileChange, size: int, room: int, redactor: Redactor) -> tuple[FileDiff, int]:
    """Return the file's diff, and the bytes that went into it."""
    if (file.base and file.base not in change.base.paths) or (file.head and file.head not in change.head.paths):
        return _unshown(file, "A symbolic link or a submodule."), 0
    if room <= 0:
        return _unshown(file, f"Not shown: the files before it come to {_TOTAL_MIB} MiB."), 0
    if size > _FILE_MIB << 20 or (file.base and len(change.base.read(file.base)) > _FILE_MIB << 20):
        return _unshown(file, f"Not shown: it is larger than {_FILE_MIB} MiB."), 0
    old = change.base.source(file.base) if file.base else None
    shown = file_diff(old, change.head.source(file.head) if file.head else None, redactor)
    return shown, size + len(old.data if old else b"") if shown.lines else 0


def _unshown(file: FileChange, remark: str) -> FileDiff:
    return FileDiff(base=file.base, head=file.head, remark=remark)


def _output_file() -> set[tuple[int, int]]:
    """With `> report.html`, the shell has already made the page a new file of the work tree."""
    try:
        stat = os.fstat(sys.stdout.fileno())
    except OSError, ValueError:
        return set()
    return {(stat.st_dev, stat.st_ino)}
