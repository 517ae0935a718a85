"""One call through each real SDK: its settings, its budget and the ways in which it fails."""

import json
import os
import socket
import subprocess
import sys

import pytest

from soma_action.analysis.secrets import Redactor
from soma_action.analysts.exchange import answer_schema
from soma_action.analysts.models import limits
from soma_action.analysts.models.budget import MOST_CHARACTERS, fitted
from soma_action.analysts.models.calling import ask
from soma_action.analysts.models.failures import ModelFailure
from soma_action.analysts.models.setup import setup_from
from soma_action.model.errors import UserError
from soma_action.model.views import CodeView, Excerpt, SpecView
from tests.standin import models
from tests.standin.models import APIS, KEY, Raw, Text, error

pytestmark = pytest.mark.usefixtures("waits")


@pytest.fixture
def model():
    with models.serving() as model:
        yield model


def setup_of(origin, api="openai", **more):
    given = models.inputs(origin, api, **more)
    return setup_from(lambda name: given.get(f"INPUT_{name.upper()}", ""))


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    ("said", "words", "requests"),
    [
        (Text('{"predictions": [', "cut"), "cut off", 1),
        (Text("x" * 2**20), "cut off", 1),
        (Text("", "refusal"), "refused to answer", 1),
        (error(400, "This model's maximum context length is 8192 tokens."), "does not fit", 1),
        (error(400, "prompt is too long: 9000 tokens > 8192 maximum"), "does not fit", 1),
        (error(403, "no"), "refused the key", 1),
        (error(404, "no"), "no such model", 1),
        (error(429, "no"), "rate limit", 2),
        (error(503, "no"), "server failed", 2),
        (Raw(307, headers={"Location": "/v1/messages"}), "redirects", 1),
        (Raw(200, "<html>Sign in</html>"), "not one of this API's", 1),
        (Raw(200, '{"choices": []}'), "not one of this API's", 1),
        (Raw(200, "{", {"Content-Length": 99}), "could not be reached", 1),
    ],
)
def test_a_failure_names_its_cause(model, api, said, words, requests):
    model.says["spec"] = said
    with pytest.raises(ModelFailure, match=words):
        ask(setup_of(model.origin, api), "spec", "{}")
    assert len(model.requests) == requests


@pytest.mark.parametrize("api", APIS)
def test_a_server_that_is_down_or_trickles_is_given_up(model, api, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        setup = setup_of(f"http://127.0.0.1:{deaf.getsockname()[1]}", api)
        with pytest.raises(ModelFailure, match="could not be reached"):
            ask(setup, "spec", "{}")
        monkeypatch.setattr(limits, "SECONDS", 0.2)
        deaf.listen()
        with pytest.raises(ModelFailure, match="in time"):
            ask(setup, "spec", "{}")
    for pause in (0.02, 1):
        model.says["spec"] = Raw(200, " " * 1000, pause=pause)
        with pytest.raises(ModelFailure, match="in time"):
            ask(setup_of(model.origin, api), "spec", "{}")


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("key", [KEY, ""])
def test_an_sdk_takes_nothing_from_the_environment(model, api, key, monkeypatch):
    with models.serving() as other:
        for name in ("API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID", "PROFILE"):
            monkeypatch.setenv(f"{api.upper()}_{name}", "ambient")
        monkeypatch.setenv(f"{api.upper()}_CUSTOM_HEADERS", "X-Api-Key: ambient\nAuthorization: ambient")
        for name in (f"{api.upper()}_BASE_URL", "http_proxy", "all_proxy"):
            monkeypatch.setenv(name, other.origin)
        monkeypatch.setenv("no_proxy", "")
        try:
            reply = ask(setup_of(model.origin, api, model_key=key), "code", "{}")
        except ModelFailure as failure:
            reply = failure.problem
    assert reply == (b'{"claims": []}' if key else "The server refused the key (HTTP 401).")
    (request,) = model.requests
    assert ("ambient" in str(request.headers), other.requests) == (False, [])
    assert (request.schema, os.environ[f"{api.upper()}_API_KEY"]) == (answer_schema("code"), "ambient")
    assert limits.REPLY_TOKENS in request.body.values()


def test_a_reply_in_a_code_block_is_unwrapped(model):
    model.says["spec"] = Text("```json\n[]\n```\n")
    assert ask(setup_of(model.origin), "spec", "{}").strip() == b"[]"


def test_the_bot_imports_no_sdk_until_it_calls_and_names_a_missing_one(model, monkeypatch):
    script = "import sys, soma_action.app.bot; sys.exit(bool({'openai', 'anthropic'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", script], timeout=60, check=False).returncode == 0
    monkeypatch.setitem(sys.modules, "soma_action.analysts.models.openai_api", None)
    with pytest.raises(ModelFailure, match="extra `models`"):
        ask(setup_of(model.origin), "spec", "{}")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("model_api", KEY),
        *[("model_url", url) for url in (KEY, "ftp://a", "http://a:b", f"https://me:{KEY}@a", f"https://a?k={KEY}")],
        *[("model_key", key) for key in ("abc", f"{KEY} {KEY}", f"{KEY}é")],
        *[("model_calls_per_pull", cap) for cap in ("1", "-3", "2.5", "²")],
    ],
)
def test_a_wrong_input_is_named_and_not_quoted(name, value):
    with pytest.raises(UserError, match=f"`{name.replace('_', '-')}`") as raised:
        setup_of("https://a", **{name: value})
    assert KEY not in str(raised.value)


def test_a_hosted_api_is_the_default_and_needs_a_key():
    setup = setup_of("", "Anthropic", model_url="")
    assert (setup.url, setup.calls_per_pull, setup.calls_per_day) == ("https://api.anthropic.com", 20, 200)
    assert KEY not in repr(setup)
    with pytest.raises(UserError, match="`model-key` is empty"):
        setup_of("", model_url="", model_key="")


def test_a_large_view_is_cut_to_the_budget_and_says_what_it_lacks():
    tests = tuple(f"test_{n}" for n in range(50))
    excerpts = tuple(Excerpt(symbol=f"f{n}", path="a.py", source="\0" * 9000, passing_tests=tests) for n in range(99))
    paths = tuple(f"\udcff{n}.py" for n in range(9000))
    view = CodeView(paths=paths, excerpts=excerpts, findings=(), completed=("tests",), tests=None, ran_in_ci=True)
    text = fitted(view, str)
    sent = json.loads(text.encode())
    assert MOST_CHARACTERS * 0.8 < len(text) <= MOST_CHARACTERS
    assert (sent["completed"], sent["excerpts"][0]["source"][-22:]) == (["tests"], "[the rest is left out]")
    assert f"{99 - len(sent['excerpts'])} of the 99 excerpts" in sent["left_out"]
    assert f"{9000 - len(sent['paths'])} of the 9000 paths" in sent["left_out"]


def test_a_secret_that_straddles_the_cut_is_masked_and_a_small_view_is_whole():
    def sent(plan):
        return json.loads(fitted(SpecView(plan=plan, paths=(), declarations=(), tests=()), Redactor({}, [KEY]).text))

    assert KEY[:5] not in sent("." * 15_992 + KEY + "." * 99)["plan"]
    assert sent("Fix it.") == {"plan": "Fix it.", "paths": [], "declarations": [], "tests": []}
