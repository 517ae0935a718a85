import ast
import itertools
import textwrap
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from soma_action.analysis.conditions import Target
from soma_action.analysis.guards import Guards

LINUX_39 = Target((3, 9), "linux", "posix", "cpython")
WINDOWS_313 = Target((3, 13, 1), "win32", "nt", "pypy")


def here(code):
    """Return the context of the name HERE."""
    tree = ast.parse("import os, platform, sys\n" + textwrap.dedent(code))
    [node] = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id == "HERE"]
    return Guards(tree).of(node)


@pytest.mark.parametrize(
    "code",
    [
        "if sys.version_info >= (3, 10): HERE",
        "if sys.version_info[:2] == (3, 13): HERE",
        "if sys.version_info[0] == 3 and sys.version_info[1] > 9: HERE",
        "if (sys.version_info.major, sys.version_info.minor) >= (3, 11): HERE",
        "if (3, 10) <= sys.version_info < (3, 14): HERE",
        "if sys.hexversion >= 0x030A0000: HERE",
        "from sys import version_info as v\nif v >= (3, 10): HERE",
        "import sys as _sys\nif _sys.platform.startswith(('win', 'cygwin')): HERE",
        "if sys.platform in {'win32', 'darwin'}: HERE",
        "if 'linux' not in sys.platform: HERE",
        "if os.name != 'posix': HERE",
        "if platform.system().lower() == 'windows': HERE",
        "if platform.python_implementation() == 'PyPy': HERE",
        "if sys.implementation.name != 'cpython': HERE",
        "if os.name == 'nt' and unknown(): HERE",
        "if os.name == 'java': pass\nelif os.name == 'posix': pass\nelse: HERE",
        "WIN = sys.platform == 'win32'\ndef f():\n  if WIN: HERE",
        "OLDEST = (3, 10)\nNEW: bool = sys.version_info >= OLDEST\nif NEW: HERE",
        "if os.name == 'nt':\n  WIN = True\nelse:\n  WIN = False\nif WIN: HERE",
        "def f():\n  if os.name != 'nt':\n    return\n  HERE",
        "def f():\n  if a:\n    return\n  elif os.name == 'posix':\n    raise OSError\n  HERE",
        "if os.name != 'nt':\n  sys.exit(1)\nHERE",
        "assert sys.platform == 'win32'\ndef f():\n  HERE",
        "x = HERE if os.name == 'nt' else 0",
        "x = os.name == 'posix' or HERE",
        "match sys.platform:\n  case 'win32' | 'cygwin': HERE",
        "@pytest.mark.skipif(os.name != 'nt', reason='')\ndef test():\n  HERE",
        "if TYPE_CHECKING or sys.version_info >= (3, 11): HERE",
    ],
)
def test_code_for_one_interpreter_cannot_run_on_the_other(code):
    assert (here(code).can_run(LINUX_39), here(code).can_run(WINDOWS_313)) == (False, True)
    assert here(code).can_run(Target())


@pytest.mark.parametrize(
    "code",
    [
        "if os.name == 'nt' or unknown(): HERE",
        "if sys.version_info >= (3, 9, 2): HERE",
        "if sys.version_info > (3, 9): HERE",
        "if sys.version_info > 'nonsense': HERE",
        "DEBUG = False\nif DEBUG: HERE",
        "A = B\nB = A\nif A: HERE",
        "WIN = os.name == 'nt'\ndef f():\n  global WIN\n  WIN = True\nif WIN: HERE",
        "WIN = os.name == 'nt'\ndef f(WIN):\n  if WIN: HERE",
        "def f(platform):\n  if platform == 'win32': HERE",
        "def f():\n  if os.name != 'nt':\n    if a:\n      return\n  HERE",
        "def f():\n  return\n  HERE",
        "for a in b:\n  if os.name != 'nt':\n    continue\nHERE",
    ],
)
def test_code_that_may_run_is_not_ruled_out(code):
    assert here(code).can_run(LINUX_39)


@pytest.mark.parametrize(
    ("code", "type_checking", "main"),
    [
        ("if TYPE_CHECKING: HERE", True, False),
        ("import typing as t\nif t.TYPE_CHECKING:\n  def f(): HERE", True, False),
        ("from typing import TYPE_CHECKING as TC\nif not TC: pass\nelse: HERE", True, False),
        ("TYPE_CHECKING = False\nif TYPE_CHECKING and a: HERE", True, False),
        ("if TYPE_CHECKING: pass\nelse: HERE", False, False),
        ("if TYPE_CHECKING or a: HERE", False, False),
        ("if '__main__' == __name__: HERE", False, True),
        ("if __name__ != '__main__': HERE", False, False),
    ],
)
def test_type_checking_and_main_guards_are_told_in_any_spelling(code, type_checking, main):
    assert (here(code).type_checking, here(code).main) == (type_checking, main)


@pytest.mark.parametrize(
    ("code", "catches", "recovers", "handles"),
    [
        ("try: HERE\nexcept ImportError: pass", True, True, False),
        ("try: HERE\nexcept (OSError, ModuleNotFoundError): pass", True, True, False),
        ("try: HERE\nexcept: pass", True, True, False),
        ("try: HERE\nexcept ERRORS: pass", True, True, False),
        ("try: HERE\nexcept Exception as error: raise Missing from error", True, False, False),
        ("with contextlib.suppress(ImportError): HERE", True, True, False),
        ("with pytest.raises(ImportError): HERE", True, True, False),
        ("try: HERE\nexcept (ValueError, OwnError): pass", False, False, False),
        ("try: pass\nexcept ImportError: HERE", False, False, True),
        ("try: pass\nexcept ImportError: pass\nelse: HERE", False, False, False),
        ("try:\n  def f(): HERE\nexcept ImportError: pass", False, False, False),
    ],
)
def test_handlers_are_read(code, catches, recovers, handles):
    context, error = here(code), ModuleNotFoundError
    assert (context.catches(error), context.recovers_from(error), context.handles(error)) == (
        catches,
        recovers,
        handles,
    )


def test_a_line_has_the_context_of_its_innermost_statement():
    guards = Guards(ast.parse("import os\nif os.name == 'nt':\n  @a\n  def f():\n    g(\n      1)\nh()\n"))
    assert [line for line in range(1, 9) if not guards.at(line).can_run(LINUX_39)] == [3, 4, 5, 6]


ATOMS = st.sampled_from(["a", "b", "os.name == 'nt'", "sys.version_info >= (3, 10)", "sys.version_info[1] == 9"])
CONDITIONS = st.recursive(
    ATOMS,
    lambda inner: (
        inner.map("(not {})".format) | st.builds("({} {} {})".format, inner, st.sampled_from(["and", "or"]), inner)
    ),
    max_leaves=6,
)


@given(CONDITIONS)
def test_a_condition_is_ruled_out_only_if_python_never_finds_it_true(condition):
    modules = {"os": SimpleNamespace(name="posix"), "sys": SimpleNamespace(version_info=(3, 9, 4))}
    possible = any(eval(condition, modules | {"a": a, "b": b}) for a, b in itertools.product([False, True], repeat=2))
    can_run = here(f"if {condition}: HERE").can_run(LINUX_39)
    assert can_run >= possible
    assert can_run == possible or {"a", "b"} & {getattr(node, "id", "") for node in ast.walk(ast.parse(condition))}
