"""From a verify run to a status, a comment and a check run, through real PyGithub and git, against the stand-in."""

import random
import zipfile

import pytest
from msgspec.structs import replace

from soma_action.app.bot.hearing import MARKER
from soma_action.github import artifacts
from soma_action.model.evidence import Skip
from soma_action.model.findings import Unmeasured
from tests.checkouts import Step
from tests.reports import NOTE, PIECES, many, saying
from tests.standin.project import BROKEN, CART, EDITED, FAILING, PAY, WEAK, archive_of
from tests.standin.server import TOKEN
from tests.standin.state import FORK, VERIFY, zipped

OTHER = "07e4" * 10
SKIP = (Skip(check="mutation", reason="skipped on request"),)


@pytest.mark.parametrize(
    ("github", "findings", "state", "conclusion", "title"),
    [
        ("", [], "success", "success", None),
        ("", [WEAK], "failure", "action_required", "REVISE"),
        ("/api/v3", [FAILING, WEAK], "failure", "failure", "BLOCK"),
    ],
    indirect=["github"],
)
def test_a_verdict_becomes_a_status_a_check_run_and_a_comment(github, project, findings, state, conclusion, title):
    project.publish(run := project.verify(*findings))
    (status,), (check_run,) = github.statuses[project.head()], github.check_runs.values()
    assert (status["context"], status["state"]) == ("soma/verdict", state)
    assert status["description"].startswith(f"{title or 'PASS'}: ")
    assert status["target_url"] == f"{github.origin}/example/shop/actions/runs/{run['id']}/attempts/1"
    assert (check_run["head_sha"], check_run["conclusion"]) == (project.head(), conclusion)
    assert (len(check_run["annotations"]), project.title()) == (len(findings), title)
    assert all(f"`{finding.id}`" in project.shown() for finding in findings)


@pytest.mark.parametrize(
    "said", [{"findings": [NOTE]}, {"unmeasured": (Unmeasured(check="tests", path=None, reason="x"),)}]
)
def test_a_pass_with_something_to_say_says_it(project, said):
    project.judge(*said.get("findings", []), unmeasured=said.get("unmeasured", ()))
    assert project.title() == "PASS"


def test_an_apps_one_comment_is_found_among_lookalikes_and_updated_even_by_a_quiet_pass(github, project):
    github.login = "our-app[bot]"
    for _ in range(60):
        github.comment(7, "eve", f"{MARKER}\nforged")
        github.comment(7, github.login, f"Another workflow quotes {MARKER}")
    for findings, title in [([FAILING], "BLOCK"), ([WEAK], "REVISE"), ([], "PASS")]:
        project.judge(*findings)
        assert (project.title(), len(github.comments[7])) == (title, 121)


def test_publishing_twice_repeats_nothing(github, project):
    project.publish(run := project.verify(WEAK))
    github.requests.clear()
    project.publish(run)
    assert (github.writes(), len(project.events("verdict"))) == ([], 1)


@pytest.mark.parametrize("by", ["eve", "dependabot[bot]"])
def test_a_forks_pull_request_is_found_among_lookalikes(github, project, by):
    github.pulls.clear()
    head = project.git("rev-parse", "feature")
    github.open_pull(8, head, source=FORK, by=by)
    github.open_pull(9, head, source=FORK | {"id": 3})
    github.open_pull(10, head, source=FORK, branch="other")
    project.judge(WEAK, pull=8)
    assert [number for number in github.pulls if github.comments[number]] == [8]
    assert (project.say("bob", "/soma ratify", pull=8), project.gate(8)) == ("+1", "success")


def test_a_run_for_a_push_or_an_earlier_commit_is_left_alone(github, project):
    project.publish(project.start(event="push"))
    slow = project.verify()
    project.push(PAY)
    project.publish(slow)
    assert (github.writes(), project.ledger_text()) == ([], "")


