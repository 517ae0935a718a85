"""Scores and lifecycles from the ledger's events, up to a simulated year of pull requests."""

import random
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from soma_action.arbiter.docket import dockets
from soma_action.model.ledger import Closed, Dismissals, Item, Judged, Vote
from soma_action.model.rules import Cell, Falsifier, RuleCheck
from soma_action.rules.lifecycle import Score, in_force, vitals_of
from soma_action.rules.record import SUPPRESSED, VIOLATED, Record
from soma_action.rules.store import version_of

START = datetime(2027, 1, 1, tzinfo=UTC)
RULE = Cell(id="r", check=RuleCheck(regex=("x",)))
FATES = ["kept", "mended", "dismissed", "ratified", "abandoned", "suppressed", "confirmed", "silenced"]


def pull(number, day, fates):
    """Return the events of one pull request of three pushes. `fates` pairs each cell in scope with what befalls it."""
    about = {"pull": number, "at": START + timedelta(days=day), "job": 1}

    def verdict(push):
        items, rules = [], {cell.id: version_of(cell) for cell, fate in fates if (fate, push) != ("silenced", 3)}
        for cell, fate in fates:
            if fate != "kept" and not (push == 3 and fate in ("mended", "abandoned", "silenced")):
                category = SUPPRESSED if (fate, push) == ("suppressed", 3) else VIOLATED
                where = {"id": cell.id + category, "digest": f"{cell.id}{push}", "rule": cell.id}
                items.append(Item(check="rules", category=category, level="revise", **where))
        run = {
            "branch": "main",
            "plan": "",
            "base": "",
            "change": "",
            "run": push,
            "attempt": 1,
            "started": about["at"],
        }
        silenced = tuple(cell.id for cell, _ in fates if cell.id not in rules)
        return Judged(head=str(push), items=tuple(items), rules=rules, silenced=silenced, **run, **about)

    def digests(wanted):
        return tuple(f"{cell.id}3" for cell, fate in fates if fate == wanted)

    return [
        *map(verdict, (1, 2, 3)),
        Dismissals(digests=digests("dismissed"), **about),
        Vote(by="bob", comment=1, choice="confirm", head="3", run=(3, 1), digests=digests("confirmed"), **about),
        Closed(head="3", merged=all(fate != "abandoned" for _, fate in fates), **about),
    ]


def record_of(fates, cell=RULE):
    return Record(dockets(event for n, fate in enumerate(fates) for event in pull(n, n, [(cell, fate)])).values())


def vitals(fates, cell=RULE, later=0):
    return vitals_of(cell, record_of(fates, cell), START + timedelta(days=len(fates) - 1 + later))


@given(st.lists(st.sampled_from(FATES), max_size=12))
def test_each_pull_request_counts_once_by_what_became_of_its_finding(fates):
    fired, true = len(fates) - fates.count("kept"), fates.count("mended") + fates.count("confirmed")
    found = vitals(fates, replace(RULE, impact_weight=2))
    assert found.score == Score(len(fates), fired, fired, true, fates.count("dismissed"))
    assert found.fitness == pytest.approx(2 * (true + 1) / (fired + 2))
    assert found.score.adherence == (pytest.approx(1 - fired / len(fates)) if fates else None)


@given(st.lists(st.sampled_from(FATES), max_size=12), st.integers(0, 999))
def test_a_wall_only_warns_and_nothing_steps_up_by_itself(fates, later):
    wall = vitals(fates, replace(RULE, type="wall", expiry_days=1, falsification=Falsifier(clean_changes=1)), later)
    assert (wall.stage, wall.enforcement, wall.confidence) == ("active", "gate", 1)
    assert vitals(fates, later=later).enforcement in ("advisory", None)


@pytest.mark.parametrize(
    ("true", "false", "neither", "declared", "enforced", "earned"),
    [
        (0, 4, 0, "gate", "gate", None),
        (2, 3, 0, "gate", None, None),
        (3, 3, 0, "gate", "advisory", None),
        (8, 2, 0, "gate", "mechanical", None),
        (0, 0, 30, "mechanical", "mechanical", None),
        (19, 0, 0, "advisory", "advisory", None),
        (18, 0, 2, "advisory", "advisory", "mechanical"),
        (17, 0, 3, "advisory", "advisory", None),
        (49, 0, 1, "mechanical", "mechanical", "gate"),
        (48, 0, 2, "mechanical", "mechanical", None),
    ],
)
def test_evidence_kills_a_rule_steps_it_down_or_earns_a_proposal(true, false, neither, declared, enforced, earned):
    found = vitals(
        ["mended"] * true + ["dismissed"] * false + ["ratified"] * neither, replace(RULE, enforcement=declared)
    )
    assert (found.enforcement, found.earned, found.stage) == (enforced, earned, "active" if enforced else "dead")


