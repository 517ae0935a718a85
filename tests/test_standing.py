"""Properties of the standing, over any run of commands by anyone."""

from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from soma_action.arbiter.ballots import Clerk, Speech
from soma_action.arbiter.docket import Docket
from soma_action.arbiter.standing import standing_of
from soma_action.model.ledger import Item, Judged, Seen
from soma_action.model.votes import Command, Electorate

START = datetime(2027, 1, 1, tzinfo=UTC)
ROLES = {"ada": "admin", "bob": "write", "carol": "write", "dan": "write", "fay": "write", "eve": "none"}
KINDS = [("note", None), ("revise", None), ("block", None), ("block", "crash"), ("block", "failing test")]
ITEMS = [
    Item(id=f"{n:06}", digest=str(n), check="mutation", category="regression", level=level, path="a.py", lock=lock)
    for n, (level, lock) in enumerate(KINDS)
]
commands = st.builds(
    Command,
    verb=st.sampled_from(["ratify", "ratify", "dismiss", "dismiss", "override", "veto", "withdraw"]),
    ids=st.lists(st.sampled_from([item.id for item in ITEMS]), max_size=1).map(tuple),
)
talk = st.lists(st.tuples(st.sampled_from(list(ROLES)), commands), max_size=12)
situations = st.tuples(st.lists(st.sampled_from(ITEMS), unique=True), st.integers(1, 3), talk)


class People:
    role = staticmethod(ROLES.get)

    def writers(self):
        return {login for login, role in ROLES.items() if role != "none"}


def heard(items, quorum, said):
    about = {"pull": 7, "at": START, "job": 1, "head": "h", "branch": "main", "plan": "p"}
    verdict = Judged(
        base="b", change="c", run=1, attempt=1, started=START, items=tuple(items), authors=("carol",), **about
    )
    docket = Docket(7, [Seen(**about), verdict])
    speeches = [Speech(n, by, START + timedelta(minutes=1), (command,)) for n, (by, command) in enumerate(said)]
    docket.events += Clerk(docket, lambda _: Electorate(quorum), People(), 2).hear(speeches)
    assert Clerk(docket, lambda _: Electorate(quorum), People(), 3).hear(speeches) == []
    return docket


def standing(docket, quorum):
    return standing_of(docket, docket.current, lambda _: Electorate(quorum), START)


@given(situations, st.randoms())
def test_the_order_of_recording_plays_no_part(situation, chance):
    docket = heard(*situation)
    assert standing(Docket(7, chance.sample(docket.events, len(docket.events))), situation[1]) == standing(
        docket, situation[1]
    )


@given(situations)
def test_nothing_is_cleared_but_by_those_who_may_clear_it(situation):
    _, quorum, said = situation
    result = standing(heard(*situation), quorum)

    def who(*verbs):
        return {by for by, command in said if command.verb in verbs} - {"carol", "eve"}

    for item in (tally.item for tally in result.cleared):
        assert item.lock != "failing test"
        if item.lock:
            assert "ada" in who("override")
        else:
            assert len(who("ratify", "dismiss") if item.level == "revise" else who("dismiss")) >= quorum
    assert (result.state == "PASS") == (not result.open and not result.vetoes)


@given(situations)
def test_a_strangers_commands_change_nothing(situation):
    items, quorum, said = situation
    others = [(by, command) for by, command in said if by != "eve"]
    assert standing(heard(*situation), quorum).state == standing(heard(items, quorum, others), quorum).state
