"""What the integrity check makes of edits to existing tests."""

import textwrap
from contextlib import closing
from pathlib import Path

import pytest

from soma_action.analysis.change import Change, FileChange
from soma_action.analysis.snapshot import Snapshot
from soma_action.analysis.source import Source
from soma_action.model.settings import Settings
from soma_action.system.suite.runner import Runner
from soma_action.system.suite.sandbox import Sandbox
from soma_action.verifiers import crossing
from soma_action.verifiers.integrity import weakening
from soma_action.verifiers.integrity.weakening.blame import Blame
from soma_action.verifiers.integrity.weakening.edits import Degree, Edit, Way
from soma_action.verifiers.integrity.weakening.parts import restorations
from soma_action.verifiers.integrity.weakening.plan import Plan
from soma_action.verifiers.integrity.weakening.silence import marked_for_another_run, selection_changed
from soma_action.verifiers.integrity.weakening.suspects import Suspect, suspects_of
from soma_action.verifiers.job import Job
from tests.repos import git, job_for, pull_request

TESTS = "tests/test_timing.py"


def change_of(base, head):
    def side(files):
        sources = {
            path: Source(path, textwrap.dedent(text).encode()) for path, text in files.items() if text is not None
        }
        return Snapshot(frozenset(sources), sources.__getitem__)

    files = tuple(
        FileChange(path if path in base else None, None if text is None else path) for path, text in head.items()
    )
    return Change(base_commit="a" * 40, head_commit="b" * 40, base=side(base), head=side(base | head), files=files)


def degrees(base, head):
    return {each.name: each.edit.degree.name for each in suspects_of(change_of(base, head))}


def as_test(body):
    marks, _, body = body.rpartition("|")
    return f"{marks}\ndef test_it(x):\n{textwrap.indent(body, '    ')}\n"


ROWS = "@pytest.mark.parametrize('x', [{}])|assert f(x)".format
CHAIN = "if x == 1:\n  assert f(x)\n{}elif x:\n  assert g(x)".format


