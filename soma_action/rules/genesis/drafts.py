"""A cell that Soma has drafted: its name, its file, and whether it works."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec

from soma_action.model.rules import CELLS_FOLDER, Cell, CellType, Examples
from soma_action.rules.cells import CellError, cell_text, parse_cell
from soma_action.rules.examples import faults_of

FOLDERS: dict[CellType, str] = {
    "vacuole": "vacuoles",
    "wall": "walls",
    "membrane": "membranes",
    "chloroplast": "chloroplasts",
    "plasmodesma": "plasmodesmata",
    "gate": "gates",
}
_UNWRITTEN = {"path", "body", "extra", "impact_weight"}


def slug(*words: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", " ".join(words).lower()))[:80].rstrip("-")


def anchored(path: str) -> str:
    """Return the pattern that matches one file or folder alone."""
    return "/" + re.sub(r"[\[\]?]", r"\\\g<0>", path)


def path_of(cell: Cell) -> str:
    return f"{CELLS_FOLDER}{FOLDERS[cell.type]}/{cell.id}.md"


def text_of(cell: Cell) -> str:
    fields: dict[str, Any] = {key: getattr(cell, key) for key in cell.__struct_fields__ if key not in _UNWRITTEN}
    return cell_text(fields | {"examples": None if cell.examples == Examples() else cell.examples}, cell.body)


def is_sound(cell: Cell) -> bool:
    """Whether its file reads back as the same rule, and that passes its own examples."""
    try:
        read = parse_cell(path_of(cell), text_of(cell).encode())
    except CellError, UnicodeError:
        return False
    return essence(read) == essence(cell) and not any(faults_of(read, ()))


def essence(cell: Cell) -> bytes:
    """What two cells share if they do the same, whatever their names and wording."""
    gates = [(_plain(gate.paths), gate.command, gate.after, gate.rule if gate.after else "") for gate in cell.gates]
    check = cell.check and msgspec.structs.replace(
        cell.check,
        forbid_import=tuple(sorted(cell.check.forbid_import)),
        requires_change=_plain(cell.check.requires_change),
    )
    return msgspec.json.encode([_plain(cell.target_paths), check, gates])


def _plain(patterns: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(each.lstrip("/") for each in patterns))


def listed(names: Iterable[str], joint: str = "and", most: int = 4) -> str:
    quoted = [f"`{name}`" for name in names]
    if len(quoted) > most:
        quoted[most - 1 :] = [f"{len(quoted) - most + 1} more"]
    return f"{', '.join(quoted[:-1])} {joint} {quoted[-1]}" if len(quoted) > 1 else "".join(quoted)


def summary(cell: Cell) -> str:
    """Say in a line what a cell does."""
    check = cell.check
    parts = [
        f"{key} {listed(map(str, value if isinstance(value, tuple) else [value]), 'or')}".replace(" `True`", "")
        for key in (check.__struct_fields__ if check else ())
        if (value := getattr(check, key))
    ]
    parts += [
        f"{gate.mode} gate {'after' if gate.after else 'on'} {listed([*gate.paths, *gate.command, *gate.after])}"
        for gate in cell.gates
    ]
    return "; ".join(parts) + (f" in {listed(cell.target_paths)}" if cell.target_paths else "")
