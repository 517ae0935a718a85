"""An amendment's record: lines of `key: JSON`, an empty line, and a unified diff against its parent."""

import datetime
import difflib
import hashlib
import json
import re
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,\d+)? \+\d+(?:,\d+)? @@")
_Words = Annotated[str, Meta(pattern=r"\S")]


class Amendment(Struct, frozen=True, kw_only=True):
    date: datetime.date
    owner: _Words
    rationale: _Words
    paths: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    parent: str
    """The digest of the text that it amends."""
    diff: str


def plain(data: bytes) -> str:
    """Return a text as it is compared, so that an editor's or git's conversions are no change."""
    return re.sub(r"\r\n?", "\n", data.decode("utf-8-sig", errors="replace")).removesuffix("\n") + "\n"


def digest_of(data: bytes) -> str:
    return hashlib.sha256(plain(data).encode()).hexdigest()


def diff_of(path: str, old: bytes, new: bytes) -> str:
    lines = difflib.unified_diff(_lines(plain(old)), _lines(plain(new)), f"a/{path}", f"b/{path}", lineterm="")
    return "".join(f"{line}\n" for line in lines)


def record_text(amendment: Amendment) -> bytes:
    fields = msgspec.to_builtins(amendment)
    diff = fields.pop("diff")
    header = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())
    return f"{header}\n{diff}".encode(errors="replace")


def parse_record(data: bytes) -> Amendment | None:
    header, _, diff = plain(data).partition("\n\n")
    try:
        fields = {key: json.loads(value) for key, _, value in (line.partition(": ") for line in _lines(header))}
        return msgspec.convert(fields | {"diff": diff}, Amendment)
    except ValueError, msgspec.ValidationError, RecursionError:
        return None


def applied(amendment: Amendment, parent: bytes) -> bytes | None:
    """Return the amended text, or None unless the diff fits exactly."""
    old, at = _lines(plain(parent)), 0
    new: list[str] = []
    for line in _lines(amendment.diff)[2:]:
        if hunk := _HUNK.match(line):
            if not at <= (start := int(hunk[1]) - 1) <= len(old):
                return None
            new += old[at:start]
            at = start
        elif line.startswith("+"):
            new.append(line[1:])
        elif line[:1] in ("", " ", "-") and old[at : at + 1] == [line[1:]]:  # editors strip an empty line's space
            new += [] if line.startswith("-") else [line[1:]]
            at += 1
        else:
            return None
    return "".join(f"{line}\n" for line in [*new, *old[at:]]).encode(errors="replace")


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n")