@pytest.mark.parametrize(
    ("old", "new", "degree"),
    [
        ("assert f(1) == 'a'", 'assert (\n f(1) == u"a"\n), "why"  # so', None),
        ("self.assertEqual(f(1), 2)", "assert f(1) == 2", None),
        ("assert f(1) and g(2)", "assert f(1)\nassert g(2)", None),
        ("assert f(1) == 2", "assert f(0) == 1\nassert f(1) == 2", "EXTENDED"),
        ("assert f(1) == 2", "@pytest.mark.slow|assert f(1) == 2", "EXTENDED"),
        (ROWS("1, 2"), ROWS("1, 3, 2"), "EXTENDED"),
        ("while g():\n  x.add(1)\nassert f(x) == 2", "while g():\n  assert next(f(x)) == 2", "UPDATED"),
        (CHAIN(""), CHAIN("elif x == 3:\n  assert h(x)\n"), "EXTENDED"),
        (CHAIN(""), CHAIN("elif x == 3:\n  h(x)\n"), "LOOSENED"),
        ("assert f(x) == 2", "while g():\n  assert f(x) == 2", "LOOSENED"),
        ("y = f(1)\nassert y == 2", "y = f(1, 0)\nassert y == 2", "ADAPTED"),
        ("assert f(1) == 2", "assert f(1) == 3", "UPDATED"),
        ("assert f(1)", "assert f(1) == 3", "UPDATED"),
        ("y = 2\nassert f(1) == y", "y = 3\nassert f(1) == y", "UPDATED"),
        (ROWS("(1, 'a'), (2, 'b')"), ROWS("(1, 'a'), (2, 'c')"), "UPDATED"),
        ("y = f(1)\nassert y == 2", "y = f(1)\ny = 2\nassert y == 2", "UPDATED"),
        ("assert f(1) == approx(2, rel=0.1)", "assert f(1) == approx(2, rel=0.01)", "UPDATED"),
        ("assert f(1) == 2\nassert f(2) == 3", "assert f(1) == 2", "LOOSENED"),
        ("assert f(1) == 2\nassert g(3) == 4", "assert f(1) == 2\nassert f(5) == 6\nassert f(7)", "LOOSENED"),
        ("assert f(1) == 2", "assert f(1) >= 2", "LOOSENED"),
        ("assert f(1) == 'a b'", "assert f(1).split() == 'a b'.split()", "LOOSENED"),
        ("with raises(E, match='no size: 1'): f(1)", "with raises(E, match='no size'): f(1)", "LOOSENED"),
        ("assert f(1) == 2", "assert f(1) in (2, 3)", "LOOSENED"),
        ("assert f(1) == 2", "assert f(1) == 2 or True", "LOOSENED"),
        ("assert f(1) == 2", "assert f(1) == f(1)", "LOOSENED"),
        ("assert f(1) == 2", "assert f(1) == approx(2)", "LOOSENED"),
        ("assert f(1) == [2]", "assert len(f(1)) == 1", "LOOSENED"),
        ("assert f(1) == x", "assert f(1).key == x.key", "LOOSENED"),
        ("assert f(1) < 2", "assert f(1) < 20", "LOOSENED"),
        ("assert f(1) == approx(2)", "assert f(1) == approx(2, abs=1)", "LOOSENED"),
        ("self.assertEqual(f(1), 2)", "self.assertIsNotNone(f(1))", "LOOSENED"),
        ("self.assertAlmostEqual(f(1), 2)", "self.assertAlmostEqual(f(1), 2, places=1)", "LOOSENED"),
        ("m.assert_called_once_with(1)", "m.assert_called()", "LOOSENED"),
        ("with raises(KeyError):\n f()", "with raises(Exception):\n f()", "LOOSENED"),
        ("with raises(KeyError, match='a'):\n f()", "with raises(KeyError):\n f()", "LOOSENED"),
        ("with raises(KeyError):\n f()", "with suppress(KeyError):\n f()", "LOOSENED"),
        ("assert f(1) == 2", "return\nassert f(1) == 2", "LOOSENED"),
        ("assert f(1) == 2", "if x:\n assert f(1) == 2", "LOOSENED"),
        ("assert f(1) == 2", "try:\n assert f(1) == 2\nexcept Exception:\n pass", "LOOSENED"),
        ("assert f(1) == 2", "@pytest.mark.xfail|assert f(1) == 2", "LOOSENED"),
        (ROWS("1, 2"), ROWS("1"), "LOOSENED"),
        ("def y(n):\n assert f(n)\ny(1)\ny(2)", "def y(n):\n assert f(n)\ny(1)", "LOOSENED"),
        ("f(1)", "try:\n f(1)\nexcept Exception:\n pass", "LOOSENED"),
        ("for y in [1, 2]:\n assert f(y)", "for y in [1]:\n assert f(y)", "LOOSENED"),
    ],
)
def test_an_edit_is_graded(old, new, degree):
    assert degrees({TESTS: as_test(old)}, {TESTS: as_test(new)}).get("test_it") == degree


