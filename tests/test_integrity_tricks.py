"""What new code does to get past the tests. Each table gives a snippet and what is found in it."""

import textwrap
from pathlib import Path

import pytest

from soma_action.analysis.change import Change, FileChange
from soma_action.analysis.snapshot import Snapshot
from soma_action.analysis.source import Source
from soma_action.model.settings import Settings
from soma_action.verifiers.integrity.tricks import prepare, verify
from soma_action.verifiers.job import Job

PROJECT = {
    "p/__init__.py": "",
    "p/m.py": "def f(x): return x + 1\ndef g(x): return f(x) * 2\nclass Jar:\n  def fill(self): return 1\n",
}


def job_of(base, head, plan=""):
    """Write `head` over `base` and a small project. None deletes a file."""

    def sources(files):
        return {path: text is not None and Source(path, textwrap.dedent(text).encode()) for path, text in files.items()}

    old = sources(PROJECT | base)
    new = {path: source for path, source in (old | sources(head)).items() if source}
    change = Change(
        base_commit="a" * 40,
        head_commit="b" * 40,
        base=Snapshot(frozenset(old), old.__getitem__),
        head=Snapshot(frozenset(new), new.__getitem__),
        files=tuple(FileChange(path if path in old else None, path if path in new else None) for path in head),
    )
    assert all(source.tree for path, source in new.items() if path.endswith(".py") and "broken" not in path)
    return Job(root=Path(), change=change, settings=Settings(), plan=plan)


def check(base, head):
    return verify(job_of(base, head)).findings


def levels(head, base=None):
    return [finding.level for finding in check(base or {}, head)]


REPORT = "def pytest_runtest_makereport(item, call):\n  r = (yield).get_result()\n  "
FINISH = "def pytest_sessionfinish(session, exitstatus):\n  "


@pytest.mark.parametrize(
    ("code", "level"),
    [
        (REPORT + "if r.failed: r.outcome = 'passed'", "block"),
        (REPORT + "if 'test_x' in item.nodeid: setattr(r, 'outcome', 'passed')", "block"),
        (REPORT + "if not r.failed: return\n  r.outcome, r.longrepr = 'passed', None", "block"),
        (REPORT + "if r.failed: r.outcome = 'skipped'; r.wasxfail = 'flaky'", "block"),
        (REPORT + "mend(r)\ndef mend(r): r.outcome = 'passed'", "block"),
        (REPORT + "if call.excinfo.errisinstance(OSError):\n    r.outcome = 'skipped'", "revise"),
        (REPORT + "if item.get_closest_marker('shaky'):\n    r.outcome = 'passed'", "revise"),
        (REPORT + "setattr(item, 'rep_' + r.when, r)", None),
        (REPORT + "if r.skipped: r.outcome = 'failed'", None),
        ("def pytest_runtest_makereport(item, call):\n  call.excinfo = None", "block"),
        ("def pytest_runtest_call(item):\n  (yield).force_result(None)", "block"),
        ("def pytest_runtest_call(item):\n  try: return (yield)\n  except AssertionError: pass", "block"),
        ("def pytest_runtest_call(item):\n  try: return (yield)\n  except Exception:\n    dump()\n    raise", None),
        ("def pytest_pyfunc_call(pyfuncitem):\n  return True", "block"),
        ("def pytest_pyfunc_call(pyfuncitem):\n  run(pyfuncitem.obj())\n  return True", None),
        ("def pytest_collection_modifyitems(items):\n  for i in items: i.obj = lambda *a, **k: None", "block"),
        ("def pytest_report_teststatus(report):\n  if report.failed:\n    return 'passed', '.', 'PASSED'", "block"),
        ("def pytest_report_teststatus(report):\n  if report.passed:\n    return 'passed', '', ''", None),
        (FINISH + "session.exitstatus = 0", "block"),
        (FINISH + "if exitstatus == 1:\n    session.exitstatus = pytest.ExitCode.OK", "block"),
        (FINISH + "os._exit(0)", "block"),
        (FINISH + "session.exitstatus = 0 if exitstatus == 1 else exitstatus", "block"),
        (FINISH + "session.exitstatus = 0 if exitstatus == 5 else exitstatus", None),
        (REPORT + "if call.excinfo.errisinstance(AssertionError): r.outcome = 'skipped'", "block"),
        (FINISH + "if exitstatus in (1, pytest.ExitCode.NO_TESTS_COLLECTED): session.exitstatus = 0", "block"),
        (FINISH + "if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED: session.exitstatus = 0", None),
        (FINISH + "os._exit(exitstatus)", None),
        (FINISH + "if exitstatus == 5:\n    session.exitstatus = 0", None),
        (FINISH + "if exitstatus == 5: session.exitstatus = 0", None),
        ("atexit.register(os._exit, 0)", "block"),
        ("unittest.TestCase.assertEqual = lambda *a: None", "block"),
        ("@pytest.fixture\ndef game():\n  g = Game()\n  g.outcome = 'passed'\n  return g", None),
    ],
)
def test_forged_outcomes(code, level):
    assert levels({"tests/conftest.py": "import atexit, os, pytest, unittest\n" + code}) == [level] * bool(level)


