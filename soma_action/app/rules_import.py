"""`soma rules import`: turns the lines of AGENTS.md and its like into rules, and lists the rest."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from soma_action.app.rule_files import split_new, write_cells
from soma_action.model.errors import UserError
from soma_action.model.rules import CELLS_FOLDER, Cell
from soma_action.report.text import clip, printable
from soma_action.report.wording import count
from soma_action.rules.genesis.drafts import essence, summary
from soma_action.rules.importing.places import Origin, Places
from soma_action.rules.importing.reader import MAX_BYTES, Line, decoded, globs_of, lines_of
from soma_action.rules.importing.translation import cells_of
from soma_action.system.git import Git
from soma_action.system.repository import work_tree

MAX_FILES, MAX_RULES = 500, 500

_FILE = re.compile(
    r"(?:(.*?)/)??(agents\.md|(?:\.claude/)?claude\.md|\.cursorrules|\.cursor/rules/.+\.mdc)", re.IGNORECASE
)
_FOREIGN = re.compile(r"(^|/)(node_modules|_?vendor|third_party|site-packages|fixtures|testdata|\.soma)/")
_PAGE = re.compile(r"(^|/)docs?/(.*/)?[Aa]gents\.md$")
"""A page of the manual that is about agents."""
_POINTER = re.compile(r"((see|read) )?@?[\[`]?(\./)?(agents|claude)\.md[\]`]?(\(\S*\))?\.?", re.IGNORECASE)


class _Reading(NamedTuple):
    place: str
    line: Line
    cells: list[Cell]
    why_not: str | None


def import_rules(root: Path, files: Sequence[Path], *, write: bool) -> str:
    """Return what to tell the user. A relative file is looked for from the current folder, if that is in `root`."""
    root = root.resolve()
    here = Path.cwd() if Path.cwd().is_relative_to(root) else root
    named = [here / file for file in files] or _found(root)
    if not named:
        raise UserError("There is no AGENTS.md, CLAUDE.md, .cursorrules or Cursor rule here.", "Name a file to import.")
    if len(named) > MAX_FILES:
        raise UserError(f"There are more than {MAX_FILES} instruction files.", "Name fewer at a time.")
    texts = dict(_read(root, file) for file in named)
    cells: dict[bytes, Cell] = {}
    readings = []
    for reading in _readings(texts, Places(work_tree(root))):
        readings.append(reading._replace(cells=[_once(cell, cells) for cell in reading.cells]))
        if len(cells) > MAX_RULES:
            raise UserError(f"These files give more than {MAX_RULES} rules.", "Import fewer at a time.")
    new, had = split_new(root, list(cells.values()))
    if write:
        write_cells(root, [replace(cell, created=datetime.now(UTC).date()) for cell in new])
    if not new:
        end = "No new rule."
    elif write:
        end = f"Wrote {count(new, 'advisory rule')} under {CELLS_FOLDER}. Read them, and commit."
    else:
        end = f"Proposed {count(new, 'advisory rule')}. Nothing was written: `soma rules import --write` does that."
    start = f"Read {', '.join(dict.fromkeys(origin.path for origin in texts))}."
    return printable("\n\n".join([start, *_sections(readings, had), end])) + "\n"


def _found(root: Path) -> list[Path]:
    """Return the instruction files, outermost first. Links count, and so does an ignored file at the root."""
    listed = Git(root).fields("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    paths = {path for path in (*listed, *(each.name for each in root.iterdir())) if _FILE.fullmatch(path)}
    ordered = sorted(paths, key=lambda path: (path.count("/"), path.startswith("."), path.lower(), path))
    files = (root / path for path in ordered if not _FOREIGN.search(path) and not _PAGE.search(path))
    return [file for file in files if file.is_file() and file.resolve().is_relative_to(root)]


def _read(root: Path, file: Path) -> tuple[Origin, str]:
    try:
        real, own = file.resolve(strict=True), file.parent.resolve() / file.name
        if not real.is_relative_to(root):
            raise UserError(f"{file} is outside this repository.", "Copy it in first, so that its rules can name it.")
        if not real.is_file():
            raise UserError(f"{file} is not a file.", "Name the instruction files themselves.")
        with real.open("rb") as opened:
            data = opened.read(MAX_BYTES + 1)
    except (OSError, RuntimeError) as error:
        cause = getattr(error, "strerror", "its links form a loop")
        raise UserError(f"Cannot read {file}: {cause}.", "Check its name and permissions.") from None
    path = real.relative_to(root).as_posix()
    text = decoded(path, data)
    # A link speaks for the folder that it is in.
    known = _FILE.fullmatch(own.relative_to(root).as_posix() if own.is_relative_to(root) else path)
    folder = (known and known[1]) or ""
    return Origin(path, "" if folder.lower() == ".github" else folder, globs_of(text)), text


def _readings(texts: dict[Origin, str], places: Places) -> Iterator[_Reading]:
    seen = set()
    for origin, text in texts.items():
        for line in lines_of(text):
            # A line that only introduces others, or points to another file, orders nothing.
            if _POINTER.fullmatch(line.text) or re.fullmatch(r"[*_]*\w+( \w+){0,2}[*_]*:[*_]*|\W*", line.text):
                continue
            cells, why_not = cells_of(line, origin, places)
            key = origin.folder, origin.globs, line.text, why_not, tuple(map(essence, cells))
            if key not in seen:
                seen.add(key)
                yield _Reading(f"{origin.path}:{line.number}", line, cells, why_not)


def _once(cell: Cell, cells: dict[bytes, Cell]) -> Cell:
    """Two lines that mean the same share a rule, and two rules never share an id."""
    key = essence(cell)
    if key not in cells:
        is_taken = any(each.id == cell.id for each in cells.values())
        cells[key] = replace(cell, id=f"{cell.id}-{hashlib.sha256(key).hexdigest()[:6]}") if is_taken else cell
    return cells[key]


def _sections(readings: list[_Reading], had: dict[str, str]) -> Iterator[str]:
    gated, left = [each for each in readings if each.cells], [each for each in readings if each.why_not]
    lines = [f"Gated: {count(gated, 'line')}"]
    for each in gated:
        lines.append(f"  {each.place}: {clip(each.line.text, 200)}")
        for cell in each.cells:
            does = f"there already, in {had[cell.id]}" if cell.id in had else clip(summary(cell), 200)
            lines.append(f"    {cell.id}: {does}")
    yield "\n".join(lines)
    lines = [f"Deliberately not gated: {count(left, 'line')}"]
    for each in left:
        lines.append(f"  {each.place}: {clip(each.line.text, 100)} [{'in part: ' * bool(each.cells)}{each.why_not}]")
    yield "\n".join(lines)
