"""Where a pull request stands: a pure function of its verdict, its votes and who may vote."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import get_args

from soma_action.arbiter.docket import Docket
from soma_action.arbiter.window import open_window
from soma_action.model.ledger import Choice, Item, Judged, Objection, Vote
from soma_action.model.votes import Cause, Electorate, Electorates, Lapse, Standing, State, Tally


def standing_of(docket: Docket, verdict: Judged | None, voters: Electorates, now: datetime) -> Standing:
    vetoes = tuple(docket.vetoes)
    if not verdict:
        return Standing(pull=docket.pull, state="BLOCK" if vetoes else "pending", verdict=None, vetoes=vetoes)
    cast: dict[str, list[Vote]] = {}
    for vote in (vote for vote in docket.votes if vote.choice != "confirm"):
        for digest in vote.digests:
            cast.setdefault(digest, []).append(vote)
    tallies = tuple(_tally(item, cast.get(item.digest, []), verdict, voters) for item in verdict.items)
    left = [each.item for each in tallies if not each.result]
    state: State = "PASS"
    if vetoes:
        state = "BLOCK"
    elif verdict.problem and any(item.lock == "crash" for item in left):
        state = "no verdict"
    elif any(item.level != "note" for item in left):
        state = "BLOCK" if any(item.level == "block" for item in left) else "REVISE"
    window = open_window(docket, verdict, voters, now)
    objections = {each.by: each for each in docket.said if isinstance(each, Objection)}
    lapses = tuple(_lapses(docket, verdict, tallies, cast))
    return Standing(
        pull=docket.pull,
        state="pending" if window and state == "PASS" else state,
        verdict=verdict,
        tallies=tallies,
        vetoes=vetoes,
        lapses=lapses,
        window=window,
        objections=tuple(objections.values()),
    )


def worst(standings: Iterable[Standing]) -> Standing:
    return min(standings, key=lambda each: (get_args(State).index(each.state), each.pull))


def electorates_of(item: Item, verdict: Judged, voters: Electorates) -> list[Electorate]:
    return list(dict.fromkeys(map(voters, [item.path] if item.path else verdict.paths or [None])))


def can_clear(choice: Choice, item: Item) -> bool:
    if item.lock:
        return choice == "override" and item.lock in ("crash", "wall")
    return choice == "dismiss" or (choice == "ratify" and item.level == "revise")


def _tally(item: Item, votes: list[Vote], verdict: Judged, voters: Electorates) -> Tally:
    votes = [vote for vote in votes if can_clear(vote.choice, item)]
    if item.lock:
        return Tally(item=item, result="overridden" if votes else None, votes=tuple(votes))
    if not votes and item.level == "note":
        return Tally(item=item, result=None, votes=())
    electorates = electorates_of(item, verdict, voters)
    votes = [vote for vote in votes if any(_counts(vote, each, verdict) for each in electorates)]

    def missing(votes: list[Vote]) -> tuple[tuple[int, Electorate], ...]:
        return tuple((number, each) for each in electorates if (number := _shortfall(votes, each, verdict)))

    if not missing(dismissals := [vote for vote in votes if vote.choice == "dismiss"]):
        return Tally(item=item, result="dismissed", votes=tuple(dismissals))
    # Whoever thinks a finding false also accepts the change with it.
    return Tally(item=item, result=None if missing(votes) else "ratified", votes=tuple(votes), missing=missing(votes))


def _counts(vote: Vote, electorate: Electorate, verdict: Judged) -> bool:
    return electorate.key in vote.awaits or _is_ordinary(vote, electorate, verdict)


def _is_ordinary(vote: Vote, electorate: Electorate, verdict: Judged) -> bool:
    return vote.by not in verdict.authors and electorate.admits(vote.by, vote.teams)


def _shortfall(votes: list[Vote], electorate: Electorate, verdict: Judged) -> int:
    voted = {vote.by for vote in votes if _is_ordinary(vote, electorate, verdict)}
    everyone = {vote.by for vote in votes}
    awaited = [len(set(vote.awaits[electorate.key]) - everyone) for vote in votes if electorate.key in vote.awaits]
    return min([max(electorate.quorum - len(voted), 0), *awaited])


def _lapses(docket: Docket, verdict: Judged, tallies: Iterable[Tally], cast: dict[str, list[Vote]]) -> Iterator[Lapse]:
    earlier: dict[tuple[str, str], dict[str, None]] = {}
    for item in (item for each in docket.verdicts for item in each.items if item.digest in cast):
        earlier.setdefault((item.id, item.check), {})[item.digest] = None
    for tally in tallies:
        item = tally.item
        if tally.result or item.level == "note":
            continue
        votes = [(vote, digest) for digest in earlier.get((item.id, item.check), ()) for vote in cast[digest]]
        latest = {vote.by: (vote, digest) for vote, digest in sorted(votes, key=lambda pair: pair[0].order)}
        for vote, digest in latest.values():
            if all(vote.by != each.by for each in tally.votes):
                barred: Cause = "author" if vote.by in verdict.authors else "voters"
                yield Lapse(vote=vote, item=item, cause="code" if digest != item.digest else barred)
