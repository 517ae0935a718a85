"""The conversation on a pull request: who may say what, and what it does."""

import pytest
from msgspec.structs import replace

from soma_action.model.findings import Unmeasured
from tests.reports import NOTE
from tests.standin.project import BROKEN, CRASH, FAILING, PAY, UNPAID, UNRUN, WEAK


def test_ratifying_turns_the_gate_green_and_says_by_whom(github, project):
    project.judge(WEAK, UNRUN)
    runs = len(github.runs)
    assert (project.say("Bob", f"/SOMA  Ratify {WEAK.id} it is only rounding\r\n"), project.gate()) == ("+1", "failure")
    assert "ratified by `bob`: it is only rounding" in project.shown()
    assert (project.say("dan", "Fine by me.\n\n/soma ratify"), project.gate()) == ("+1", "success")
    assert (project.description(), project.title()) == ("Ratified by dan and bob.", "ratified by `dan` and `bob`")
    assert ([*github.check_runs.values()][-1]["conclusion"], len(github.runs)) == ("success", runs)


def test_who_may_not_vote_is_told_why_in_one_line(github, project):
    github.roles["helper[bot]"] = "admin"
    project.push(PAY, by="dan")
    project.judge(WEAK)
    refusals = [
        ("eve", "ratify", "needs write permission"),
        ("tess", "veto no", "needs write permission"),
        ("carol", "ratify", "you opened or committed"),
        ("dan", f"dismiss {WEAK.id} false", "you opened or committed"),
        ("helper[bot]", "ratify", "a bot can give no command"),
        ("helper[bot]", "veto no", "a bot can give no command"),
        ("bob", "override please", "only an admin"),
        ("bob", "ratify 123abc", "has no finding `123abc`"),
        ("bob", f"ratify only {WEAK.id}", "put the ids before the reason"),
        ("bob", f"ratify commit ({project.head()[:8]})", "put the commit before the reason"),
        ("bob", "ratfy", "Did you mean `/soma ratify`?"),
        ("bob", "withdraw", "you have no vote or veto"),
        ("bob", "restore it", "nothing to restore"),
    ]
    comments = [project.write(login, f"/soma {command}") for login, command, _ in refusals]
    project.hear(comments[-1])
    for comment, (_, _, why) in zip(comments, refusals, strict=True):
        assert why in project.answer_to(comment) and "\n" not in project.answer_to(comment)
    assert (project.states(), project.events("vote"), project.events("veto")) == (["failure"], [], [])


def test_ratifying_never_clears_a_block_but_dismissing_does(project):
    project.judge(BROKEN, WEAK)
    assert "a BLOCK, which that never clears" in project.say("bob", f"/soma ratify {BROKEN.id}")
    assert (project.say("bob", "/soma ratify"), project.description()[:16]) == ("+1", "BLOCK: 1 finding")
    assert (project.say("bob", f"/soma dismiss {BROKEN.id} it is vendored"), project.gate()) == ("+1", "success")
    assert project.description() == "Ratified by bob; 1 finding dismissed by bob."
    assert [(each["choice"], each.get("reason")) for each in project.events("vote")][1] == ("dismiss", "it is vendored")


def test_a_dismissed_block_does_not_take_unmeasured_code_with_it(project):
    blind = Unmeasured(check="mutation", path="shop/cart.py", reason="the budget was spent", whole_function=True)
    project.judge(BROKEN, unmeasured=(blind,))
    project.say("bob", f"/soma dismiss {BROKEN.id} false")
    assert (project.title(), "the budget was spent" in project.shown()) == ("REVISE", True)


def test_only_an_admins_override_clears_a_crash_or_a_wall_and_nothing_a_failing_test(project):
    project.commit(
        "main", {".soma/cells/cart.md": "---\ntype: wall\ncheck: {append_only: true}\ntarget_paths: cart.py\n---"}
    )
    project.judge(CRASH, FAILING)
    for item, why in zip(
        project.events("verdict")[0]["items"], ["a failing test", "a crashed check", "a wall"], strict=True
    ):
        assert why in project.say("ada", f"/soma dismiss {item['id']} false")
    assert (project.say("ada", "/soma override we must ship"), project.gate()) == ("+1", "failure")
    assert (project.judge(CRASH), project.description()) == ("success", "Overridden by ada (admin).")
    assert [each["choice"] for each in project.events("vote")] == ["override"]
    project.push(PAY)
    assert project.judge(CRASH) == "failure"