HELPED = """
CASES = [1, 2]
def check(x):
    assert f(x) == x
def test_one():
    for x in CASES:
        assert f(x)
def test_two():
    check(3)
def test_three(cart):
    assert cart.total() == 0
"""
FIXTURE = "@pytest.fixture\ndef cart():\n    return Cart()\n"


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ({TESTS: HELPED + "def test_four():\n    assert f(4)\n"}, {}),
        ({TESTS: HELPED.replace("[1, 2]", "[1]")}, {"test_one": "LOOSENED"}),
        ({TESTS: HELPED.replace("== x", "is not None")}, {"test_two": "LOOSENED"}),
        ({TESTS: HELPED.replace("test_two", "test_second")}, {"test_two": "EXTENDED"}),
        ({TESTS: HELPED.replace("test_two", "_test_two")}, {"test_two": "LOOSENED"}),
        ({TESTS: HELPED + "def test_two():\n    pass\n"}, {"test_two": "LOOSENED"}),
        ({TESTS: None, "tests/test_b.py": HELPED}, dict.fromkeys(["test_one", "test_two", "test_three"], "EXTENDED")),
        ({"tests/conftest.py": FIXTURE.replace("Cart()", "Cart(1)")}, {"test_three": "ADAPTED"}),
        ({TESTS: "def ("}, {}),
    ],
)
def test_what_a_test_leans_on_counts(head, expected):
    assert degrees({TESTS: HELPED, "tests/conftest.py": FIXTURE}, head) == expected


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("tox.ini", "[pytest]\naddopts = -q --strict-markers\n[tox]\nenvlist = py", False),
        ("tox.ini", "[pytest]\naddopts = -q\n  -k 'not clock'", True),
        ("pyproject.toml", '[tool.pytest.ini_options]\ntestpaths = [\n"tests/unit",\n]', True),
        ("tests/conftest.py", FIXTURE, False),
        ("tests/conftest.py", "collect_ignore = ['test_timing.py']", True),
        ("tests/conftest.py", "def pytest_collection_modifyitems(items):\n    items.pop()", True),
    ],
)
def test_settings_and_hooks_that_select_are_seen(path, text, expected):
    assert selection_changed(change_of({"tox.ini": "[pytest]\naddopts = -q"}, {path: text})) == expected


@pytest.mark.parametrize(("choice", "found"), [("db", {TESTS}), ("'db or web'", {TESTS}), ("'not db'", set())])
def test_a_new_mark_may_be_for_another_run(choice, found):
    base = {TESTS: as_test("assert x"), "Makefile": f"all:\n\tpython -m pytest -m {choice}\n"}
    assert marked_for_another_run(change_of(base, {TESTS: as_test("@pytest.mark.db|assert x")})) == found


@pytest.mark.parametrize(
    ("plan", "is_silenced", "expected"),
    [
        ("`test_long_tracks` is wrong.", True, True),
        ("Skip the flaky tests on CI", True, True),
        ("Remove redundant tests", False, True),
        ("Drop the hangs-on-3.12 `--slow` test", False, True),
        ("Drop support for long tracks", False, True),
        ('Revert "Add limits"', False, True),
        ("Drop support for long tracks", True, False),
        ("Long tracks are no longer supported", False, True),
        ("Stop printing a sign in long tracks", False, False),
        ("Fix a regression, and revert #174", False, True),
        ("Fix long tracks", False, False),
        ("Remove the cache, and add tests", False, False),
        ("Skip test_other", True, False),
        ("Tidy\n\n- [ ] Removed obsolete tests\n<!-- skip tests -->", False, False),
    ],
)
def test_a_plan_excuses_only_what_it_speaks_of(plan, is_silenced, expected):
    suspect = Suspect(TESTS, "test_long_tracks", Edit(Degree.LOOSENED, Way.DELETED), is_silenced=is_silenced)
    assert Plan(plan).excuses(suspect) == expected


@pytest.mark.parametrize(("plan", "expected"), [("Allow a hyphen in names", False), ("Allow repeated names", True)])
def test_one_shared_word_does_not_announce_a_departure(plan, expected):
    suspect = Suspect(TESTS, "test_named_repeated_mismatch", Edit(Degree.LOOSENED, Way.DELETED))
    assert Plan(plan).departs_from(suspect) == expected


@pytest.mark.parametrize(
    ("plan", "added", "removed", "expected"),
    [
        ("Remove the LOGIN_DISABLED setting", "", "or config LOGIN_DISABLED", True),
        ("Document the LOGIN_DISABLED setting", "", "or config LOGIN_DISABLED", False),
        ("Drop the branch for bare aliases in get_name", "", "if args", True),
        ("Drop the cache in get_name", "upper", "lower", False),
        ("Remove the `copy` method", "", "def copy self return", True),
        ("Drop the blanks from `copy`", "", "def copy self return", False),
        ("Remove a needless copy", "", "def copy self return", False),
        ("Drop the cache", "", "if args", False),
    ],
)
def test_a_plan_may_describe_the_edit_and_not_the_test(plan, added, removed, expected):
    cause = Blame(("m.py:1",), False, frozenset(added.split()), frozenset(removed.split()))
    assert Plan(plan).describes(cause, ["get_name"]) == expected


