"""Amendments, retirements and the replay of the rules' past, in real repositories."""

import json
import os
import re
import subprocess
import tempfile
from contextlib import chdir
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule
from msgspec.structs import replace

from soma_action.analysis.chain import Chain
from soma_action.app.rules import list_rules
from soma_action.app.rules_past import moment_of
from soma_action.entry import rules as commands
from soma_action.entry.arguments import parse
from soma_action.model.errors import UserError
from soma_action.model.ledger import Enactment, Judged, Objection, Veto, Vote
from soma_action.rules.amendments import Amendment, applied, diff_of, parse_record, plain, record_text
from soma_action.rules.cells import parse_cell
from soma_action.rules.lineage import gravestone_of, record_faults, with_fields
from soma_action.rules.store import store_of
from soma_action.system.git import Git
from soma_action.system.ledger_branch import BRANCH, LedgerBranch
from soma_action.system.repository import read_change, work_tree
from tests.repos import commit, git, pull_request, write
from tests.test_lifecycle import START, pull

CELL, RECORD, GRAVE = ".soma/cells/r.md", ".soma/amendments/r/0001.diff", ".soma/archive/r/0001.md"
TEXT = "---\n# Ours.\nenforcement: gate  # for now\ntarget_paths:\n- docs/\n# Next.\ncheck: {regex: TODO}\n---\nWhy.\n"
EDITED = TEXT + "More.\n"
SIGNED = ("--rationale", "Because.", "--owner", "ann")


def rules(repo, *args):
    with chdir(repo):
        return commands.run(parse(["rules", *args]), None)[0]


def faults(repo):
    return [*record_faults(read_change(repo, "main"))]


def at(repo, time):
    return {each["id"]: each["enforcement"] for each in json.loads(rules(repo, "at", time, "--format=json"))["rules"]}


def merged(repo, time):
    """Commit the work tree on a branch at that time, and bring it to main."""
    with patch.dict(os.environ, GIT_COMMITTER_DATE=time.isoformat()):
        head = commit(repo, {})
    git(repo, "update-ref", "refs/heads/main", head)
    return head


def set_ledger(repo, events):
    branch = LedgerBranch(Git(repo), shallow=False)
    tip = branch.commit([], {"000000001.jsonl": branch.store(Chain().continuation(events))}, "Record", 0)
    git(repo, "update-ref", f"refs/remotes/origin/{BRANCH}", tip)


def day(number):
    return START + timedelta(days=number)


def empty(folder):
    git(folder, "init", "--quiet", "--initial-branch=pr")
    merged(folder, day(-9))
    return folder


def mend(repo):
    """Do as each fault's fix says."""
    for command in dict.fromkeys(re.search("`(.*)`", fix)[1] for _, _, fix in faults(repo)):
        if command.startswith("soma"):
            rules(repo, *command.split()[2:], "--owner=ann")
        else:
            subprocess.run(command.split(), cwd=repo, check=True, capture_output=True)
    assert faults(repo) == []


@pytest.fixture
def repo(tmp_path):
    return pull_request(tmp_path, {CELL: TEXT}, {})


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Owner:  bob # hi\r\n", "Owner:  ann # hi\r\n"),
        ("owner:\nid: é\n", "owner: ann\nid: é\n"),
        ("owner: |\n  bob\n\n# hi\n", "owner: ann\n\n# hi\n"),
        ("  id: r\n  notes:\n    owner: bob\n", "  id: r\n  notes:\n    owner: bob\n  owner: ann\n"),
        ("{id: r}\n", '{owner: "ann", id: r}\n'),
    ],
)
def test_setting_a_field_leaves_every_other_byte(before, after):
    before, after = (f"\ufeff---\n{each}---\nowner: body".encode() for each in (before, after))
    assert with_fields(before, owner="ann") == after


@given(st.text("a:#'\" \n-é\u2028[", min_size=1).map(str.strip), st.text("ab\n\r-+@\\ \f"), st.text("ab\n-+@ "))
def test_any_words_survive_in_a_field_and_a_record(words, one, other):
    assert parse_cell(CELL, with_fields(TEXT.encode(), rationale=words)).rationale == words
    old, new = f"---\n{one}".encode(), f"---\n{other}!".encode()
    record = Amendment(date=START.date(), owner="a", rationale=f"{words}.", parent="", diff=diff_of(CELL, old, new))
    assert applied(parse_record(record_text(record)), old).decode() == plain(new)


