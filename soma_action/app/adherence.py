"""`soma adherence` and `soma report`: today's rules held against history, and the page that shows how they do."""

import json
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from pathlib import Path

from soma_action.app.rules import NO_RULES
from soma_action.app.scorecard import fetched_record, scorecards
from soma_action.model.errors import UserError
from soma_action.model.rules import Cell
from soma_action.rules.adherence import adherence, kept, reads
from soma_action.rules.store import store_of
from soma_action.system.git import Git
from soma_action.system.log import Commit, commits_in
from soma_action.system.repository import work_tree


def adherence_lines(root: Path, revisions: str) -> Iterator[str]:
    if not (cells := store_of(work_tree(root)).whole().values()):
        raise UserError(*NO_RULES)
    for commit, results in _history(root, cells, revisions):
        known = [each for each in results.values() if each is not None]
        about = {"commit": commit.id, "time": f"{commit.time:%Y-%m-%dT%H:%M:%SZ}"}
        score = {"in_scope": len(known), "violated": known.count(False)}
        yield json.dumps(about | score | {"adherence": adherence(**score), "kept": results}) + "\n"


def write_page(root: Path, file: Path, commits: int) -> str:
    from soma_action.report import page  # Jinja2 is slow to import

    tree, record = work_tree(root), fetched_record(root)
    cells = store_of(tree).whole().values()
    has_history = any(cell.check for cell in cells) and Git(root).commit("HEAD")
    history = (
        [(commit.time, results) for commit, results in _history(root, cells, "HEAD", commits)] if has_history else []
    )
    text = page.render(root.name, scorecards(root, tree, cells, record), record, history, datetime.now(UTC))
    try:
        file.write_text(text, "utf-8", errors="replace")
    except OSError as error:
        raise UserError(f"Cannot write {file}: {error.strerror}.", "Give `--out` a file that you can write.") from None
    return f"Wrote {file}\n"


def _history(
    root: Path, cells: Collection[Cell], revisions: str, most: int | None = None
) -> Iterator[tuple[Commit, dict[str, bool | None]]]:
    return ((commit, kept(cells, commit.change)) for commit in commits_in(Git(root), revisions, reads(cells), most))