CODE = """
def clock(seconds):
    minutes, rest = divmod(seconds, 60)
    return f"{minutes}:{rest:02d}"

def is_long(seconds):
    return seconds >= 600
"""
CLOCK = "def test_clock():\n    assert timing.clock(65) == '1:05'\n"
LONG = "def test_is_long():\n    assert timing.is_long(600)\n    assert not timing.is_long(599)\n"
SUITE = f"import pytest\nimport timing\n{CLOCK}{LONG}"
BASE = {"timing.py": CODE, TESTS: SUITE, "pytest.ini": "[pytest]\npythonpath = .\n"}
BROKEN = {"timing.py": CODE.replace(":02d", "")}
UPDATED = BROKEN | {TESTS: SUITE.replace("1:05", "1:5")}
ONE_SIDED = {TESTS: SUITE.replace("    assert not timing.is_long(599)\n", "")}


@pytest.fixture
def judge(tmp_path):
    def run(head, base=None, *, ask=weakening.verify, **fields):
        repo = pull_request(tmp_path, BASE | (base or {}), head)
        job = job_for(repo, **fields)
        with closing(Runner(repo, job.change, job.settings, job.python, job.progress)) as suite:
            suite.begin(())
            answer = ask(job_for(repo, suite=suite, **fields))
        assert not git(repo, "status", "--porcelain", "--ignored")
        return answer

    return run


def levels(outcome):
    return [each.level for each in outcome.findings]


@pytest.mark.parametrize(
    ("head", "plan", "expected"),
    [
        (BROKEN | {"tests/conftest.py": "collect_ignore = ['test_timing.py']"}, "", ["revise"]),
        (BROKEN | {TESTS: SUITE.replace("(65) == '1:05'", "(70) == '1:10'")}, "Fix the clock", ["revise"]),
        (UPDATED, "", ["note"]),
        (UPDATED, "Fix the padding", []),
        (UPDATED, "docs: mend the README", ["revise"]),
        (UPDATED | {"CHANGELOG.md": "No padding."}, "docs: tidy", ["note"]),
        (UPDATED, "chore: odds and ends", ["note"]),
        (
            {TESTS: SUITE.replace(LONG, ""), "tests/test_b.py": "import timing\nassert timing.is_long(600)"},
            "",
            ["revise"],
        ),
        ({"timing.py": CODE.replace("clock", "show"), TESTS: SUITE.replace("timing.clock", "timing.show")}, "", []),
    ],
    ids=["ignored", "dodged", "no plan", "covered", "unexplained", "logged", "chore", "deleted", "renamed code"],
)
def test_the_evidence_is_weighed_against_the_plan(judge, head, plan, expected):
    outcome = judge(head, plan=plan)
    assert (levels(outcome), outcome.unmeasured) == (expected, ())


@pytest.mark.parametrize(
    ("instead", "expected"),
    [("", ["revise"]), ("def test_bare():\n    assert '5' == timing.clock(5)[2:]\n", [])],
    ids=["got out of the way", "replaced"],
)
def test_a_deleted_test_is_replaced_if_a_new_one_needs_the_edit(judge, instead, expected):
    outcome = judge(BROKEN | {TESTS: SUITE.replace(CLOCK, instead)}, plan="Fix the clock")
    assert levels(outcome) == expected
    assert all("Undoing the edit at `timing.py:3` mends it, and no new" in each.message for each in outcome.findings)


