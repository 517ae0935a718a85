"""The ledger on its branch: under concurrent jobs, dropped jobs, tampering and size."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from msgspec.structs import replace

from soma_action.analysis.chain import Chain
from soma_action.app.ledger import Ledger
from soma_action.github.client import Api
from soma_action.model.errors import UserError
from soma_action.model.ledger import Checkpoint, Seen
from soma_action.system.ledger_branch import ANCHOR, BRANCH, LedgerBranch
from soma_action.system.remote import empty_clone
from tests.forked import run_module
from tests.repos import git, soma
from tests.standin.project import WEAK
from tests.standin.server import TOKEN
from tests.standin.state import REPOSITORY

SEGMENT = "000000001.jsonl"


def opened(github, folder):
    branch = LedgerBranch(empty_clone(folder / "own", github.origin, REPOSITORY, TOKEN), shallow=True)
    ledger = Ledger(branch, Api(TOKEN, github.api_url, REPOSITORY), f"{github.origin}/{REPOSITORY}")
    ledger.open(create=True)
    return ledger


def command_line(project, *args):
    """Run `soma ledger` in a clone. Only git's traffic is short-circuited, since it would need a password."""
    url = f"{project.github.origin}/{REPOSITORY}"
    project.git("config", "remote.origin.url", url)
    project.git("config", f"url.{project.github.bare}.insteadOf", url)
    done = soma(project.clone, "ledger", *args, env={"GITHUB_API_URL": project.github.api_url, "GH_TOKEN": TOKEN})
    return done.returncode, done.stdout + done.stderr


def rewrite(project, change):
    """Do what anyone with write access can."""
    project.git("fetch", "--quiet", project.github.bare, f"+{BRANCH}:{BRANCH}")
    project.commit(BRANCH, {SEGMENT: change(project.ledger_text()).encode()})


def rechained(text):
    chain = Chain()
    chain.read(text.encode())
    return (
        Chain().continuation(replace(each, by="dan") if hasattr(each, "by") else each for each in chain.events).decode()
    )


def delete(project):
    git(project.github.bare, "update-ref", "-d", f"refs/heads/{BRANCH}")


DAMAGE = {
    "an edit": lambda project: rewrite(project, lambda text: text.replace('"main"', '"else"', 1)),
    "an edit of the last line": lambda project: rewrite(project, lambda text: text.replace("unsafe", "safe")),
    "a new chain": lambda project: rewrite(project, rechained),
    "a cut": lambda project: rewrite(project, lambda text: "".join(text.splitlines(True)[:-1])),
    "a stray line": lambda project: rewrite(project, lambda text: text + "{}\n"),
    "a rewind": lambda project: git(project.github.bare, "update-ref", f"refs/heads/{BRANCH}", f"{BRANCH}^"),
    "deletion": delete,
}


def test_the_first_commit_never_changes(github, tmp_path):
    opened(github, tmp_path)
    assert git(github.bare, "rev-parse", BRANCH) == ANCHOR == "ef061b15f268eb09d696447d55ab5c26d52251de"


def test_twenty_concurrent_votes_are_each_recorded_once(github, project):
    project.configure("quorum: 20")
    github.roles |= {f"voter{n}": "write" for n in range(20)}
    project.judge(WEAK)
    comments = [project.write(f"voter{n}", "/soma ratify") for n in range(20)]
    # No job finds the others' comments listed, so each must win a race of its own for the branch.
    github.comments[7] = github.comments[7][:1]
    events = [project.comment_event(each) for each in [*comments, comments[0]]]
    with ThreadPoolExecutor(len(events)) as pool:
        jobs = pool.map(lambda event: run_module("soma_action.entry.action", [], cwd=project.folder, env=event), events)
    assert [job.stdout for job in jobs if job.returncode] == []
    assert sorted(each["comment"] for each in project.events("vote")) == [each["id"] for each in comments]
    assert (project.gate(), project.title().startswith("ratified by")) == ("success", True)
    github.comments[7] += comments
    project.sweep()
    assert (len(project.events("vote")), command_line(project, "verify")[0]) == (20, 0)


def test_jobs_that_hear_the_same_comments_record_and_answer_each_once(github, project):
    project.judge(WEAK)
    comments = [project.write("bob", "/soma ratify"), project.write("eve", "/soma veto no")]
    github.hooks["git push"] = lambda: project.hear(comments[1])
    project.hear(comments[0])
    assert [len(project.events(kind)) for kind in ("vote", "refusal")] == [1, 1]
    assert (project.answer_to(comments[0]), project.answer_to(comments[1])[:7]) == ("+1", "Refused")


def test_two_jobs_that_both_make_the_comment_leave_one(github, project):
    run = project.verify(WEAK)
    github.hooks["issues/create-comment"] = lambda: project.say("bob", "/soma ratify")
    project.publish(run)
    assert (project.title(), project.gate()) == ("ratified by `bob`", "success")


def test_the_next_job_makes_up_for_dropped_ones_in_the_order_of_the_comments(project):
    project.verify(WEAK)
    assert "1 finding to act on" in project.say("eve", "/soma status")
    dropped = [project.write("bob", f"/soma {command}") for command in ("veto no", "withdraw", "ratify")]
    project.say("dan", "Thanks, /soma")
    assert ([*map(project.answer_to, dropped)], project.states()) == (["+1"] * 3, ["failure", "success"])


