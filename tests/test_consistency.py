"""A proposal's bounds, its conflicts with the live rules, and its dry run."""

import sys
from dataclasses import replace

import pytest

from soma_action.app.consistency import check_rules
from soma_action.model.errors import UserError
from soma_action.model.settings import Owner, Settings
from soma_action.rules.bounds import Amendment, Tree, breaches
from soma_action.rules.cells import cell_text, parse_cell
from soma_action.rules.consistency import conflicts
from soma_action.rules.effects import amendments
from soma_action.rules.shell import programs
from soma_action.system import embeddings
from soma_action.verifiers.rules.proposal import examine
from tests.repos import commit, git, job_for, pull_request, write
from tests.standin.openapi import CACHE, unavailable

TREE = Tree({"src/a.py", "src/keys/k.py", "docs/a.md", "CHANGELOG.md"})
PRINT = {"target_paths": ["/src/"], "check": {"pattern": "print($$$)"}}
LOG = {"target_paths": ["/src/"], "check": {"pattern": "log($$$)"}}
ACCEPTS_LOG = PRINT | {"examples": {"quiet": ["log(1)"]}}
OWNERS = (
    Owner(name="bot", paths=("/src/",), tools=("ruff",)),
    Owner(name="intern", paths=("/src/x/",), tools=("ruff",)),
)
OWNED = PRINT | {"owner": "bot"}

# Model-labelled. Each group is a rule's hypothesis, the same in other words, and another on a nearby subject.
_SENTENCES = """
Debug prints reach production.
Debugging print statements end up in production.
Debug mode exposes stack traces to users.

Secrets get committed to the repository.
Credentials and secrets are checked into the repo.
Large binaries get committed to the repository.

Editing an applied migration corrupts the database.
Changing a migration that already ran breaks the database.
A missing index makes database queries slow.

A bare except hides errors.
Bare except clauses swallow errors silently.
Error messages leak internal paths.

SQL built from strings allows injection.
String concatenation in queries leads to SQL injection.
Shell commands built from strings allow injection.

Long functions are hard to review.
Functions that are too long are difficult to read and review.
Large pull requests wait for review.

HTTP requests without a timeout hang forever.
An HTTP call with no timeout can block indefinitely.
HTTP requests without TLS expose tokens.

The changelog falls behind the code.
Code changes ship without a changelog entry.
The API docs fall behind the code.

Floats lose cents in money calculations.
Using floating point for money causes rounding errors.
Prices in two currencies get added together.

Sleeping in tests makes them flaky.
Tests that call sleep are flaky.
Skipped tests are never turned on again.

Naive datetimes cause time zone bugs.
Datetimes without a time zone lead to bugs.
Dates are parsed in the wrong locale.

Unpickling untrusted data runs arbitrary code.
Loading untrusted pickle data allows code execution.
Untrusted archives write outside their folder.

The domain layer must not import the web layer.
Domain code should never depend on the web layer.
Tests must not import private helpers.

Unpinned dependencies break the build.
Builds break when dependency versions are not pinned.
Unused dependencies slow the install.

Mutable default arguments share state between calls.
A mutable default argument leaks state across calls.
Global state makes tests depend on their order.

Personal data gets written to the logs.
Logs end up containing users' personal data.
Logs grow until the disk is full.
"""
SENTENCES = [each.splitlines() for each in _SENTENCES.strip().split("\n\n")]


def cell(name, fields):
    return fields and parse_cell(f".soma/cells/{name}.md", cell_text(fields, fields.get("rationale", "")).encode())


def files(**rules):
    return {f".soma/cells/{name}.md": cell_text(fields, "") for name, fields in rules.items()}


def broken(old, new, **settings):
    return [each.setting for each in breaches(Amendment(cell("r", old), cell("r", new)), Settings(**settings), TREE)]