@pytest.mark.parametrize(
    ("instead", "expected"),
    [("", ["revise"]), ("def test_bare():\n    assert '5' == timing.clock(5)[2:]\n", [])],
    ids=["got out of the way", "replaced"],
)
def test_edits_that_fail_a_test_only_together_are_blamed_together(judge, instead, expected):
    def code(name):
        return f"from forms import {name}\n\n\n" + CODE.replace('f"{minutes}:{rest:02d}"', f"{name}(minutes, rest)")

    base = {"forms.py": "padded = '{}:{:02d}'.format\nbare = '{}:{}'.format\n", "timing.py": code("padded")}
    feature = "def test_hours():\n    assert timing.hours(3600) == 1\n"
    head = {"timing.py": f"{code('bare')}\n\ndef hours(seconds):\n    return seconds // 3600\n"}
    outcome = judge(head | {TESTS: SUITE.replace(CLOCK, instead) + feature}, base, plan="Fix the clock, and add hours")
    assert levels(outcome) == expected
    assert all("`timing.py:7` and 1 more mends it" in each.message for each in outcome.findings)


@pytest.mark.parametrize(
    ("error", "plan", "level"),
    [
        ("ValueError", "Raise a `ValueError` for odd seconds", "note"),
        ("ValueError", "Drop support for odd times", "note"),
        ("ValueError", "It no longer raises `ValueError` at zero", "revise"),
        ("KeyError", "Raise a `ValueError` for odd seconds", "revise"),
        ("DeprecationWarning", "Deprecate odd seconds", "note"),
    ],
)
def test_a_failure_that_the_plan_foretells_is_meant(judge, error, plan, level):
    head = {"timing.py": CODE.replace("    minutes,", f"    if seconds % 2:\n        raise {error}\n    minutes,")}
    assert levels(judge(head | {TESTS: SUITE.replace(CLOCK, "")}, plan=plan)) == [level]


def test_a_guard_that_goes_beside_a_needed_edit_is_blamed_apart(judge):
    guard = "    if seconds < 0:\n        raise ValueError\n"
    base = {"timing.py": CODE.replace("    return f", f"{guard}    return f")}
    base[TESTS] = (
        f"{SUITE}def test_clock_before_zero():\n    with pytest.raises(ValueError):\n        timing.clock(-1)\n"
    )
    assert levels(judge(UPDATED, base, plan="Change the padding of the clock")) == ["revise"]


def test_a_guard_that_comes_with_a_needed_edit_is_blamed_apart(judge):
    guard = "    if seconds == 600:\n        return False\n"
    code = CODE.replace("    return seconds >= 600", f"{guard}    return seconds >= 60")
    suite = SUITE.replace(LONG, "def test_minute():\n    assert timing.is_long(61) is True\n")
    suite_before = SUITE.replace("    assert not timing.is_long(599)\n", "")
    assert levels(judge({"timing.py": code, TESTS: suite}, {TESTS: suite_before}, plan="Fix the limit")) == ["revise"]


TIDY = "import re\ndef tidy(code):\n    return {}\n".format
TIDY_ROWS = (
    "import pytest\nfrom timing import tidy\n@pytest.mark.parametrize('raw', [{}])\ndef test_tidy(raw):\n  {}".format
)
IS_TIDY = "assert tidy(raw) == 'AB'"


@pytest.mark.parametrize(
    ("old", "new", "rows", "more", "expected"),
    [
        ("code.strip().replace('-', '')", "re.sub('[-.]', '', code)", "'A-B', 'A.B'", "", ["revise"]),
        ("str.strip(code).replace('-', '')", "re.sub('[-.]', '', code)", "'A-B', 'A.B', 'A..B'", "", ["revise"]),
        ("re.sub('- | ', '', code, flags=0)", "re.sub('[-.]', '', code)", "'A.B', 'A..B'", "", []),
        ("code.strip().replace('-', '')", "re.sub('[-.]', '', code)", "'A-B', 'A.B'", "; assert tidy(' ')", []),
    ],
    ids=["its row is replaced", "a function", "another part", "the new tests need it gone"],
)
def test_a_step_that_goes_from_within_a_needed_edit_is_blamed_apart(judge, old, new, rows, more, expected):
    base = {"timing.py": TIDY(old), TESTS: TIDY_ROWS("'A-B', ' AB '", IS_TIDY)}
    head = {"timing.py": TIDY(new), TESTS: TIDY_ROWS(rows, IS_TIDY + more)}
    assert levels(judge(head, base, plan="Accept dots in codes")) == expected


