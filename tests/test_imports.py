"""Imports that name nothing. In each table, `#! LEVEL` marks the lines that must be reported."""

import re
import sys
import venv

import pytest

from soma_action.verifiers.imports import verify
from tests.repos import job_for, pull_request, write

# Each distribution's requirements and files.
INSTALLED = {
    "Jar_Tools": (["lids", "corks; extra == 'seal'"], {
        "jars/__init__.py": "from jars.sizes import *\ndef fill(): pass\nclass Jar: pass",
        "jars/sizes.py": "SMALL = 1",
    }),
    "lids": ([], {"lids.py": "def close(): pass"}),
    "corks": ([], {"corks.py": "def __getattr__(name): return name"}),
    "larder": (["lids"], {}),
    "fastjar": ([], {"fastjar.abi3.so": ""}),
    "acme.bread": ([], {"acme/bread/__init__.py": ""}),
    "acme.milk": ([], {"acme/milk/__init__.py": ""}),
    "pytest": ([], {"pytest/__init__.py": "def __getattr__(name): return name"}),
}  # fmt: skip


def project(*needs, python=">=3.9", more=""):
    text = f'[project]\nname = "shop"\nrequires-python = "{python}"\ndependencies = {list(needs)}\n{more}\n'
    return {"pyproject.toml": text}


SHOP = project() | {"shop/__init__.py": "", "shop/cart.py": "def total(): pass\n"}


@pytest.fixture(scope="session")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/python*/site-packages")
    for name, (needs, files) in INSTALLED.items():
        info = f"{name}-1.0.dist-info"
        metadata = "\n".join([f"Name: {name}", *(f"Requires-Dist: {need}" for need in needs)])
        write(site, files | {f"{info}/METADATA": metadata, f"{info}/RECORD": "".join(f"{f},,\n" for f in files)})
    return folder / "bin" / "python"


@pytest.fixture
def check(tmp_path, python):
    def outcome(base, head, **fields):
        base = {path: text for path, text in (SHOP | base).items() if text is not None}
        return verify(job_for(pull_request(tmp_path, base, head), **({"python": python} | fields)))

    return outcome


def assert_reports_marked_lines(check, base, head):
    lines = [(path, text.split("\n")) for path, text in (base | head).items() if text]
    marks = [(path, n, re.search(r"#! (\w+)", line)) for path, text in lines for n, line in enumerate(text, 1)]
    found = [each for each in check(base, head).findings if not each.message.endswith(" dependency.")]
    assert sorted((each.path, each.line, each.level) for each in found) == sorted(
        (path, n, mark[1]) for path, n, mark in marks if mark
    ), [each.message for each in found]


TYPED = "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n  "


@pytest.mark.parametrize(
    "code",
    [
        "import ghost #! block",
        "import os, ghost.deep as g #! block",
        "from ghost import * #! block",
        "def f():\n  from ghost import x #! block",
        "class A:\n  import ghost #! block",
        "def f(fast):\n  if fast:\n    import ghost #! block",
        "if __name__ == '__main__':\n  import ghost #! block",
        "try:\n  import ghost #! block\nexcept ValueError:\n  pass",
        "try:\n  import ghost #! block\nfinally:\n  pass",
        "try:\n  import ghost\nexcept ImportError:\n  import phantom #! block",
        "try:\n  def f():\n    import ghost #! block\nexcept ImportError:\n  pass",
        TYPED + "pass\nelse:\n  import ghost #! block",
        "import sys\nif sys.version_info >= (3, 9):\n  import ghost #! block",
        "import acme.cheese #! block",
        "import importlib\nghost = importlib.import_module('ghost') #! block",
        "from importlib import import_module\ndef f(): return import_module('shop.ghost') #! block",
        "import urllib2 #! block",
        # Guarded, or never run.
        "try:\n  import ghost\nexcept ImportError:\n  ghost = None",
        "try:\n  import ghost\nexcept (OSError, ModuleNotFoundError):\n  import json as ghost",
        "try:\n  import json\nexcept ImportError:\n  import ghost",
        "import contextlib\nwith contextlib.suppress(ImportError):\n  import ghost",
        "def f():\n  try:\n    import ghost\n  except ImportError:\n    raise RuntimeError('install it')",
        "from importlib.util import find_spec\nif find_spec('ghost'):\n  import ghost",
        "try:\n  import ghost\n  HAS = True\nexcept ImportError:\n  HAS = False\n"
        "def f():\n  if HAS:\n    import ghost.x",
        "try:\n  import ghost\nexcept ImportError:\n  ghost = None\ndef f():\n  if ghost:\n    import ghost.x",
        "import sys\nif sys.version_info < (3,):\n  import ghost",
        "import importlib\ntry: importlib.import_module('ghost')\nexcept ImportError: pass",
        "import importlib\ndef f(name): return importlib.import_module(name), importlib.import_module('.x', name)",
        TYPED + "import ghost",
        "'''\nimport ghost\n'''",
        "import __main__",
    ],
)
def test_an_import_must_be_standard_own_installed_or_declared(check, code):
    assert_reports_marked_lines(check, {}, {"shop/m.py": code})


