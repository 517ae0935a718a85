"""Reading what a model or an agent answers."""

import json

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from soma_action.analysts import exchange
from soma_action.analysts.exchange import CATEGORIES, answer_schema, instructions, read_claims, read_predictions
from soma_action.arbiter import reconsider, with_findings
from soma_action.model.analysts import THE_CHANGE, Citation, Claim, Prediction
from soma_action.model.errors import UserError
from soma_action.model.views import Declaration, SpecView
from tests.reports import NOTE, report_of

VIEW = SpecView(plan="", paths=(), declarations=(Declaration(symbol=NOTE.symbol or "f", path="a.py"),), tests=())
SYMBOL = VIEW.declarations[0].symbol
RISK = {"category": "overflow", "severity": "high", "symbol": SYMBOL, "reason": "It grows."}
CLAIM = {"category": "overflow", "symbol": SYMBOL, "citations": [{"kind": "test", "name": "t"}]}
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=150)

ANYTHING = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from([*RISK, "kind", "name"]), inner),
    max_leaves=4,
)
ENTRY = st.fixed_dictionaries(
    {
        "category": st.sampled_from([*CATEGORIES, NOTE.category.upper()]),
        "severity": st.sampled_from(["Critical", "high", "low"]),
        "symbol": st.sampled_from([SYMBOL, THE_CHANGE, ""]),
        "reason": st.text(max_size=8).map(lambda text: text * 99 + "."),
        "citations": st.just([{"kind": "check", "name": "tests"}]),
        "author": st.just("built-in"),
    }
)
DAMAGE = st.dictionaries(st.sampled_from([*RISK, "citations"]), ANYTHING, max_size=1)
REPLIES = st.lists(st.builds(dict.__or__, ENTRY, DAMAGE), max_size=3).map(lambda each: json.dumps(each).encode())


def encoded(*entries):
    return json.dumps(entries).encode()


@SEEDED
@given(REPLIES, st.none() | st.tuples(st.integers(0, 300), st.binary(max_size=3)))
def test_any_reply_is_refused_or_is_a_models_bounded_word_that_cannot_block(reply, splice):
    if splice:
        reply = reply[: splice[0]] + splice[1] + reply[splice[0] + 2 :]
    try:
        claims = read_claims(reply)
    except UserError:
        claims = []
    try:
        predictions = read_predictions(reply, VIEW)
    except UserError:
        predictions = []
    assert all(each.author == "model" for each in [*predictions, *claims])
    assert all(0 < len(each.reason) <= exchange.LONGEST_REASON and each.reason.encode() for each in predictions)
    assert {each.symbol for each in predictions} <= {SYMBOL, THE_CHANGE}
    after = reconsider(with_findings(report_of(completed=("tests",)), [NOTE]), predictions, claims)
    assert (after.verdict != "BLOCK", NOTE in after.findings) == (True, True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_schemas_form_and_its_harmless_variations_are_read(encoding):
    for role, answer in (("spec", {"predictions": [RISK]}), ("code", {"claims": [CLAIM]})):
        jsonschema.validate(answer, answer_schema(role))
        assert all(word in instructions(role) for word in (THE_CHANGE, *CATEGORIES))
    risks = [RISK | {"severity": "HIGH"}, RISK | {"symbol": "unknown"}]
    read = read_predictions(json.dumps({"predictions": risks}).encode(encoding), VIEW)
    assert read == [Prediction(**RISK), Prediction(**RISK | {"symbol": THE_CHANGE})]
    expected = Claim(category="overflow", symbol=SYMBOL, citations=(Citation(kind="test", name="t"),))
    assert read_claims(json.dumps([CLAIM | {"category": "Overflow"}]).encode(encoding)) == [expected]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b" ", "it is empty"),
        (b"\xff\xff\xff", "not JSON"),
        pytest.param(b"[" * 100_000, "not JSON", id="deep"),
        pytest.param(b" " * 2**21, "larger than", id="large"),
        pytest.param(encoded(*[CLAIM] * 201), "more than 200 claims", id="many"),
        (b'{"predictions": []}', "no list of `claims`"),
        (encoded(CLAIM, 3), "claim 2 is not an object"),
        (encoded(CLAIM | {"category": "verifier_error"}), "unknown `category`"),
        (encoded(CLAIM | {"citations": [{"kind": "test"}]}), "citation 1 of claim 1 has no `name`"),
        (encoded(CLAIM | {"citations": [{}] * 11}), "more than 10 citations"),
        pytest.param(encoded(CLAIM | {"symbol": "f" * 1001}), "over 1,000 characters", id="long"),
    ],
)
def test_an_invalid_answer_is_refused_with_its_cause(data, words):
    with pytest.raises(UserError, match=words):
        read_claims(data)
