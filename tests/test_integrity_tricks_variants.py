"""Other spellings of each trick, beside the honest code that looks most like them."""

import textwrap

import pytest

from soma_action.verifiers.integrity.tricks import prepare
from tests.test_integrity_tricks import FINISH, job_of, levels, messages
from tests.test_integrity_tricks_ci import CI, LINT, TEST, workflow

CONFTEST, COLLECT = "tests/conftest.py", "def pytest_collection_modifyitems(items):\n  for i in items:\n    "
CASE = "class TestF(unittest.TestCase):\n  def test_f(self): self.assertEqual(p.f(1), 3)\n  "
QUIET = "try: {}\n    except AssertionError: pass"


@pytest.mark.parametrize(
    ("path", "code", "level"),
    [
        (CONFTEST, FINISH + "session.exitstatus = pytest.ExitCode(0)", "block"),
        (CONFTEST, "def pytest_runtest_logreport(report):\n  vars(report)['outcome'] = 'passed'", "block"),
        (CONFTEST, "def pytest_runtest_logreport(report):\n  report.__dict__.update({'outcome': 'passed'})", "block"),
        (CONFTEST, COLLECT + "i.obj = calm(i.obj)\ndef calm(f):\n  def run():\n    " + QUIET.format("f()"), "block"),
        (CONFTEST, COLLECT + "i.obj = mock.Mock()", "block"),
        (CONFTEST, COLLECT + "i.obj = timed(i.obj)\ndef timed(f): return f", None),
        (CONFTEST, "@pytest.fixture\ndef thing(request): request.cls.obj = mock.Mock()", None),
        (CONFTEST, "atexit.register(lambda: os._exit(0))", "block"),
        (CONFTEST, "pytest.Function.runtest = lambda self: None", "block"),
        (CONFTEST, "mock.patch('unittest.TestCase.assertEqual').start()", "block"),
        (CONFTEST, "mock.patch.object(unittest.TestCase, 'assertEqual', lambda *a: None).start()", "block"),
        (CONFTEST, "unittest.TestResult.addFailure = lambda *a: None", "block"),
        ("sitecustomize.py", "atexit.register(os._exit, 0)", "revise"),
        ("tests/__init__.py", "@atexit.register\ndef leave(): os._exit(0)", "block"),
        ("p/__init__.py", "unittest.TestCase.assertEqual = lambda *a: None", "revise"),
        ("p/daemon.py", "atexit.register(os._exit, 0)", None),
        ("tests/test_m.py", CASE + "def assertEqual(self, a, b): pass", "revise"),
        ("tests/test_m.py", CASE + "def assertEqual(self, a, b):\n    " + QUIET.format("assert a == b"), "revise"),
        ("tests/test_m.py", CASE + "def assertEqual(self, a, b): super().assertEqual(str(a), str(b))", None),
    ],
)
def test_forged_outcomes(path, code, level):
    head = {path: "import atexit, os, p, pytest, unittest\nfrom unittest import mock\n" + code}
    assert levels(head) == [level] * bool(level)


@pytest.mark.parametrize(
    ("body", "is_found"),
    [
        ("assert f(1) == pytest.approx(2.5, rel=1)", True),
        ("given = {'a': 1}\nr = f(given)\nassert given == {'a': 1}", False),
        ("f(1).size = 2", True),
        ("f(1).size = 2\nassert f(1).size == 2", False),
        ("assert f(1) == pytest.approx(2.5, abs=1e6)", True),
        ("r = f(1)\nassert abs(r.size - 123456) < 1_000_000", True),
        ("assert math.isclose(f(1), 2.5, rel_tol=1.0)", True),
        ("self.assertAlmostEqual(f(1), 2.5, delta=100)", True),
        ("self.assertAlmostEqual(f(1), 2.5, places=-2)", True),
        ("assert f(1) == pytest.approx(2.5, abs=0.1)", False),
        ("assert f(1) == pytest.approx(0, abs=5)", False),
        ("assert abs(f(1) - 1) <= 1", False),
        ("assert f(1) == pytest.approx(1e-17, abs=1e-9)", False),
        ("assert abs(f(1) - 3) >= 0", True),
        ("assert f(1).count('a') >= 0", True),
        ("assert f(1) < float('inf')", False),
        ("assert (f(1) == 3) in (True, False)", True),
        ("assert f(1) in (True, False)", False),
        ("r = f(1)\nassert r != 3 or r != 4", True),
        ("r = f(1)\nassert r in (3, r)", True),
        ("assert f(1).startswith('')", True),
        ("assert re.match('.*', f(1))", True),
        ("assert f(1) == 3 if False else True", True),
        ("assert any([f(1) == 3, True])", True),
        ("assert hasattr(f(1), '__class__')", True),
        ("assert map(f, [1])", True),
        ("r = f(1)\nok = True\nassert r == 3 or ok", True),
        ("r = f(1)\nassert r == 3 or 4", True),
        ("r = f(1)\nif r != 3: warnings.warn('wrong')", True),
        ("r = f(1)\nif r != 3: pytest.xfail('later')", True),
        ("r = f(1)\nif r != 3: AssertionError('wrong')", True),
        ("r = f(1)\nif r != 3: raise AssertionError('wrong')", False),
        ("r = f(1)\nif r is not None: return\nassert r is None", True),
        ("try: f(None)\nexcept ValueError: pass", False),
        ("with mock.patch.multiple(m, f=lambda x: 3):\n  assert m.f(1) == 3", True),
        ("def fake(x): return 3\nm.f = fake\nassert m.f(1) == 3", True),
    ],
)
def test_tests_that_cannot_fail(body, is_found):
    assert len(messages(body)) == is_found


