"""Unused definitions, and losses to the public interface."""

import pytest

from tests.test_call_graph import check

F = "def f(a, b=0): pass\n"
JAR = "class Jar:\n  def fill(self, a): pass\n"


def said(findings, level="revise"):
    return sorted(finding.symbol.removeprefix("p.") for finding in findings if finding.level == level)


@pytest.mark.parametrize(
    ("code", "others", "orphans"),
    [
        ("def _f(): return _f()", {}, ["m._f"]),
        ("def _a(): _b()\ndef _b(): pass", {}, ["m._a"]),
        ("def _a(): _b()\ndef _b(): _a()", {}, ["m._a"]),
        ("class _A:\n  def _f(self): return _A()", {}, ["m._A"]),
        ("class A:\n  @staticmethod\n  def _f(): pass\n  def __g(self): pass", {}, ["m.A.__g", "m.A._f"]),
        ("def f():\n  def _inner(): pass", {}, ["m.f._inner"]),
        ('def _f(): pass\ndef g(_f):\n  """See _f."""\n  return _f  # _f', {}, ["m._f"]),
        (
            "def _f(): pass",
            {"p/n.py": "def _f(): pass", "u.py": "from p import n\nfrom p.n import _f\nn._f()"},
            ["m._f"],
        ),
        ("class A:\n  def _f(self): pass\nclass B:\n  def _f(self): pass\n  def g(self): self._f()", {}, ["m.A._f"]),
        ("def _f(): pass\nTABLE = {'f': _f}", {}, []),
        ("def _f(): pass", {"p/n.py": "from . import m as q\nq._f()"}, []),
        ("def _f(): pass", {"tests/test_m.py": "from p.m import _f"}, []),
        ("def _f(): pass", {"pyproject.toml": "[project.scripts]\np = 'p.m:_f'"}, []),
        ("def _f(): pass", {"p/settings.py": "HOOK = 'p.m._f'"}, []),
        ("import atexit\n@atexit.register\ndef _f(): pass", {}, []),
        ("class _A: pass\ndef f(a: '_A'): pass", {}, []),
        ("class A:\n  def _f(self): pass\ndef g(a): a._f()", {}, []),
        ("class A:\n  def _on_x(self): pass\n  def go(self, e): getattr(self, f'_on_{e}')()", {}, []),
        ("from .n import A\nclass B(A):\n  def _f(self): pass", {"p/n.py": "class A:\n  def _f(self): pass"}, []),
        ("from x import Tool\nclass A(Tool):\n  def _run(self): pass", {}, []),
        ("class A:\n  def __init_subclass__(cls): pass\nclass _B(A): pass", {}, []),
        ("class A:\n  def __len__(self): pass\n  def _repr_html_(self): pass", {}, []),
    ],
)
def test_a_new_private_definition_needs_a_use(code, others, orphans):
    assert said(check(others, {"p/m.py": code})) == orphans


def test_an_orphan_that_is_old_moved_or_in_a_test_is_not_reported():
    base = {"p/m.py": "def _a(): pass\ndef _b(): pass"}
    assert not check(
        base, {"p/m.py": "def _a(): return 1", "p/n.py": "def _b(): pass", "tests/test_m.py": "def _c(): 1"}
    )


@pytest.mark.parametrize(
    ("others", "notes"),
    [
        ({"tests/test_m.py": "from p import m\nm.f(1)"}, ["m.f"]),
        ({"tests/test_m.py": "from p import m\nm.f(1)", "p/n.py": "def f(): pass\nf()"}, ["m.f"]),
        ({"tests/test_m.py": "from p import m\nm.f(1)", "p/__init__.py": "from .m import f"}, []),
        ({}, []),
    ],
)
def test_a_new_public_function_that_only_tests_use_is_a_note(others, notes):
    assert said(check({}, {"p/m.py": F} | others), "note") == notes