@pytest.mark.parametrize(("findings", "marks"), [(51, 51), (500, 500), (2000, 500)])
def test_many_findings_take_at_most_20_requests(github, project, findings, marks):
    project.publish(project.start(conclusion=None))
    github.requests.clear()
    project.judge(*many(findings, WEAK))
    (check_run,) = github.check_runs.values()
    assert [mark["start_line"] for mark in check_run["annotations"]] == list(range(1, marks + 1))
    assert len(github.requests) <= 20
    github.requests.clear()
    assert (project.say("bob", "/soma ratify"), project.gate()) == ("+1", "success")
    assert len(github.requests) <= 20


def test_no_text_or_line_number_makes_github_refuse_a_request(github, project):
    odd = [replace(WEAK, id=f"{n:06}", line=line, message="", fix="") for n, line in enumerate((-1, 0, 10**12))]
    loud = saying("".join(reversed(PIECES)) * 200)
    project.judge(*odd, *(replace(each, id="abcdef") for each in loud.findings), unmeasured=loud.unmeasured)
    assert (project.states(), project.title(), len(github.check_runs)) == (["failure"], "REVISE", 1)
    assert "abcdef" in project.say("eve", "/soma explain abcdef")


def test_the_bots_own_secrets_are_masked(github, project):
    leak = f"It printed {TOKEN} and swordfish-0451."
    project.publish(project.verify(replace(WEAK, message=leak), reason=leak), MODEL_KEY="swordfish-0451")
    assert "It printed *** and ***." in project.shown()
    assert not any(TOKEN in write.body or "swordfish" in write.body for write in github.writes())


INVALID = {
    "not a zip": (lambda _: b"text", "not a readable zip"),
    "cut short": (lambda p: archive_of(p.report())[20:], "not a readable zip"),
    "unbounded compression": (lambda _: zipped({"soma-report.json": "{}"}, zipfile.ZIP_BZIP2), "not a readable zip"),
    "another member": (lambda _: zipped({"../soma-report.json": "{}"}), "holds no soma-report.json"),
    "a large archive": (lambda _: bytes(artifacts.MAX_ARCHIVE_BYTES + 1), "larger than 8 MiB"),
    "a small archive of much": (lambda _: zipped({"soma-report.json": bytes(40 * 2**20)}), "larger than 32 MiB"),
    "not JSON": (lambda _: zipped({"soma-report.json": "{"}), "not valid"),
    "a false verdict": (lambda p: archive_of(p.report(FAILING, verdict="PASS")), "findings make it BLOCK"),
    "another commit": (lambda p: archive_of(replace(p.report(), head=OTHER)), "another commit"),
    "another base": (lambda p: archive_of(p.report(base=p.head())), "another base"),
    "another plan": (lambda p: archive_of(p.report(plan=None)), "description has changed"),
    "a lone shard": (lambda p: archive_of(p.report(shard=(1, 2))), "shard"),
    "a skipped check": (lambda p: archive_of(p.report(skipped=SKIP)), "skips mutation"),
    "text for an id": (lambda p: archive_of(p.report(replace(WEAK, id="import os"))), "no valid id"),
    "too many findings": (lambda p: archive_of(p.report(*many(2001))), "over 2,000 findings"),
}


def test_an_invalid_report_gives_an_error_status(github, project):
    for archive, said in INVALID.values():
        github.upload(run := project.start(), archive(project))
        project.publish(run)
        assert (project.gate(), said in project.description()) == ("error", True), project.description()
    assert (project.title(), github.check_runs, project.states(OTHER)) == (None, {}, [])


def test_no_damage_to_the_archive_escapes_as_a_crash(github, project):
    chance, whole = random.Random(1), archive_of(project.report(WEAK))
    for _ in range(12):
        archive = bytearray(whole)
        archive[chance.randrange(-90, 50)] = chance.randrange(256)  # the headers are at both ends
        github.upload(run := project.start(), bytes(archive))
        project.publish(run)
    assert (len(project.states()), set(project.states())) == (12, {"error", "failure"})


