import json
from contextlib import suppress
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from soma_action.model.errors import UserError
from soma_action.report import json_format
from tests.reports import SAMPLES, hostile_text, saying

PUBLISHED = Path(__file__).parent.parent / "docs/report.schema.json"


def altered(sample="REVISE", **fields):
    return json.dumps(json.loads(json_format.dumps(SAMPLES[sample])) | fields).encode()


def test_the_published_schema_is_current():
    assert PUBLISHED.read_text() == json_format.schema(), "run `soma schema > docs/report.schema.json`"


@pytest.mark.parametrize("verdict", SAMPLES)
def test_a_report_fits_the_published_schema(verdict):
    jsonschema.validate(json.loads(json_format.dumps(SAMPLES[verdict])), json.loads(PUBLISHED.read_text()))


def test_the_schema_refuses_an_unknown_verdict():
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(json.loads(altered(verdict="FINE")), json.loads(PUBLISHED.read_text()))


@given(hostile_text)
def test_any_text_comes_back_unchanged(text):
    assert json_format.loads(json_format.dumps(saying(text)).encode("ascii")) == saying(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_report_saved_on_windows_reads_the_same(encoding):
    saved = json_format.dumps(SAMPLES["BLOCK"]).replace("\n", "\r\n").encode(encoding)
    assert json_format.loads(saved) == SAMPLES["BLOCK"]


def test_a_field_added_by_a_later_version_is_ignored():
    assert json_format.loads(altered(novelty=1)) == SAMPLES["REVISE"]


REFUSED = {
    "empty": (b"", "not valid"),
    "not text": (b"\xff\xff\xff", "not valid"),
    "a list": (b"[]", "Expected `object`"),
    "deeply nested": (b"[" * 100_000, "not valid"),
    "a later schema": (altered(schema=2), r"\$.schema"),
    "an undecodable verdict": (altered(verdict="\udcff"), "not valid"),
    "a huge number": (altered(coverage={"run": 10**400, "total": 1}), "digits"),
    "too kind": (altered(verdict="PASS"), "says PASS, but its findings make it REVISE"),
    "too kind to a block": (altered("BLOCK", verdict="REVISE"), "make it BLOCK"),
    "too harsh": (altered("PASS", verdict="BLOCK"), "make it PASS"),
    "too large": (b" " * (json_format.MAX_BYTES + 1), "larger than 32 MiB"),
}


@pytest.mark.parametrize(("data", "problem"), REFUSED.values(), ids=REFUSED)
def test_a_bad_report_is_refused_with_the_cause(data, problem):
    with pytest.raises(UserError, match=problem):
        json_format.loads(data)


@given(st.integers(0, len(altered())), st.binary(max_size=4))
def test_a_damaged_report_is_refused_or_keeps_its_verdict(position, damage):
    data = altered()
    with suppress(UserError):
        assert json_format.loads(data[:position] + damage + data[position + 2 :]).verdict == "REVISE"