@pytest.mark.parametrize(
    "code",
    [
        "from textwrap import bullet_list #! block",
        "from os.path import (\n  join,\n  ghost, #! block\n)",
        "import json\ndef f(): return json.parse('') #! block",
        "import os.path as p\ndef f(): return p.ghost #! block",
        "from os import path\npath.ghost() #! block",
        "import json.ghost #! block",
        "import datetime\ndef f(): return datetime.now() #! block",
        "import math\ndef f(): return math.ghost(1) #! block",
        "from jars import ghost #! block",
        "from jars.ghost import x #! block",
        "import jars\njars.sizes.HUGE #! block",
        "import jars as j\ndef f(): return j.empty() #! block",
        "from shop.cart import ghost #! block",
        "from .cart import ghost #! block",
        "from . import ghost #! block",
        "from .ghost import x #! block",
        "def f():\n  import shop.ghost #! block",
        "from .. import cart #! block",
        TYPED + "from shop.cart import Ghost #! note",
        # There, or not provably absent.
        "import os.path\nfrom os import path, _exit\nfrom collections.abc import Set\nfrom xml import dom",
        "from jars import SMALL, sizes, fill\nimport jars\njars.Jar.anything",
        "from corks import anything\nfrom fastjar import whatever",
        "import os\ndef f(): os.startfile('a')",
        "import winreg\nimport signal\nsignal.CTRL_C_EVENT",
        "import json\ndef f(json): return json.parse()",
        "import json\nif hasattr(json, 'parse'): json.parse()",
        "import sys\nsys._MEIPASS",
        "try:\n  from jars import ghost\nexcept ImportError:\n  ghost = None",
        "import jars\ntry: jars.ghost\nexcept AttributeError: pass",
        "from . import cart\nfrom .cart import total, __doc__",
    ],
)
def test_a_module_must_have_what_is_taken_from_it(check, code):
    assert_reports_marked_lines(check, project("jar-tools", "corks", "fastjar"), {"shop/m.py": code})


USER = "from shop.cart import total #! block"