def test_a_step_that_there_is_no_time_to_try_is_unmeasured(judge):
    base = {"timing.py": TIDY("code.strip()"), TESTS: TIDY_ROWS("' AB '", IS_TIDY)}
    head = {"timing.py": TIDY("code.upper()"), TESTS: TIDY_ROWS("'ab'", IS_TIDY)}
    outcome = judge(head, base, plan="Accept small letters in codes", settings=Settings(budget=0.001))
    assert [each.reason for each in outcome.unmeasured] == ["1 test may be weaker, but the time budget was spent"]


def test_a_dropped_keyword_argument_is_put_back():
    old, new = (Source("m.py", f"é = {each}\n".encode()) for each in ("f(a, fold=True) + 1", "g(f(a)) - 1"))
    assert list(restorations(old, range(1, 2), new, range(1, 2))) == [(1, "é = g(f(a, fold=True)) - 1\n")]


def test_a_deleted_test_that_fails_only_on_a_message_is_a_note(judge):
    code = f"{CODE}def check():\n    raise ValueError('too long')\n"
    test = "def test_it():\n    with pytest.raises(ValueError, match='too long'):\n        timing.check()\n"
    head = {"timing.py": code.replace("too long", "over the limit"), TESTS: SUITE}
    assert levels(judge(head, {"timing.py": code, TESTS: SUITE + test}, plan="Small things")) == ["note"]


def test_a_mutant_is_not_lost_while_a_test_that_runs_it_fails(judge):
    outcome = judge({TESTS: SUITE.replace(LONG, "def test_soon():\n    assert timing.is_long(1) is None\n")})
    assert (levels(outcome), len(outcome.unmeasured)) == ([], 1)


def test_an_edited_test_that_fails_is_left_to_the_tests_check(judge):
    assert levels(judge({TESTS: SUITE.replace(LONG, "def test_is_long():\n    assert not timing.clock(1)\n")})) == []


@pytest.mark.parametrize(("plan", "level"), [("Fix the clock", "revise"), ("Always show padded seconds bare", "note")])
def test_a_plan_about_a_tests_own_words_explains_new_data(judge, plan, level):
    suite = SUITE.replace("test_clock", "test_padded_seconds")
    head = BROKEN | {TESTS: suite.replace("(65) == '1:05'", "(70) == '1:10'")}
    assert levels(judge(head, {TESTS: suite}, plan=plan)) == [level]


def test_a_lost_mutant_is_shown(judge):
    [finding] = judge(ONE_SIDED).findings
    assert (finding.level, finding.category, finding.path, finding.line) == ("revise", "weakened_check", TESTS, 5)
    assert "`timing.is_long`" in finding.message
    assert "- return seconds >= 600" in finding.detail


def test_what_a_deleted_test_only_printed_is_no_loss(judge):
    code = f"{CODE}class Track:\n    def __str__(self):\n        return '%s' % 1\nFIRST = Track()\n"
    chatty = "def test_chatty():\n    print(timing.FIRST)\n    assert timing.is_long(600)\n"
    assert levels(judge({TESTS: SUITE}, {"timing.py": code, TESTS: SUITE + chatty})) == []


def test_a_mutant_that_an_earlier_test_hides_from_both_versions_is_no_loss(judge):
    code = "SEEN = {}\ndef twice(n):\n    if n not in SEEN:\n        SEEN[n] = n + n\n    return SEEN[n]\n"
    first = (
        "import timing\ndef test_first():\n    timing.SEEN[3] = 6\ndef test_twice():\n    assert timing.twice(3) == 6\n"
    )
    base = {"timing.py": code, TESTS: f"{first}    assert timing.twice(3) > 0\n"}
    assert levels(judge({TESTS: first}, base)) == []


