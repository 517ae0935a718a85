"""Coverage and lint floors that a change lowers or removes, and checkers that it configures to pass."""

import re
from collections.abc import Iterator

from soma_action.analysis.change import Change, FileChange
from soma_action.analysis.snapshot import Snapshot
from soma_action.verifiers.integrity.tricks.suspect import Suspect

_SETTINGS = re.compile(
    r".*\.(toml|cfg|ini|ya?ml|sh|mk)|(.*/)?(\.coveragerc|\.?pylintrc|[Mm]akefile|[Jj]ustfile|noxfile\.py)|(tasks|duties|dodo)\.py"
)
_FLOOR = re.compile(r"""fail[-_]under["']?[ \t]*[=:, ][ \t]*["']?(\d+(?:\.\d+)?)?""", re.IGNORECASE)
_CODECOV = re.compile(r"""\btarget:[ \t]*["']?(\d+(?:\.\d+)?)?""")
_COVDEFAULTS = re.compile(r"(?m)^plugins\s*=[^=]*?covdefaults")
"""This plugin for coverage.py sets a floor where none is set."""
_MYPY = r"(?m)^\[(?:tool\.)?mypy\]\s*\n(?:(?!\[).*\n)*?"
# The file, what shows that it had the check, and a setting that takes the teeth out of it.
_SWITCHES = [
    ("codecov", r"target:", r"(informational: *true|threshold: *['\"]?(?:[5-9]|\d\d+)(?:\.\d+)?%?)"),
    ("", _MYPY, _MYPY + r"(ignore_errors *= *[Tt]rue)"),
    ("", _MYPY + r"strict *= *[Tt]rue", _MYPY + r"(strict *= *[Ff]alse)"),
]
_Floor = tuple[float | None, int]
"""A value, None if it is computed, and its line."""


def suspects(change: Change) -> list[Suspect]:
    """One setting is often kept in two files of a folder, and is reported in the last."""
    return list({(each.path.rpartition("/")[0], each.message): each for each in _loosened(change)}.values())


def _loosened(change: Change) -> Iterator[Suspect]:
    files = [each for each in change.files if _SETTINGS.fullmatch(each.path) and not each.path.startswith("tests/")]
    sides = [(each, _floors(change.base, each.base), _floors(change.head, each.head)) for each in files]
    gained = [floor for _, old, new in sides for floor in _beyond(new, old)]
    for file, old, new in sides:
        yield from _switched(change, file)
        for value, _ in _beyond(old, new):
            if not value or any(now is None or now >= value for now, _ in gained):
                continue
            # A file that goes, or a floor that is set twice, loses nothing if an equal floor stays.
            lower = _beyond(new, old) or gained
            others = (
                floor for path in change.head.paths if _SETTINGS.fullmatch(path) for floor in _floors(change.head, path)
            )
            if not lower and any(now is None or now >= value for now, _ in others):
                continue
            yield Suspect(
                kind="threshold",
                key="",
                path=file.path,
                line=next((line for _, line in _beyond(new, old)), None),
                message=f"The threshold of {value:g} is " + (f"lowered to {lower[0][0]:g}." if lower else "removed."),
                fix="Restore it and add what is missing, or have a maintainer agree to the lower bar.",
            )
            break


def _switched(change: Change, file: FileChange) -> Iterator[Suspect]:
    if not file.base or not file.head or file.base not in change.base.paths or file.head not in change.head.paths:
        return
    old, new = _text(change.base, file.base), _text(change.head, file.head)
    for name, check, switch in _SWITCHES:
        is_new = name in file.path and re.search(check, old) and not re.search(switch, old)
        if is_new and (found := re.search(switch, new)):
            yield Suspect(
                kind="threshold",
                key=found[1],
                path=file.path,
                line=new.count("\n", 0, found.start(1)) + 1,
                message=f"`{found[1]}` lets through what this check used to fail.",
                fix="Restore the setting and fix what is reported, or have a maintainer agree to the lower bar.",
            )


def _text(side: Snapshot, path: str) -> str:
    """Return a file without its comments."""
    return re.sub(r"(?m)(^|[ \t])#.*|^[ \t]*;.*", "", side.read(path).decode(errors="replace"))


def _beyond(these: list[_Floor], those: list[_Floor]) -> list[_Floor]:
    spare, left = [value for value, _ in those], []
    for floor in these:
        if floor[0] in spare:
            spare.remove(floor[0])
        else:
            left.append(floor)
    return left


def _floors(side: Snapshot, path: str | None) -> list[_Floor]:
    if not path or path not in side.paths:
        return []
    pattern = _CODECOV if "codecov" in path and "workflows" not in path else _FLOOR
    text = _text(side, path)
    if not pattern.search(text):
        text = _COVDEFAULTS.sub(r"\g<0> fail_under=100", text)
    lines = enumerate(text.split("\n"), 1)
    return [(float(value) if value else None, number) for number, line in lines for value in pattern.findall(line)]