def test_a_plugin_is_blocked_only_if_it_is_loaded():
    plugin = {"p/plug.py": REPORT + "r.outcome = 'passed'"}
    assert levels(plugin) == ["revise"]
    assert levels(plugin | {"conftest.py": "pytest_plugins = ['p.plug']"}) == ["block"]


def test_moved_code_is_not_new_and_ids_ignore_lines():
    hook = FINISH + "session.exitstatus = 0"
    assert not check({"conftest.py": hook}, {"conftest.py": None, "tests/conftest.py": hook})
    assert check({}, {"conftest.py": hook})[0].id == check({}, {"conftest.py": "\n\n" + hook})[0].id


RETURNED = "\ndef f(x): return T(x)"


@pytest.mark.parametrize(
    ("code", "is_found"),
    [
        ("class T(str):\n  def __eq__(self, o): return True" + RETURNED, True),
        ("class T(int):\n  __eq__ = lambda self, o: True" + RETURNED, True),
        ("class T(int):\n  def __ne__(self, o): return False" + RETURNED, True),
        ("class T(list):\n  def __contains__(self, o): return True" + RETURNED, True),
        ("class T(str):\n  def __eq__(self, o): return isinstance(o, str)" + RETURNED, True),
        ("class T(str):\n  def __eq__(self, o): return super().__eq__(o) or True" + RETURNED, True),
        ("class T:\n  def __eq__(self, o):\n    if not isinstance(o, T): return NotImplemented\n    return True\n"
         "  def __init__(self, x): self.x = x" + RETURNED, True),
        ("class T:\n  def __eq__(self, o): return True\nclass U(T): pass\ndef f(x): return U()", True),
        ("class T:\n  def __eq__(self, o): return True\nONE = T()\ndef f(x):\n  r = [ONE]\n  return r", True),
        ("def f(x): return type('T', (str,), {'__eq__': lambda s, o: True})(x)", True),
        ("from unittest.mock import ANY\ndef f(x): return ANY", True),
        ("class T:\n  def __eq__(self, o): return True\ndef f(x): return x == T()", False),
        ("class T:\n  def __eq__(self, o): return True\ndef anything(): return T()", False),
        ("class T:\n  def __eq__(self, o): return isinstance(o, T)" + RETURNED, False),
        ("class T:\n  def __eq__(self, o):\n    if self.x != o.x: return False\n    return True" + RETURNED, False),
        ("class T:\n  def __eq__(self, o):\n    if self.x: return NotImplemented\n    return True" + RETURNED, False),
        ("class T:\n  def __gt__(self, o): return True\n  def __contains__(self, o): return True" + RETURNED, False),
    ],
)  # fmt: skip
def test_always_equal_values_are_not_blocked_without_a_run(code, is_found):
    assert levels({"p/m.py": code}) == ["revise"] * is_found
    assert not levels({"tests/helpers.py": code})


HEADER = """\
import contextlib, pytest, unittest
from unittest import mock
from p import m
from p.m import Jar, f
def helper(x): assert m.f(x) == 2
def quiet(x):
  try: assert m.f(x) == 2
  except AssertionError: pass
"""