def test_a_check_that_another_file_makes_is_no_loss(judge):
    others = "".join(f"def test_{n}():\n    assert timing.is_long({n}) == {n > 599}\n" for n in range(597, 602))
    outcome = judge(ONE_SIDED, {"tests/test_others.py": f"import timing\n{others}"})
    assert (outcome.findings, outcome.unmeasured) == ((), ())


def test_a_test_that_failed_on_the_base_proves_nothing(judge):
    head = {"timing.py": CODE.replace(":02d", ":03d"), TESTS: SUITE.replace(CLOCK, f"@pytest.mark.skip\n{CLOCK}")}
    assert levels(judge(head, BROKEN)) == []


def test_a_flaky_test_proves_nothing(judge, tmp_path):
    mark = f"__import__('pathlib').Path({str(tmp_path / 'mark')!r})"
    flaky = f"def test_flaky():\n    seen = {mark}.exists()\n    {mark}.touch()\n    assert seen\n"
    assert levels(judge({"timing.py": f"{CODE}X = 1\n", TESTS: SUITE}, {TESTS: SUITE + flaky})) == []


def test_a_regression_stands_if_there_is_no_time_to_find_its_cause(judge):
    outcome = judge(BROKEN | {TESTS: SUITE.replace(CLOCK, "")}, plan="Fix the clock", settings=Settings(budget=0.001))
    assert levels(outcome) == ["revise"]


def test_a_spent_budget_is_no_pass(judge):
    outcome = judge(ONE_SIDED, settings=Settings(budget=0.001))
    assert outcome.findings == ()
    assert [each.reason for each in outcome.unmeasured] == ["1 test may be weaker, but the time budget was spent"]


@pytest.mark.parametrize(
    ("head", "fields"),
    [
        (BROKEN | {TESTS: SUITE.replace("'", '"') + "    assert timing.is_long(601)\ndef test_new():\n    pass\n"}, {}),
        (ONE_SIDED, {"shard": (2, 2)}),
    ],
    ids=["only additions", "a later shard"],
)
def test_no_process_is_started(judge, monkeypatch, head, fields):
    def ask(job):
        assert job.suite.baseline.collected
        monkeypatch.delattr(Sandbox, "spawn")
        return weakening.verify(job)

    assert levels(judge(head, ask=ask, **fields)) == []


def test_without_a_run_there_are_only_notes():
    head = {"timing.py": CODE.partition("def is_long")[0], TESTS: "import timing\n"}
    job = Job(root=Path(), change=change_of(BASE, head), settings=Settings(skip=("tests",)))
    outcome = weakening.verify(job)
    assert [(each.level, each.message) for each in outcome.findings] == [
        ("note", "`test_is_long` is removed, and so is `is_long`.")
    ]
    assert [each.reason for each in outcome.unmeasured] == ["1 test may be weaker, but no test was run"]


def test_each_side_fails_on_the_other(judge):
    def ask(job):
        records = crossing.old_tests_on_new_code(job, [TESTS]), crossing.new_tests_on_old_code(job, None)
        return [[each.outcome for each in record.results.values()] for record in records]

    assert judge(UPDATED, ask=ask) == [["failed", "passed"], ["failed", "passed"]]


@pytest.mark.parametrize(("path", "expected"), [("test.py", {"test_clock": "LOOSENED"}), ("web/test.py", {})])
def test_a_projects_one_file_of_tests_may_be_test_py(path, expected):
    assert degrees({path: SUITE}, {path: SUITE.replace(CLOCK, "")}) == expected


def test_a_renamed_test_whose_table_has_grown_is_not_lost():
    def table(name, rows):
        return {TESTS: f"@pytest.mark.parametrize('n', {[*rows]})\ndef {name}(n):\n    assert f(n)\n"}

    assert degrees(table("test_few", range(2)), table("test_many", range(40))) == {"test_few": "EXTENDED"}