@pytest.mark.parametrize(
    ("base", "head"),
    [
        ({"shop/m.py": USER}, {"shop/cart.py": "def sum_up(): pass"}),
        ({"shop/m.py": USER}, {"shop/cart.py": None, "shop/basket.py": "def total(): pass\n"}),
        ({"shop/m.py": USER}, {"shop/cart.py": None, "shop/cart/__init__.py": "", "shop/cart/x.py": "total = 1"}),
        ({"shop/m.py": USER}, {"shop/cart.py": TYPED + "def total(): pass"}),
        ({"tests/test_m.py": USER, "scripts/s.py": "import shop.cart"}, {"shop/cart.py": ""}),
        ({"shop/m.py": "def f():\n  from .cart import total as t #! block"}, {"shop/cart.py": ""}),
        ({"shop/m.py": "import shop.cart #! block"}, {"shop/cart.py": None}),
        (
            {"shop/__init__.py": "from .cart import *", "shop/m.py": "from shop import total #! block"},
            {"shop/cart.py": "__all__ = []\ndef total(): pass"},
        ),
        ({"shop/m.py": "from .cart import total"},
         {"shop/m.py": None, "shop/a/m.py": "from .cart import total #! block"}),
        ({"shop/m.py": "try:\n  import ghost\nexcept ImportError:\n  pass"}, {"shop/m.py": "import ghost #! block"}),
        ({"tool.py": "x = 1", "tests/test_m.py": "import tool #! block"}, {"tool.py": None}),
        # Still there, or broken before.
        ({"shop/m.py": "from shop.cart import total"},
         {"shop/cart.py": "from .n import total", "shop/n.py": "total = 1"}),
        ({"shop/m.py": "from shop.cart import total"}, {"shop/cart.py": "def __getattr__(name): pass"}),
        ({"shop/m.py": "import ghost"}, {"shop/m.py": "import os\nimport ghost"}),
        ({"shop/m.py": "import ghost\nx = 1"}, {"shop/m.py": None, "shop/n.py": "import ghost\nx = 1"}),
        ({"shop/m.py": "import ghost"}, {"shop/n.py": "import ghost #! note"}),
    ],
)  # fmt: skip
def test_what_the_change_breaks_counts_wherever_it_is_and_nothing_else_does(check, base, head):
    assert_reports_marked_lines(check, base, head)


@pytest.mark.parametrize(
    ("base", "head"),
    [
        ({".gitignore": "_version.py"}, {"shop/m.py": "from ._version import version"}),
        ({"shop/_fast.pyx": ""}, {"shop/m.py": "from shop._fast import total"}),
        ({"tools/helper.py": ""}, {"tests/test_m.py": "import sys\nsys.path.append('tools')\nimport helper"}),
        ({"tests/helper.py": ""}, {"tests/test_m.py": "import helper"}),
        ({}, {"tests/test_m.py": "import pytest\npytest.importorskip('ghost')\nimport ghost"}),
        ({}, {"tests/test_m.py": "import ghost #! block"}),
        ({}, {"tests/broken.py": "import ghost #! note", "tests/data/input.py": "import phantom"}),
        ({}, {"docs/conf.py": "import ghost #! note"}),
        ({}, {"scripts/s.py": "# /// script\n# dependencies = ['ghost']\n# ///\nimport ghost"}),
        ({"tox.ini": "[testenv]\ndeps = ghost"}, {"tests/test_m.py": "import ghost"}),
        ({}, {"shop/templates/{{name}}/m.py": "import ghost\nfrom .missing import x"}),
        ({}, {"shop/m.py": "import ghost\ndef broken(:"}),
        ({}, {"shop/m.py": "try:\n  from . import n\nexcept ImportError:\n  n = None", "shop/n.py": "import ghost"}),
    ],
)
def test_modules_come_from_builds_paths_and_other_environments_too(check, base, head):
    assert_reports_marked_lines(check, base, head)


def script(target, mark=""):
    return project(more=f'[project.scripts]\nshop = "{target}" {mark}')


@pytest.mark.parametrize(
    ("base", "head"),
    [
        ({}, script("shop.cart:main", "#! block")),
        ({}, script("shop.cli:main", "#! block")),
        ({}, script("ghost:main", "#! block")),
        ({}, project(more='[project.entry-points.pytest11]\nshop = "shop.plugin" #! block')),
        ({"shop/cli.py": "class App:\n  def run(): pass"}, script("shop.cli:App.start", "#! block")),
        (script("shop.cart:total", "#! block"), {"shop/cart.py": "def main(): pass"}),
        (script("shop.cart:total", "#! block"), {"shop/cart.py": None}),
        ({}, {"setup.cfg": "[options.entry_points]\nconsole_scripts =\n  shop = shop.cart:main #! block"}),
        ({}, {"pyproject.toml": '[tool.poetry]\nname = "shop"\n[tool.poetry.scripts]\ns = "shop:main" #! block'}),
        (
            {"pyproject.toml": None},
            {"setup.py": "from setuptools import setup\nsetup(entry_points={'a': ['s = shop:main']}) #! block"},
        ),
        ({}, script("shop.cart:total")),
        ({"shop/__init__.py": "from .cart import total as main"}, script("shop:main [extra]")),
        ({"shop/cli.py": "class App:\n  def run(): pass"}, script("shop.cli:App.run")),
        (script("shop.cart:main"), project("lids", more='[project.scripts]\nshop = "shop.cart:main"')),
    ],
)
def test_an_entry_point_must_name_something(check, base, head):
    assert_reports_marked_lines(check, base, head)