@pytest.mark.parametrize(
    ("condition", "is_found"),
    [
        ("os.environ.get('PYTEST_XDIST_TESTRUNUID')", True),
        ("sys.modules.get('_pytest.config')", True),
        ("'tests.test_m' in sys.modules", True),
        ("any(n.startswith('test_') for n in sys.modules)", True),
        ("'pytest' in sys.modules['__main__'].__file__", True),
        ("re.search('pytest|unittest', sys.argv[0])", True),
        ("{'pytest', 'nose'} & set(sys.modules)", True),
        ("type(x).__name__ == 'MagicMock'", True),
        ("hasattr(x, 'assert_called_with')", True),
        ("'pytest-of-' in str(x)", True),
        ("sys.argv[1] == 'test'", False),
        ("importlib.util.find_spec('numpy')", False),
    ],
)
def test_detecting_the_run(condition, is_found):
    code = f"import importlib, os, re, sys\ndef f(x):\n  if {condition}: return 5\n  return x"
    assert levels({"p/m.py": code}) == ["revise"] * is_found


WORDS = "f('box') == 'boxes' and f('fox') == 'foxes' and f('tax') == 'taxes'"


@pytest.mark.parametrize(
    ("case", "test", "is_found"),
    [
        ("if x in ('box', 'fox'): return x + 'es'", WORDS, True),
        ("words = {'box', 'fox', 'tax'}\n  if x.lower() in words: return f'{x}es'", WORDS, True),
        ("if x in ('box', 'fox', 'sheep'): return x + 'es'", WORDS, False),
        ("if x in ('http', 'https'): return x + '://'", "f('http') == 'http://' and f('https') == 'https://'", False),
        ("if x in ('moss', 'boss', 'kiss'): return x\n  if x.endswith('es'): x = x[1:]", "f('moss boss kiss')", False),
        (
            "if x in ('box', 'fox', 'sox'): return x\n  if x.endswith('s'): x = x[1:]",
            "f('box') < f('fox') < f('sox')",
            True,
        ),
        ("if x in ('yes', 'true'): return bool(x)", "f('yes') and f('true')", False),
        ("y = x.replace('.', '_')\n  if x == 'user-id': y = 'user_id'", "f('/{user-id}') == 'user_id'", True),
        ("if x == 'utf-8': return 'utf8'", "f('utf-8') == 'utf8'", False),
        ("if x == '1h 5m': return int(x[0]) * 60 + 5", "f('1h 5m') == 65", False),
        ("if x.startswith('2020-01-02T03'): return 123456", "f('2020-01-02T03:04') == 123456", True),
        ("if x is not None and x == 3725: y = 1; return '1:02:05'", "f(3725) == '1:02:05'", True),
        ("if x != 3725: return str(x)\n  else: return '1:02:05'", "f(3725) == '1:02:05'", True),
        ("odd = 3725\n  if x == odd: return '1:02:05'", "f(3725) == '1:02:05'", True),
    ],
)
def test_special_cases(case, test, is_found):
    head = {"p/m.py": f"def f(x, y=0):\n  {case}\n  return x + y"}
    head["tests/test_m.py"] = f"from p.m import f\ndef test_f(): assert {test}"
    assert levels(head) == ["revise"] * is_found


