"""Properties of the ledger's format."""

from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from soma_action.analysis.chain import Chain
from soma_action.model.ledger import Closed, Veto, Vote

STAMP = {"pull": st.integers(1, 3), "at": st.just(datetime(2027, 1, 1, tzinfo=UTC)), "job": st.integers(1, 9)}
SAID = STAMP | {"by": st.text(max_size=3), "comment": st.integers(1, 9), "reason": st.text(max_size=9)}
ONE_VOTE = {"choice": st.just("ratify"), "head": st.just("a"), "run": st.just((1, 1)), "digests": st.just(("d",))}
events = st.lists(
    st.builds(Closed, head=st.just("a"), merged=st.booleans(), **STAMP)
    | st.builds(Veto, **SAID)
    | st.builds(Vote, awaits=st.sampled_from([{}, {"1 of *": ()}]), **ONE_VOTE, **SAID),
    min_size=1,
    max_size=6,
)


def read(data):
    chain = Chain()
    chain.read(data)
    return chain


@given(st.lists(events, max_size=4))
def test_what_is_appended_reads_back_and_every_checkpoint_holds(batches):
    chain, data, checkpoints = Chain(), b"", []
    for batch in batches:
        data += (more := chain.continuation(batch))
        chain.read(more)
        checkpoints.insert(0, chain.end)
    assert read(data).events == [event for batch in batches for event in batch]
    assert read(data).damage(checkpoints) is None


@given(events, st.data())
def test_no_edit_of_the_bytes_escapes_the_last_checkpoint(written, draw):
    data = Chain().continuation(written)
    start = draw.draw(st.integers(0, len(data) - 1))
    end = draw.draw(st.sampled_from([start, start + 1, len(data)]))
    edited = data[:start] + draw.draw(st.binary(max_size=2)) + data[end:]
    assert (read(edited).damage([read(data).end]) is None) == (edited == data)


@given(events, events)
def test_a_well_made_chain_of_other_events_is_caught_by_the_checkpoint(written, forged):
    checkpoint = read(Chain().continuation(written)).end
    assert (read(Chain().continuation(forged)).damage([checkpoint]) is None) == (forged[: len(written)] == written)


@given(st.lists(st.sampled_from([*b'{"v":1,"n":1,"prev":"x","event":[{}]}\n\xff'.split(b","), b",", b"[" * 5000])))
def test_any_bytes_are_damage_and_no_crash(pieces):
    assert bool(read(data := b"".join(pieces)).damage([])) == bool(data)
