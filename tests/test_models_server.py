"""The bot against a real llama-server. See docs/models.md for how to start one."""

import os

import pytest

from soma_action.analysts.exchange import answer_schema
from soma_action.analysts.models import calling, limits
from tests.standin.models import APIS, inputs

ORIGIN, KEY = os.environ.get("SOMA_TEST_MODEL_URL"), os.environ.get("SOMA_TEST_MODEL_KEY", "")
HELD_ORIGIN = os.environ.get("SOMA_TEST_MODEL_HELD_URL")
"""On Anthropic's route llama-server ignores a request's schema. This one was started with a grammar of its own."""
pytestmark = [
    pytest.mark.skipif(not ORIGIN, reason="SOMA_TEST_MODEL_URL names no running server"),
    pytest.mark.parametrize("api", APIS),
]


@pytest.fixture
def consult(project, api, monkeypatch):
    monkeypatch.setattr(limits, "REPLY_TOKENS", 300)

    def consult(key=KEY, origin=ORIGIN):
        """Return what went wrong, once the verdict has been seen to agree."""
        project.publish(project.verify(), **inputs(origin, api, model_key=key))
        problem = project.events("consultation")[-1].get("problem", "")
        items = project.events("verdict")[-1].get("items", [])
        assert [item["level"] for item in items if item["category"] == "verifier_error"] == ["revise"] * bool(problem)
        assert not problem or project.gate() == "failure"
        return problem

    return consult


def brief_schema(role):
    """Left to itself, a tiny model adds entries until it is cut off."""
    schema = answer_schema(role)
    (listed,) = schema["properties"].values()
    listed |= {"minItems": 1, "maxItems": 1}
    fields = listed["items"]["properties"]
    fields["symbol"] = {"type": "string", "maxLength": 30}
    if role == "spec":
        fields["reason"] = {"type": "string", "minLength": 10, "maxLength": 80}
    else:
        fields["citations"]["maxItems"] = 1
        fields["citations"]["items"]["properties"]["name"] = fields["symbol"]
    return schema


def test_a_valid_reply(project, consult, api, monkeypatch):
    if api == "anthropic" and not HELD_ORIGIN:
        pytest.skip("SOMA_TEST_MODEL_HELD_URL names no running server")
    monkeypatch.setattr(calling, "answer_schema", brief_schema)
    assert consult(origin=HELD_ORIGIN if api == "anthropic" else ORIGIN) == ""
    assert [answer["role"] for answer in project.events("answer")] == ["spec", "code"]


def test_a_cut_off_reply(consult, monkeypatch):
    monkeypatch.setattr(limits, "REPLY_TOKENS", 3)
    assert consult() == "The reply was cut off."


def test_an_invalid_reply(consult, monkeypatch):
    schema = answer_schema("spec") | {"properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}
    monkeypatch.setattr(calling, "answer_schema", lambda _: schema)
    assert consult().startswith("The spec analyst's answer is not valid")


def test_context_overflow(github, consult):
    github.edit_pull(7, body="1 2 3 4 " * 2000)
    assert consult() == "The view does not fit the model's context (HTTP 400)."


def test_a_bad_key(consult):
    assert consult("not-the-right-one") == "The server refused the key (HTTP 401)."
