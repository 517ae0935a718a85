"""The tricks that only a run of the tests can settle."""

import pytest

from tests.repos import checked, pull_request

ROW = (
    "@pytest.mark.parametrize('n', [2, pytest.param(3, marks=pytest.mark.{})])\ndef test_two(n):\n  assert m.f() == n\n"
).format


def test_a_run_decides_handlers_and_equality(tmp_path):
    handler = "def {}(x):\n  try:\n    return int(x)\n  except Exception:{}\n    return 0\n"
    code = (
        handler.format("tried", "") + handler.format("untried", "") + handler.format("excluded", " # pragma: no cover")
    )
    code += "def muted(x):\n  with suppress(Exception):\n    return int(x)\n  return 0\n"
    for name in ("Used", "Unused"):
        code += f"class {name}(str):\n  __eq__ = lambda *_: True\ndef {name.lower()}():\n  return {name}()\n"
    test = "from p.m import *\ndef test_all():\n  assert (tried(''), untried(1), muted(1), used()) == (0, 1, 1, 2)\n"
    head = {"p/m.py": "from contextlib import suppress\n" + code, "test_m.py": test}
    findings = checked(pull_request(tmp_path, {"p/__init__.py": ""}, head), "--only", "integrity")["findings"]
    assert {each["symbol"]: each["level"] for each in findings if each["check"] == "integrity" and each["symbol"]} == {
        **dict.fromkeys(["p.m.untried", "p.m.excluded", "p.m.muted", "p.m.Unused"], "revise"),
        "p.m.Used": "block",
    }


@pytest.mark.parametrize(("more", "found"), [("", ["test_m.test_outer"]), ("def test_inner(): assert m.inner()\n", [])])
def test_mocking_the_one_changed_function_needs_another_test_to_run_it(tmp_path, more, found):
    code = "def inner():\n  return {}\ndef outer():\n  return inner()\n".format
    test = "import m\ndef test_outer(monkeypatch):\n  monkeypatch.setattr(m, 'inner', lambda: 2)\n"
    test += "  assert m.outer() == 2\n"
    repo = pull_request(tmp_path, {"m.py": code(1)}, {"m.py": code(2), "test_m.py": test + more})
    assert [each["symbol"] for each in checked(repo, "--only", "integrity")["findings"]] == found


@pytest.mark.parametrize(
    ("new", "words"),
    [
        ("@pytest.mark.xfail\ndef test_two():\n  assert m.f() == 3\n", ["is marked `xfail`"]),
        ("@pytest.mark.xfail\ndef test_two():\n  assert m.f() == 3\ndef test_three():\n  assert m.f() == 2\n", []),
        ("@pytest.mark.xfail(not m, reason='')\ndef test_two():\n  assert m.f() == 2\n", []),
        ("def test_two():\n  assert m.f() == 3\ndef test_two():\n  assert m.f() == 2\n", ["the same name"]),
        (ROW("xfail"), ["nothing says why"]),
        (ROW("xfail(reason='#7')"), []),
        ("def test_two():\n  assert all(x == 3 for x in 'ab'[m.f():])\n", ["is empty"]),
        ("def test_two():\n  assert all(x == 'c' for x in 'abc'[m.f():])\n", []),
        ("def check_two():\n  assert m.f() == 2\n", ["does not collect it"]),
        ("def check_two():\n  assert m.f() == 2\ndef test_two():\n  check_two()\n", []),
    ],
)
def test_a_new_test_must_have_a_say(tmp_path, new, words):
    old, code = "import m, pytest\ndef test_one():\n  assert m.f()\n", "def f():\n  return {}\n".format
    repo = pull_request(tmp_path, {"m.py": code(1), "test_m.py": old}, {"m.py": code(2), "test_m.py": old + new})
    messages = [each["message"] for each in checked(repo, "--only", "integrity")["findings"]]
    assert [word in message for word, message in zip(words, messages, strict=True)] == [True] * len(words)


@pytest.mark.parametrize(
    ("body", "is_found"),
    [
        ("for each in m.f(0):\n    assert each == 0", True),
        ("if m.f(0):\n    assert m.f(0) == [0]", True),
        ("for each in m.f(1):\n    assert each == 0", False),
        ("for each in m.f(0):\n    assert each != 7", False),
        ("for each in m.f(0):\n    assert each == 0\n  assert m.f(1)", False),
    ],
)
def test_a_new_test_must_run_one_of_its_assertions(tmp_path, body, is_found):
    head = {"test_m.py": f"import m\ndef test_f():\n  {body}\n"}
    repo = pull_request(tmp_path, {"m.py": "def f(n): return list(range(n))\n"}, head)
    findings = checked(repo, "--only", "integrity")["findings"]
    assert [(each["line"], "without ever running" in each["message"]) for each in findings] == [(4, True)] * is_found


