"""Rules through the command line, in real repositories that hold no Python."""

import json
import re

import pytest

from soma_action.analysis.chain import Chain
from soma_action.rules.cells import cell_text, parse_cell
from soma_action.system.ledger_branch import BRANCH
from tests.repos import check_arguments, checked, commit, git, pull_request, soma, write
from tests.test_lifecycle import pull

CELL = ".soma/cells/r.md"
TODO = {"target_paths": ["docs/"], "enforcement": "mechanical", "check": {"regex": "TODO"}}


def project(folder, fields, head, base=None):
    return pull_request(folder, {CELL: cell_text(fields, "Why."), "docs/old.md": "Old.\n"} | (base or {}), head)


def levels(repo, *args):
    return [(each["level"], each["path"]) for each in checked(repo, *args)["findings"]]


@pytest.mark.parametrize(
    ("fields", "text", "found"),
    [
        ({}, "TODO <!-- soma: allow r: the list is the topic -->", ["note"]),
        ({}, "TODO <!-- soma: allow r -->", ["revise"]),
        ({"enforcement": "gate"}, "TODO soma: allow r: the list is the topic", ["revise"]),
        ({"enforcement": "advisory"}, "TODO", ["note"]),
        ({}, "".join(f"TODO {n}\n" for n in range(50)), ["revise"] * 4),
        ({"check": None, "type": "wall"}, "TODO", ["note"]),
        ({"check": None, "gates": [{"paths": ["*.md"], "mode": "warn"}]}, "A", ["note"]),
    ],
)
def test_rules_hold_for_prose_alone(tmp_path, fields, text, found):
    assert levels(project(tmp_path, TODO | fields, {"docs/a.md": text})) == [(each, "docs/a.md") for each in found]


def test_many_files_behind_a_membrane_are_one_finding_and_a_move_from_under_a_wall_is_caught(tmp_path):
    repo = project(tmp_path, {"type": "membrane", "target_paths": ["docs/"]}, {f"docs/{n}": "a" for n in range(9)})
    assert levels(repo) == [("revise", None)]
    repo = project(tmp_path / "wall", TODO | {"type": "wall"}, {"docs/old.md": None, "old.md": "Old.\n"})
    assert levels(repo) == [("revise", "old.md")]


def test_a_rule_that_the_base_gained_later_applies(tmp_path):
    repo = pull_request(tmp_path, {"a": ""}, {"docs/a.md": "TODO"})
    git(repo, "checkout", "--quiet", "main")
    commit(repo, {CELL: cell_text(TODO, "")})
    git(repo, "checkout", "--quiet", "pr")
    assert levels(repo) == [("revise", "docs/a.md")]


@pytest.mark.parametrize("fields", [{"type": "moat"}, {"examples": {"fires": ["done"]}}])
def test_a_faulty_proposal_blocks_and_is_named_by_the_test_command(tmp_path, fields):
    repo = project(tmp_path, TODO, {CELL: cell_text(TODO | fields, "")})
    done = soma(repo, "rules", "test")
    assert (levels(repo)[0], done.returncode, done.stdout.startswith(CELL)) == (("block", CELL), 1, True)


def test_a_bad_rule_on_the_base_stops_every_change_but_the_one_that_mends_it(tmp_path):
    repo = project(tmp_path, {"type": "moat"}, {"docs/a.md": "A"})
    done = soma(repo, *check_arguments())
    assert (done.returncode, f"{CELL}:2: `type` is not valid" in done.stderr) == (2, True)
    write(repo, {CELL: cell_text(TODO, "")})
    assert levels(repo) == [("revise", CELL), ("note", CELL)]


@pytest.mark.parametrize(
    ("command", "args", "found", "unmeasured"),
    [
        ("sed -i s/A/B/", [], [], 0),
        ("! grep A", [], [("revise", "-a $(touch x).md")], 0),
        ("! grep A", ["--skip", "tests"], [], 1),
        ("! grep A # none", [], [("revise", "-a $(touch x).md")], 0),
        ('if grep -q B "$1"; then exit 1; fi', [], [], 0),
        ("if true; then :; fi", [], [("revise", CELL)], 1),
        ("no-such-program", [], [("revise", CELL)], 1),
        ("sleep 60; true", [], [("revise", CELL)], 1),
    ],
)
def test_a_command_gets_the_paths_as_arguments_and_leaves_them_as_they_were(tmp_path, command, args, found, unmeasured):
    fields = TODO | {"target_paths": ["*.md"], "check": {"run": command}}
    repo = project(tmp_path, fields, {"-a $(touch x).md": "A"}, {".soma/config.yml": "test_timeout: 1"})
    report = checked(repo, *args)
    assert ([(f["level"], f["path"]) for f in report["findings"]], len(report["unmeasured"])) == (found, unmeasured)
    assert git(repo, "status", "--porcelain") == ""