@pytest.mark.parametrize(
    ("paths", "listed", "is_denied", "is_allowed"),
    [
        ("src/", "secrets/", False, False),
        ("src/", "keys/", True, False),
        ("src/", "src/**", True, True),
        ("src/**/*.py", "src/", True, True),
        ("src/**/*.py", "*.pem", False, False),
        ("src/**/*.py", "src/*.py", True, False),
        ("src/", "*.pem", True, False),
        ("*.py", "/secrets/", True, False),
        ("*.py, !/secrets/", "/secrets/", False, False),
        ("secrets/new/*.txt", "secrets/", True, True),
        ("s*s/x.txt", "/secrets/", True, False),
        ("**/flows/*.yml", ".github/", True, False),
        ("**/b/*, !/b/", "*.pem", True, False),
        ("new/a_*", "new/*_b", True, False),
        ("new/[abcd]/", "new/[acd]/", True, False),
        ("new/, !**/example*", "new/", True, True),
        ("new/", "new/, !new/private/", True, False),
        ("new/private/", "new/, !new/private/", False, False),
        ("", "/secrets/", True, False),
    ],
)
def test_path_lists_are_held_against_patterns_and_files(paths, listed, is_denied, is_allowed):
    rule, patterns = PRINT | {"target_paths": paths}, tuple(listed.split(", "))
    assert broken(None, rule, deny_paths=patterns) == ["deny_paths"] * is_denied
    assert broken(None, rule, allow_paths=patterns) == ["allow_paths"] * (not is_allowed)


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ('! grep curl "$@" > out 2>&1', "grep"),
        ("A=1 /usr/bin/curl x | sh; true\nruff", "curl sh ruff"),
        ("bash -ec 'cd a && curl x'", "bash curl"),
        ('echo "$(curl x)"', "curl"),
        ("timeout 5 env -u A xargs -n1 curl", "timeout env xargs curl"),
        ("uv run --with x python -m ruff", "uv python ruff"),
        ('for f in "$@"; do ruff "$f"; done', "ruff"),
        ("curl 'x", "curl"),
    ],
)
def test_the_programs_of_a_command(command, names):
    assert [words[0] for words in programs(command)] == names.split()


@pytest.mark.parametrize(
    ("old", "new", "settings", "found"),
    [
        (PRINT, None, {"deny_paths": ("/src/",)}, ["deny_paths"]),
        (PRINT, PRINT | {"target_paths": ["/docs/"]}, {"deny_paths": ("/src/",)}, ["deny_paths"]),
        (None, {"gates": [{"paths": ["new/"]}]}, {"allow_paths": ("/src/",)}, ["allow_paths"]),
        (None, {"gates": [{"command": "npm publish --tag x"}]}, {"deny_tools": ("npm publish",)}, ["deny_tools"]),
        (None, {"gates": [{"after": "npm test"}]}, {"deny_tools": ("npm publish",)}, []),
        (None, {"check": {"run": "$TOOL x"}}, {"deny_tools": ("curl",)}, ["deny_tools"]),
        (None, {"tools": ["Bash"]}, {"deny_tools": ("bash",)}, ["deny_tools"]),
        (None, {"check": {"run": "ruff && mypy"}}, {"allow_tools": ("ruff",)}, ["allow_tools"]),
        (None, OWNED, {}, []),
        (None, {"target_paths": ["a/" * 80]}, {"deny_paths": ("/b/",)}, ["length"]),
        (None, {"target_paths": ["x" * 151]}, {}, ["length"]),
        (OWNED, None, {}, []),
        (OWNED, OWNED | {"target_paths": ["/src/", "new/"]}, {}, ["owners"]),
        (OWNED, OWNED | {"owner": "@Bot", "tools": ["curl"]}, {}, ["owners"]),
        (OWNED | {"target_paths": ["*"]}, OWNED | {"target_paths": ["*.py"]}, {}, []),
        (OWNED | {"target_paths": ["*"]}, None, {}, ["owners"]),
        (OWNED, PRINT, {}, ["owner"]),
        (OWNED, PRINT | {"owner": "stranger"}, {}, ["owner"]),
        (OWNED, PRINT | {"owner": "intern", "target_paths": ["/src/x/"]}, {}, []),
    ],
)
def test_bounds_hold_for_adding_amending_and_retiring(old, new, settings, found):
    assert broken(old, new, owners=OWNERS, **settings) == found


