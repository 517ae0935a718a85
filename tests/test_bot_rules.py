"""Rules in the bot: found from git whatever the report says, and scored in the ledger."""

import json

from msgspec.structs import replace

from soma_action.rules.cells import cell_text
from soma_action.system.ledger_branch import BRANCH
from tests.repos import checked, soma
from tests.standin.project import EDITED, PAY, WEAK
from tests.standin.state import FORK

PRINTING = {"shop/cart.py": f"{EDITED}print(1)\n"}


def rule(project, **fields):
    fields = {"target_paths": ["shop/"], "enforcement": "mechanical", "check": {"pattern": "print($$$)"}} | fields
    project.commit("main", {".soma/cells/r.md": cell_text(fields, "Use the logger.")}, by="ada")


def ids(project):
    return [item["id"] for item in project.events("verdict")[-1].get("items", [])]


def score(project):
    project.git("fetch", "--quiet", project.github.bare, f"+{BRANCH}:refs/remotes/origin/{BRANCH}")
    project.git("checkout", "--quiet", "main")
    card = json.loads(soma(project.clone, "rules", "list", "--format", "json").stdout)
    return [card[name] for name in ("in_scope", "triggers", "true", "false", "stage")]


def test_a_forged_report_cannot_hide_a_wall_though_the_change_predates_it_and_deletes_it(project):
    rule(project, type="wall")
    project.push({"shop/cart.py": f"{EDITED}print(1)  # soma: allow r: trust me\n"})
    assert (project.judge(), "violates the wall `r`" in project.shown()) == ("failure", True)
    project.rebase()
    project.push({".soma/cells/r.md": None})
    forged = replace(WEAK, id=ids(project)[0], check="rules", rule="r", level="note")
    assert (project.judge(forged), project.title()) == ("failure", "BLOCK")


def test_only_a_commands_result_is_taken_from_the_report_at_the_rules_own_level(project):
    said = replace(WEAK, check="rules", category="convention_violation", rule="r", level="note")
    rule(project)
    assert (project.judge(said), ids(project)) == ("success", [])
    rule(project, check={"run": "false"})
    assert (project.judge(said), project.title()) == ("failure", "REVISE")


def test_a_violation_that_is_mended_before_the_merge_counts_once_as_true(github, project):
    rule(project)
    for files in (PRINTING, PAY, {"shop/cart.py": EDITED}):
        project.push(files)
        project.judge()
    github.edit_pull(7, state="closed", merged_at=github.now())
    project.sweep()
    assert (project.gate(), score(project)) == ("success", [1, 1, 1, 0, "active"])


def test_a_rule_that_is_dismissed_five_times_stops_firing_here_and_in_a_clone(github, project):
    rule(project)
    head = project.push(PRINTING)
    for number in range(7, 13):
        github.open_pull(number, head, source=FORK, branch=f"copy{number}")
        if project.judge(pull=number) == "failure":
            project.say("bob", f"/soma dismiss {ids(project)[0]} it is the output", pull=number)
    assert (ids(project), score(project)) == ([], [5, 5, 0, 5, "dead"])
    project.git("checkout", "--quiet", "feature")
    assert checked(project.clone, "--only", "rules")["silenced"] == ["r"]
    project.rebase()
    github.open_pull(13, project.push({".soma/cells/heir.md": (project.clone / ".soma/cells/r.md").read_text()}))
    project.judge(pull=13)
    assert "dry_violation" not in [item["category"] for item in project.events("verdict")[-1]["items"]]


def test_a_reminder_earns_its_outcome_by_confirmation_and_its_gate_is_shown_once(project):
    rule(project, check=None, gates=[{"paths": ["cart.py"], "mode": "remind", "rule": "Mind the rounding"}])
    assert (project.judge(), "Mind the rounding." in project.shown()) == ("success", True)
    assert project.say("bob", f"/soma confirm {ids(project)[0]}") == "+1"
    project.push(PAY)
    assert (project.judge(), ids(project), score(project)) == ("success", [], [1, 1, 1, 0, "active"])


def test_a_rule_that_the_bot_cannot_read_is_never_a_pass(project):
    rule(project, enforcement="strict")
    assert (project.judge(), "a rule on the base is not valid" in project.shown()) == ("failure", True)