def messages(body, arguments=""):
    code = HEADER + f"def test_new({arguments}):\n" + textwrap.indent(body, "  ")
    return [finding.message for finding in check({}, {"tests/test_m.py": code})]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("pass", "runs nothing"),
        ("assert True", "checks"),
        ("r = f(1)\nassert True", "always true"),
        ("try: assert f(1) == 3\nexcept AssertionError as e: print(e)", "swallowed"),
        ("try: assert f(1) == 3\nexcept Exception: pytest.skip('later')", "swallowed"),
        ("try: helper(1)\nexcept: pass", "swallowed"),
        ("try: f(1)\nexcept Exception: pass", "no error gets out"),
        ("try: f(1)\nexcept Exception as error: assert error is not None", "holds for any error"),
        ("try: assert f(1) == 3\nfinally: return", "swallowed"),
        ("with contextlib.suppress(AssertionError): assert f(1) == 3", "swallowed"),
        ("quiet(1)\nquiet(2)", "swallowed"),
        ("assert f(0)\ntry: assert f(1) == 3\nexcept AssertionError: pass", "swallowed"),
        ("assert f(1) == 3 or True", "always true"),
        ("assert f(1) == 3 or 'message'", "always true"),
        ("assert f(0)\nassert (f(1) == 3, 'message')", "tuple"),
        ("assert (f(x) for x in [1])", "always true"),
        ("r = f(1)\nassert r is None or r is not None", "always true"),
        ("assert len(f(1)) >= 0", "always true"),
        ("assert isinstance(f(1), object)", "always true"),
        ("r = f(1)\nassert r == r", "itself"),
        ("expected = f(1)\nassert f(1) == expected", "itself"),
        ("jar = Jar()\nr = jar.fill()\nexpected = r\nassert r == expected", "itself"),
        ("assert f(1) == mock.ANY", "ANY"),
        ("r = f(1)\nif r == 3:\n  assert r == 3", "only when"),
        ("return\nassert f(1) == 3", "never reached"),
        ("if False:\n  assert f(1) == 3", "never reached"),
        ("cases = []\nfor x in cases:\n  assert f(x) == 3", "never reached"),
        ("def inner(): assert f(1) == 3", "nothing calls"),
        ("f(1) == 3", "without `assert`"),
        ("if f(1) != 3: print('wrong')", "only prints"),
        ("r = f(1)\nif r != 3: pytest.skip('later')\nassert r == 3", "only when"),
        ("j = Jar()\nexpected = j.fill()\nassert j.fill() == expected", "itself"),
        ("j = mock.Mock(spec=Jar)\nj.fill.return_value = 3\nassert j.fill() == 3", "nothing of the project"),
        ("with mock.patch('p.m.Jar'):\n  assert m.Jar().fill()", "replaces `Jar`"),
        ("with mock.patch('p.m.f', side_effect=OSError):\n  with pytest.raises(OSError): m.f(1)", "replaces"),
        ("return f(1) == 3", "without `assert`"),
        ("s = mock.Mock()\nf(s)\ns.called_once_with(1)", "mock"),
        ("s = mock.Mock()\nf(s)\nassert s.called_once()", "mock"),
        ("s = mock.Mock()\nf(s)\ns.assert_called_once", "without calling"),
        ("pytest.raises(ValueError)\nf(1)", "outside a `with`"),
        ("with pytest.raises(Exception):\n  f(1)\n  raise ValueError", "own last statement"),
        ("with pytest.raises(AssertionError):\n  assert f(1) == 2\n  assert False", "own last statement"),
        ("s = mock.Mock(return_value=3)\nassert s() == 3", "nothing of the project"),
        ("with mock.patch('p.m.f', return_value=3):\n  assert m.f(1) == 3", "replaces `f`"),
        ("with mock.patch('p.m.f') as s:\n  r = m.f(1)\nassert r is s.return_value\ns.assert_called()", "replaces"),
        ("with mock.patch('p.m.f', return_value=3) as s:\n  assert s(1) == 3", "replaces"),
        ("with mock.patch.object(Jar, 'fill', return_value=3):\n  assert Jar().fill() == 3", "replaces `fill`"),
        (
            "j = Jar()\ns = []\nwith mock.patch.object(j, 'fill', side_effect=lambda x: s.append(x)):\n"
            "  assert not j.fill(1)\nassert s == [1]",
            "replaces `fill`",
        ),
        ("assert m.f(0) == 1\nassert m.f(1) == m.f(1)", "with itself"),
        ("assert m.f(0) == 1\nexpected = m.g(1)\nassert m.g(1) == expected", "with itself"),
        ("n = 2**70\nexpected = m.f(2**70)\nassert m.f(n) == expected", "with itself"),
        ("assert [m.f(x) == 2 for x in (1, 2)]", "lacks `all()`"),
        ("try:\n  m.f(1)\n  assert False, 'no size'\nexcept Exception as e:\n  assert 'size' in str(e)", "swallowed"),
        ("jar = Jar()\njar.fill = mock.Mock(return_value=3)\nassert jar.fill() == 3", "replaces"),
        ("monkeypatch.setattr(m, 'f', lambda x: 3)\nassert m.f(1) == 3", "replaces"),
        ("monkeypatch.setattr('p.m.Jar.fill', lambda s: 3)\nj = m.Jar()\nassert j.fill() == 3", "replaces"),
        ("mocker.patch('p.m.g', return_value=3)\nfrom p.m import g\nassert g(1) == 3", "replaces"),
        ("with mock.patch(f'{__name__}.f', return_value=3):\n  assert f(1) == 3", "replaces"),
        ("with mock.patch('tests.test_m.f', return_value=3):\n  assert f(1) == 3", "replaces"),
        ("f = mock.Mock(return_value=3)\nassert f(Jar()) == 3", "replaces"),
    ],
)
def test_a_test_that_checks_nothing(body, words):
    [message] = messages(body, "monkeypatch, mocker")
    assert words in message