@pytest.mark.parametrize(
    ("terms", "fates", "later", "stage"),
    [
        ({}, ["kept"] * 99, 29, "active"),
        ({"expiry_days": 5, "expiry_sessions": 1}, ["kept"], 29, "active"),
        ({"expiry_days": 60}, ["kept"], 59, "dormant"),
        ({"expiry_days": 60}, ["kept"], 60, "expired"),
        ({"falsification": Falsifier(clean_changes=3)}, ["kept", "kept", "mended", "kept", "kept"], 0, "active"),
        ({"falsification": Falsifier(clean_changes=3)}, ["mended", "kept", "kept", "kept"], 0, "falsified"),
        ({"falsification": Falsifier(first_push_passes=2)}, ["mended", "kept", "kept"], 0, "falsified"),
        ({"falsification": "No violation in 9 days."}, ["mended", "kept"], 7, "active"),
        ({"falsification": "No violation in 9 days."}, ["mended", "kept"], 8, "falsified"),
    ],
)
def test_time_and_a_rules_own_terms_put_it_up_for_retirement(terms, fates, later, stage):
    assert vitals(fates, replace(RULE, **terms), later).stage == stage


def test_an_amended_rule_starts_anew_and_a_reworded_one_does_not():
    record = record_of(["dismissed"] * 5)
    amended, reworded = replace(RULE, target_paths=("src/",)), replace(RULE, hypothesis="Other words.")
    assert [in_force(cell, record.of_rule(cell)) for cell in (amended, reworded)] == ["advisory", None]


USEFUL, NOISY, FORGOTTEN, OBEYED = (replace(RULE, id=name) for name in ("useful", "noisy", "forgotten", "obeyed"))
FORGOTTEN, WALL = replace(FORGOTTEN, expiry_sessions=90), replace(RULE, id="wall", type="wall", expiry_days=30)


def a_year():
    """Yield each day's record. A pull request comes daily, and a rule fires on it only while the record lets it."""
    chance, events, record = random.Random(7), [], Record()
    for day in range(365):
        wishes = [
            (USEFUL, chance.choices(["kept", "mended", "ratified"], [70, 29.5, 0.5])[0]),
            (NOISY, chance.choices(["kept", "mended", "dismissed"], [85, 3, 12])[0]),
            (OBEYED, "kept"),
            *[(FORGOTTEN, "kept")] * (day < 60),
            *[(WALL, "dismissed")] * (day < 10),
        ]
        events += pull(day, day, [(cell, fate) for cell, fate in wishes if in_force(cell, record.of_rule(cell))])
        record = Record(dockets(events).values()) if day % 7 == 0 else record
        yield START + timedelta(days=day), record


def test_a_year_shows_promotion_decay_death_and_a_surviving_wall():
    days = list(a_year())

    def story(cell, field):
        return list(dict.fromkeys(getattr(vitals_of(cell, record, now), field) for now, record in days))

    now, record = days[-1]
    assert (story(USEFUL, "earned"), story(USEFUL, "enforcement")) == ([None, "mechanical", "gate"], ["advisory"])
    assert (story(NOISY, "stage"), record.of_rule(NOISY)[-1].at < now - timedelta(days=200)) == (
        ["active", "dead"],
        True,
    )
    assert story(FORGOTTEN, "stage") == ["active", "dormant", "expired"]
    assert [vitals_of(FORGOTTEN, record, START + timedelta(days=59 + n)).confidence for n in (0, 30, 60)] == [
        1,
        0.5,
        0.25,
    ]
    assert (story(OBEYED, "stage"), story(WALL, "stage"), story(WALL, "enforcement")) == (
        ["active"],
        ["active"],
        ["gate"],
    )
    assert len(vitals_of(WALL, record, now).remarks) == 2
