"""The Arbiter's laws, on evidence of every shape."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from soma_action.arbiter import arbitrate, reconsider
from soma_action.arbiter.shards import merge, rest_of
from soma_action.model.analysts import Citation, Claim, Prediction
from soma_action.model.evidence import Crash, Evidence, Mutant, Outcome
from soma_action.model.findings import Finding, Unmeasured
from soma_action.report import json_format
from tests.reports import BASE, HEAD, SURVIVOR

RANK = ["PASS", "REVISE", "BLOCK"].index
LEVEL = ["note", "revise", "block"].index
CHECKS = ["tests", "coverage", "mutation"]
symbols = st.sampled_from(["shop.total", "shop.tax"])
paths = st.sampled_from([None, "a.py", "b.py"])
categories = st.sampled_from(["regression", "tautological_test"])
authors = st.sampled_from(["built-in", "model"])


def outcomes_of(check):
    levels = st.sampled_from(["note", "note", "note", "revise", "block"])
    same = {name: st.just(name) for name in ("message", "fix", "reproduce")}
    places = {"check": st.just(check), "path": paths, "symbol": symbols}
    ids = st.sampled_from("abc")
    findings = st.builds(Finding, id=ids, category=categories, level=levels, line=st.none(), **places, **same)
    unmeasured = st.builds(Unmeasured, reason=ids, whole_function=st.booleans(), **places)
    return st.builds(
        Outcome,
        findings=st.lists(findings, max_size=3).map(tuple),
        unmeasured=st.lists(unmeasured, max_size=2).map(tuple),
        passing_tests=st.just({"shop.total": frozenset(["test_total"])}),
    )


evidence = st.fixed_dictionaries({check: outcomes_of(check) for check in CHECKS}).map(lambda o: Evidence(outcomes=o))
predictions = st.lists(st.builds(Prediction, category=categories, symbol=symbols, reason=symbols, author=authors))
citations = st.lists(st.builds(Citation, name=st.sampled_from(["test_total", "coverage", "invented"])), max_size=2)
claims = st.lists(st.builds(Claim, category=categories, symbol=symbols, citations=citations.map(tuple), author=authors))


def judged(found, predicted=(), claimed=()):
    return reconsider(arbitrate(found, base=BASE, head=HEAD), predicted, claimed)


def with_outcome(found, check, outcome):
    return replace(found, outcomes=found.outcomes | {check: outcome})


@given(evidence, predictions, claims)
def test_the_verdict_is_the_highest_level_and_the_report_reads_back(found, predicted, claimed):
    report = judged(found, predicted, claimed)
    assert json_format.loads(json_format.dumps(report).encode()) == report  # which checks the verdict


@given(evidence, predictions, claims)
def test_order_plays_no_part(found, predicted, claimed):
    backwards = {check: replace(each, findings=each.findings[::-1]) for check, each in reversed(found.outcomes.items())}
    assert judged(Evidence(outcomes=backwards), predicted[::-1], claimed[::-1]) == judged(found, predicted, claimed)


@given(evidence, predictions, claims)
def test_no_analyst_talks_a_verdict_down(found, predicted, claimed):
    assert RANK(judged(found, predicted, claimed).verdict) >= RANK(judged(found).verdict)


@given(evidence, predictions, claims)
def test_a_models_claim_never_answers_the_built_in_analyst(found, predicted, claimed):
    ours = [replace(each, author="built-in") for each in predicted]
    theirs = [replace(each, author="model") for each in claimed]
    assert judged(found, ours, theirs).findings == judged(found, ours).findings


@given(evidence, predictions, claims, predictions, claims)
def test_no_model_output_lowers_or_removes_a_finding(found, predicted, claimed, their_predictions, their_claims):
    def by(author, said):
        return [replace(each, author=author) for each in said]

    ours = by("built-in", predicted), by("built-in", claimed)
    without = judged(found, *ours)
    report = judged(found, [*ours[0], *by("model", their_predictions)], [*ours[1], *by("model", their_claims)])
    levels = {(each.id, each.check, each.symbol, each.path): LEVEL(each.level) for each in report.findings}
    assert RANK(report.verdict) >= RANK(without.verdict)
    assert all(levels[each.id, each.check, each.symbol, each.path] >= LEVEL(each.level) for each in without.findings)
    assert report.verdict != "BLOCK" or without.verdict != "PASS"


@given(predictions)
def test_neither_a_gap_nor_a_blind_spot_confirms_a_prediction(predicted):
    blind = Unmeasured(check="coverage", path="a.py", symbol="shop.tax", reason="r", whole_function=True)
    report = judged(Evidence(outcomes={"coverage": Outcome(unmeasured=(blind,))}), predicted)
    again = [replace(each, severity="critical") for each in predicted]
    again += [replace(each, category="missing_coverage") for each in again]
    assert reconsider(report, again, []).verdict == "REVISE"


@given(predictions, claims)
def test_a_prediction_alone_never_blocks(predicted, claimed):
    assert judged(Evidence(), predicted, claimed).verdict != "BLOCK"


@given(evidence, st.sampled_from(CHECKS))
def test_a_crashed_check_blocks(found, check):
    report = judged(with_outcome(found, check, Crash(error="boom", traceback="")))
    assert ("block", check, "verifier_error") in [(each.level, each.check, each.category) for each in report.findings]


@given(evidence)
def test_a_wholly_unmeasured_function_never_passes(found):
    report = judged(found)
    assert report.verdict != "PASS" or not any(each.whole_function for each in report.unmeasured)


@given(evidence, st.lists(outcomes_of("mutation"), min_size=2, max_size=4))
def test_merged_shards_equal_one_run_and_fewer_never_pass(found, parts):
    def shard(number, part):
        own = replace(part, unmeasured=(*part.unmeasured, rest_of((number, len(parts)))))
        return replace(judged(with_outcome(found, "mutation", own)), shard=(number, len(parts)), timings={"tests": 1})

    reports = [shard(number, part) for number, part in enumerate(parts, 1)]
    whole = Outcome(
        findings=sum((each.findings for each in parts), ()), unmeasured=sum((each.unmeasured for each in parts), ())
    )
    assert replace(merge(reports[::-1]), timings={}) == judged(with_outcome(found, "mutation", whole))
    assert "PASS" not in (merge(reports[1:]).verdict, reports[0].verdict)


KILLED = Mutant(id="m", path="a.py", line=1, symbol="f", operator="number", status="killed", killed_by="t", patch="")


@pytest.mark.parametrize(
    ("finding_level", "citation", "results", "verdict"),
    [
        ("note", None, ["confirmed risk"], "BLOCK"),
        ("note", ("test", "t"), ["confirmed risk", "contradicted claim"], "BLOCK"),
        (None, None, ["gap"], "REVISE"),
        (None, ("test", "t"), ["answered"], "PASS"),
        (None, ("mutant", "m"), ["answered"], "PASS"),
        (None, ("check", "mutation"), ["answered"], "PASS"),
        (None, ("test", "invented"), ["gap"], "REVISE"),
        (None, ("check", "coverage"), ["gap"], "REVISE"),
    ],
)
def test_a_critical_prediction_is_held_against_claims_and_findings(finding_level, citation, results, verdict):
    about = {"category": SURVIVOR.category, "symbol": "f", "author": "built-in"}
    findings = (replace(SURVIVOR, symbol="f", level=finding_level),) if finding_level else ()
    outcome = Outcome(findings=findings, mutants=(KILLED,), passing_tests={"f": frozenset("t")})
    claimed = [Claim(citations=(Citation(kind=citation[0], name=citation[1]),), **about)] if citation else []
    predicted = [Prediction(severity="critical", reason="It is the limit.", **about)]
    report = judged(Evidence(outcomes={"mutation": outcome}), predicted, claimed)
    assert ([row.result for row in report.comparison], report.verdict) == (results, verdict)