@pytest.mark.parametrize(
    ("edits", "said"),
    [
        ({CELL: EDITED}, "edited with no record"),
        ({CELL: None}, "deleted and not archived"),
        ({CELL: None, ".soma/cells/inherited/g/r.md": TEXT}, "deleted and not archived"),
        ({CELL: None, ".soma/cells/walls/r.md": EDITED}, "edited with no record"),
        ({CELL: None, GRAVE: TEXT}, "with a gravestone"),
        ({CELL: EDITED, RECORD: "Trust me."}, "is not a record"),
        ({RECORD: "Trust me."}, "there is none"),
    ],
)
def test_a_change_by_hand_is_a_fault_that_its_fix_mends(repo, edits, said):
    write(repo, edits)
    assert [said in message for _, message, _ in faults(repo)] == [True]
    mend(repo)


def test_moves_line_endings_and_inherited_rules_need_no_record(tmp_path):
    inherited, converted = ".soma/cells/inherited/g/s.md", ("\ufeff" + TEXT.replace("\n", "\r\n")).encode()
    head = {CELL: None, ".soma/cells/walls/r.md": converted, inherited: EDITED, GRAVE: converted}
    assert faults(pull_request(tmp_path, {CELL: TEXT, inherited: TEXT, GRAVE: TEXT}, head)) == []


def test_amending_twice_keeps_one_record_with_both_reasons_and_retiring_keeps_the_edits(repo):
    git(repo, "config", "user.name", "Bob")
    said = rules(repo, "amend", "r", "--rationale=Wider.", "--paths", "src/", "--tools", "ruff")
    assert "Affected paths: docs/, src/\nAffected tools: ruff\n" in said
    assert 'target_paths: ["src/"]\n# Next.\n' in (repo / CELL).read_text()
    commit(repo, {CELL: (repo / CELL).read_text() + "More.\n"})
    assert "differs from" in faults(repo)[0][1]
    rules(repo, "amend", "r", "--rationale=Clearer.")
    record = parse_record((repo / RECORD).read_bytes())
    assert (record.owner, record.rationale, faults(repo)) == ("Bob", "Wider.\n\nClearer.", [])
    for _ in range(2):
        rules(repo, "retire", "r", *SIGNED)
        grave = (repo / GRAVE).read_bytes()
        assert (grave.endswith(b"More.\n"), gravestone_of(grave)[1:], faults(repo)) == (True, ("ann", "Because."), [])


@pytest.mark.parametrize("side", ["ours", "theirs"])
def test_a_rebase_over_another_amendment_is_mended(repo, side):
    rules(repo, "amend", "r", "--enforcement=advisory", *SIGNED)
    commit(repo, {})
    git(repo, "checkout", "--quiet", "main")
    write(repo, {CELL: EDITED})
    rules(repo, "amend", "r", "--rationale=First.", "--owner=bob")
    commit(repo, {})
    git(repo, "checkout", "--quiet", "pr")
    assert "Rebase" in faults(repo)[0][2]
    with pytest.raises(UserError, match="Rebase"):
        rules(repo, "amend", "r", *SIGNED)
    git(repo, "rebase", "-X", side, "main")
    assert faults(repo)
    mend(repo)
    assert (repo / CELL).read_text() == EDITED.replace("gate", "advisory")
    assert [parse_record(each.read_bytes()).owner for each in sorted(repo.rglob("*.diff"))] == ["bob", "ann"]


@pytest.mark.parametrize("verb", [("amend", "r", "--enforcement=advisory"), ("retire", "r")])
def test_nothing_is_written_through_a_link_or_over_a_half_made_edit(repo, tmp_path, verb):
    (tmp_path / "outside").mkdir()
    for name in ("archive", "amendments"):
        (repo / ".soma" / name).symlink_to(tmp_path / "outside")
    for text, said in ((TEXT, "is a link"), (TEXT.replace("gate", "gat"), "is not valid")):
        write(repo, {CELL: text})
        with pytest.raises(UserError, match=said):
            rules(repo, *verb, *SIGNED)
        assert ((repo / CELL).read_text(), [*(tmp_path / "outside").iterdir()]) == (text, [])


def test_times_are_iso_8601_and_no_other_spelling():
    for text in ("2027-01-02T09:30", "2027-01-02 10:30:00+01:00", "2027-01-02t09:30:00.0z"):
        assert moment_of(text) == datetime(2027, 1, 2, 9, 30, tzinfo=UTC)
    assert moment_of("2027-01-01") == day(1) - timedelta(microseconds=1)
    for text in ("01/02/2027", "yesterday", "20270102", "2027-01", "2027-02-30", "2027-01-02T09:30 EST", ""):
        with pytest.raises(UserError, match="no time"):
            moment_of(text)


def test_the_ledger_dates_a_commit_and_no_commit_comes_before_its_parent(tmp_path):
    repo, heads = empty(tmp_path), []
    for name, dated in (("a", 999), ("b", 1), ("c", 2)):
        write(repo, {f".soma/cells/{name}.md": TEXT})
        heads.append(merged(repo, day(dated)))
    set_ledger(repo, [Enactment(pull=1, at=day(5), job=1, commit=heads[1], paths=(), ratified=True)])
    assert [[*at(repo, day(n).isoformat())] for n in (-20, 4, 5)] == [[], [], ["a", "b", "c"]]
    git(repo, "clone", "--quiet", "--depth=1", "--branch=main", repo.as_uri(), "shallow")
    assert len(at(repo / "shallow", "now")) == 3
    with pytest.raises(UserError, match="too shallow"):
        at(repo / "shallow", "2027-01-01")


