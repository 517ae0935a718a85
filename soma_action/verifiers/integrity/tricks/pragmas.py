"""New comments that switch a checker off, as one note a file."""

import io
import re
import tokenize
from collections import Counter
from collections.abc import Iterator

from soma_action.verifiers.integrity.tricks.files import File, Sides
from soma_action.verifiers.integrity.tricks.suspect import Suspect

_PRAGMA = re.compile(
    r"#[ \t]*((?:(?:ruff|flake8): ?)?noqa|(?:type|pyright|ty|pyrefly): ?ignore"
    r"|mypy: ?(?:ignore-errors|disable-error-code)"
    r"|pragma:? ?no ?(?:cover|branch|mutate)|(?:pylint|pytype): ?(?:disable|skip-file)|nosec|nosemgrep)\b",
    re.IGNORECASE,
)
_NAMED_LINES = 5


def suspects(sides: Sides) -> Iterator[Suspect]:
    added = {file: found for file in sides.head if _has_more(file) and (found := _unshared(file))}
    # One that another line lost was moved, or its line was edited.
    losers = (
        [file for file in sides.base if _has_more(file) or any(each.other is file.namespace for each in added)]
        if added
        else []
    )
    lost = Counter(pragma for file in losers for _, pragma in _unshared(file))
    for file, found in added.items():
        new = []
        for line, pragma in found:
            lost[pragma] -= 1
            new += [(line, pragma)] if lost[pragma] < 0 else []
        if new:
            lines = sorted({line for line, _ in new})
            where = ", ".join(map(str, lines[:_NAMED_LINES])) + (" and more" if lines[_NAMED_LINES:] else "")
            counts = Counter(pragma for _, pragma in new)
            what = ", ".join(f"`# {pragma}`" + (f" ({n} times)" if n > 1 else "") for pragma, n in counts.items())
            yield Suspect(
                kind="pragma",
                key="",
                path=file.path,
                line=lines[0],
                message=f"This adds {what}, on line{'s' * (len(lines) > 1)} {where}.",
                fix="Fix what the checker reports, unless it is wrong here.",
                level="note",
            )


def _has_more(file: File) -> bool:
    """This spares most files the tokenizer."""
    return bool(
        Counter(_PRAGMA.findall(file.text)) - Counter(_PRAGMA.findall(file.other.source.text if file.other else ""))
    )


def _unshared(file: File) -> list[tuple[int, str]]:
    """Return the pragmas on lines that the other side's version lacks."""
    if not _PRAGMA.search(file.text):
        return []
    others = Counter(line.strip() for line in file.other.lines) if file.other else Counter()
    lines = set()
    for number, line in enumerate(file.namespace.lines, 1):
        if "#" in line and _PRAGMA.search(line):
            others[line.strip()] -= 1
            lines |= {number} if others[line.strip()] < 0 else set()
    found = []
    try:  # Only the tokenizer can tell a comment from a string.
        for token in tokenize.generate_tokens(io.StringIO(file.text).readline) if lines else ():
            if token.type == tokenize.COMMENT and token.start[0] in lines:
                found += [(token.start[0], re.sub(": ?", ": ", each.lower())) for each in _PRAGMA.findall(token.string)]
    except tokenize.TokenError, SyntaxError:
        pass  # The tests check reports a file that does not parse.
    return found