def test_an_admin_can_override_a_missing_report_but_not_thereby_a_change_of_policy(project):
    project.push({".soma/config.yml": "quorum: 1"})
    project.publish(project.start(conclusion="failure"))
    assert project.gate() == "error"
    assert (project.say("ada", "/soma override the runner is down"), project.title()) == ("+1", "REVISE")
    assert (project.say("bob", "/soma ratify"), project.gate()) == ("+1", "success")


def test_an_override_is_for_one_missing_report_and_never_for_a_test_that_failed(project):
    project.publish(project.start(conclusion="cancelled"))
    assert (project.say("ada", "/soma override go"), project.gate()) == ("+1", "success")
    project.publish(project.start(conclusion="cancelled"))
    assert project.gate() == "error"
    project.judge(FAILING)
    project.publish(project.start(conclusion="cancelled"))
    assert (project.say("ada", "/soma override go"), project.title()) == ("+1", "BLOCK")


def test_a_team_that_cannot_be_read_lets_no_admin_ratify_their_own(project):
    project.configure("voters: example/core")
    project.judge(WEAK)
    assert (project.say("ada", "/soma ratify"), project.gate()) == ("+1", "success")
    project.push(PAY, by="ada")
    project.judge(UNPAID)
    assert ("someone else must vote" in project.say("ada", "/soma ratify"), project.gate()) == (True, "failure")


def test_editing_a_command_that_has_counted_undoes_nothing_and_says_so(github, project):
    project.judge(WEAK)
    project.hear(comment := project.write("bob", "/soma ratify"))
    comment |= {"body": "/soma veto oops", "updated_at": github.now()}
    project.hear(comment, action="edited")
    assert ("undoes nothing" in project.answer_to(comment), project.gate()) == (True, "success")


def test_a_veto_outlasts_votes_pushes_and_its_own_comment(github, project):
    project.judge(WEAK)
    veto = project.write("bob", "/soma veto ask @security <b>first</b> <!-- soma:report -->")
    github.comments[7].remove(veto)
    project.hear(veto)
    project.say("dan", "/soma ratify")
    project.push(PAY)
    assert (project.judge(), project.title(), project.description()) == ("failure", "BLOCK", "BLOCK: vetoed by bob.")
    assert "ask `@security` first" in project.shown()
    assert "or an admin" in project.say("carol", "/soma withdraw")
    assert (project.say("bob", "/soma withdraw"), project.gate()) == ("+1", "success")


def test_an_admin_lifts_vetoes_one_at_a_time(project):
    project.judge()
    for login in ("bob", "carol", "dan"):
        project.write(login, "/soma veto no")
    assert "several people have vetoed" in project.say("ada", "/soma withdraw bobb")
    assert "Still vetoed by `bob` and `dan`" in project.say("ada", "/soma withdraw @Carol")
    assert "Still vetoed by `dan`" in project.say("ada", "/soma withdraw bob he is away")
    assert (project.say("ada", "/soma withdraw"), project.gate()) == ("+1", "success")


def test_withdrawing_takes_back_a_vote(project):
    project.judge(WEAK)
    for command in ("ratify", "withdraw", "ratify"):
        project.say("bob", f"/soma {command}")
    assert project.states() == ["failure", "success", "failure", "success"]


def test_each_shard_needs_its_own_quorum_from_its_own_voters(github, project):
    project.configure("shards:\n- paths: shop/pay.py\n  quorum: 2\n  voters: [ada, '@Dan']")
    project.push(PAY)
    project.judge(WEAK, UNPAID)
    assert "not among the voters" in project.say("bob", f"/soma ratify {UNPAID.id}")
    for login in ("bob", "dan", "dan"):
        assert (project.say(login, "/soma ratify"), project.gate()) == ("+1", "failure")
    assert f"`{UNPAID.id}`: `/soma ratify` from 1 of `ada`. So far: `dan`." in project.say("eve", "/soma status")
    assert (project.say("ada", "/soma ratify"), project.gate()) == ("+1", "success")
    project.configure("quorum: 2\nvoters: ada, bob")
    project.sweep()
    assert (project.gate(), "settings no longer let them vote" in project.shown()) == ("failure", True)


def test_a_finding_with_no_place_needs_every_shard_that_the_change_touches(project):
    project.configure("shards: [{paths: [pay.py], voters: dan}, {paths: [cart.py], voters: bob}]")
    project.push(PAY)
    project.judge(replace(WEAK, path=None, symbol=None))
    assert [(project.say(login, "/soma ratify"), project.gate())[1] for login in ("bob", "dan")] == [
        "failure",
        "success",
    ]