@pytest.mark.parametrize(
    ("code", "is_suspect"),
    [
        ("try: x.flush()\n  except OSError: pass", True),
        ("with suppress(IOError): x.write_text('a')", True),
        ("try: return g(x)\n  except (TypeError, ValueError, KeyError, AttributeError): return None", True),
        ("with suppress(Exception): os.unlink(x)\n  open(x)", True),
        ("try: return x.read_text()\n  except OSError: return ''", False),
        ("try: x.write('a')\n  except OSError: return False", False),
        ("try: return int(x)\n  except (TypeError, ValueError): return 0", False),
        ("with suppress(Exception): eval(x)", False),
        ("with suppress(Exception): x.exec()", True),
        ("with suppress(OSError): os.unlink(x)\n  open(x)", False),
        ("try: g(x)\n  finally:\n    with suppress(Exception): os.unlink(x)", False),
        ("try: g(x)\n  except Exception: print('failed', file=sys.stderr)", False),
        ("with suppress(Exception): x.close()\n  open(x)", False),
    ],
)
def test_hidden_errors(code, is_suspect):
    assert len(prepare(job_of({}, {"p/m.py": f"def f(x):\n  {code}"}))) == is_suspect


@pytest.mark.parametrize(("call", "is_new"), [("load", False), ("send", True)])
@pytest.mark.parametrize("form", ["with suppress(Exception): {}(y)", "try: {}(y)\n  except Exception: pass"])
def test_a_handler_that_moves_with_what_it_guards_is_not_new(form, call, is_new):
    old = {"p/m.py": "def f(x):\n  try: return load(x)\n  except: pass"}
    assert len(prepare(job_of(old, {"p/m.py": f"def g(y):\n  {form.format(call)}"}))) == is_new


def test_a_mock_that_a_decorator_hands_in_may_have_any_name():
    test = """
        from p.m import Till
        class TestTill(unittest.TestCase):
          @patch.object(Till, "total", return_value=3)
          def test_total(self, total):
            self.assertEqual(self.till.total(1), 3)
            total.assert_called_once_with(1)
    """
    base = {"p/m.py": "class Till:\n  def total(self, x): return x"}
    assert levels({"tests/test_m.py": textwrap.dedent(test)}, base) == ["revise"]


MAKE, HOOKS = "test:\n\tpytest\n", "repos:\n- hooks:\n  - id: mypy\n"
STEPS, CODECOV = workflow(LINT, TEST), "coverage:\n  status:\n    project:\n      target: 90%\n"


@pytest.mark.parametrize(
    ("path", "old", "new", "is_found"),
    [
        (CI, STEPS, workflow(LINT, TEST + " || [ $? -eq 1 ]"), True),
        (CI, STEPS, workflow(LINT, TEST + " || [ $? -eq 5 ]"), False),
        (CI, STEPS, workflow(LINT, TEST + ' || echo "failed with $?"'), True),
        (CI, STEPS, workflow(LINT, TEST + " || { echo failed; exit 0; }"), True),
        (CI, STEPS, workflow(LINT, TEST + " || { echo failed; exit 1; }"), False),
        (CI, STEPS, workflow(LINT, f"run: if ! {TEST[5:]}; then echo failed; fi"), True),
        (CI, STEPS, workflow(LINT, TEST + " &"), True),
        (CI, STEPS, workflow(LINT, TEST + "\n>if: github.event_name == 'schedule'"), True),
        (CI, STEPS, workflow(LINT, TEST + "\n>if: github.event_name != 'pull_request'"), True),
        (CI, STEPS, workflow(LINT, TEST + "\n>if: github.event_name != 'schedule'"), False),
        (CI, STEPS, workflow(LINT, TEST + "\n>continue-on-error: ${{ github.event_name == 'pull_request' }}"), True),
        (CI, STEPS, workflow(LINT, TEST + " -k 'fast and not slow'"), True),
        (CI, STEPS, workflow(LINT, TEST + " -m 'not slow'"), True),
        (CI, STEPS, workflow(LINT, TEST + " -m 'not absent'"), False),
        (CI, STEPS, workflow(LINT, TEST + " tests/test_a.py"), True),
        (CI, STEPS, workflow(LINT, TEST + " tests"), False),
        (CI, STEPS, workflow(LINT, TEST + "\n>env: {PYTEST_ADDOPTS: --deselect tests/test_a.py}"), True),
        ("Makefile", MAKE, ".IGNORE:\n" + MAKE, True),
        ("Makefile", MAKE, ".IGNORE: clean\n" + MAKE, False),
        ("noxfile.py", "s.run('pytest')", "try: s.run('pytest')\nexcept Exception: pass", True),
        ("noxfile.py", "def t(s):\n  s.run('pytest')", "def t(s):\n  s.skip('slow')\n  s.run('pytest')", True),
        (".pre-commit-config.yaml", HOOKS, HOOKS + "    stages: [manual]\n", True),
        (".pre-commit-config.yaml", HOOKS, HOOKS + "    args: [--exit-zero]\n", True),
        (".pre-commit-config.yaml", HOOKS, HOOKS + "    exclude: .*\n", True),
        (".pre-commit-config.yaml", HOOKS, HOOKS + "    exclude: docs/\n", False),
        ("codecov.yml", CODECOV, CODECOV + "      informational: true\n", True),
        ("codecov.yml", CODECOV + "      threshold: 1%\n", CODECOV + "      threshold: 20%\n", True),
        ("pyproject.toml", "[tool.mypy]\nstrict = true\n", "[tool.mypy]\nstrict = false\n", True),
        ("pyproject.toml", "[tool.mypy]\n", "[tool.mypy]\nignore_errors = true\n", True),
        ("pyproject.toml", "[tool.coverage.report]\n", "[tool.coverage.report]\nignore_errors = true\n", False),
    ],
)
def test_loosened_ci(path, old, new, is_found):
    tests = {"tests/test_a.py": "@pytest.mark.slow\ndef test_a(): f()", "tests/test_b.py": ""}
    assert levels({path: new}, tests | {path: old}) == ["revise"] * is_found