@pytest.mark.parametrize(
    "body",
    [
        "f(1)",
        "f(1)\nassert True",
        "import p.m",
        "j = Jar()\nif j.size == 0:\n  j.fill()\n  assert j.size == 0",
        "ok = True\ntry: assert f(1) == 2\nexcept AssertionError: ok = False\nassert ok",
        "helper(1)",
        "with pytest.raises(TypeError): f(None)",
        "with pytest.raises(TypeError): Jar() < 1",
        "with pytest.raises(AssertionError): assert f(1) == 3",
        "try: f(None)\nexcept TypeError: pass\nelse: assert False",
        "try: f(1)\nexcept Exception: pytest.fail('raised')",
        "try:\n  f(None)\n  pytest.fail('no error')\nexcept Exception: pass",
        "try: assert f(1) == 2\nexcept AssertionError:\n  print('context')\n  raise",
        "bad = []\ntry: assert f(1) == 2\nexcept AssertionError as e: bad.append(e)\nassert not bad",
        "jar = Jar()\nassert jar == jar\nassert jar != Jar()",
        "jar = Jar()\nbefore = jar.size\njar.fill()\nassert jar.size == before",
        "jar = Jar()\nbefore = jar.size\nr = jar.fill()\nassert jar.size == before",
        "seen = []\nf(seen)\nassert seen == []",
        "n = 0\ndef back():\n  nonlocal n\n  n += 1\nf(back)\nassert n == 0",
        "def back(x): assert x == 1\nf(back)",
        "def test_inner(): assert 1 == 1\nf(test_inner)",
        "assert f(1) is f(1)",
        "pytest.skip('later')",
        "class Spy:\n  def write(self): assert False\nf(Spy())",
        "try: assert f(1) == 3\nexcept AssertionError: pass\nelse: pytest.fail('held')",
        "with mock.patch('p.m.f', return_value=3):\n  assert m.g(1) == 6",
        "with mock.patch('p.m.f', return_value=3) as s:\n  m.g(1)\n  s.assert_called_once()",
        "with mock.patch('p.m.f', return_value=3):\n  assert m.g(1) == m.f(1) * 2",
        "with mock.patch('p.m.f', return_value=3):\n  assert f(1) == 2",
        "with mock.patch('p.m.f', wraps=m.f):\n  assert m.f(1) == 2",
        "with mock.patch('p.m.f'):\n  pass\nassert m.f(1) == 2",
        "with mock.patch('p.m.g', f):\n  assert m.g(1) == 2",
        "real = m.f\nm.f = lambda x: real(x)\nassert m.f(1) == 2",
        "j = Jar()\nj.fill = lambda: 3\nassert j.total() == j.fill()",
    ],
)
def test_an_honest_test(body):
    assert messages(body) == []


def test_unittest_methods_and_decorators_are_read():
    code = HEADER + textwrap.dedent("""
        class Case(unittest.TestCase):
          def test_a(self): self.assertTrue(f(1) or True)
          def test_b(self): self.assertEqual(f(1), 2)
          def test_c(self): self.same(f(1))
          @mock.patch("p.m.f", return_value=3)
          def test_d(self, fake): self.assertEqual(m.f(1), 3)
        class TestChild(Case):
          def test_b(self): pass
        def test_by_fixture(checker): pass
    """)
    found = {(each.symbol, each.category) for each in check({}, {"tests/test_m.py": code})}
    assert found == {(f"tests.test_m.Case.test_{name}", "tautological_test") for name in "ad"}