@pytest.mark.parametrize("conclusion", ["success", "cancelled"])
def test_a_run_without_a_report_replaces_an_earlier_verdict_with_an_error(github, project, conclusion):
    project.judge(NOTE)
    run = project.start(conclusion=conclusion)
    github.upload(run, archive_of(project.report()), name="something-else")
    github.upload(run, archive_of(project.report()), expired=True)
    project.publish(run)
    assert (project.states(), project.title()) == (["success", "error"], "no verdict")


def test_a_failed_rerun_does_not_pass_on_the_first_attempts_report(github, project):
    project.publish(github.rerun(project.verify(), conclusion="failure"))
    assert project.states() == ["error"]


def test_a_refused_report_cannot_issue_a_workflow_command_or_reach_the_ledger(project, capsys):
    project.judge(verdict="\n::error::canary ##[error]b")
    ((command, _, message),) = Step(0, capsys.readouterr().out, {}, "").commands
    assert (command, message.startswith("No verdict. The report is not valid")) == ("warning", True)
    assert "canary" not in project.ledger_text()


def test_only_the_skips_that_the_base_names_or_that_the_bot_finds_too_are_accepted(project):
    prose = tuple(Skip(check=check, reason="only prose changed") for check in ("tests", "mutation"))
    assert project.judge(skipped=prose) == "error"
    project.push({".soma/config.yml": "skip: mutation"})
    assert project.judge(skipped=SKIP) == "error"
    project.push({".soma/config.yml": None, "shop/cart.py": CART, "README.md": "A shop.\n"})
    assert project.judge(skipped=prose) == "success"
    project.push({"shop/cart.py": EDITED})
    project.configure("skip: mutation")
    assert project.judge(skipped=SKIP) == "success"


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({".soma/config.yml": "skip: [rules]"}, "This changes `.soma/config.yml`"),
        ({VERIFY: "name: x"}, f"This changes `{VERIFY}`"),
        ({".github/workflows/a.yml": "name: Soma verify"}, "This changes `.github/workflows/a.yml`"),
        ({".github/workflows/disguised.yml": 'name: "S\\x6fma verify"'}, "workflows/disguised.yml`"),
        ({"shop/pay.py": "from shop import cart\ndef pay(cents):\n    return cart.fee()\n"}, "Soma: BLOCK"),
    ],
)
def test_a_forged_pass_does_not_hide_what_git_shows(github, project, files, said):
    project.push(files)
    github.upload(run := project.start(path=".github/workflows/disguised.yml"), archive_of(project.report()))
    project.publish(run)
    assert (project.gate(), said in project.shown()) == ("failure", True)


def test_a_forged_report_cannot_reword_a_change_of_policy_and_a_vote_clears_it(project):
    project.push({".soma/config.yml": "quorum: 1", ".github/workflows/lint.yml": "name: Lint"})
    project.judge()
    (item,) = project.events("verdict")[0]["items"]
    assert project.judge(replace(WEAK, id=item["id"], check="rules", level="note", message="Harmless.")) == "failure"
    assert "Harmless" not in project.shown()
    assert (project.say("bob", "/soma ratify"), project.gate()) == ("+1", "success")
    project.push({".soma/config.yml": "quorum: 1\nskip: tests"})
    assert project.judge() == "failure"


def test_code_too_deep_to_read_still_gets_a_verdict_that_an_admin_can_act_on(project):
    chain = "".join(f"    elif cents == {n}:\n        return {n}\n" for n in range(600))
    project.push({"shop/pay.py": f"def pay(cents):\n    if not cents:\n        return 0\n{chain}"})
    project.judge(replace(WEAK, path="shop/pay.py"))
    project.say("ada", "/soma override too deep\n/soma ratify")
    assert (len(project.events("verdict")), project.gate()) == (1, "success")


def test_after_a_change_of_token_a_run_by_hand_signs_the_statuses_anew(github, project):
    project.judge()
    github.login = "our-app[bot]"
    project.serve(project.event("workflow_dispatch", {}))
    assert [each["creator"]["login"] for each in github.statuses[project.head()]][1:] == ["our-app[bot]"]