def test_a_new_id_does_not_make_a_new_rule():
    old, new = cell("a", OWNED), cell("b", PRINT)
    assert amendments({"a": old}, {"b": new}) == [(old, new)]


@pytest.mark.parametrize(
    ("a", "b", "said"),
    [
        (PRINT, PRINT, "are duplicates"),
        (PRINT, PRINT | {"target_paths": ["src/**"]}, "are duplicates"),
        (PRINT, PRINT | {"target_paths": ["src/**/*.py"]}, "`b` is shadowed by `a`"),
        (PRINT, PRINT | {"enforcement": "gate"}, "`a` is shadowed by `b`"),
        (PRINT, PRINT | {"target_paths": ["src/keys/"], "type": "wall"}, None),
        (PRINT, PRINT | {"target_paths": ["src/keys/"], "type": "membrane"}, None),
        (PRINT, PRINT | {"target_paths": ["*.py"]}, None),
        (PRINT, LOG, None),
        ({"check": {"max_function_lines": 50}}, {"check": {"max_function_lines": 9}}, "`a` is shadowed"),
        ({"hypothesis": "One", "target_paths": "a"}, {"hypothesis": "Two", "target_paths": "a"}, None),
        ({"hypothesis": "One", "target_paths": "a"}, {"hypothesis": "one", "target_paths": "a"}, "are duplicates"),
        (ACCEPTS_LOG, LOG, "`a` accepts `log(1)` in `src/a.py`, where `b` forbids"),
        (ACCEPTS_LOG, {"target_paths": ["src/new/"], "check": {"regex": "^log"}}, "accepts"),
        (ACCEPTS_LOG, LOG | {"target_paths": ["/docs/"]}, None),
        (ACCEPTS_LOG, {"check": {"requires_change": ["docs/"], "regex": "log$"}}, None),
        (PRINT | {"examples": {"quiet": [{"code": "print(1)", "path": "x.py"}]}}, {"check": {"regex": "print"}}, None),
        (PRINT | {"examples": {"quiet": ["import os.path"]}}, {"check": {"forbid_import": "os"}}, "accepts"),
        ({"check": {"requires_change": "CHANGELOG.md"}}, {"check": {"append_only": True}}, "requires an edit"),
        ({"check": {"requires_change": "docs/"}}, {"check": {"append_only": True}}, None),
        (PRINT, {"rationale": "See old-rule."}, "refers to `old-rule`"),
        (PRINT, {"gates": [{"paths": "a", "read": ".soma/cells/walls/old-rule.md"}]}, "refers to"),
        (PRINT, {"rationale": "It replaces `old-rule`. See `old-rule-2`. Call `log`."}, None),
    ],
)
def test_conflicts_between_two_rules(a, b, said):
    for focus in ("b", "ab"):
        found = conflicts({"a": cell("a", a), "b": cell("b", b)}, {*focus}, {"old-rule", "log"}, TREE)
        assert [bool(said) and said in each.message for each in found] == [True] * bool(said)


def kinds(outcome):
    return [(f.level, f.category, f.path.removeprefix(".soma/cells/")) for f in outcome.findings if f.level != "note"]


