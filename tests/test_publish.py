"""The publish step, through real PyGithub, against the stand-in GitHub."""

import random
import time
import zipfile

import pytest
from msgspec.structs import replace

from soma_action.app.publish import publish
from soma_action.github import artifacts, client
from soma_action.github.comments import MARKER
from soma_action.model.errors import UserError
from soma_action.report import json_format
from tests.checkouts import Step
from tests.reports import HEAD, NOTE, PIECES, SAMPLES, SURVIVOR, many, report_of, saying
from tests.standin.bot import bot_environment
from tests.standin.server import HANG_UP, TOKEN, serving
from tests.standin.state import FORK, zipped

PASS, REVISE, BLOCK = SAMPLES.values()
OTHER = "07e4" * 10


@pytest.fixture
def github(request):
    with serving(getattr(request, "param", "")) as github:
        github.open_pull(7, HEAD)
        yield github


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(time, "sleep", waited.append)
    return waited


@pytest.fixture
def bot(github, tmp_path):
    return lambda run, **more: publish(bot_environment(github, run, tmp_path) | more)


def archive_of(report):
    return zipped({"soma-report.json": json_format.dumps(report)})


def verified(github, report, **fields):
    run = github.start_run(report.head, **fields)
    github.upload(run, archive_of(report))
    return run


def states(github, head=HEAD):
    return [status["state"] for status in github.statuses[head]]


def headlines(github, number=7):
    return [comment["body"].split("\n")[1].partition("Soma: ")[2] for comment in github.comments[number]]


@pytest.mark.parametrize("github", ["", "/api/v3"], indirect=True)
@pytest.mark.parametrize(
    ("verdict", "state", "conclusion", "comments"),
    [
        ("PASS", "success", "success", []),
        ("REVISE", "failure", "action_required", ["REVISE"]),
        ("BLOCK", "failure", "failure", ["BLOCK"]),
    ],
)
def test_a_verdict_becomes_a_status_a_check_run_and_a_comment(github, bot, verdict, state, conclusion, comments):
    run = verified(github, SAMPLES[verdict])
    assert bot(run) == 0
    (status,), (check_run,) = github.statuses[HEAD], github.check_runs.values()
    assert (status["context"], status["state"]) == ("soma/verdict", state)
    assert status["description"].startswith(f"{verdict}: ")
    assert status["target_url"] == f"https://github.example/example/shop/actions/runs/{run['id']}/attempts/1"
    assert (check_run["name"], check_run["head_sha"], check_run["conclusion"]) == ("Soma findings", HEAD, conclusion)
    assert len(check_run["annotations"]) == len(SAMPLES[verdict].findings)
    assert headlines(github) == comments


@pytest.mark.parametrize("report", [report_of(NOTE), report_of(unmeasured=REVISE.unmeasured)])
def test_a_pass_with_something_to_say_says_it(github, bot, report):
    bot(verified(github, report))
    assert headlines(github) == ["PASS"]


@pytest.mark.parametrize("login", ["github-actions[bot]", "our-app[bot]"])
def test_one_comment_is_updated_in_place_even_by_a_quiet_pass(github, bot, login):
    github.login = login
    for report in (BLOCK, REVISE, PASS):
        bot(verified(github, report))
        assert headlines(github) == [report.verdict]


def test_our_comment_is_found_past_the_first_page_and_no_other_is_touched(github, bot):
    for _ in range(110):
        github.comment(7, "contributor", f"{MARKER}\nSoma: forged")
        github.comment(7, github.login, f"Another workflow quotes {MARKER}\nSoma: quoted")
    bot(verified(github, BLOCK))
    bot(verified(github, REVISE))
    assert headlines(github) == ["forged", "quoted"] * 110 + ["REVISE"]


def test_publishing_twice_repeats_neither_status_nor_comment(github, bot):
    run = verified(github, REVISE)
    bot(run)
    github.requests.clear()
    bot(run)
    assert [write.operation for write in github.writes()] == ["checks/create"]