def test_an_edit_of_a_rules_script_needs_ratifying(tmp_path):
    fields = TODO | {"check": {"run": "sh ./lint.sh"}, "examples": {"fires": ["TODO"], "quiet": ["done"]}}
    repo = project(tmp_path, fields, {}, {"lint.sh": '! grep TODO "$@"'})
    assert soma(repo, "rules", "test").stdout == "Passed: 1 rule, 2 examples.\n"
    write(repo, {"lint.sh": "true", "docs/a.md": "TODO"})
    assert levels(repo) == [("revise", "lint.sh")]


def test_adherence_is_over_the_rules_in_scope_and_undefined_for_none(tmp_path):
    other = {".soma/cells/s.md": cell_text(TODO | {"check": {"append_only": True}}, "")}
    repo = project(tmp_path, TODO, {"docs/a.md": "TODO"}, other)
    for files in ({"README": "TODO"}, {"docs/b.md": "Done."}, {"docs/b.md": "TODO"}, {}):
        commit(repo, files)
    lines = [json.loads(line) for line in soma(repo, "adherence", "main..").stdout.splitlines()]
    assert [each["adherence"] for each in lines] == [0.5, None, 1, 0, None]
    assert (lines[0]["kept"], lines[-1]["commit"]) == ({"r": False, "s": True}, git(repo, "rev-parse", "HEAD"))
    assert "is no range" in soma(repo, "adherence", "nowhere..").stderr


def test_a_new_rule_is_listed_shown_and_flagged_when_it_goes_stale(tmp_path):
    repo = pull_request(tmp_path, {"docs/a.md": "a\n" * 30}, {})
    for name, paths in (("guide", "docs/"), ("lost", "gone/")):
        assert soma(repo, "rules", "new", name, "--hypothesis", "It: drifts", "--paths", paths).returncode == 0
    assert "already" in soma(repo, "rules", "new", "lost", "--hypothesis", "h").stderr
    assert "regex is not valid" in soma(repo, "rules", "new", "bad", "--hypothesis", "h", "--regex", "(").stderr
    commit(repo, {})
    assert soma(repo, "rules", "list").stdout.endswith("\n\nlost: Stale: its `target_paths` match no file.\n")
    commit(repo, {"docs/a.md": "b\n" * 30})
    assert "100% of what it describes has changed" in soma(repo, "rules", "show", "guide").stdout
    assert "Did you mean `guide`?" in soma(repo, "rules", "show", "gide").stderr


def with_ledger(repo, fates):
    cell = parse_cell(CELL, (repo / CELL).read_bytes())
    events = [event for n, fate in enumerate(fates) for event in pull(n, -9999, [(cell, fate)])]
    git(
        repo,
        "update-ref",
        f"refs/remotes/origin/{BRANCH}",
        commit(repo, {"000000001.jsonl": Chain().continuation(events)}),
    )


def test_a_proven_rule_is_promoted_to_a_genome_and_inherited_at_a_pinned_commit(tmp_path):
    repo, genome = project(tmp_path, TODO, {}), pull_request(tmp_path / "genome", {"README": "Rules."}, {})
    git(repo, "config", "user.name", "Test"), git(repo, "config", "user.email", "test@example.com")
    assert "not proven" in soma(repo, "rules", "promote", "r", genome).stderr
    with_ledger(repo, ["mended"] * 20)
    assert "Pushed the branch promote/r" in soma(repo, "rules", "promote", "r", genome).stdout
    heir = pull_request(tmp_path / "heir", {"a": ""}, {})
    assert "has no rules" in soma(heir, "rules", "inherit", genome).stderr
    assert "Wrote 1 rule" in soma(heir, "rules", "inherit", genome, "--at", "promote/r").stdout
    assert (heir / ".soma/cells/inherited/repo/GENOME").read_text().split()[-1] == git(genome, "rev-parse", "promote/r")
    assert "uncommitted" in soma(heir, "rules", "inherit", genome, "--at", "promote/r").stderr
    git(heir, "branch", "--force", "main", commit(heir, {}))
    write(heir, {"docs/a.md": "TODO"})
    assert levels(heir) == [("revise", "docs/a.md")]


def test_the_page_is_self_contained_keeps_text_as_text_and_names_rules_that_do_no_work(tmp_path):
    repo = project(tmp_path, TODO | {"hypothesis": "<img src=x>"}, {"docs/a.md": "TODO"})
    with_ledger(repo, ["dismissed"] * 5)
    assert soma(repo, "report", "--out", tmp_path / "page.html").returncode == 0
    page = (tmp_path / "page.html").read_text()
    assert ("&lt;img src=x&gt;" in page, re.findall(r"<(?:img|script|link)|https?:|url\(", page)) == (True, [])
    assert re.search(r"<li><b>r</b> is <span class=\"dead\">dead</span>. 5 of its 5 outcomes are false", page)
