"""The ledger's format: JSON Lines, in which each line holds the SHA-256 of the line before it."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress

import msgspec
from msgspec import Raw, Struct

from soma_action.model.errors import UserError
from soma_action.model.ledger import Checkpoint, Event, Restoration

VERSION = 1
_START = "0" * 64


class _Line(Struct):
    v: int
    n: int
    prev: str
    event: Raw


_LINE, _EVENT = msgspec.json.Decoder(_Line), msgspec.json.Decoder(Event)


class Chain:
    """The lines that have been read, up to the first break."""

    def __init__(self) -> None:
        self.digests: list[str] = []
        self.events: list[Event] = []
        """Shorter than `digests` if a well-chained line is of a format that we do not know."""
        self.is_broken = False

    def read(self, data: bytes) -> None:
        *lines, unfinished = data.split(b"\n")
        for text in lines:
            if self.is_broken or not (line := self._linked(text)):
                self.is_broken = True
                return
            if line.v == VERSION and len(self.events) == len(self.digests):
                with suppress(ValueError, msgspec.DecodeError):
                    self.events.append(_EVENT.decode(line.event))
            self.digests.append(hashlib.sha256(text).hexdigest())
        self.is_broken |= bool(unfinished)

    def rewind(self, count: int) -> None:
        del self.digests[count:], self.events[count:]
        self.is_broken = False

    def continuation(self, events: Iterable[Event]) -> bytes:
        """Return the lines that would add these events."""
        lines, previous = [], self.end.digest
        for number, event in enumerate(events, len(self.digests) + 1):
            lines.append(msgspec.json.encode(_Line(VERSION, number, previous, Raw(msgspec.json.encode(event)))))
            previous = hashlib.sha256(lines[-1]).hexdigest()
        return b"".join(line + b"\n" for line in lines)

    @property
    def end(self) -> Checkpoint:
        return Checkpoint(count=len(self.digests), digest=self.digests[-1] if self.digests else _START)

    def holds(self, checkpoint: Checkpoint) -> bool:
        return not checkpoint.count or self.digests[checkpoint.count - 1 : checkpoint.count] == [checkpoint.digest]

    def in_force(self, checkpoints: Sequence[Checkpoint]) -> Sequence[Checkpoint]:
        """Of checkpoints, newest first, drop those from before the last restoration."""
        for index, each in enumerate(checkpoints):
            last = self.events[each.count - 1 : each.count]
            if each.restored and self.holds(each) and any(isinstance(event, Restoration) for event in last):
                return checkpoints[: index + 1]
        return checkpoints

    def damage(self, checkpoints: Sequence[Checkpoint]) -> str | None:
        """Say what is wrong, or return None. Raise if it is whole, but a later Soma wrote it."""
        count, checkpoints = len(self.digests), self.in_force(checkpoints)
        if self.is_broken:
            return f"line {count + 1:,} does not follow from the line before it"
        if broken := min((each.count for each in checkpoints if not self.holds(each)), default=0):
            if broken > count:
                return f"it ends at event {count:,}, but has had {max(each.count for each in checkpoints):,}"
            return f"an event up to number {broken:,} differs from its checkpoint"
        if len(self.events) == count:
            return None
        if any(each.count > len(self.events) for each in checkpoints):
            raise UserError("The ledger was written by a later version of Soma.", "Upgrade Soma.")
        return f"line {len(self.events) + 1:,} is no event"

    def _linked(self, text: bytes) -> _Line | None:
        try:
            line = _LINE.decode(text)
        except ValueError, msgspec.DecodeError, RecursionError:
            return None
        previous = self.digests[-1] if self.digests else _START
        return line if (line.n, line.prev) == (len(self.digests) + 1, previous) else None