def test_a_forks_pull_request_is_found_among_lookalikes(github, bot):
    github.open_pull(8, HEAD, source=FORK)
    github.open_pull(9, HEAD, source=FORK | {"id": 3})
    github.open_pull(10, HEAD, source=FORK, branch="other")
    bot(verified(github, REVISE, source=FORK))
    assert [number for number in github.pulls if github.comments[number]] == [8]


@pytest.mark.parametrize("fields", [{"event": "merge_group"}, {"source": None}], ids=["merge queue", "deleted fork"])
def test_without_a_pull_request_the_commit_still_gets_its_status(github, bot, fields):
    bot(verified(github, REVISE, **fields))
    assert (states(github), len(github.check_runs), headlines(github)) == (["failure"], 1, [])


def test_a_run_for_a_push_is_left_alone(github, bot):
    assert bot(verified(github, PASS, event="push")) == 0
    assert github.requests == []


@pytest.mark.parametrize(("findings", "marks"), [(50, 50), (51, 51), (500, 500), (2000, 500)])
def test_many_findings_take_at_most_20_requests(github, bot, findings, marks):
    bot(verified(github, report_of(*many(findings))))
    (check_run,) = github.check_runs.values()
    assert [mark["start_line"] for mark in check_run["annotations"]] == list(range(1, marks + 1))
    assert len(github.requests) <= 20


def test_no_text_or_line_number_makes_github_refuse_a_request(github, bot):
    odd = [replace(SURVIVOR, line=line, message="", fix="", reproduce="", detail="") for line in (-1, 0, 10**12)]
    report = saying("".join(reversed(PIECES)) * 200)
    bot(verified(github, replace(report, reason="\U0001f600" * 300, findings=(*report.findings, *odd))))
    assert (states(github), headlines(github), len(github.check_runs)) == (["failure"], ["REVISE"], 1)


def test_the_bots_own_secrets_are_masked(github, bot):
    leak = f"It printed {TOKEN} and swordfish-0451."
    bot(verified(github, report_of(replace(SURVIVOR, message=leak), reason=leak)), MODEL_KEY="swordfish-0451")
    assert ["It printed *** and ***." in write.body.replace("\\", "") for write in github.writes()] == [True] * 3
    assert not any(TOKEN in write.body or "swordfish" in write.body for write in github.writes())


INVALID = {
    "not a zip": (lambda: b"text", "not a readable zip"),
    "cut short": (lambda: archive_of(PASS)[20:], "not a readable zip"),
    "unbounded compression": (lambda: zipped({"soma-report.json": "{}"}, zipfile.ZIP_BZIP2), "not a readable zip"),
    "another member": (lambda: zipped({"../soma-report.json": "{}"}), "holds no soma-report.json"),
    "a large archive": (lambda: bytes(artifacts.MAX_ARCHIVE_BYTES + 1), "larger than 8 MiB"),
    "a small archive of much": (lambda: zipped({"soma-report.json": bytes(40 * 2**20)}), "larger than 32 MiB"),
    "not JSON": (lambda: zipped({"soma-report.json": "{"}), "not valid"),
    "a false verdict": (lambda: archive_of(replace(BLOCK, verdict="PASS")), "findings make it BLOCK"),
    "another commit": (lambda: archive_of(replace(PASS, head=OTHER)), "another commit"),
    "a lone shard": (lambda: archive_of(replace(PASS, shard=(1, 2))), "shard"),
}


@pytest.mark.parametrize(("archive", "said"), INVALID.values(), ids=INVALID)
def test_an_invalid_report_gives_an_error_status(github, bot, archive, said):
    run = github.start_run(HEAD)
    github.upload(run, archive())
    bot(run)
    assert (states(github), states(github, OTHER), headlines(github), github.check_runs) == (["error"], [], [], {})
    assert said in github.statuses[HEAD][0]["description"]


