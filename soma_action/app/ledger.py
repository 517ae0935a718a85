"""The ledger: its branch, held against its checkpoints."""

import random
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime

from msgspec import structs

from soma_action.analysis.chain import Chain
from soma_action.arbiter.docket import Docket, dockets
from soma_action.github.checkpoints import read_checkpoints, write_checkpoint
from soma_action.github.client import BACKOFF, PAGE, Absent, Api
from soma_action.model.errors import UserError
from soma_action.model.ledger import Checkpoint, Event
from soma_action.system.ledger_branch import ANCHOR, Files, LedgerBranch, LedgerError, segment_name

_SEGMENT_BYTES = 2**19
_MOST_RACES, _MOST_REFUSALS = 100, 3
_MOST_SALVAGES = 10


class Damaged(UserError):
    def __init__(self, damage: str) -> None:
        super().__init__(f"The ledger is damaged: {damage}.", "Comment `/soma restore reason` on an open pull request.")


class Ledger:
    def __init__(self, branch: LedgerBranch, api: Api, web_url: str) -> None:
        self._branch, self._api, self._web_url = branch, api, web_url
        self.chain = Chain()
        self.tip: str | None = None
        self.checkpoints: list[Checkpoint] = []
        self.vouched_at: datetime | None = None
        self.signer: str | None = None
        self.dockets: dict[int, Docket] = {}
        self._segments: Files = {}
        self._read: list[tuple[str, int]] = []
        """Each blob in the chain, with the number of events before it."""
        self._unvouched: Checkpoint | None = None

    def docket(self, pull: int) -> Docket:
        return self.dockets.get(pull) or Docket(pull)

    def open(self, *, create: bool, checkpoints: int = PAGE) -> None:
        """Read and verify it all. Checkpoints are written after the branch, so they are read before it."""
        try:
            self._read_checkpoints(checkpoints)
        except Absent:  # no ledger was ever begun, or GitHub has dropped the commits of a deleted one
            if not (self._tip(create=create) or create):
                return
            self._read_checkpoints(checkpoints)
        self._load(self._tip(create=create))
        self._verify()

    def refresh(self) -> bool:
        """Read what other jobs have added, and say whether there was any."""
        if (tip := self._branch.tip()) == self.tip:
            return False
        known = self.chain.end
        self._load(tip)
        self._verify(known)
        return True

    def record(self, lacking: Callable[[], Sequence[Event]]) -> None:
        """Append what `lacking` returns. It is asked again after every race, and after a push whose fate is unknown."""
        refusals = 0
        for _ in range(_MOST_RACES):
            if not (events := lacking()):
                return
            commit = self._commit(self._segments, self.chain.continuation(events), [self.tip or ANCHOR])
            try:
                self._branch.push(commit, self.tip)
            except LedgerError:
                time.sleep(random.uniform(0, BACKOFF))
                if not self.refresh() and (refusals := refusals + 1) == _MOST_REFUSALS:
                    raise
                if not self._has(events):
                    continue
            else:
                self._load(commit)
            self._unvouched = structs.replace(self.chain.end, commit=self.tip)
            return
        raise UserError("Other jobs kept writing to the ledger.", "Re-run this job.")

    def vouch(self, *, restored: bool = False) -> None:
        """Leave a checkpoint for what this job has recorded."""
        if self._unvouched:
            checkpoint, self._unvouched = structs.replace(self._unvouched, restored=restored), None
            self.signer = write_checkpoint(self._api, ANCHOR, checkpoint, self._web_url)
            self.checkpoints.insert(0, checkpoint)

    def restore(self, closing: Callable[[str, int], Sequence[Event]]) -> None:
        """Put back the history that most checkpoints vouch for, on top of the damaged commit.

        `closing` is given that commit and the number of events lost, and returns the events that record this.
        """
        damaged, checkpoints = self.tip or ANCHOR, self.chain.in_force(self.checkpoints)
        versions = {}
        for commit in dict.fromkeys([damaged, *(each.commit for each in checkpoints[:_MOST_SALVAGES] if each.commit)]):
            with suppress(LedgerError):
                self._load(commit)
                held = [each.count for each in checkpoints if self.chain.holds(each)]
                versions[commit] = len(held), min(max(held, default=0), len(self.chain.events))
        self._load(best := max(versions, key=lambda commit: versions[commit]))
        kept = versions[best][1]
        lines = b"".join(self._branch.segments(best)).split(b"\n")[:kept]
        self.chain.rewind(kept)
        lost = max((each.count for each in checkpoints), default=0) - kept
        data = b"".join(line + b"\n" for line in lines) + self.chain.continuation(closing(damaged, lost))
        self._load(None)
        # The anchor, too, since the damaged commit may be of a history that lacks it.
        commit = self._commit({}, data, list(dict.fromkeys([damaged, self._branch.anchor()])))
        self._branch.push(commit, damaged)
        self._load(commit)
        self._unvouched = structs.replace(self.chain.end, commit=commit)
        self.vouch(restored=True)

    def _tip(self, *, create: bool) -> str | None:
        refusals = 0
        while not (tip := self._branch.tip()) and create:
            try:
                self._branch.push(self._branch.anchor(), None)
            except LedgerError:  # another job may have been first
                if (refusals := refusals + 1) == _MOST_REFUSALS:
                    raise
                time.sleep(BACKOFF)
            else:
                return ANCHOR
        return tip

    def _read_checkpoints(self, most: int) -> None:
        self.checkpoints, self.vouched_at = read_checkpoints(self._api, ANCHOR, most)

    def _verify(self, *known: Checkpoint) -> None:
        if self.chain.damage([*self.checkpoints, *known]):
            # The server's copies can lag, and another job can be in the middle of restoring.
            time.sleep(BACKOFF)
            self._read_checkpoints(max(len(self.checkpoints), PAGE))
            self._load(self._branch.tip())
            if damage := self.chain.damage([*self.checkpoints, *known]):
                raise Damaged(damage)

    def _load(self, commit: str | None) -> None:
        """Only the segments from the first that differs are read again."""
        self._segments = self._branch.fetch(commit) if commit else {}
        self.tip, blobs = commit, list(self._segments.values())
        same = 0
        while same < min(len(blobs), len(self._read)) - 1 and blobs[same] == self._read[same][0]:
            same += 1
        if self.chain.is_broken:
            same = 0
        self.chain.rewind(self._read[same][1] if same else 0)
        del self._read[same:]
        contents = self._branch.read(blobs[same:])
        for blob in blobs[same:]:
            self._read.append((blob, len(self.chain.digests)))
            self.chain.read(contents[blob])
        self.dockets = dockets(self.chain.events)

    def _has(self, events: Sequence[Event]) -> bool:
        return all(event in self.docket(event.pull).events for event in events)

    def _commit(self, segments: Files, data: bytes, parents: list[str]) -> str:
        """Add lines to the last segment, and begin another once that is full."""
        segments, count = dict(segments), len(self.chain.digests)
        name, last = next(reversed(segments.items()), (segment_name(1), None))
        content = bytearray(self._branch.read([last])[last] if last else b"")
        for line in data.splitlines(keepends=True):
            if len(content) >= _SEGMENT_BYTES:
                segments[name] = self._branch.store(bytes(content))
                name, content = segment_name(count + 1), bytearray()
            content += line
            count += 1
        segments[name] = self._branch.store(bytes(content))
        return self._branch.commit(parents, segments, f"Record up to event {count}", int(self._api.now().timestamp()))