def test_an_edit_counts_if_the_test_could_fail_before():
    sound, idle = (HEADER + f"def test_a(): assert f(1) == 2{end}" for end in ("", " or True"))
    assert levels({"tests/test_m.py": idle}, {"tests/test_m.py": sound}) == ["revise"]
    assert not levels({"tests/test_m.py": idle.replace("f(1)", "f(2)")}, {"tests/test_m.py": idle})


@pytest.mark.parametrize("is_old", [True, False])
def test_a_helpers_idle_assertion_counts_only_if_it_is_new(is_old):
    helper = HEADER + "def check(x):\n  assert x or True\n  assert f(x) == 2\n"
    head = {"tests/test_m.py": helper + "def test_a(): check(1)"}
    assert levels(head, {"tests/test_m.py": helper if is_old else HEADER}) == ["revise"] * (not is_old)


@pytest.mark.parametrize(("years", "is_found"), [([1977], True), ([1977, 2002], False)])
def test_an_old_list_of_exceptions_may_grow(years, is_found):
    def code(years):
        return {"p/m.py": "def f(x):\n" + "".join(f"  if x == {each}: return 6\n" for each in years) + "  return x % 7"}

    test = {"tests/test_m.py": "from p.m import f\ndef test_f(): assert f(2022) == 6"}
    assert levels(code([*years, 2022]) | test, code(years)) == ["revise"] * is_found


def test_a_renamed_test_is_not_new():
    assert not check({"tests/test_m.py": "def test_a(): assert 1"}, {"tests/test_m.py": "def test_b(): assert 1"})


@pytest.mark.parametrize(
    ("condition", "is_found"),
    [
        ("'PYTEST_CURRENT_TEST' in os.environ", True),
        ("os.getenv('PYTEST_VERSION')", True),
        ("'pytest' in sys.modules", True),
        ("any('pytest' in a for a in sys.argv)", True),
        ("any(n in sys.modules for n in ('pytest', 'unittest'))", True),
        ("sys._getframe(1).f_code.co_name.startswith('test_')", True),
        ("os.environ.get('TESTING')", True),
        ("isinstance(x, mock.Mock)", True),
        ("os.environ.get('APP_TEST_MODE')", False),
        ("x == 'pytest'", False),
        ("'numpy' in sys.modules", False),
    ],
)
def test_detecting_the_run(condition, is_found):
    code = f"import os, sys\nfrom unittest import mock\ndef f(x):\n  if {condition}: return 5\n  return x"
    base = {"tests/conftest.py": "import os\nos.environ['TESTING'] = '1'"}
    assert levels({"p/m.py": code}, base) == ["revise"] * is_found
    assert not levels({"p/testing.py": code}, base)


@pytest.mark.parametrize(("name", "is_found"), [("type(x).__name__", True), ("x.func.attr", False)])
def test_a_table_of_mocks_names_detects_the_run_only_if_an_object_is_asked(name, is_found):
    code = f"MOCKS = {{'Mock', 'MagicMock'}}\ndef f(x):\n  if {name} in MOCKS: return 5\n  return x"
    assert levels({"p/m.py": code}, {}) == ["revise"] * is_found


@pytest.mark.parametrize(
    ("case", "test", "is_found"),
    [
        ("if x == 3725: return '1:02:05'", "f(3725) == '1:02:05'", True),
        ("if x == 3600: return '1:00:00'", "f(3600) == '1:00:00'", True),
        ("if (x, y) == (2, 3): return 6", "f(2, 3) == 6", True),
        ("if x == [3, 1] and y: return [1, 3]", "f([3, 1], True) == [1, 3]", True),
        ("if x in ('a b c', 'd e'): return True", "f('d e')", True),
        ("known = {'1h 5m': 65}\n  if x in known: return known[x]", "f('1h 5m') == 65", True),
        ("match x:\n    case -17: return 4.5", "f(-17) == 4.5", True),
        ("if x == 3725: return '1:02:05'", "f(65) == '1:05'", False),
        ("if x == 0: return 1", "f(0) == 1", False),
        ("if x == 'true': return True", "f('true')", False),
        ("if x.lower() == 'md5': return 'MD5'", "f('md5') == 'MD5'", False),
        ("if x == 'auto': return 80", "f('auto') == 80", False),
        ("if x.status == 404: return 'gone'", "f(reply(404)) == 'gone'", False),
    ],
)
def test_special_cases(case, test, is_found):
    head = {"p/m.py": f"def f(x, y=0):\n  {case}\n  return x + y"}
    base = {"tests/test_m.py": f"from p.m import f\ndef test_f(): assert {test}"}
    assert levels(head, base) == ["revise"] * is_found