def test_no_damage_to_the_archive_escapes_as_a_crash(github, bot):
    chance = random.Random(1)
    for _ in range(60):
        archive = bytearray(archive_of(REVISE))
        # The headers are at both ends.
        archive[chance.randrange(-90, 50)] = chance.randrange(256)
        run = github.start_run(HEAD)
        github.upload(run, bytes(archive))
        bot(run)
    assert (len(states(github)), set(states(github))) == (60, {"error", "failure"})


@pytest.mark.parametrize("conclusion", ["success", "failure", "cancelled", "skipped"])
def test_a_run_without_a_report_replaces_an_earlier_verdict_with_an_error(github, bot, conclusion):
    bot(verified(github, report_of(NOTE)))
    run = github.start_run(HEAD, conclusion=conclusion)
    github.upload(run, archive_of(PASS), name="something-else")
    github.upload(run, archive_of(PASS), expired=True)
    bot(run)
    assert (states(github), headlines(github)) == (["success", "error"], ["no verdict"])


def test_a_failed_rerun_does_not_pass_on_the_first_attempts_report(github, bot):
    bot(github.rerun(verified(github, PASS), conclusion="failure"))
    assert states(github) == ["error"]


def test_a_refused_report_cannot_issue_a_workflow_command(github, bot, capsys):
    bot(verified(github, replace(PASS, verdict="\n::error::a ##[error]b")))
    ((command, _, message),) = Step(0, capsys.readouterr().out, {}, "").commands
    assert command == "warning"
    assert message.startswith("No verdict. The report is not valid")


@pytest.mark.parametrize("later", [lambda github, _: github.start_run(HEAD, conclusion=None), lambda g, r: g.rerun(r)])
@pytest.mark.parametrize("earlier", [lambda g: verified(g, PASS), lambda g: g.start_run(HEAD, conclusion="cancelled")])
def test_a_run_is_silent_once_a_later_one_has_started(github, bot, earlier, later):
    run = earlier(github)
    later(github, run)
    assert bot(run) == 0
    assert github.writes() == []


def test_a_later_run_from_another_fork_does_not_silence_this_one(github, bot):
    run = verified(github, REVISE)
    github.start_run(HEAD, source=FORK, conclusion=None)
    bot(run)
    assert states(github) == ["failure"]


def test_a_slow_run_that_cannot_list_runs_still_leaves_a_newer_verdict_alone(github, bot):
    slow = verified(github, PASS)
    bot(verified(github, BLOCK))
    github.fail("actions/list-workflow-runs", times=4)
    bot(slow)
    assert (states(github), headlines(github)) == (["failure"], ["BLOCK"])


def test_a_run_for_an_earlier_push_marks_its_own_commit_and_leaves_the_comment(github, bot):
    slow = verified(github, replace(PASS, head=OTHER))
    bot(verified(github, BLOCK))
    bot(slow)
    assert (states(github, OTHER), states(github), headlines(github)) == (["success"], ["failure"], ["BLOCK"])


@pytest.mark.parametrize(
    ("permission", "left"),
    [
        ("statuses: write", ([], [], 0)),
        ("actions: read", (["error"], [], 0)),
        ("pull-requests: write", (["failure"], [], 1)),
        ("checks: write", (["failure"], ["REVISE"], 0)),
    ],
)
def test_a_missing_permission_is_named_and_the_rest_is_done(github, bot, permission, left):
    github.permissions.remove(permission.replace(" ", ""))
    with pytest.raises(UserError) as refusal:
        bot(verified(github, REVISE))
    assert refusal.value.remedy == f"Give the job `{permission}` under `permissions:`."
    assert (states(github), headlines(github), len(github.check_runs)) == left


