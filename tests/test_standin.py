"""The stand-in is only worth testing against if it refuses what GitHub refuses."""

import pytest
import requests

from tests.standin.server import TOKEN, serving

MARK = {"path": "a.py", "start_line": 1, "end_line": 1, "annotation_level": "notice", "title": "t", "message": "m"}


def check_run(summary="s", annotations=()):
    return {"name": "n", "head_sha": "a", "output": {"title": "t", "summary": summary, "annotations": annotations}}


REFUSED = {
    "an unknown route": ("verdicts", {}, "no route"),
    "an unknown parameter": ("issues/1/comments?quiet=1", {"body": "b"}, "unknown parameter"),
    "an unknown field": ("issues/1/comments", {"body": "b", "pin": True}, "unknown field"),
    "a state that statuses lack": ("statuses/a", {"state": "neutral"}, "neutral"),
    "a long description": ("statuses/a", {"state": "error", "description": "x" * 141}, "too long"),
    "an emoji in a description": ("statuses/a", {"state": "error", "description": "\U0001f600"}, "4-byte"),
    "a long comment": ("issues/1/comments", {"body": "x" * 65_537}, "too long"),
    "a summary of too many bytes": ("check-runs", check_run(summary="é" * 40_000), "too long"),
    "51 annotations": ("check-runs", check_run(annotations=[MARK] * 51), "a.py"),
    "line 0": ("check-runs", check_run(annotations=[MARK | {"start_line": 0}]), "invalid annotation"),
}


@pytest.mark.parametrize(("path", "body", "fault"), REFUSED.values(), ids=REFUSED)
def test_a_malformed_request_is_refused_and_fails_the_test(path, body, fault):
    with pytest.raises(AssertionError), serving() as github:
        github.statuses["a"].append({"context": "another"})
        url = f"{github.api_url}/repos/example/shop/{path}"
        answer = requests.post(url, json=body, headers={"Authorization": f"token {TOKEN}"}, timeout=30)
    assert answer.status_code in (404, 422)
    assert fault in github.faults[0]