def test_one_cause_is_one_finding_that_lists_its_places(check):
    (finding,) = check({}, {"shop/a.py": "import ghost", "shop/b.py": "import os\nimport ghost.x"}).findings
    assert (finding.path, finding.detail) == ("shop/a.py", "Also at:\nshop/b.py:2")


def test_a_misspelt_name_gets_a_suggestion(check):
    (finding,) = check({}, {"shop/m.py": "from shop.cart import totl"}).findings
    assert "Did you mean `total`?" in finding.fix


@pytest.mark.parametrize(
    ("base", "fields"),
    [
        ({}, {"python": None}),
        (project("ghost"), {}),
        (project("oddly-named"), {}),
        ({"pyproject.toml": None, "setup.py": "from setuptools import setup\nsetup(install_requires=compute())"}, {}),
    ],
)
def test_what_cannot_be_told_is_unmeasured(check, base, fields):
    outcome = check(base, {"shop/m.py": "from ghost import x"}, **fields)
    assert (outcome.findings, [each.path for each in outcome.unmeasured]) == ((), ["shop/m.py"])


@pytest.mark.parametrize(
    "base", [project("tzdata; os_name == 'nt'"), project(more='optional-dependencies.fast = ["oddly-named"]')]
)
def test_a_dependency_that_is_not_meant_to_be_installed_excuses_no_other_name(check, base):
    assert_reports_marked_lines(check, base, {"shop/m.py": "import ghost #! block"})


def test_an_extra_that_comes_with_the_import_may_provide_it(check):
    outcome = check({}, project(more='optional-dependencies.fast = ["oddly-named"]') | {"shop/m.py": "import ghost"})
    assert ([each.level for each in outcome.findings], len(outcome.unmeasured)) == (["note"], 1)


@pytest.mark.parametrize(
    ("needs", "name", "levels", "unmeasured"),
    [
        ([], "fakes", [], 0),
        ([], "ghost", ["block"], 0),
        (["ns-more"], "ghost", [], 1),
        (["ns-kit"], "ghost", ["block"], 0),
    ],
)
def test_a_namespace_package_has_parts_in_other_members_and_distributions(check, needs, name, levels, unmeasured):
    kit = {"tests/kit/pyproject.toml": '[project]\nname = "ns-kit"', "tests/kit/src/ns/fakes/__init__.py": ""}
    base = project(*needs) | kit | {"src/ns/core/__init__.py": ""}
    outcome = check(base, {"tests/test_m.py": f"import ns.{name}"})
    assert ([each.level for each in outcome.findings], len(outcome.unmeasured)) == (levels, unmeasured)


def test_nothing_of_a_package_is_run_to_check_it(check, python, tmp_path):
    (site,) = python.parent.parent.glob("lib/python*/site-packages")
    touch = f"import os; open({str(tmp_path / 'ran')!r}, 'w')"
    write(site, {"noisy.py": touch, "noisy.pth": touch})
    try:
        findings = check(project("noisy"), {"shop/m.py": "from noisy import ghost"}).findings
    finally:
        write(site, {"noisy.py": None, "noisy.pth": None})
    assert [each.level for each in findings] == ["block"]
    assert not (tmp_path / "ran").exists()


def test_a_project_that_names_no_python_is_held_to_its_own(check):
    base = {"pyproject.toml": '[project]\nname = "shop"'}
    findings = check(base, {"shop/m.py": "import tomllib\nimport annotationlib"}).findings
    assert [each.line for each in findings] == ([] if sys.version_info >= (3, 14) else [2])