@pytest.mark.parametrize(
    ("base", "head", "lost"),
    [
        ({"p/m.py": F + "LIMIT = 1"}, {"p/m.py": ""}, ["m.LIMIT", "m.f"]),
        ({"p/m.py": F}, {"p/m.py": "def f(a, *, b=0): pass"}, ["m.f"]),
        ({"p/m.py": F}, {"p/m.py": None, "p/n.py": F}, ["m.f"]),
        ({"p/m.py": F}, {"p/m.py": None, "p/m/__init__.py": "", "p/m/n.py": F}, ["m.f"]),
        ({"p/m.py": F}, {"p/m.py": "from .n import f", "p/n.py": "def f(a): pass"}, ["n.f"]),
        ({"p/m.py": F}, {"p/m.py": "if TYPE_CHECKING:  # noqa\n  from .n import f", "p/n.py": F}, ["m.f"]),
        ({"p/m.py": F}, {"p/m.py": "def __getattr__(n):\n  if n == 'old': return 1\n  raise AttributeError"}, ["m.f"]),
        ({"p/m.py": JAR}, {"p/m.py": "class Jar: pass"}, ["m.Jar.fill"]),
        ({"p/m.py": JAR}, {"p/m.py": JAR + "  def __init__(self, a): pass"}, ["m.Jar"]),
        ({"p/m.py": JAR + "class Big(Jar): pass"}, {"p/m.py": JAR + "class Big: pass"}, ["m.Big.fill"]),
        ({"p/m.py": JAR + "class Big(Jar): pass"}, {"p/m.py": "class Jar: pass\nclass Big(Jar): pass"}, ["m.Jar.fill"]),
        ({"p/__init__.py": "from ._m import f", "p/_m.py": F}, {"p/__init__.py": ""}, ["f"]),
        ({"p/__init__.py": "from ._m import *", "p/_m.py": F}, {"p/_m.py": ""}, ["f"]),
        ({"p/__init__.py": "from ._m import f as g", "p/_m.py": F}, {"p/_m.py": "def f(a): pass"}, ["_m.f"]),
        ({"p/__init__.py": "from .m import f", "p/m.py": F}, {"p/__init__.py": "", "p/m.py": ""}, ["m.f"]),
        ({"p/m.py": F}, {"p/m.py": "def f(a, b=0, c=0): pass"}, []),
        ({"p/__init__.py": "from .m import *", "p/m.py": "from os import PathLike"}, {"p/m.py": ""}, []),
        ({"p/m.py": "class A:\n  B = [x for x in 'ab']"}, {"p/m.py": "class A:\n  B = ['a', 'b']"}, []),
        ({"p/m.py": F}, {"p/m.py": None, "p/m/__init__.py": "from .n import *", "p/m/n.py": F}, []),
        ({"p/m.py": F}, {"p/m.py": None, "p/m.pyx": F}, []),
        ({"p/m.py": F}, {"p/m.py": "def g(a, b=0): pass\nf = g"}, []),
        ({"p/m.py": F}, {"p/m.py": "def __getattr__(n):\n  if n == 'f': return print\n  raise AttributeError"}, []),
        ({"p/m.py": "def f(**k): pass"}, {"p/m.py": "def f(a=0): pass"}, []),
        ({"p/m.py": JAR}, {"p/m.py": JAR.replace("Jar", "_Base") + "class Jar(_Base): pass"}, []),
        (
            {"p/m.py": "from x import B\nclass A(B):\n  def save(self): pass"},
            {"p/m.py": "from x import B\nclass A(B): 1"},
            [],
        ),
        ({"p/m.py": "import os, logging\nlog = logging.getLogger()\nfor n in 'ab': pass\n_a = 1"}, {"p/m.py": ""}, []),
        ({"p/m.py": "__all__ = []\n" + F}, {"p/m.py": ""}, []),
        *(
            ({path: F}, {path: None}, [])
            for path in ["p/_m.py", "p/_a/m.py", "tests/m.py", "docs/m.py", "scripts/m.py", "p/compat.py"]
        ),
    ],
)
def test_a_public_name_may_not_be_removed_or_narrowed_in_silence(base, head, lost):
    assert said(check(base, head)) == lost