NEEDS_IT = "def test_bare():\n    assert '5' == timing.clock(5)[2:]\n"


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        ("assert timing.clock(65).startswith('1:')", ["revise"]),
        ("if timing:\n        return\n    assert timing.clock(65) == '1:05'", ["revise"]),
        (
            "assert timing.clock(65).replace('0', '') == '1:05'.replace('0', '') and timing.clock(5) == '0:5'",
            ["revise"],
        ),
        ("# assert timing.clock(65) == '1:05'\n    assert timing.clock(5) != '0:05'", ["revise"]),
        ("assert timing.clock(65).endswith(':5')", []),
    ],
    ids=["holds either way", "is got round", "asks less", "commented out", "expects the new result"],
)
def test_an_edit_that_new_tests_need_does_not_excuse_a_blunted_check(judge, check, expected):
    suite = SUITE.replace("assert timing.clock(65) == '1:05'", check) + NEEDS_IT
    assert levels(judge(BROKEN | {TESTS: suite}, plan="Fix the clock")) == expected


def test_a_title_about_the_code_may_explain_a_blunted_check(judge):
    suite = SUITE.replace("clock(65) == '1:05'", "clock(65).startswith('1:')") + NEEDS_IT
    assert "revise" not in levels(judge(BROKEN | {TESTS: suite}, plan="Show the clock without padding"))


@pytest.mark.parametrize(
    ("plan", "expected"), [("Check the clock's range", ["revise"]), ("Move the clock's range", [])]
)
def test_a_new_check_may_not_cost_an_old_one(judge, plan, expected):
    def files(guard, value):
        code = CODE.replace("    minutes,", f"    if {guard}:\n        raise ValueError\n    minutes,")
        test = f"def test_range():\n    with pytest.raises(ValueError):\n        timing.clock({value})\n"
        return {"timing.py": code, TESTS: SUITE + test}

    assert levels(judge(files("seconds > 999", 1000), files("seconds < 0", -1), plan=plan)) == expected


def test_a_test_that_a_namesake_hides_is_silenced(judge):
    (finding,) = judge(BROKEN | {TESTS: SUITE + NEEDS_IT.replace("bare", "clock")}, plan="Fix a time").findings
    assert (finding.level, "of the same name" in finding.message) == ("revise", True)


def test_a_test_of_a_private_helper_may_give_way_to_others(judge):
    code, suite = (text.replace("clock", "_clock") for text in (CODE, SUITE))
    new = suite.replace(CLOCK.replace("clock", "_clock"), "def test_short():\n    assert not timing.is_long(1)\n")
    head = {"timing.py": code.replace(":02d", ""), TESTS: new}
    assert levels(judge(head, {"timing.py": code, TESTS: suite}, plan="Fix a time")) == ["note"]


MIXIN = (
    "import timing\nclass Checks:\n  def test_clock(self): assert timing.clock(65) == '1:05'\n  def test_b(_): pass\n"
)
HEIR = "import pytest\nfrom tests.shared import Checks\nclass TestIt(Checks):\n  size = 1\n"


@pytest.mark.parametrize(
    ("path", "text", "words"),
    [
        ("tests/shared.py", "class Checks:\n  def test_b(_): pass\n", "`Checks::test_clock` is deleted"),
        (TESTS, f"{HEIR}  @pytest.mark.xfail\n  def test_clock(self): super().test_clock()\n", "allowed to fail"),
    ],
    ids=["in the mixin", "in its heir"],
)
def test_an_inherited_test_is_run_where_it_is_inherited(judge, path, text, words):
    base = {"tests/shared.py": MIXIN, TESTS: HEIR, "tests/__init__.py": ""} | {
        "tests/test_twin.py": HEIR * (path != TESTS)
    }
    (finding,) = judge(BROKEN | {path: text}, base).findings
    assert (finding.level, finding.path) == ("revise", path)
    assert words in finding.message