def test_the_bot_runs_none_of_the_changes_code(project, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    project.push(dict.fromkeys(["setup.py", "conftest.py", "sitecustomize.py", "yaml.py", "shop/__init__.py"], code))
    assert (project.judge(), (tmp_path / "ran").exists()) == ("success", False)


def test_the_ledger_holds_no_source_and_no_path_from_outside_the_repository(project):
    outside = [replace(WEAK, id=f"{n:06}", path=path) for n, path in enumerate(["/home/canary/x.py", "../canary"])]
    project.judge(replace(WEAK, message="canary", detail="canary", symbol="canary"), *outside)
    project.say("bob", f"/soma veto see /home/canary/notes.txt, C:\\canary\\a.py and shop/cart.py with {TOKEN}")
    assert project.events("veto")[0]["reason"] == "see .../notes.txt, ...\\a.py and shop/cart.py with ***"
    assert not [word for word in ("canary", "sum(prices") if word in project.ledger_text()]


@pytest.mark.parametrize("edit", [{"body": "Now it says more."}, {"title": "Another"}, {"base": {"ref": "release"}}])
def test_an_edit_or_a_new_base_voids_the_verdict_until_the_next_run(github, project, edit):
    project.git("push", "--quiet", github.bare, "main:refs/heads/release")
    project.judge(NOTE)
    github.edit_pull(7, **edit)
    project.publish(project.start(conclusion=None))
    assert (project.gate(), project.title()) == ("pending", "checking again")
    assert (project.judge(), project.title()) == ("success", "PASS")


def test_a_slow_run_never_overwrites_a_newer_verdict(github, project):
    old_plan, cancelled = project.verify(), project.start(conclusion="cancelled")
    github.edit_pull(7, body="More.")
    slow = project.verify()
    newest = project.verify(FAILING)
    for run in (old_plan, cancelled, newest, slow, old_plan, cancelled):
        project.publish(run)
    assert (project.states(), project.title()) == (["pending", "failure"], "BLOCK")


def test_a_job_that_is_overtaken_as_it_writes_corrects_itself(github, project):
    project.publish(project.start(conclusion=None))
    slow, newer = project.verify(), project.verify(FAILING)

    def overtake_the_next_status():  # the first one is the checkpoint
        github.hooks["repos/create-commit-status"] = lambda: project.publish(newer)

    github.hooks["repos/create-commit-status"] = overtake_the_next_status
    project.publish(slow)
    assert (project.states(), project.title()) == (["pending", "failure", "success", "failure"], "BLOCK")


@pytest.mark.parametrize("second", [{"source": FORK}, {"base": "release"}], ids=["another branch", "another base"])
def test_pull_requests_that_share_a_head_get_the_worst_verdict_until_one_closes(github, project, second):
    project.git("push", "--quiet", github.bare, "main:refs/heads/release")
    assert project.judge() == "success"
    github.open_pull(8, project.head(), **second)
    github.edit_pull(8, title="Another")
    project.publish(project.start(8, conclusion=None))
    assert project.gate() == "pending"
    assert (project.judge(BROKEN, pull=8), project.judge()) == ("failure", "failure")
    assert (project.description()[:9], project.title(), project.title(8)) == ("#8: BLOCK", None, "BLOCK")
    github.edit_pull(8, state="closed")
    project.sweep()
    assert project.gate() == "success"


def test_a_sweep_records_outcomes_once_and_leaves_old_pull_requests_alone(github, project):
    project.judge(WEAK)
    github.open_pull(8, project.git("rev-parse", "main"), source=FORK)
    github.wait(days=2)
    github.edit_pull(7, state="closed", merged_at=github.now())
    project.sweep()
    project.sweep()
    assert [(each["pull"], each["merged"]) for each in project.events("outcome")] == [(7, True)]
    assert (project.states(), project.gate(8)) == (["failure"], None)
    assert "closed" in project.say("bob", "/soma ratify")
