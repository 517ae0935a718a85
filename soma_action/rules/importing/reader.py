"""Read an instruction file as instructions, each with what stands over and beside it."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from soma_action.model.errors import UserError

MAX_BYTES = 500_000

_FRONT = re.compile(r"\A\s*---[ \t]*\n(\s*[\w-]+:.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_ITEM = re.compile(r"(?:[-*+\N{BULLET}]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?")
_HEADING = re.compile(r"(#{1,6})\s+(.*)")
_FENCE = re.compile(r"(`{3,})[^`]*|(~{3,}).*")
_RULER = re.compile(r"[-=*_|: ]{3,}")
_OPENS = r"(?=[*_]{0,2}(?:Never|NEVER|Do|DO|Don't|DON'T|Always|ALWAYS|Use|No|NO|Avoid|Prefer|Keep|After|Update|Run)\b)"
_NEXT = re.compile(rf"(?<=[.!]) {_OPENS}")


class Line(NamedTuple):
    number: int
    text: str
    headings: tuple[str, ...] = ()
    leads: tuple[str, ...] = ()
    """The text that introduces its list, and the items that it is nested in."""
    beside: str = ""
    """The rest of its paragraph, the items nested in it, and an exception that follows."""


@dataclass
class _Block:
    indent: int | None
    """None for a paragraph."""
    headings: tuple[str, ...]
    leads: tuple[str, ...]
    rows: list[tuple[int, str]]
    beside: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return " ".join(text for _, text in self.rows)


def decoded(path: str, data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise UserError(f"{path} is larger than {MAX_BYTES:,} bytes.", "Split it, or name the other files alone.")
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}:{line}: it is not UTF-8.", "Save it as UTF-8.") from None
    if "\0" in text:
        raise UserError(f"{path} is not a text file.", "Name a Markdown or plain text file of instructions.")
    return re.sub(r"\r\n?", "\n", text).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


def globs_of(text: str) -> tuple[str, ...] | None:
    """Return the files that a Cursor rule is for: none means all, and None that it applies only when asked for."""
    # Cursor writes globs unquoted, which is not YAML.
    front = found[1] if (found := _FRONT.match(text)) else ""
    if re.search(r"^alwaysApply:\s*true", front, re.IGNORECASE | re.MULTILINE):
        return ()
    value = re.search(r"^(?:globs|paths):(.*(?:\n+[ \t-].*)*)", front, re.IGNORECASE | re.MULTILINE)
    listing = re.sub(r"^\s*\[(.*)\]\s*$", r"\1", value[1], flags=re.DOTALL) if value else ""
    globs = (re.sub(r"^-\s+", "", each.strip()).strip("\"'") for each in re.split(r",(?![^{]*})|\n", listing))
    found_globs = tuple(spelt for each in globs if each for spelt in spelt_out(each))
    return found_globs or (None if re.search(r"^alwaysApply:", front, re.IGNORECASE | re.MULTILINE) else ())


def spelt_out(glob: str) -> list[str]:
    braces = re.search(r"\{([^{}]*)\}", glob)
    if not braces or glob.count("{") > 2:
        return [glob]
    each = (glob[: braces.start()] + part.strip() + glob[braces.end() :] for part in braces[1].split(",")[:20])
    return [spelt for one in each for spelt in spelt_out(one)]


def lines_of(text: str) -> list[Line]:
    """A list item is one instruction, however it is wrapped. A paragraph is cut where a sentence gives a new order."""
    found = []
    for block in _blocks(text):
        whole, beside = block.text, " ".join(block.beside)
        pieces = [whole] if block.indent is not None else _NEXT.split(whole)
        numbers = [number for number, row in block.rows for _ in range(len(row) + 1)]
        start = 0
        for index, piece in enumerate(pieces):
            rest = " ".join([*pieces[max(index - 1, 0) : index], *pieces[index + 1 : index + 3], beside])
            found.append(Line(numbers[start], piece, block.headings, block.leads, rest.strip()))
            start += len(piece) + 1
    return found


def _blocks(text: str) -> list[_Block]:
    blocks: list[_Block] = []
    headings: dict[int, str] = {}
    parents: list[_Block] = []
    lead: tuple[str, ...] = ()
    last, current = None, None
    for number, indent, row in _rows(text):
        heading, item = _HEADING.fullmatch(row), _ITEM.match(row)
        if current and current.indent is None and len(current.rows) == 1 and re.fullmatch(r"={3,}|-{3,}", row):
            heading = _HEADING.fullmatch(f"{'#' if row[0] == '=' else '##'} {blocks.pop().text}")
        if heading:
            level = len(heading[1])
            headings = {key: value for key, value in headings.items() if key < level} | {level: heading[2].strip("# ")}
            parents, lead, last, current = [], (), None, None
        elif not row or _RULER.fullmatch(row):
            current = None
        elif current and not item and not _starts_anew(current, indent, row):
            current.rows.append((number, row))
        else:
            parents = [each for each in parents if (each.indent or 0) < indent]
            if last and last.indent is None and not parents and (item or re.search(r":\W*$|^\*\*.*\*\*$", last.text)):
                lead = (last.text[-500:],) if re.search(r"(:|\*\*)\W*$|[^.!)`]$", last.text) else ()
            elif last and last.indent is not None and not item and not parents:
                lead = ()
            own, leads = row[item.end() :] if item else row, (*lead, *(each.text[:500] for each in parents))
            for each in (
                *parents,
                *([last] if last and re.match(r"\W*(except|unless|however|but)", own, re.I) else []),
            ):
                each.beside.append(own)
            last = current = _Block(indent if item else None, tuple(headings.values()), leads, [(number, own)])
            blocks.append(current)
            parents += [current] if item else []
    return blocks


def _starts_anew(block: _Block, indent: int, row: str) -> bool:
    """A plain text file has an instruction a line, with no mark between them."""
    above = block.rows[-1][1]
    if "|" in (row[0], above[0]):
        return True
    if block.indent is not None:
        return indent <= block.indent and bool(re.search(r":\W*$", row))
    return bool(re.match(_OPENS, row)) and not re.search(r"([.!,;]|\b(but|and|or|then|so|you|please))$", above)


def _rows(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield each line's number, indent and text. Front matter, comments and fenced code read as blank lines."""
    text = _FRONT.sub(lambda found: "\n" * found[0].count("\n"), text)
    fence, in_comment = "", False
    for number, raw in enumerate(text.split("\n"), 1):
        raw_row = re.sub(r"^(?: {0,3}> ?)+", "", raw.expandtabs(4))
        row = " ".join(raw_row.split())
        if fence:
            fence, row = "" if row.startswith(fence) and not row.strip(fence[0]) else fence, ""
        elif in_comment or row.startswith("<!--"):
            in_comment, row = "-->" not in row, row.partition("-->")[2].strip()
        elif opened := _FENCE.fullmatch(row[item.end() :] if (item := _ITEM.match(row)) else row):
            fence, row = opened[1] or opened[2], ""
        yield number, len(raw_row) - len(raw_row.lstrip()), row