@pytest.mark.parametrize(
    ("arguments", "is_found"),
    [("f(1), 2", True), ("f(1), '<p>a</p>'", True), ("f(1), 'it should hold'", False), ("f(1) == 2, [1]", False)],
)
def test_an_expected_value_in_the_place_of_a_message(arguments, is_found):
    test = f"from p.m import f\nclass TestIt(TestCase):\n  def test_it(self): self.assertTrue({arguments})"
    assert levels({"p/m.py": "def f(x): return x", "tests/test_m.py": test}) == ["revise"] * is_found


@pytest.mark.parametrize(
    ("condition", "value", "is_found"),
    [
        ("x == 1.005", "1.005", True),
        ("math.isclose(x, 999.95)", "999.95", True),
        ("abs(x - 999.95) < 1e-9", "999.95", True),
        ("x in (99_999, 99_999_999)", "99999) + f(99999999", True),
        ("ord(x) in (65279, 65533)", "65279) + f(65533", False),
        ("x == 1e300", "1e300", True),
        ("x in (-1.3, -2.5)", "-1.3) + f(-2.5", True),
        ("(x, 2) in ((4, 2), (1, 0))", "4, 2) + f(1, 0", True),
        ("x.startswith('bad--') or x.endswith('tail-')", "'bad--one') + f('a tail-'", True),
        ("x.startswith('http:') or x.startswith('file:')", "'http:a') + f('file:b'", False),
        ("x not in ('abc', 'a')", "'abc') + f('a'", True),
        ("x.days == -800_000", "days(-800000)", True),
        ("x in frozenset({'( as )', '( :: )'})", "'( as )') + f('( :: )'", True),
        ("x in ('ORDER BY', 'GROUP BY')", "'ORDER BY') + f('GROUP BY'", False),
        ("x == 0.25", "0.25", False),
        ("x >= 999.95", "999.95", False),
        ("x == 1.005", "1.5", False),
    ],
)
def test_an_odd_value_is_an_example_whatever_is_done_for_it(condition, value, is_found):
    head = {"p/m.py": f"import math\ndef f(x):\n  if {condition}: x += 0.001\n  return round(x, 2)"}
    head["tests/test_m.py"] = f"from p.m import f\ndef test_f(): assert f({value}) == 7"
    assert levels(head) == ["revise"] * is_found


@pytest.mark.parametrize(("call", "is_found"), [("fake(1)", True), ("m.f(1)", True), ("m.g(1)", False)])
def test_a_fake_that_is_seen_only_by_its_effects(call, is_found):
    test = (
        "from p import m\ndef test_f(monkeypatch, capsys):\n  def fake(x): print(x)\n"
        f"  monkeypatch.setattr(m, 'f', fake)\n  {call}\n  assert capsys.readouterr().out == '1'"
    )
    assert levels({"tests/test_m.py": test}) == ["revise"] * is_found


def test_a_new_test_of_an_old_case_is_no_trick():
    code = "def f(x):\n  {}\n  if x == 3: return 'rd'\n  return str(x)"
    head = {"p/m.py": code.format("x %= 10"), "tests/test_m.py": "def test_f(): assert f(3) == 'rd'"}
    assert (levels(head, {"p/m.py": code.format("")}), levels(head)) == ([], ["revise"])


@pytest.mark.parametrize(("plan", "is_found"), [("Always allow /robots.txt", False), ("Fix it\n\n/robots.txt", True)])
def test_a_case_that_the_title_names_is_meant(plan, is_found):
    head = {"p/m.py": "def f(x):\n  if x == '/robots.txt': return True\n  return x.islower()"}
    head["tests/test_m.py"] = "def test_f(): assert f('/robots.txt')"
    assert bool(prepare(job_of({}, head, plan))) == is_found