@pytest.mark.parametrize(
    ("new", "plan", "reported"),
    [
        ("", "Remove `p.m.scale()`.", False),
        ("", "Rescale the scales.", True),
        ("", "<!-- scale -->", True),
        ("def scale(): pass", "Drop the unit option.", False),
        (None, "Delete p/m.py", False),
        ("", "Tidy p/m.py", True),
    ],
)
def test_the_plan_excuses_what_it_names(new, plan, reported):
    assert bool(check({"p/m.py": "def scale(unit=0): pass"}, {"p/m.py": new}, plan)) == reported


@pytest.mark.parametrize(
    ("plan", "level"),
    [
        ('Revert "Add scaling"', "note"),
        ("revert(units): add scaling", "note"),
        ("Undo it\n\nThis reverts commit 0a1b2c3d.", "note"),
        ("Revert to the old rounding", "revise"),
    ],
)
def test_a_revert_says_that_it_removes_things(plan, level):
    assert [each.level for each in check({"p/m.py": F}, {"p/m.py": ""}, plan)] == [level]


@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        ("cli.command()", "cli.command(name='show')", []),
        ("app.route('/a')", "app.route('/a')", []),
        ("cli.command()", "cli.command()", ["m.show"]),
        ("app.route('/a')", "app.route('/b')", ["m.show"]),
        ("app.task()", "app.task()", ["m.show"]),
    ],
)
def test_a_registered_function_may_be_renamed_if_its_registration_stays(old, new, lost):
    code = "from x import app, cli\n@{}\ndef {}(): pass"
    assert said(check({"p/m.py": code.format(old, "show")}, {"p/m.py": code.format(new, "show_all")})) == lost


def test_a_removed_name_that_is_still_used_is_reported_once():
    assert not check({"p/m.py": F, "p/u.py": "from .m import f"}, {"p/m.py": ""})
    assert [each.level for each in check({"p/m.py": F, "p/u.py": "from . import m\nm.f"}, {"p/m.py": ""})] == ["block"]


def test_a_removed_method_that_a_subclass_still_calls_is_reported_once():
    base = {"p/m.py": JAR, "p/u.py": "from p.m import Jar\nclass Big(Jar):\n  def top(self): self.fill(1)"}
    assert [each.level for each in check(base, {"p/m.py": "class Jar: pass"})] == ["block"]


@pytest.mark.parametrize(
    ("rest", "lost"),
    [("def __getstate__(self): return self.__dict__", ["m.Jar.fill"]), ("def __getattr__(self, name): pass", [])],
)
def test_a_dynamic_class_loses_a_method_unless_it_can_still_supply_it(rest, lost):
    assert said(check({"p/m.py": f"{JAR}  {rest}"}, {"p/m.py": f"class Jar:\n  {rest}"})) == lost


@pytest.mark.parametrize(("old", "new"), [("__a", "a, /"), ("*args, **kwargs", "a, b=0"), ("a=0", "b=0, **kwargs")])
def test_a_signature_that_is_only_respelt_is_not_narrowed(old, new):
    assert check({"p/m.py": f"def f({old}): pass"}, {"p/m.py": f"def f({new}): pass"}) == ()


def test_what_the_wheel_leaves_out_is_not_public():
    base = {
        "pyproject.toml": '[project]\nname = "p"\n[tool.setuptools]\npackages = ["p"]',
        "p/m.py": F,
        "extras/m.py": F,
    }
    assert said(check(base, {"p/m.py": "", "extras/m.py": ""})) == ["m.f"]


def test_many_removals_are_grouped_and_none_is_lost():
    names = [f"f{n}" for n in range(30)]
    findings = check({"p/m.py": "".join(f"def {name}(): pass\n" for name in names) + JAR}, {"p/m.py": ""})
    assert [(finding.line, finding.symbol) for finding in findings] == [(31, "p.m.Jar"), (1, "p.m")]
    assert all(f"`{name}`" in findings[1].message for name in names)
