"""The rules' past, from the default branch's commits and the ledger."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import accumulate
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from soma_action.analysis.policy import is_cell
from soma_action.arbiter.docket import Docket
from soma_action.model.ledger import Enactment, Event
from soma_action.model.rules import AMENDMENTS_FOLDER, ARCHIVE_FOLDER, INHERITED_FOLDER, Cell, Enforcement
from soma_action.rules.amendments import Amendment, diff_of, parse_record, plain
from soma_action.rules.cells import CellError, parse_cell
from soma_action.rules.lineage import entries, gravestone_of, id_of


class Arrival(NamedTuple):
    """A commit, and when it reached the default branch."""

    commit: str
    at: datetime
    enactment: Enactment | None


class Standing(NamedTuple):
    """The rules at one time. A dead one has no enforcement."""

    at: datetime
    arrival: Arrival | None
    rules: Sequence[tuple[Cell, Enforcement | None]]
    notes: Sequence[str]


class Reason(NamedTuple):
    by: str
    text: str


class Step(NamedTuple):
    kind: Literal["born", "amended", "moved", "retired", "deleted", "recorded"]
    arrival: Arrival
    path: str
    reasons: Sequence[Reason] = ()
    diff: str = ""


def arrivals(commits: Sequence[tuple[str, datetime]], events: Iterable[Event]) -> list[Arrival]:
    """`commits` is the main line, oldest first, with the committers' dates."""
    enactments = sorted((each for each in events if isinstance(each, Enactment)), key=lambda each: each.at)
    enacted = {each.commit: each for each in reversed(enactments)}
    times: list[datetime] = []
    for commit, dated in commits:
        times.append(enacted[commit].at if commit in enacted else max([dated, *times[-1:]]))
    # A commit was there by the time that its child was, whatever its own date says or however late it was found.
    times = [*accumulate(reversed(times), min)][::-1]
    return [Arrival(commit, at, enacted.get(commit)) for (commit, _), at in zip(commits, times, strict=True)]


def steps_of(name: str, changes: Iterable[tuple[Arrival, Mapping[str, bytes | None]]]) -> Iterator[Step]:
    """`changes` has the files that each commit wrote or deleted, oldest first."""
    held: dict[str, bytes] = {}
    seen: set[str] = set()
    for arrival, files in changes:
        old = _version(held)
        for path, data in files.items():
            if data is not None and _is_rule(name, path, data, was=path in held):
                held[path] = data
            else:
                held.pop(path, None)
        new = _version(held)
        added = {path: data for path, data in files.items() if data is not None and path not in seen}
        seen.update(added)
        records = filter(None, (parse_record(added[path]) for path in entries(added, AMENDMENTS_FOLDER, name)))
        graves = entries(added, ARCHIVE_FOLDER, name)
        if graves or (old and not new):
            last = old[0] if old else ""
            yield from (_recorded(arrival, last, each) for each in records)
            stones = filter(None, (gravestone_of(added[path]) for path in graves))
            reasons = [Reason(each.retired_by, each.retired_because) for each in stones]
            yield Step("retired" if graves else "deleted", arrival, graves[-1] if graves else last, reasons)
            old = ()
        if new and not old:
            cell = parse_cell(*new) if _is_rule(name, *new, was=False) else Cell(id=name)
            yield Step(
                "born", arrival, new[0], [Reason(cell.owner, cell.rationale)] * bool(cell.owner or cell.rationale)
            )
        elif new and old and plain(old[1]) != plain(new[1]):
            reasons = [Reason(each.owner, each.rationale) for each in records]
            yield Step("amended", arrival, new[0], reasons, diff_of(new[0], old[1], new[1]))
        elif new and old:
            yield from [Step("moved", arrival, new[0])] * (old[0] != new[0])
            # A merge by rebasing can bring an edit and its record in two commits.
            yield from (_recorded(arrival, new[0], each)._replace(kind="recorded", diff="") for each in records)


def proposals_of(name: str, paths: Collection[str], dockets: Iterable[Docket]) -> list[Docket]:
    """`paths` are those that the rule has had. One that was never enacted is known by its file's name."""

    def is_about(path: str) -> bool:
        return path in paths or id_of(path) == name or (is_cell(path) and PurePosixPath(path).stem == name)

    def proposed(docket: Docket) -> Iterator[str]:
        for verdict in docket.verdicts:
            yield from verdict.proposal
            yield from (item.path for item in verdict.items if item.path and not item.rule)

    return sorted((each for each in dockets if any(map(is_about, proposed(each)))), key=lambda each: each.pull)


def _recorded(arrival: Arrival, path: str, record: Amendment) -> Step:
    return Step("amended", arrival, path, [Reason(record.owner, record.rationale)], record.diff)


def _version(held: Mapping[str, bytes]) -> tuple[str, bytes] | tuple[()]:
    return min(held.items(), key=lambda each: (each[0].startswith(INHERITED_FOLDER), each[0]), default=())


def _is_rule(name: str, path: str, data: bytes, *, was: bool) -> bool:
    """A file that becomes invalid stays the rule's. Most files are told apart without being parsed."""
    if not is_cell(path) or not (was or name in path or name.encode() in data):
        return False
    try:
        return parse_cell(path, data).id == name
    except CellError:
        return was
