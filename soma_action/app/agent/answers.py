"""Keep the analysts' answers in the git directory, until a check of the very change that they are about.

Each connection writes a file of its own, whose name holds the digests of what its analyst saw.
"""

import hashlib
import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from msgspec import Struct, structs

from soma_action.analysis.change import Change
from soma_action.analysts import exchange
from soma_action.app.analysts import read_answers
from soma_action.app.check import check
from soma_action.app.session import Options, Progress, Session
from soma_action.app.views import write_views
from soma_action.model.analysts import Severity
from soma_action.model.errors import UserError
from soma_action.model.report import Report
from soma_action.system.files import replace_file
from soma_action.system.git import Git
from soma_action.system.repository import find_root

_KEPT_SECONDS = 14 * 24 * 3600


class Heard(Struct, frozen=True, kw_only=True):
    """How many of the kept answers a check used."""

    predictions: int = 0
    claims: int = 0
    other_plan: bool = False
    """Predictions on this change were left out, because they were made from another plan."""


def own_folder(root: Path) -> Path:
    """Each linked work tree has its own."""
    return Path(Git(root).text("rev-parse", "--absolute-git-dir"), "soma")


def view(options: Options, progress: Progress, role: exchange.Role) -> tuple[dict[str, Any], str]:
    """Return what `soma views` writes, and the digest of the change that it shows."""
    seen = _digest(Session(options, progress).change)
    with tempfile.TemporaryDirectory(prefix="soma-views-") as folder:
        file = write_views(options, progress, Path(folder), role).removesuffix("\n")
        return json.loads(Path(file).read_bytes()), seen


def submit(options: Options, role: exchange.Role, entries: list[Any], *, seen: str, connection: str) -> None:
    """It replaces what this connection has said before. The code analyst has no plan, so claims are bound to none."""
    session, data = Session(options, lambda _: None), json.dumps(entries).encode()
    if _digest(session.change) != seen:
        raise UserError("The change has been edited since that view was made.", "Get the view again, and answer that.")
    read_answers(session.change, options.plan, *((data, None) if role == "spec" else (None, data)))
    folder = own_folder(session.root) / "answers"
    file = folder / f"{_stem(seen, role, options.plan)}.{connection}.json"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _forget_old(folder)
        replace_file(file, data)
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}.", "Make it a folder you can write.") from None


def check_with_answers(options: Options, progress: Progress) -> tuple[Report, Heard]:
    folder = own_folder(find_root(options.folder)) / "answers"
    if not any(folder.glob("*.json")):
        return check(options, progress), Heard()
    seen, ranks = _digest(Session(options, progress).change), get_args(Severity)
    ours = set(folder.glob(f"{_stem(seen, 'spec', options.plan)}.*.json"))
    predictions = sorted(_entries(ours), key=lambda each: ranks.index(each["severity"]))[: exchange.MOST_PREDICTIONS]
    claims = [*_entries(set(folder.glob(f"{_stem(seen, 'code', '')}.*.json")))][: exchange.MOST_CLAIMS]
    data = [json.dumps(each).encode() if each else None for each in (predictions, claims)]
    report = check(structs.replace(options, predictions=data[0], claims=data[1]), progress)
    if "spec" not in report.completed:
        return report, Heard()
    other_plan = bool(set(folder.glob(f"{seen}.spec-*.json")) - ours)
    return report, Heard(predictions=len(predictions), claims=len(claims), other_plan=other_plan)


def _entries(files: set[Path]) -> Iterator[Any]:
    """Several analysts add up, so that none can take back what another has predicted."""
    found: dict[str, Any] = {}
    for file in sorted(files):
        try:
            listed = json.loads(file.read_bytes())
            if not all(each.get("severity", "low") in get_args(Severity) for each in listed):
                raise ValueError
        except OSError, ValueError, TypeError, AttributeError:
            raise UserError(f"The answer in {file} is damaged.", "Delete that file, and submit it again.") from None
        found |= {json.dumps(each, sort_keys=True): each for each in listed}
    return iter(found.values())


def _digest(change: Change) -> str:
    """Of the base and the changed files' contents, so that committing or staging them makes no difference."""
    digest = hashlib.sha256(change.base_commit.encode())
    for path in sorted({path for file in change.files for path in (file.base, file.head) if path}):
        content = hashlib.sha256(change.head.read(path)).digest() if path in change.head.paths else bytes(32)
        digest.update(os.fsencode(path) + b"\0" + content)
    return digest.hexdigest()[:32]


def _stem(change: str, role: exchange.Role, plan: str) -> str:
    words = " ".join(plan.split()).encode(errors="replace")
    return f"{change}.spec-{hashlib.sha256(words).hexdigest()[:32]}" if role == "spec" else f"{change}.code"


def _forget_old(folder: Path) -> None:
    for file in folder.iterdir():
        with suppress(OSError):
            if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                file.unlink()
