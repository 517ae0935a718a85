"""A mutant as an edit of whole lines, and the forms in which an edit is run and shown."""

import base64
import hashlib
import textwrap
import zlib
from collections.abc import Iterable

from msgspec import Struct

from soma_action.analysis.source import Source

_CONTEXT = 3
_BINARY_ROW = 52


class Edit(Struct, frozen=True, order=True):
    first: int
    last: int
    lines: tuple[str, ...]
    """What stands in place of lines `first` to `last`, with line endings."""


def edited_text(source: Source, edits: Iterable[Edit], first: int = 1, last: int | None = None) -> str:
    """Return lines `first` to `last` after edits that lie within them and do not overlap."""
    lines = source.lines[first - 1 : last]
    for edit in sorted(edits, reverse=True):
        lines[edit.first - first : edit.last - first + 1] = edit.lines
    return "".join(lines)


def edited_bytes(source: Source, edits: Iterable[Edit]) -> bytes:
    return edited_text(source, edits).encode(source.encoding, "backslashreplace")


def narrowed(source: Source, edit: Edit) -> Edit:
    """Return the same edit without the lines at either end that it leaves as they were."""
    first, last, lines = edit.first, edit.last, list(edit.lines)
    while lines and first < last and lines[-1] == source.lines[last - 1]:
        lines.pop()
        last -= 1
    same = 0
    while same < len(lines) and first + same < last and lines[same] == source.lines[first + same - 1]:
        same += 1
    return Edit(first + same, last, tuple(lines[same:]))


def small_diff(source: Source, edit: Edit, most_lines: int = 4) -> str:
    """Return only the removed and the added lines, for people."""
    old = [line.rstrip() for line in source.lines[edit.first - 1 : edit.last]]
    flush = textwrap.dedent("\n".join([*old, *(line.rstrip() for line in edit.lines)])).split("\n")

    def side(sign: str, lines: list[str]) -> list[str]:
        shown = lines if len(lines) <= most_lines else [*lines[: most_lines - 1], "..."]
        return [f"{sign} {line}" for line in shown]

    return "\n".join([*side("-", flush[: len(old)]), *side("+", flush[len(old) :])])


def patch(source: Source, edit: Edit) -> str:
    """Return input for `git apply`, once saved as UTF-8."""
    start = max(edit.first - 1 - _CONTEXT, 0)
    before, after = source.lines[start : edit.first - 1], source.lines[edit.last : edit.last + _CONTEXT]
    old, new = source.lines[edit.first - 1 : edit.last], list(edit.lines)
    text = "".join([*before, *old, *new, *after])
    has_bom = start == 0 and source.encoding == "utf-8-sig"
    if has_bom or "\r" in text.replace("\r\n", "") or not (text.isascii() or source.encoding.startswith("utf-8")):
        return _binary_patch(source, edit)
    kept = len(before) + len(after)
    rows = [
        f"--- {_quoted('a/' + source.path)}\n+++ {_quoted('b/' + source.path)}\n",
        f"@@ -{start + 1},{kept + len(old)} +{start + 1},{kept + len(new)} @@\n",
        *(sign + line for sign, lines in zip(" -+ ", (before, old, new, after), strict=True) for line in lines),
    ]
    return "".join(row if row.endswith("\n") else f"{row}\n\\ No newline at end of file\n" for row in rows)


def _binary_patch(source: Source, edit: Edit) -> str:
    """For bytes that a text patch inside a JSON string cannot spell."""
    data = edited_bytes(source, [edit])
    old_id, new_id = (hashlib.sha1(b"blob %d\0%b" % (len(each), each)).hexdigest() for each in (source.data, data))
    packed = zlib.compress(data)
    rows = [packed[start : start + _BINARY_ROW] for start in range(0, len(packed), _BINARY_ROW)]
    lengths = " ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
    body = "".join(f"{lengths[len(row)]}{base64.b85encode(row, pad=True).decode()}\n" for row in rows)
    names = f"{_quoted('a/' + source.path)} {_quoted('b/' + source.path)}"
    return f"diff --git {names}\nindex {old_id}..{new_id}\nGIT binary patch\nliteral {len(data)}\n{body}\n"


def _quoted(path: str) -> str:
    data = path.encode(errors="surrogateescape")
    spelt = "".join(chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}" for byte in data)
    return path if spelt == path and " " not in path else f'"{spelt}"'
