"""`soma rules at` and `log`, from the default branch and the ledger as this clone last fetched them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time
from pathlib import Path

from soma_action.app.scorecard import fetched_events
from soma_action.arbiter.docket import dockets
from soma_action.model.errors import UserError
from soma_action.model.ledger import Enactment
from soma_action.report import lineage
from soma_action.rules.ancestry import Arrival, Standing, arrivals, proposals_of, steps_of
from soma_action.rules.lifecycle import in_force
from soma_action.rules.record import Record
from soma_action.rules.store import Store, store_of
from soma_action.system.git import Git
from soma_action.system.repository import REGULAR_MODES, default_branch, policy_at

_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d([.,]\d+)?)? ?(Z|[+-]\d\d(:?[0-5]\d)?)?)?", re.ASCII)
_MAIN_LINE = ("log", "--first-parent", "--reverse", "--no-show-signature", "--no-notes")
_DEEPEN = "Run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`."


def rules_at(root: Path, when: str, *, as_json: bool, base: str | None = None) -> str:
    moment = moment_of(when)
    standing = _Past(root, base).standing(moment)
    return lineage.standing_json(standing) if as_json else lineage.standing_text(standing)


def rule_log(root: Path, name: str, base: str | None = None) -> str:
    past = _Past(root, base)
    steps = [*steps_of(name, past.changes())]
    pulls = proposals_of(name, {each.path for each in steps}, dockets(past.events).values())
    if not (steps or pulls):
        problem = f"This clone knows of no rule `{name}` on {past.branch}, and of no proposal for one."
        raise UserError(problem, _DEEPEN if past.is_cut else "Check its spelling, or run `git fetch`.")
    cut = f"This clone is shallow, so what came before {past.line[0].commit[:10]} is missing. {_DEEPEN}"
    return lineage.log_text(steps, pulls, [*past.notes(None), *[cut] * past.is_cut])


def moment_of(text: str) -> datetime | None:
    """Return None for `now`, which takes in all that has been fetched, whatever this machine's clock says."""
    if (spelt := text.strip().upper()) == "NOW":
        return None
    if found := _TIME.fullmatch(spelt):
        with suppress(ValueError, OverflowError):
            if not found[1]:
                return datetime.combine(date.fromisoformat(spelt), time.max, UTC)
            moment = datetime.fromisoformat(f"{spelt[:10]}T{spelt[11:].replace(' ', '')}")
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    remedy = "Write it as 2027-01-31, 2027-01-31T09:30, 2027-01-31T09:30:00+01:00 or `now`."
    raise UserError(f"`{text}` is no time, or could be two.", remedy)


class _Past:
    def __init__(self, root: Path, base: str | None) -> None:
        self._git = git = Git(root)
        self.branch = base or default_branch(git)
        if not (tip := git.commit(self.branch) or git.commit(f"origin/{self.branch}")):
            raise UserError(f"`{self.branch}` is no branch of this repository.", "Check its spelling, or fetch it.")
        self.events, self._damage = fetched_events(root)
        rows = (row.split() for row in git.text(*_MAIN_LINE, "--format=%H %ct", tip, "--").split("\n"))
        self.line = arrivals([(row[0], datetime.fromtimestamp(int(row[1]), UTC)) for row in rows], self.events)
        # The log hides the parents that a shallow clone lacks. The commit itself still names them.
        self.is_cut = b"\nparent " in git.run("cat-file", "commit", self.line[0].commit).partition(b"\n\n")[0]

    def standing(self, moment: datetime | None) -> Standing:
        arrival = next((each for each in reversed(self.line) if not moment or each.at <= moment), None)
        if not arrival and self.is_cut:
            start = lineage.stamp(self.line[0].at)
            raise UserError(f"This clone is too shallow to tell: it has {self.branch} only from {start}.", _DEEPEN)
        store = store_of(policy_at(self._git, arrival.commit)) if arrival else Store()
        record = Record(dockets(each for each in self.events if not moment or each.at <= moment).values())
        rules = [(cell, in_force(cell, record.of_rule(cell))) for _, cell in sorted(store.cells.items())]
        notes = [f"Invalid, and so not in force: {fault.problem}" for fault in store.faults]
        return Standing(moment or datetime.now(UTC), arrival, rules, [*notes, *self.notes(moment)])

    def notes(self, moment: datetime | None) -> Iterator[str]:
        if self._damage:
            yield f"The ledger is damaged, and is left out: {self._damage}."
        known, start = {each.commit for each in self.line}, self.line[0].at
        for each in self.events:
            if isinstance(each, Enactment) and each.commit not in known and start < each.at <= (moment or each.at):
                yield f"The ledger has a change to the rules, {each.commit[:10]}, that {self.branch} lacks here."

    def changes(self) -> list[tuple[Arrival, dict[str, bytes | None]]]:
        """Return what each commit did under `.soma/`."""
        options = ["--diff-merges=first-parent", "--root", "--raw", "--no-abbrev", "--no-renames", "--no-follow", "-z"]
        output = self._git.text(*_MAIN_LINE, *options, "--format=%x01%H", self.line[-1].commit, "--", ".soma")
        commits: dict[str, dict[str, str]] = {}
        fields = iter(output.split("\0"))
        for field in fields:
            if field.startswith("\x01"):
                files = commits[field[1:].strip()] = {}
            elif field.strip():
                _, mode, _, blob, _ = field.split()
                files[next(fields)] = blob if mode in REGULAR_MODES else ""
        contents = self._git.blobs({blob for each in commits.values() for blob in each.values() if blob})
        return [
            (each, {path: contents.get(blob) for path, blob in commits[each.commit].items()})
            for each in self.line
            if each.commit in commits
        ]