def test_a_rerun_of_a_job_finishes_its_answers(github, project):
    project.judge(WEAK)
    event = project.comment_event(comment := project.write("bob", "/soma ratify"))
    github.fail("reactions/create-for-issue-comment", times=3)
    with pytest.raises(UserError, match="502"):
        project.serve(event)
    project.serve(event | {"GITHUB_RUN_ATTEMPT": "2"})
    assert (project.answer_to(comment), len(project.events("vote"))) == ("+1", 1)


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_damage_is_detected_fails_closed_and_is_undone_by_an_admin(github, project, damage):
    project.judge()
    project.say("bob", "/soma veto unsafe")
    github.comments[7].clear()
    whole = project.ledger_text()
    damage(project)
    status, said = command_line(project, "verify")
    assert (status, said.startswith("The ledger is damaged")) == (1, True)
    with pytest.raises(UserError, match="The ledger is damaged"):
        project.judge()
    assert (project.gate(), "ledger is damaged" in project.description()) == ("error", True)
    assert "by an admin's override, and nothing was lost" in project.say("ada", "/soma override my mistake")
    assert (project.ledger_text().startswith(whole), project.description()) == (True, "BLOCK: vetoed by bob.")
    assert [each["override"] for each in project.events("restoration")] == [True]


def test_restoring_takes_the_quorum_and_then_the_commands_that_waited_count(github, project):
    project.configure("quorum: 2")
    project.judge()
    project.say("dan", "/soma restore too early")
    DAMAGE["a cut"](project)
    with pytest.raises(UserError, match="damaged"):
        project.sweep()
    assert project.gate() == "error"
    for login, command in [("bob", "restore a"), ("bob", "restore b"), ("eve", "restore c"), ("dan", "veto d")]:
        with pytest.raises(UserError, match="damaged"):
            project.hear(comment := project.write(login, f"/soma {command}"))
        assert "from 1 more of the voters" in project.answer_to(comment)
    assert "restored the ledger by vote" in project.say("carol", "/soma restore e")
    assert project.description() == "BLOCK: vetoed by dan."
    status, said = command_line(project, "verify")
    assert (status, "The ledger is whole" in said, "carol: restore the ledger" in said) == (0, True, True)


def test_what_cannot_be_recovered_is_counted_and_heard_again(github, project):
    project.judge()
    project.say("bob", "/soma veto unsafe")
    delete(project)
    git(github.bare, "gc", "--quiet", "--prune=now")
    assert "3 events could not be recovered" in project.say("bob", "/soma restore it was deleted")
    assert (project.description(), command_line(project, "verify")[0]) == ("BLOCK: vetoed by bob.", 0)


def test_a_later_format_asks_for_an_upgrade_and_is_never_restored_away(github, project):
    project.judge()
    chain = Chain()
    chain.read(project.ledger_text().encode())
    line = chain.continuation(chain.events[:1]).replace(b'"v":1', b'"v":2')
    chain.read(line)
    rewrite(project, lambda text: text + line.decode())
    said = f"{chain.end.count} {chain.end.digest}"
    github.statuses[ANCHOR].append(github.statuses[ANCHOR][-1] | {"description": said})
    with pytest.raises(UserError, match="later version of Soma"):
        project.say("ada", "/soma override go")
    assert (project.gate(), project.ledger_text().endswith(line.decode())) == ("error", True)


def test_show_lists_the_events(project):
    assert command_line(project, "show") == command_line(project, "verify")
    assert "has no branch `soma-ledger`" in command_line(project, "show")[1]
    project.judge(WEAK)
    project.say("bob", "/soma ratify it is \x1b[2J fine\n/soma veto no\n/soma withdraw\n/soma help\n/soma what")
    lines = [line.split("  ", 1)[1] for line in command_line(project, "show")[1].splitlines()]
    head = project.head()[:7]
    assert lines[:5] == [
        f"#7  at {head}, into main",
        f"#7  {head}: REVISE (1 revise)",
        f"#7  bob: ratify 1 finding of {head}: it is \\x1b[2J fine",
        "#7  bob: veto: no",
        "#7  bob: withdraw their votes, the veto of bob",
    ]
    assert command_line(project, "show", "--pull", "8") == (0, "")
    assert command_line(project, "show", "--format", "json")[1].count('{"kind":') == 7


def test_the_token_goes_to_no_host_that_a_clone_names(project):
    project.git("config", "remote.origin.url", f"{project.github.origin}/{REPOSITORY}")
    done = soma(project.clone, "ledger", "verify", env={"GITHUB_API_URL": "", "GH_TOKEN": TOKEN})
    assert (done.returncode, "Set GITHUB_API_URL" in done.stderr, project.github.requests) == (2, True, [])


def test_with_10000_events_a_publish_and_a_vote_take_at_most_20_requests(github, project, tmp_path):
    ledger, long_ago = opened(github, tmp_path), github.clock - timedelta(days=9)
    old = Seen(pull=0, at=long_ago, job=1, head="", branch="main", plan="")
    ledger.record(lambda: [replace(old, pull=1000 + n // 10, head=f"{n:040x}") for n in range(10_000)])
    ledger.vouch()
    for _ in range(8):  # more than a page of checkpoints
        github.statuses[ANCHOR] *= 2
    for act in (lambda: project.judge(WEAK), lambda: project.say("bob", "/soma ratify")):
        github.requests.clear()
        act()
        assert len(github.requests) <= 20
    assert ledger.refresh()
    assert (project.gate(), ledger.chain.end.count) == ("success", 10_003)
    assert not ledger.chain.holds(Checkpoint(count=10_000, digest="0" * 64))
    sizes = git(github.bare, "ls-tree", "--format=%(objectsize)", BRANCH).split()
    assert max(map(int, sizes)) < 2**20