def test_code_owners_and_their_teams_vote_where_the_settings_say_so(github, project):
    github.teams["example/payments"] = ["dan"]
    project.configure("voters: CODEOWNERS", **{".github/CODEOWNERS": "* @bob\n/shop/pay.py @example/payments\n"})
    project.push(PAY)
    project.judge(WEAK, UNPAID)
    assert "cannot read the team `example/payments`" in project.say("dan", "/soma ratify")
    github.permissions.add("members:read")
    assert [(project.say(login, "/soma ratify"), project.gate())[1] for login in ("dan", "bob")] == [
        "failure",
        "success",
    ]


def test_an_admin_ratifies_their_own_only_for_lack_of_other_voters(github, project):
    project.push(PAY, by="ada")
    project.judge(WEAK)
    assert "someone else must vote" in project.say("ada", "/soma ratify")
    github.roles = {"ada": "admin", "carol": "write", "helper[bot]": "write", "tess": "triage"}
    assert "someone else must vote" in project.say("carol", "/soma ratify")
    assert project.say("ada", "/soma ratify") == "+1"
    assert project.description() == "Ratified by ada (admin, for lack of other voters)."
    assert project.events("vote")[0]["awaits"] == {"1 of *": []}


def test_an_admin_makes_up_a_quorum_only_once_all_who_can_have_voted(github, project):
    project.configure("quorum: 3")
    github.roles = {"ada": "admin", "bob": "write", "carol": "write"}
    project.judge(WEAK)
    assert [(project.say(login, "/soma ratify"), project.gate())[1] for login in ("ada", "bob")] == [
        "failure",
        "success",
    ]


def test_invalid_settings_on_the_base_leave_the_vote_to_admins(project):
    project.configure("quorom: 2")
    project.judge(WEAK)
    assert "not among the voters" in project.say("bob", "/soma ratify")
    assert (project.say("ada", "/soma ratify"), project.gate()) == ("+1", "success")


def test_edited_and_quoted_commands_do_not_count(github, project):
    project.judge(WEAK)
    quoted = [project.write("bob", body) for body in ("> /soma ratify", "```\n/soma ratify\n```", "`/soma ratify`")]
    edited = project.write("bob", "Looking.")
    edited |= {"body": "/soma ratify", "updated_at": github.now()}
    for _ in range(2):
        project.hear(edited, action="edited")
    assert "an edited comment does not count" in project.answer_to(edited)
    assert ([*map(project.answer_to, quoted)], project.states()) == ([""] * 3, ["failure"])


def test_a_veto_counts_as_written_even_if_it_is_edited_before_its_job_runs(github, project):
    project.judge()
    veto = project.write("bob", "/soma veto no")
    as_written = dict(veto)
    veto |= {"body": "/soma help", "updated_at": github.now()}
    project.hear(veto, action="edited")
    project.hear(as_written)
    assert project.gate() == "failure"


def test_a_reports_words_are_no_command_even_under_a_voters_own_token(github, project):
    github.login = "bob"
    project.judge(replace(WEAK, message="/soma ratify"))
    project.say("eve", f"/soma explain {WEAK.id}")
    project.sweep()
    assert (project.states(), project.events("refusal")) == (["failure"], [])


def test_anyone_can_ask_for_help_the_status_and_an_explanation(project):
    assert "Waiting for the verify workflow" in project.say("eve", "/soma status")
    project.judge(WEAK, NOTE)
    assert "| `/soma veto reason` |" in project.say("eve", "/soma help")
    assert "from 1 of those with write permission, other than `carol`" in project.say("eve", "/soma status")
    explanation = project.say("carol", f"/soma explain {WEAK.id} 123abc")
    assert all(words in explanation for words in (WEAK.detail, "makes a REVISE", "has a finding `123abc`"))


@pytest.mark.parametrize("command", ["ratify", f"explain {WEAK.id}"])
def test_commands_work_after_the_artifact_has_expired(github, project, command):
    project.judge(WEAK, UNRUN)
    github.artifacts.clear()
    project.say("bob", f"/soma dismiss {UNRUN.id} false")
    assert (project.title(), "whose text went with its run's report" in project.shown()) == ("REVISE", True)
    assert "Refused" not in project.say("bob", f"/soma {command}")
    assert project.gate() == ("success" if command == "ratify" else "failure")