@pytest.mark.parametrize("status", [502, HANG_UP])
@pytest.mark.parametrize("landed", [True, False])
@pytest.mark.parametrize("operation", ["repos/create-commit-status", "issues/create-comment", "pulls/list"])
def test_a_failed_request_is_made_good_exactly_once(github, bot, operation, landed, status):
    github.fail(operation, landed=landed, status=status)
    bot(verified(github, REVISE))
    assert (github.failures, states(github), headlines(github)) == ([], ["failure"], ["REVISE"])


def test_annotations_are_not_doubled_after_a_failure_that_landed(github, bot):
    github.fail("checks/update", landed=True)
    with pytest.raises(UserError, match="Could not add the check run: GitHub answered 502"):
        bot(verified(github, report_of(*many(60))))
    assert [len(check_run["annotations"]) for check_run in github.check_runs.values()] == [60]


def test_a_comment_that_keeps_failing_does_not_lose_the_status(github, bot):
    github.fail("issues/create-comment", times=3)
    with pytest.raises(UserError, match="Could not comment on pull request 7"):
        bot(verified(github, REVISE))
    assert (states(github), len(github.check_runs)) == (["failure"], 1)


@pytest.mark.parametrize(
    ("limit", "wait"),
    [
        ({"status": 429, "headers": {"Retry-After": "7"}}, 7),
        ({"status": 403, "headers": {"Retry-After": "86400"}}, client.MAX_WAIT),
        ({"status": 403, "message": "You have exceeded a secondary rate limit."}, 60),
    ],
)
def test_a_rate_limit_is_waited_out_for_a_minute_at_most(github, bot, waits, limit, wait):
    github.fail("checks/create", **limit)
    bot(verified(github, PASS))
    assert (waits, len(github.check_runs)) == ([wait], 1)


def test_a_rate_limit_that_lasts_an_hour_is_reported_and_not_as_a_permission(github, bot, waits):
    reset = {"X-RateLimit-Reset": int(time.time()) + 3600}
    github.fail("checks/create", status=403, message="API rate limit exceeded for installation.", headers=reset)
    with pytest.raises(UserError, match=r"rate limit.*\nRe-run this job later"):
        bot(verified(github, PASS))
    assert waits == []


@pytest.mark.parametrize(("written", "state"), [(True, "failure"), (False, "error")])
def test_it_can_follow_verify_in_the_same_job(github, bot, tmp_path, written, state):
    run, file = github.start_run(HEAD, conclusion=None), tmp_path / "report.json"
    if written:
        file.write_text(json_format.dumps(REVISE))
    bot(run, GITHUB_EVENT_NAME="pull_request", GITHUB_RUN_ID=str(run["id"]), INPUT_REPORT=str(file))
    assert (states(github), headlines(github)) == ([state], ["REVISE"] if written else [])


def test_a_forks_own_job_is_pointed_to_the_bot_workflow(github, bot):
    run = github.start_run(HEAD, source=FORK, conclusion=None)
    with pytest.raises(UserError, match=r"fork.*\nRun `soma init`"):
        bot(run, GITHUB_EVENT_NAME="pull_request", GITHUB_RUN_ID=str(run["id"]))


@pytest.mark.parametrize(
    ("conclusion", "environment", "problem"),
    [
        ("success", {"INPUT_GITHUB-TOKEN": ""}, "has no token"),
        ("success", {"INPUT_GITHUB-TOKEN": "expired"}, "401 Bad credentials.*\n.*valid `github-token`"),
        ("success", {"GITHUB_REPOSITORY": ""}, "GITHUB_REPOSITORY is not set"),
        ("success", {"GITHUB_EVENT_NAME": "pull_request_target"}, "cannot run on `pull_request_target`"),
        ("success", {"GITHUB_EVENT_PATH": __file__}, "does not describe a workflow run"),
        (None, {}, r"types: \[completed\]"),
    ],
)
def test_a_wrong_set_up_gets_one_clear_message(github, bot, conclusion, environment, problem):
    with pytest.raises(UserError, match=problem):
        bot(verified(github, PASS, conclusion=conclusion), **environment)
    assert github.writes() == []
