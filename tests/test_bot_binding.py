"""A vote is on the content that the voter saw: through pushes, rebases, races and the merge queue."""

import pytest
from msgspec.structs import replace

from soma_action.model.errors import UserError
from tests.standin.project import BROKEN, CART, EDITED, PAY, UNPAID, UNRUN, WEAK, archive_of

WORSE = {"shop/cart.py": EDITED.replace("prices, 0", "prices, 1")}


def test_votes_survive_a_rebase_and_unrelated_pushes_and_lapse_with_their_code(project):
    project.judge(WEAK, BROKEN)
    project.say("bob", f"/soma ratify\n/soma dismiss {BROKEN.id} false")
    project.commit("main", {"shop/cart.py": f"import os\n\n\n{CART}"})
    project.rebase(by="bob")
    moved = [replace(each, line=5) for each in (WEAK, BROKEN)]
    assert project.judge(*moved) == "success"
    project.push(PAY | {"shop/cart.py": f"import os\n\n\n{EDITED}".replace("6", "7").replace("\n", "\r\n").encode()})
    assert (project.judge(*moved), WEAK.message[:20] in project.shown()) == ("success", False)
    project.push(WORSE)
    assert project.judge(WEAK, BROKEN) == "failure"
    assert "The vote of `bob` on `b10c01` and `3f9a1c` has lapsed: the code that it was about has" in project.shown()


@pytest.mark.parametrize(
    ("about", "unrelated", "related"),
    [
        ({"symbol": "shop.cart"}, PAY, {"shop/cart.py": EDITED.replace("6", "7")}),
        ({"check": "imports", "symbol": None}, {"shop/cart.py": EDITED.replace("6", "7")}, WORSE),
        ({"check": "imports", "path": "shop/pay.py", "symbol": "shop.cart.total"}, {"NEWS": "x"}, WORSE),
        ({"path": None, "symbol": None}, {}, {"logo.png": b"\0\1\3"}),
    ],
    ids=["a module's change", "a statement", "a caller and its callee", "the whole change"],
)
def test_a_finding_is_bound_to_the_least_code_that_holds_it(project, about, unrelated, related):
    finding = replace(WEAK, **about)
    project.push({"logo.png": b"\0\1\2"})
    project.judge(finding)
    project.say("bob", "/soma ratify")
    project.commit("main", {"README": "Moved"})
    project.rebase()
    project.push(unrelated)
    assert project.judge(finding) == "success"
    project.push(related)
    assert project.judge(finding) == "failure"


def test_the_same_id_on_other_code_gets_no_vote(project):
    project.judge(WEAK)
    project.say("bob", "/soma ratify")
    assert project.judge(replace(UNRUN, id=WEAK.id, check=WEAK.check)) == "failure"


def test_a_voter_who_then_commits_loses_the_vote_but_not_by_updating_the_branch(project):
    project.judge(WEAK)
    project.say("bob", "/soma ratify")
    project.commit("main", {"NEWS": "Moved"})
    project.git("checkout", "--quiet", "feature")
    project.git("-c", "committer.name=web-flow", "merge", "--quiet", "--no-edit", "main", by="bob")
    project.push({"README": "More"})
    assert project.judge(WEAK) == "success"
    project.push(PAY, by="bob")
    assert (project.judge(WEAK), "they have since committed" in project.shown()) == ("failure", True)


@pytest.mark.parametrize("order", ["the push comes later", "its checks are running", "its verdict is seconds old"])
def test_a_push_that_races_the_comment_is_never_approved_unseen(github, project, order):
    project.judge(WEAK)
    seen = project.head()
    github.wait(hours=1)
    comment = project.write("bob", "/soma ratify") if order == "the push comes later" else None
    project.push(WORSE)
    run = project.verify(WEAK)
    comment = project.write("bob", "/soma ratify") if order == "its checks are running" else comment
    project.publish(run)
    comment = comment or project.write("bob", "/soma ratify", after=2)
    project.hear(comment)
    assert (project.gate(), [each["head"] for each in project.events("vote")]) == ("failure", [seen])
    assert f"your vote is on `{seen[:7]}`" in project.answer_to(comment)
    assert (project.say("bob", "/soma ratify"), project.gate()) == ("+1", "success")


def test_a_verdict_that_never_reached_the_comment_is_not_ratified(github, project):
    project.judge(WEAK)
    project.push(PAY)
    github.fail("issues/update-comment", times=3)
    with pytest.raises(UserError, match="502"):
        project.judge(WEAK, UNPAID)
    assert ("your vote is on" in project.say("bob", "/soma ratify"), project.gate()) == (True, "failure")


def test_after_a_force_push_back_the_vote_is_on_the_verdict_that_came_back(project):
    project.judge(WEAK)
    project.push(WORSE)
    project.judge(WEAK)
    project.git("reset", "--quiet", "--hard", "HEAD^")
    project.send("feature")
    project.publish(project.start(conclusion=None))
    assert (project.say("bob", "/soma ratify"), project.gate()) == ("+1", "success")


def test_the_first_verdict_can_be_ratified_at_once_but_not_before(project):
    early = project.write("bob", "/soma ratify")
    project.judge(WEAK)
    assert ("no verdict when you commented" in project.answer_to(early), project.gate()) == (True, "failure")
    assert (project.say("bob", "/soma ratify", after=1), project.gate()) == ("+1", "success")


def test_a_commit_in_the_command_is_exact(project):
    project.judge(WEAK)
    old = project.head()
    project.push(WORSE)
    project.judge(WEAK)
    assert (project.say("bob", f"/soma ratify {project.head()}", after=1), project.gate()) == ("+1", "success")
    project.say("bob", "/soma withdraw")
    assert ("your vote is on" in project.say("bob", f"/soma ratify {old.upper()}"), project.gate()) == (True, "failure")
    assert "did not name one commit" in project.say("bob", f"/soma ratify {'12' * 20}")


def enqueue(project, *findings, ahead):
    """Stack the pull request on another's entry, as the merge queue does. Return the entry's verify run."""
    project.git("checkout", "--quiet", "-B", "queue", "main")
    base = project.commit("queue", ahead, by="dan")
    project.git("merge", "--quiet", "--no-edit", "feature")
    head = project.send("queue")
    run = project.github.start_run(head, f"gh-readonly-queue/main/pr-7-{base}", event="merge_group")
    project.github.upload(run, archive_of(project.report(*findings, head=head, base=base)))
    return run


def test_ratifications_and_vetoes_carry_over_to_the_merge_queue(project):
    project.judge(WEAK)
    project.say("bob", "/soma ratify")
    project.publish(run := enqueue(project, replace(WEAK, line=5), ahead={"shop/cart.py": f"import os\n\n\n{CART}"}))
    project.say("dan", "/soma veto wait")
    assert project.states(run["head_sha"]) == project.states()[1:] == ["success", "failure"]


def test_a_finding_that_nobody_saw_stops_the_queue_and_a_dropped_entry_is_made_up(project):
    project.judge(WEAK)
    project.say("bob", "/soma ratify")
    run = enqueue(project, WEAK, UNPAID, ahead=PAY)
    project.sweep()
    assert (project.states(run["head_sha"]), project.gate()) == (["failure"], "success")