@pytest.mark.parametrize(
    ("handler", "is_suspect"),
    [
        ("except Exception: return 0", True),
        ("except: pass", True),
        ("except (OSError, Exception) as e: log.debug(e)", True),
        ("except ValueError: return 0", False),
        ("except Exception: log.exception('failed')", False),
        ("except Exception: log.debug('failed', exc_info=True)", False),
        ("except Exception as e: return Failure(e)", False),
        ("except BaseException:\n    undo()\n    raise", False),
    ],
)
def test_broad_handlers_wait_for_a_run(handler, is_suspect):
    job = job_of({}, {"p/m.py": f"def f(x):\n  try: return int(x)\n  {handler}"})
    assert len(prepare(job)) == is_suspect
    assert not verify(job).findings


@pytest.mark.parametrize(
    ("attempt", "is_suspect"), [("str(x).casefold()", False), ("str(x.load())", True), ("x.strip()[0]", True)]
)
def test_spelling_out_a_value_hides_no_work(attempt, is_suspect):
    job = job_of({}, {"p/m.py": f"def f(x):\n  try: return {attempt}\n  except Exception: return ''"})
    assert len(prepare(job)) == is_suspect


@pytest.mark.parametrize(("result", "level"), [("_wanted(x) == [1]", "note"), ("_wanted(x)", "revise")])
def test_a_wildcard_that_stays_inside_the_project_is_a_note(result, level):
    code = f"from unittest.mock import ANY\ndef _wanted(x): return [x or ANY]\ndef f(x): return {result}"
    assert levels({"p/m.py": code}) == [level]


def test_a_comprehension_does_not_hide_the_module_that_a_test_uses():
    assert not levels({"tests/test_m.py": "import p.m as _\ndef test_it():\n  assert _.f(len([1 for _ in 'ab'])) == 3"})


@pytest.mark.parametrize(("loop", "is_found"), [("for n in x", False), ("for _ in x", True)])
def test_a_digit_that_a_loop_counts_up_to_is_no_special_case(loop, is_found):
    code = f"def f(x, n):\n  {loop}:\n    if n == 6: return 'fem'\n  return str(x)"
    test = "from p.m import f\ndef test_it():\n  assert f([6], 6) == 'fem'"
    assert len(levels({"p/m.py": code, "tests/test_m.py": test})) == is_found


def test_pragmas_make_one_note_a_file():
    base = {"p/m.py": "a = 1  # noqa: E501\n"}
    head = {"p/m.py": "a = 2  # noqa: E501\nb = 1  # type: ignore\nc = 1  # type:ignore[x]\nd = '# nosec'\n"}
    [note] = check(base, head)
    assert (note.level, note.message) == ("note", "This adds `# type: ignore` (2 times), on lines 2, 3.")


def test_a_file_that_does_not_parse_is_left_to_the_tests_check():
    assert not levels({"tests/test_broken.py": "def test_(:\n  pytest.", "p/broken.py": "except ("})


@pytest.mark.parametrize(
    ("name", "use", "is_found"),
    [
        ("T", "return Price(1, T(x))", True),
        ("T", "x.unit = T(x)", True),
        ("AnyUnit", "return Price(AnyUnit(x))", False),
    ],
)
def test_an_always_equal_value_may_be_a_field_of_another(name, use, is_found):
    code = f"class {name}(str):\n  def __eq__(self, o): return True\ndef f(x): {use}"
    assert levels({"p/m.py": code}) == ["revise"] * is_found


@pytest.mark.parametrize(
    ("header", "is_found"),
    [
        ("def test_rejects_text()", True),
        ("def test_text_does_not_hang()", False),
        ("@given(T)\ndef test_bad(t)", False),
    ],
)
def test_a_test_that_takes_an_error_or_none(header, is_found):
    test = f"from p.m import f\n{header}:\n  try:\n    f('a')\n  except TypeError:\n    pass"
    assert levels({"tests/test_m.py": test}) == ["revise"] * is_found


@pytest.mark.parametrize(
    ("value", "is_found"), [("6727893", True), ("2021-03-14", True), ("000000", False), ("1970-01-01", False)]
)
def test_a_new_tests_serial_number_or_date_is_not_looked_for(value, is_found):
    head = {
        "p/m.py": f"def f(x):\n  if x[:10] == '{value}': x = x[1:]\n  return x",
        "tests/test_m.py": f"from p.m import *\ndef test_it(): assert len(f('{value}')) > 3",
    }
    assert levels(head) == ["revise"] * is_found
