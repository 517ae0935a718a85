"""Lay a report's coverage, mutants and findings along the lines of the diff."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from soma_action.model.diff import Diff, FileDiff, Line
from soma_action.model.evidence import FileCoverage, Mutant
from soma_action.model.findings import Finding, Unmeasured
from soma_action.model.lines import Reached, by_line
from soma_action.model.report import Report
from soma_action.report.html.edits import Code, marked

MOST_FILES = 500
FILE_ROWS, PAGE_ROWS = 2_000, 20_000
MOST_MUTANTS = 5_000
_CONTEXT = 3
_WORST_FIRST = ("survived", "uncovered", "skipped", "crashed", "timeout", "killed")


class Row(NamedTuple):
    line: Line
    code: Code
    hidden: int
    """How many lines are left out above it."""
    reached: Reached | None
    mutants: Sequence[Mutant]
    findings: Sequence[Finding]
    unmeasured: Sequence[Unmeasured]


@dataclass
class Listing:
    """One file on the page."""

    anchor: str
    file: FileDiff
    findings: list[Finding]
    unmeasured: list[Unmeasured]
    mutants: list[Mutant]
    """The worst first."""
    coverage: FileCoverage | None
    rows: list[Row] = field(default_factory=list)
    rows_left_out: int = 0
    reached: Counter[Reached] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.signs = Counter(line.sign for line in self.file.lines)
        self.numbers: set[int] = set()
        """The head's lines that have a row."""

    @property
    def is_stale(self) -> bool:
        """Whether the file was edited after it was judged."""
        return bool(self.coverage and self.file.checksum not in (None, self.coverage.checksum))

    @property
    def loose_mutants(self) -> list[Mutant]:
        return [each for each in self.mutants if each.line not in self.numbers]

    @property
    def loose_unmeasured(self) -> list[Unmeasured]:
        return [each for each in self.unmeasured if each.line not in self.numbers]


def listings(report: Report, diff: Diff | None) -> list[Listing]:
    """Return every file, those with the most severe findings first. Rows are given out in that order."""
    mutants = sorted(report.mutation.mutants, key=lambda each: _WORST_FIRST.index(each.status))
    found, blind, mutated = (
        _grouped(report.findings, "path"),
        _grouped(report.unmeasured, "path"),
        _grouped(mutants, "path"),
    )
    covered = {each.path: each for each in (report.coverage.files if report.coverage else ())}
    files = {each.path: each for each in (diff.files if diff else ())}
    files |= {each.path: FileDiff(base=each.path, head=each.path) for each in mutants if each.path not in files}

    def weight(path: str) -> tuple[object, ...]:
        levels = {each.level for each in found[path]}
        is_measured = path in covered or mutated[path] or blind[path]
        return "block" not in levels, "revise" not in levels, not is_measured, not levels, path[-3:] != ".py", path

    laid, room = [], PAGE_ROWS
    for number, path in enumerate(sorted(files, key=weight), 1):
        listing = Listing(f"f{number}", files[path], found[path], blind[path], mutated[path], covered.get(path))
        _lay(listing, min(room, FILE_ROWS) if number <= MOST_FILES else 0)
        room -= len(listing.rows)
        laid.append(listing)
    return laid


def listed_mutants(report: Report) -> set[Mutant]:
    """Return those that the page has room to spell out."""
    return set(sorted(report.mutation.mutants, key=lambda each: _WORST_FIRST.index(each.status))[:MOST_MUTANTS])


def _lay(listing: Listing, room: int) -> None:
    lines, fits = listing.file.lines, not listing.is_stale
    reached = by_line(listing.coverage, len(lines)) if listing.coverage and fits else {}
    mutants = _grouped(listing.mutants if fits else [], "line")
    findings = _grouped(listing.findings if fits else [], "line")
    unmeasured = _grouped(listing.unmeasured if fits else [], "line")
    noted = {*mutants, *findings, *unmeasured} - {None}
    flagged = [n for n, line in enumerate(lines) if line.new in noted]
    changed = [n for n, line in enumerate(lines) if line.sign or line.new in reached]
    # In a file that must be cut, the lines with something to say are the last to go.
    wanted = list(dict.fromkeys([*_around(flagged, len(lines)), *_around(changed, len(lines))]))
    shown = sorted(wanted[:room])
    codes = marked([(lines[n].sign, lines[n].text) for n in shown])
    for previous, n, code in zip([-1, *shown], shown, codes, strict=False):
        at = lines[n].new or 0
        marks = reached.get(at), mutants.get(at, ()), findings.get(at, ()), unmeasured.get(at, ())
        listing.rows.append(Row(lines[n], code, n - previous - 1, *marks))
    listing.rows_left_out = len(wanted) - len(shown)
    listing.reached = Counter(reached.values())
    listing.numbers = {row.line.new for row in listing.rows if row.line.new and fits}


def _around(indexes: Iterable[int], length: int) -> list[int]:
    return [n for index in indexes for n in range(max(index - _CONTEXT, 0), min(index + _CONTEXT + 1, length))]


def _grouped[Placed: (Finding, Unmeasured, Mutant)](
    items: Iterable[Placed], by: str
) -> defaultdict[object, list[Placed]]:
    groups: defaultdict[object, list[Placed]] = defaultdict(list)
    for item in items:
        groups[getattr(item, by)].append(item)
    return groups
