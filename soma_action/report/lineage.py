"""A prepared proposal, the rules at a time and one rule's lineage, for a terminal."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime

from soma_action.arbiter.docket import Docket
from soma_action.model.ledger import Closed, Objection, Said, Veto, Vote, Withdrawal
from soma_action.model.rules import INHERITED_FOLDER, Cell, Enforcement
from soma_action.report.text import one_line, printable
from soma_action.report.wording import count
from soma_action.rules.ancestry import Arrival, Standing, Step
from soma_action.rules.lineage import Fault, paths_of, tools_of

_NEXT = "Next: run `soma rules check`, commit .soma/ on a branch, and open a pull request for others to ratify."


def prepared(said: Sequence[str], cells: Sequence[Cell], faults: Sequence[Fault] = ()) -> str:
    paths, tools = (", ".join(each) or "none" for each in (paths_of(*cells), tools_of(*cells)))
    left = [f"Still to mend: {path}: {message} {fix}" for path, message, fix in faults]
    return _text([*said, f"Affected paths: {paths}", f"Affected tools: {tools}", *left, _NEXT])


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def standing_text(standing: Standing) -> str:
    rows = [(cell.id, cell.type, level, _remark(cell, level)) for cell, level in standing.rules if level]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [f"In force at {stamp(standing.at)}: {count(rows, 'rule')}."]
    if arrival := standing.arrival:
        lines.append(f"The default branch was at {arrival.commit[:10]}, since {stamp(arrival.at)}.")
    lines += [""] * bool(rows)
    lines += ["  ".join(text.ljust(width) for text, width in zip(row, widths, strict=True)).rstrip() for row in rows]
    dead = [cell.id for cell, level in standing.rules if not level]
    notes = [*[f"Dead, and so not in force: {', '.join(dead)}."] * bool(dead), *standing.notes]
    return _text([*lines, *[""] * bool(notes), *notes])


def standing_json(standing: Standing) -> str:
    rules = [
        {"id": cell.id, "path": cell.path, "type": cell.type, "enforcement": level, "declared": cell.enforcement}
        for cell, level in standing.rules
        if level
    ]
    about = {"at": stamp(standing.at), "commit": standing.arrival.commit if standing.arrival else None}
    dead = [cell.id for cell, level in standing.rules if not level]
    return json.dumps(about | {"rules": rules, "dead": dead, "notes": standing.notes}) + "\n"


def log_text(steps: Sequence[Step], pulls: Sequence[Docket], notes: Sequence[str]) -> str:
    parts = [*([*_step(each)] for each in steps), *([*_pull(each)] for each in pulls), notes]
    return "\n".join(_text(part) for part in parts if part)


def _remark(cell: Cell, level: Enforcement) -> str:
    return f"stepped down from {cell.enforcement}" if level != cell.enforcement and not cell.is_wall else ""


def _step(step: Step) -> Iterator[str]:
    arrival = step.arrival
    yield f"{stamp(arrival.at)}  {step.kind}  {step.path}  ({arrival.commit[:10]}{_ratification(arrival)})"
    for by, text in step.reasons:
        yield from (f"  {line}".rstrip() for line in ": ".join(filter(None, (by, text))).split("\n"))
    if step.kind in ("amended", "deleted") and not step.reasons and not step.path.startswith(INHERITED_FOLDER):
        yield "  It came with no record."
    yield from (f"    {line}".rstrip() for line in step.diff.split("\n")[2:-1])


def _ratification(arrival: Arrival) -> str:
    if not (enactment := arrival.enactment):
        return ", not in the ledger"
    pull = f" in #{enactment.pull}" * bool(enactment.pull)
    return f", {'ratified' if enactment.ratified else 'arrived without ratification'}{pull}"


def _pull(docket: Docket) -> Iterator[str]:
    state = docket.state
    yield f"#{docket.pull}, {('merged' if state.merged else 'closed') if isinstance(state, Closed) else 'open'}"
    for each in docket.said:
        if deed := _deed(each):
            yield f"  {stamp(each.at)}  {each.by} {deed}{f': {one_line(each.reason)}' if each.reason else ''}"


def _deed(said: Said) -> str | None:
    match said:
        case Vote():
            return f"voted to {said.choice}"
        case Veto():
            return "vetoed"
        case Objection():
            return "objected"
        case Withdrawal():
            deeds = [*(f"lifted the veto of {by}" for by in said.vetoes), *["took back their votes"] * said.votes]
            return " and ".join(deeds)
    return None


def _text(lines: Iterable[str]) -> str:
    return "".join(f"{printable(line)}\n" for line in lines)