def test_the_log_has_each_life_with_its_votes(tmp_path):
    repo, heads = empty(tmp_path), []
    born = ("propose", "r", "--hypothesis=Bad.", "--regex=TODO")
    for number, args in enumerate([born, ("amend", "r", "--enforcement=gate"), ("retire", "r"), born]):
        rules(repo, *args, f"--rationale=Reason {number}.", "--owner=ann")
        heads.append(merged(repo, day(number)))
    about = {"pull": 7, "at": day(1), "job": 1}
    verdict = next(each for each in pull(7, 1, []) if isinstance(each, Judged))
    events = [
        replace(verdict, proposal=(".soma/cells/vacuoles/r.md",)),
        Objection(by="cat", comment=1, reason="Too\x1b soon", **about),
        Veto(by="dan", comment=2, reason="No", **about),
        Vote(by="bob", comment=3, choice="ratify", head="1", run=(1, 1), digests=(), **about),
        Enactment(commit=heads[1], paths=(), ratified=True, **about),
        Enactment(pull=0, at=day(2), job=1, commit=heads[2], paths=(), ratified=False),
    ]
    set_ledger(repo, [*events, *pull(8, 1, [])])
    log = rules(repo, "log", "r")
    order = ["born", "ann: Reason 0.", "amended", "ratified in #7", "Reason 1.", "+enforcement: gate", "retired"]
    order += ["without ratification", "Reason 2.", "born", "#7", r"cat objected: Too\x1b", "dan vetoed", "bob voted"]
    assert re.search(".*".join(map(re.escape, order)), log, re.DOTALL) and "#8" not in log
    with pytest.raises(UserError, match="no rule `s`"):
        rules(repo, "log", "s")


@seed(3)
class Lives(RuleBasedStateMachine):
    """One thing happens each day. What was in force that evening must stay the answer for that day."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.repo = empty(Path(self.folder.name))
        self.events, self.days, self.cells = [], [], {}

    @initialize(random=st.randoms(use_true_random=True))
    def begin(self, random):
        """Hypothesis's own first choices are too alike for so few runs."""
        self.random = random
        self.propose()

    @precondition(lambda self: len(self.cells) < 2)
    @rule()
    def propose(self):
        name, kind = min({"a", "b"} - {*self.cells}), self.random.choice(["vacuole", "vacuole", "wall"])
        self.enact("propose", name, "--hypothesis=Bad.", "--regex=TODO", f"--type={kind}")

    @precondition(lambda self: self.cells)
    @rule()
    def amend(self):
        options = ["--enforcement=gate", "--enforcement=mechanical", f"--paths={len(self.days)}/"]
        self.enact("amend", self.random.choice(sorted(self.cells)), *self.random.sample(options, 2))

    @precondition(lambda self: self.cells)
    @rule()
    def retire(self):
        self.enact("retire", self.random.choice(sorted(self.cells)))

    @precondition(lambda self: self.cells)
    @rule()
    def wear_out(self):
        """Two false outcomes in five make a rule step down, and five kill it."""
        false = self.random.choice([2, 5])
        for fate in ["dismissed"] * false + ["mended"] * (5 - false):
            self.events += pull(len(self.events) + 1, len(self.days), [(each, fate) for each in self.cells.values()])
        self.close_day()

    def enact(self, *args):
        rules(self.repo, *args, *SIGNED)
        assert faults(self.repo) == []
        today, is_enacted = day(len(self.days)), self.random.random() < 0.5
        head = merged(self.repo, day(-5) if is_enacted else today)  # the ledger corrects a false date
        self.events += [Enactment(pull=0, at=today, job=1, commit=head, paths=(), ratified=False)] * is_enacted
        self.cells = store_of(work_tree(self.repo)).whole()
        self.close_day()

    def close_day(self):
        set_ledger(self.repo, self.events)
        with patch("soma_action.app.scorecard.datetime", wraps=datetime) as clock:
            clock.now.return_value = day(len(self.days))
            cards = map(json.loads, list_rules(self.repo, as_json=True).splitlines())
        self.days.append({card["id"]: card["enforcement"] for card in cards if card["enforcement"]})
        assert [at(self.repo, str(day(n).date())) for n in range(len(self.days))] == self.days

    def teardown(self):
        self.folder.cleanup()


TestLives = Lives.TestCase
TestLives.settings = settings(max_examples=4, stateful_step_count=8)
