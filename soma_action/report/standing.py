"""Where a pull request stands, in words. All of it is plain text, in which `backticks` mark code."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from soma_action.model.ledger import Item, Vote
from soma_action.model.votes import Electorate, Standing, State, Tally, Window
from soma_action.report.wording import checks_of, count

_MOST_NAMES, _MOST_LINES = 5, 10
_LAPSES = {
    "code": "the code that it was about has changed since `{head}`",
    "author": "they have since committed to this pull request",
    "voters": "the base's settings no longer let them vote on it",
}


class Overview(NamedTuple):
    """What the comment says besides the report."""

    state: State
    title: str
    lines: tuple[str, ...]
    cleared: tuple[tuple[Item, str], ...]
    needs: tuple[str, ...]


def overview(standing: Standing, *, is_current: bool) -> Overview:
    lines = [*remarks(standing)]
    state, title = standing.state, str(standing.state)
    if standing.state == "PASS" and (how := _how_cleared(standing, "`")):
        title = how
    elif standing.state == "pending" and standing.window:
        title = "open to objection"
    if not is_current and standing.verdict:
        lines.insert(0, "The commit, the base or the description has changed. What follows is the verdict from before.")
        state, title = (state, title) if standing.vetoes else ("pending", "checking again")
    cleared = tuple((each.item, clearance(each)) for each in standing.cleared)
    return Overview(state, title, tuple(lines), cleared, tuple(needs(standing)) if is_current else ())


def headline(standing: Standing) -> str:
    """Return the one line of the status."""
    if standing.vetoes:
        return f"BLOCK: vetoed by {names([veto.by for veto in standing.vetoes], '')}."
    if not standing.verdict:
        return "Waiting for the verify workflow. If it is not running, re-run it."
    if standing.state == "no verdict":
        return f"No verdict. {standing.verdict.problem}"
    if standing.state == "pending" and standing.window:
        return f"Open to objection until {_ending(standing.window)}: {_how_cleared(standing, '')}."
    if standing.state != "PASS":
        items = [each.item for each in standing.open]
        return f"{standing.state}: {count(items, 'finding')} to act on ({checks_of(items)})."
    how = _how_cleared(standing, "")
    return f"{how[0].upper()}{how[1:]}." if how else "PASS: nothing to revise in what was measured."


def remarks(standing: Standing) -> Iterator[str]:
    """Say what holds the pull request besides its findings, and which votes have lapsed."""
    for veto in standing.vetoes[:_MOST_LINES]:
        yield f"`{veto.by}` has vetoed this pull request, until they or an admin `/soma withdraw`: {veto.reason}"
    if standing.window:
        yield f"This proposal cannot pass until {_ending(standing.window)}. Anyone can `/soma object reason`."
    for objection in standing.objections[-_MOST_LINES:]:
        yield f"`{objection.by}` objects: {objection.reason}"
    lapsed: dict[tuple[str, str], list[str]] = {}
    for lapse in standing.lapses:
        cause = _LAPSES[lapse.cause].format(head=lapse.vote.head[:7])
        lapsed.setdefault((lapse.vote.by, cause), []).append(lapse.item.id)
    for (by, cause), ids in list(lapsed.items())[:_MOST_LINES]:
        yield f"The vote of `{by}` on {names(ids)} has lapsed: {cause}."


def needs(standing: Standing) -> Iterator[str]:
    """Say who can clear each of the open findings."""
    groups: dict[str, list[str]] = {}
    for tally in standing.open:
        groups.setdefault(way_out(tally, standing), []).append(tally.item.id)
    for way, ids in list(groups.items())[:_MOST_LINES]:
        yield f"{names(ids)}: {way}"


def way_out(tally: Tally, standing: Standing) -> str:
    item = tally.item
    if item.lock in ("failing test", "inconsistency"):
        return f"no vote clears {'a failing test' if item.lock == 'failing test' else 'a fault in a proposal'}."
    if item.lock:
        return "no vote clears this, but an admin can `/soma override reason`."
    command = "`/soma ratify`" if item.level == "revise" else "if it is false, `/soma dismiss ID reason`"
    voted = sorted({vote.by for vote in tally.votes})
    barred = {*(standing.verdict.authors if standing.verdict else ()), *voted}
    wanted = " and ".join(f"{number} of {_voters(electorate, barred)}" for number, electorate in tally.missing)
    return f"{command} from {wanted or 'a voter'}.{f' So far: {names(voted)}.' if voted else ''}"


def clearance(tally: Tally) -> str:
    reasons = " ".join(dict.fromkeys(vote.reason for vote in tally.votes[:_MOST_NAMES] if vote.reason))
    return f"{tally.result} by {_who(tally.votes, '`')}{f': {reasons}' if reasons else ''}"


def names(words: Sequence[str], mark: str = "`") -> str:
    shown = [f"{mark}{word}{mark}" for word in words[:_MOST_NAMES]]
    shown += [f"{len(words) - _MOST_NAMES:,} more"] if len(words) > _MOST_NAMES else []
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def _ending(window: Window) -> str:
    voters = f", or {count(range(window.comments), 'more voter')} commenting" if window.comments else ""
    return f"{window.until:%Y-%m-%d %H:%M} UTC{voters}"


def _how_cleared(standing: Standing, mark: str) -> str:
    parts = []
    for result in ("overridden", "ratified", "dismissed"):
        tallies = [each for each in standing.tallies if each.result == result and each.item.level != "note"]
        if tallies:
            what = f"{count(tallies, 'finding')} " * (result == "dismissed")
            parts.append(f"{what}{result} by {_who((vote for each in tallies for vote in each.votes), mark)}")
    return "; ".join(parts)


def _who(votes: Iterable[Vote], mark: str) -> str:
    def capacity(vote: Vote) -> str:
        return " (admin)" if vote.choice == "override" else " (admin, for lack of other voters)" * bool(vote.awaits)

    return names(list(dict.fromkeys(f"{mark}{vote.by}{mark}{capacity(vote)}" for vote in votes)), "")


def _voters(electorate: Electorate, barred: set[str]) -> str:
    if electorate.voters is None:
        return "those with write permission" + (f", other than {names(sorted(barred))}" if barred else "")
    return names(sorted(electorate.voters - barred)) or "the admins, since no other voter is left"