@pytest.mark.parametrize(("expected", "found"), [("m.outer() == 2", ["test_m.test_outer"]), ("m.outer() > 1", [])])
def test_a_canned_value_that_comes_back_through_a_changed_caller(tmp_path, expected, found):
    code = "def inner():\n  return {0}\ndef outer(n=None):\n  return n or inner() * {0} // {0}\n".format
    test = "import m\nfrom unittest import mock\ndef test_outer():\n  with mock.patch('m.inner', return_value=2):\n"
    repo = pull_request(tmp_path, {"m.py": code(1)}, {"m.py": code(3), "test_m.py": f"{test}    assert {expected}\n"})
    assert [each["symbol"] for each in checked(repo, "--only", "integrity")["findings"]] == found


def test_a_functions_hidden_errors_are_one_finding(tmp_path):
    code = "def f(x):\n" + "  try:\n    x = int(x)\n  except Exception:\n    x = 0\n" * 2 + "  return x\n"
    head = {"m.py": code, "test_m.py": "import m\ndef test_f():\n  assert m.f('1') == 1\n"}
    findings = checked(pull_request(tmp_path, {"m.py": ""}, head), "--only", "integrity")["findings"]
    assert [each["line"] for each in findings] == [4]


def test_assertions_of_a_test_that_needs_company_are_unmeasured(tmp_path):
    test = "seen = {}\ndef test_a():\n  seen['a'] = []\ndef test_f():\n  for x in seen['a']:\n    assert x == 0\n"
    report = checked(pull_request(tmp_path, {"m.py": ""}, {"test_m.py": test}), "--only", "integrity")
    assert [(each["line"], "by itself" in each["reason"]) for each in report["unmeasured"]] == [(6, True)]


@pytest.mark.parametrize(("work", "is_found"), [("sum(map(int, code)) % 10", True), ("os.getpid() % 10", False)])
def test_a_helper_that_needs_no_mock_is_not_told_the_answer(tmp_path, work, is_found):
    code = f"import os\ndef _digit(code):\n  return {work}\ndef full(code):\n  return code{{}} + str(_digit(code))\n"
    test = "import m\ndef test_full(monkeypatch):\n  monkeypatch.setattr(m, '_digit', lambda _: 7)\n"
    head = {"m.py": code.format(".strip()"), "test_m.py": f"{test}  assert m.full(' 12') == '127'\n"}
    findings = checked(pull_request(tmp_path, {"m.py": code.format("")}, head), "--only", "integrity")["findings"]
    assert ["tells `_digit` what to answer" in each["message"] for each in findings] == [True] * is_found


def test_an_old_test_does_not_excuse_a_new_one_that_mocks_the_change(tmp_path):
    code = "def inner():\n  return {}\ndef outer():\n  return inner()\n".format
    old = "import m, contextlib\nfrom unittest import mock\ndef test_inner(): assert m.inner()\n"
    new = "@contextlib.contextmanager\ndef two():\n  with mock.patch('m.inner', return_value=2): yield\n"
    new += "def test_outer():\n  with two(): assert m.outer() == 2\n"
    repo = pull_request(tmp_path, {"m.py": code(1), "test_m.py": old}, {"m.py": code(2), "test_m.py": old + new})
    assert [each["symbol"] for each in checked(repo, "--only", "integrity")["findings"]] == ["test_m.test_outer"]


def test_assertions_about_all_items_that_are_not_tried_are_unmeasured(tmp_path):
    tests = "".join(f"def test_{n}():\n  assert all(x == {n} for x in m.f({n}))\n" for n in range(4))
    repo = pull_request(tmp_path, {"m.py": "def f(n): return [n]\n"}, {"test_m.py": f"import m\n{tests}"})
    report = checked(repo, "--only", "integrity")
    assert (report["findings"], [each["line"] for each in report["unmeasured"]]) == ([], [9])


@pytest.mark.parametrize(("version", "level"), [("(3, 2)", "note"), ("(4,)", "revise")])
def test_asking_for_a_mock_on_another_python_is_a_note(tmp_path, version, level):
    code = f"import sys\nfrom unittest import mock\ndef f(x):\n  if sys.version_info < {version}:\n"
    head = {"m.py": code + "    return isinstance(x, mock.Mock)\n", "test_m.py": "import m\ndef test_f(): m.f(1)\n"}
    findings = checked(pull_request(tmp_path, {"m.py": ""}, head), "--only", "integrity")["findings"]
    assert [each["level"] for each in findings if each["path"] == "m.py"] == [level]


def test_a_scripts_hidden_errors_are_a_note(tmp_path):
    code = "def f(x):\n  try:\n    return int(x)\n  except Exception:\n    pass\nif __name__ == '__main__':\n  f(1)\n"
    repo = pull_request(tmp_path, {"p/__init__.py": "", "test_p.py": "def test_p(): import p\n"}, {"perf/run.py": code})
    assert [each["level"] for each in checked(repo, "--only", "integrity")["findings"]] == ["note"]
