"""A fork's pull request, from its event through the real verify and bot steps to the stand-in GitHub."""

import base64
import json

import jsonschema

from soma_action.report import json_format
from tests import checkouts
from tests.repos import git
from tests.standin.project import event_environment
from tests.standin.state import FORK, zipped

DEPLOY_KEY = "canary-Zq81xv0LmP4tRw7yKd2c"
DATABASE_PASSWORD = "canary-hunter-90417"
CANARIES = [DEPLOY_KEY, DATABASE_PASSWORD, checkouts.TOKEN]

BASE = {
    "shop.py": "def total(prices):\n    return sum(prices)\n",
    "test_shop.py": "from shop import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n",
}
# Secret variables are withheld from tests, so this one finds their values in a file, as it might in a `.env`.
LEAKY_TEST = """
    import base64
    import os
    from pathlib import Path


    def test_leaks():
        found = Path(os.environ["SETTINGS_FILE"]).read_text()
        print(found, dict(os.environ), *(base64.b64encode(word.encode()) for word in found.split()))
        raise RuntimeError(f"cannot log in with {found} @everyone")
"""


def verify(job):
    return job.run(host=True, fail_on="never")


def publish(github, job):
    """Do what actions/upload-artifact does, and then what the bot workflow does."""
    git(job.origin, "push", "--quiet", "--mirror", github.bare)
    github.open_pull(checkouts.NUMBER, job.head, source=FORK)
    file = job.workspace / "soma-report.json"
    run = github.start_run(job.head, source=FORK, conclusion="success" if file.exists() else "failure")
    if file.exists():
        github.upload(run, zipped({file.name: file.read_bytes()}))
    event = event_environment(github, job.folder, 1, "workflow_run", {"action": "completed", "workflow_run": run})
    step = job.run_command(job.command(host=False), event)
    assert step.status == 0, step.log
    (status,) = github.statuses[job.head]
    return step, status


def test_a_failing_test_blocks_and_the_secrets_that_it_prints_reach_nobody(github, tmp_path):
    job = checkouts.job_for_pull_request(tmp_path, BASE, {"test_leaks.py": LEAKY_TEST}, main_after={"NEWS": "Moved"})
    (tmp_path / "settings").write_text(" ".join(CANARIES))
    job.environ |= {
        "DEPLOY_KEY": DEPLOY_KEY,
        "DATABASE_URL": f"postgres://shop:{DATABASE_PASSWORD}@db.example/shop",
        "SETTINGS_FILE": str(tmp_path / "settings"),
    }
    verified = verify(job)
    assert (verified.status, verified.outputs.get("verdict")) == (0, "BLOCK"), verified.log
    jsonschema.validate(job.report(), json.loads(json_format.schema()))

    # The bot's job does not have the secrets, so it could not mask what verify let through.
    del job.environ["DEPLOY_KEY"], job.environ["DATABASE_URL"]
    published, status = publish(github, job)
    (comment,), (check_run,) = github.comments[checkouts.NUMBER], github.check_runs.values()
    assert (status["state"], check_run["conclusion"]) == ("failure", "failure")
    assert [mark["path"] for mark in check_run["annotations"]] == ["test_leaks.py"]
    assert "cannot log in with *** *** ***" in comment["body"]

    seen = [verified.log, verified.summary, json.dumps(job.report()), published.log]
    seen += [request.body for request in github.requests]
    for canary in CANARIES:
        for spelling in (canary[-12:], base64.b64encode(canary.encode()).decode()[8:24]):
            assert not [text for text in seen if spelling in text]


def test_a_change_to_prose_turns_the_status_green_without_a_comment(github, tmp_path):
    job = checkouts.job_for_pull_request(tmp_path, BASE, {"README.md": "A shop.\n"})
    assert verify(job).status == 0
    _, status = publish(github, job)
    assert (status["state"], github.comments[checkouts.NUMBER]) == ("success", [])


def test_a_verify_step_that_gives_up_leaves_an_error_status(github, tmp_path):
    job = checkouts.job_for_pull_request(tmp_path, BASE | {".soma/config.yml": "budgte: 5\n"}, {"shop.py": "x = 1\n"})
    assert verify(job).status == 2
    _, status = publish(github, job)
    assert status["state"] == "error"