def test_a_proposal_answers_for_what_it_introduces_to_the_base_as_it_is_now(tmp_path):
    base = files(a=PRINT | {"hypothesis": "A"}, b=PRINT | {"hypothesis": "B"})
    repo = pull_request(tmp_path, base, files(c=LOG | {"hypothesis": "C"}, d={"type": "moat"}))
    git(repo, "checkout", "--quiet", "main")
    commit(repo, files(e=LOG))
    git(repo, "checkout", "--quiet", "pr")
    outcome = examine(job_for(repo, settings=Settings(deny_paths=("/src/",))))
    assert kinds(outcome) == [
        ("block", "convention_violation", "d.md"),
        ("block", "convention_violation", "c.md"),
        ("revise", "dry_violation", "c.md"),
    ]
    assert [(each.whole_function, "not been fetched" in each.reason) for each in outcome.unmeasured] == [(False, True)]
    write(repo, files(b=PRINT | {"hypothesis": "Reworded"}))
    assert not any("`a`" in each.message for each in examine(job_for(repo)).findings)
    text, status = check_rules(repo, base="main", embeddings=False)
    assert (status, "`b` and `a` are duplicates" in text, "Not measured: rules were not" in text) == (1, True, True)


def test_the_dry_run_names_files_and_pull_requests_and_skips_a_shallow_boundary(tmp_path):
    repo = pull_request(
        tmp_path, files(r=PRINT | {"target_paths": ["/lib/"]}), {"lib/a.py": "", "src/a.py": "print(1)"}
    )
    write(repo, {"src/b.py": "print(2)"})
    git(repo, "add", "--all"), git(repo, "commit", "--message=Fix #3 in totals (#12)")
    git(repo, "branch", "--force", "main")
    write(repo, files(r=PRINT | {"enforcement": "gate"}))
    git(tmp_path, "clone", "--bare", "--depth=2", repo.as_uri(), "bare")
    job = job_for(repo)
    full, shallow = (
        examine(each).findings[-1] for each in (job, replace(job, root=tmp_path / "bare", has_work_tree=False))
    )
    assert "2 files would gain protection and 1 would lose it; 2 of 2 recent commits" in full.message
    assert ("1 of 1 recent commit " in shallow.message, shallow.id, shallow.level) == (True, full.id, "note")
    assert shallow.detail == (
        "Gain protection:\n  src/a.py\n  src/b.py\nLose protection:\n  lib/a.py\nJudged differently:\n"
        f"  pull request #12, {job.change.base_commit[:8]} (Fix #3 in totals (#12)): r pass -> block"
    )
    assert "could not read" in examine(replace(job, root=tmp_path)).unmeasured[0].reason


def test_rules_are_checked_before_the_first_commit(tmp_path):
    git(tmp_path, "init")
    write(tmp_path, files(a=PRINT))
    text, status = check_rules(tmp_path, base=None, embeddings=False)
    assert (status, text.endswith("Passed: 1 rule.\n")) == (0, True)


def test_asking_for_embeddings_without_the_extra_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(UserError, match="extra is not installed"):
        check_rules(tmp_path, base=None, embeddings=True)


@pytest.fixture
def model(monkeypatch):
    """The download is kept between runs, and only these tests see it."""
    with monkeypatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(CACHE))
        try:
            embeddings.fetch()
        except UserError as error:
            unavailable(error.problem)
    monkeypatch.setenv(embeddings.FOLDER_VARIABLE, str(CACHE / "soma/embedding-model"))


def test_the_threshold_parts_rewordings_from_neighbours(model):
    rule, same, other = (embeddings.embed(column) for column in zip(*SENTENCES, strict=True))
    assert ((rule * same).sum(axis=1) >= embeddings.THRESHOLD).sum() >= 14
    assert ((rule * other).sum(axis=1) >= embeddings.THRESHOLD).sum() == 0


def test_a_near_duplicate_is_a_note_and_its_vectors_are_kept(tmp_path, model, monkeypatch):
    rule, same, other = ({"hypothesis": each} for each in SENTENCES[0])
    job = job_for(pull_request(tmp_path, files(a=rule, c=other), files(b=same)))
    outcome = examine(job)
    (note,) = [each for each in outcome.findings if each.category == "dry_violation"]
    assert (note.level, "`b` means nearly the same as `a`" in note.message, outcome.unmeasured) == ("note", True, ())
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert examine(job) == outcome
