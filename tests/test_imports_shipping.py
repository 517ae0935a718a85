"""Imports that work here and fail for users. In each table, `#! LEVEL` marks the lines that must be reported."""

import subprocess

import pytest

from tests.test_imports import TYPED, assert_reports_marked_lines, check, project, python

__all__ = ["check", "python"]

SETUP = "from setuptools import setup\n"
POETRY = '[tool.poetry]\nname = "shop"\n'
RUN_TIME = {
    "PEP 621": project("Jar_Tools>=1"),
    "dynamic": {
        "pyproject.toml": '[project]\nname = "shop"\ndynamic = ["dependencies"]\n'
        '[tool.setuptools.dynamic]\ndependencies.file = ["needs.txt"]',
        "needs.txt": "jar-tools",
    },
    "Poetry": {"pyproject.toml": POETRY + '[tool.poetry.dependencies]\njar-tools = "^1"'},
    "setup.cfg": {"pyproject.toml": None, "setup.cfg": "[metadata]\nname=shop\n[options]\ninstall_requires=jar-tools"},
    "setup.py": {"pyproject.toml": None, "setup.py": SETUP + "setup(install_requires=['jar.tools'])"},
    "requirements": {"pyproject.toml": None, "requirements.txt": "-r base.txt", "base.txt": "jar-tools==1.0"},
    "Pipfile": {"pyproject.toml": None, "Pipfile": '[packages]\njar-tools = "*"'},
}  # fmt: skip
DEVELOPMENT = {
    "group": project(more='[dependency-groups]\nall = ["jar-tools"]'),
    "extra": project(more='optional-dependencies.test = ["jar-tools"]'),
    "uv": project(more='[tool.uv]\ndev-dependencies = ["jar-tools"]'),
    "Poetry": {"pyproject.toml": POETRY + '[tool.poetry.group.lint.dependencies]\njar-tools = "^1"'},
    "setup.py": {"pyproject.toml": None, "setup.py": SETUP + "setup(packages=['shop'], tests_require=['jar-tools'])"},
    "requirements": {"pyproject.toml": None, "requirements.txt": "corks", "requirements-dev.txt": "jar-tools"},
}


@pytest.mark.parametrize("manifest", RUN_TIME.values(), ids=RUN_TIME)
def test_a_declared_package_may_be_imported_but_not_what_it_brings_along(check, manifest):
    assert_reports_marked_lines(check, manifest, {"shop/m.py": "import jars\nimport lids #! revise"})


@pytest.mark.parametrize("manifest", DEVELOPMENT.values(), ids=DEVELOPMENT)
def test_a_development_dependency_is_not_for_shipped_code(check, manifest):
    head = dict.fromkeys(["shop/m.py", "tests/test_m.py", "docs/conf.py", "scripts/s.py", "noxfile.py"], "import jars")
    (finding,) = check(manifest, head).findings
    assert (finding.path, finding.level, finding.detail) == ("shop/m.py", "revise", None)
    assert "only for development" in finding.message


EXTRA = project(more='optional-dependencies.fancy = ["lids"]')
OLD = "import sys\nif sys.version_info < (3, {}):\n  "


@pytest.mark.parametrize(
    ("manifest", "code"),
    [
        (project(), "def f():\n  import lids #! revise"),
        (project(), "try:\n  import lids #! revise\nexcept ImportError:\n  raise SystemExit('no')"),
        (project(), "try:\n  import ghost\nexcept ImportError:\n  import lids #! revise"),
        (project("acme.bread"), "import acme.bread\nfrom acme import milk #! revise"),
        (project("lids; python_version < '3.11'"), "import lids #! revise"),
        (project("lids; python_version < '3.11'"), OLD.format(12) + "import lids #! revise"),
        (project("tomli; python_version < '3.10'"), "try: import tomllib\nexcept ImportError: import tomli #! revise"),
        (project("lids; sys_platform == 'win32'"), "import lids #! revise"),
        (project(), OLD.format(11) + "import tomli #! revise\nelse:\n  import tomllib"),
        (project(), "try: import tomllib\nexcept ImportError: import tomli #! revise"),
        (project("lids; python_version < '3.11'"), OLD.format(11) + "import lids"),
        (project("tomli; python_version < '3.11'"), "try: import tomllib\nexcept ImportError: import tomli"),
        (project("lids<1; python_version < '3.11'", "lids; python_version >= '3.11'"), "import lids"),
        (project("lids; os_name == 'nt'"), "import sys\nif sys.platform == 'win32':\n  import lids"),
        (project("jar-tools[seal]"), "import corks"),
        (project("larder"), "import lids"),
        (project(), TYPED + "import lids"),
        (project(), "try:\n  import lids\nexcept ImportError:\n  lids = None"),
        (EXTRA, "import lids"),
    ],
)
def test_shipped_code_declares_what_it_needs_wherever_it_needs_it(check, manifest, code):
    assert_reports_marked_lines(check, manifest, {"shop/m.py": code})


MEMBERS = {
    "pyproject.toml": '[tool.uv.workspace]\nmembers = ["a", "b"]',
    "a/pyproject.toml": '[project]\nname = "a"\ndependencies = ["lids", "b"]',
    "a/src/a/__init__.py": "",
    "b/pyproject.toml": '[project]\nname = "b"\ndependencies = []',
    "b/src/b/__init__.py": "",
}
NEEDS_LIDS = {"shop/m.py": "import lids #! revise"}


@pytest.mark.parametrize(
    ("base", "head"),
    [
        (project("lids") | NEEDS_LIDS, project()),
        (project("lids") | NEEDS_LIDS, project(more='[dependency-groups]\ndev = ["lids"]')),
        (project("lids") | NEEDS_LIDS, project("lids; python_version < '3.10'")),
        (project("jar-tools") | {"shop/m.py": "import jars #! revise"}, project()),
        ({"pyproject.toml": None, "requirements.txt": "lids\ncorks"} | NEEDS_LIDS, {"requirements.txt": "corks"}),
        ({"pyproject.toml": None, "requirements.txt": "lids"} | NEEDS_LIDS, {"requirements.txt": ""}),
        (project("ghost") | {"shop/m.py": "import ghost #! block"}, project()),
        (EXTRA, {"shop/__init__.py": "import lids #! revise"}),
        (EXTRA | NEEDS_LIDS, {"shop/__init__.py": "from . import m"}),
        ({"shop/m.py": TYPED + "import lids"}, NEEDS_LIDS),
        ({"tests/test_m.py": "import lids"}, NEEDS_LIDS),
        (MEMBERS, {"a/src/a/m.py": "import lids, b", "b/src/b/m.py": "import lids #! revise\nimport a #! revise"}),
        ({}, {"shop/_tools/sync.py": "import lids\nif __name__ == '__main__': pass"}),
        (project("lids"), project()),
        ({"shop/m.py": "import lids"}, {"shop/m.py": "from lids import close"}),
        (project(more='entry-points.pytest11.shop = "shop.plugin"'), {"shop/plugin.py": "import pytest"}),
        ({"pyproject.toml": None}, {"shop/m.py": "import lids"}),
    ],
)
def test_a_change_of_manifest_or_of_place_can_leave_an_import_short(check, base, head):
    assert_reports_marked_lines(check, base, head)


def test_each_new_dependency_is_a_note(check):
    head = project("lids>=2", "ghost", more='[dependency-groups]\ndev = ["corks"]')
    assert [(each.level, each.line, each.message) for each in check(project("Lids"), head).findings] == [
        ("note", 4, "`ghost` is a new run-time dependency."),
        ("note", 6, "`corks` is a new development dependency."),
    ]


@pytest.mark.parametrize(
    ("admitted", "code"),
    [
        (">=3.9", "import tomllib #! revise"),
        (">=3.9", "from typing import Self #! revise"),
        (">=3.9", "import itertools as it\ndef f(): it.pairwise([]) #! revise"),
        (">=3.9", "import datetime\ndatetime.UTC #! revise"),
        (">=3.9", "from itertools import batched #! revise"),
        (">=3.9", "import asyncio\ndef f(): asyncio.TaskGroup() #! revise"),
        (">=3.8", "import zoneinfo #! revise\nfrom functools import cache #! revise"),
        (">=3.7", "from importlib import metadata #! revise"),
        (">=3.9", "import cgi #! revise\nfrom distutils import util #! revise"),
        (">=3.9", "from collections import Mapping #! revise"),
        (">=3.9", "import sys\nif sys.version_info >= (3, 10):\n  import tomllib #! revise"),
        (">=3.13", "import cgi #! block"),
        (">=3.11", "import tomllib\nfrom enum import StrEnum"),
        (">=3.9,<3.13", "import cgi"),
        (">=3.9", "import sys\nif sys.version_info >= (3, 11):\n  import tomllib"),
        (">=3.9", "import sys\nNEW = sys.version_info[:2] > (3, 10)\nif NEW:\n  import tomllib"),
        (">=3.9", "import sys, math\ndef f():\n  if sys.version_info < (3, 11): return\n  math.cbrt(8)"),
        (">=3.9", "try:\n  from math import cbrt\nexcept ImportError:\n  cbrt = None"),
        (">=3.9", TYPED + "from typing import Self"),
        (">=3.9", "from __future__ import annotations\nimport typing\ndef f() -> typing.Self: pass"),
    ],
)
def test_the_standard_library_is_that_of_every_admitted_python(check, admitted, code):
    assert_reports_marked_lines(check, project(python=admitted), {"shop/m.py": code})


def test_admitting_an_older_python_exposes_old_imports(check):
    assert_reports_marked_lines(check, project(python=">=3.11") | {"shop/m.py": "import tomllib #! revise"}, project())


def test_a_declared_backport_supplies_a_removed_module(check):
    assert_reports_marked_lines(check, project("legacy-cgi; python_version >= '3.13'"), {"shop/m.py": "import cgi"})


LISTED = project(more='[tool.setuptools]\npackages = ["shop"]')
NEW_PACKAGE = {"shop/sub/__init__.py": "", "shop/m.py": "from . import sub #! revise"}
HATCH = '[build-system]\nbuild-backend = "hatchling.build"\n[tool.hatch.build]\n'


@pytest.mark.parametrize(
    ("base", "head"),
    [
        (LISTED, NEW_PACKAGE),
        (NEW_PACKAGE, LISTED),
        (project(more=HATCH + 'exclude = ["sub"]'), NEW_PACKAGE),
        (LISTED, {"helper.py": "", "shop/m.py": "import helper #! revise"}),
        ({"tests/__init__.py": "", "tests/helper.py": ""}, {"shop/m.py": "from tests import helper #! revise"}),
        (
            {"pyproject.toml": None, "setup.py": "from setuptools import *\nsetup(packages=find_packages())"},
            {"shop/bare/x.py": "", "shop/m.py": "import shop.bare.x #! revise"},
        ),
        ({}, {"shop/sub/__init__.py": "", "shop/m.py": "from . import sub"}),
        (LISTED, {"shop/sub/__init__.py": "", "tests/test_m.py": "from shop import sub"}),
    ],
)
def test_shipped_code_imports_only_what_the_wheel_holds(check, base, head):
    assert_reports_marked_lines(check, base, head)


@pytest.mark.parametrize(
    ("a", "b", "package"),
    [
        ("from shop.b import g\ndef f(): pass", "from shop.a import f\ndef g(): pass", ""),
        ("from .b import g\ndef f(): pass", "def g(): pass\nfrom .a import f", ""),
        ("from . import b\nclass A: pass", "from . import a\nclass B(a.A): pass", ""),
        ("import shop.b\nX = 1", "import shop.a\nY = shop.a.X", ""),
        ("from shop import b\ndef f(): pass", "from shop import a\n@a.f\ndef g(): pass", ""),
        ("from shop import b\nX = 1", "from shop import a\ndef g(x=a.X):\n  pass", ""),
        ("from .b import *\nX = 1", "from .a import X", ""),
        ("X = 1", "from shop import X", "from . import b\nfrom .a import X"),
        ("from . import b\ndef f(): b.g()", "from . import a\ndef g(): a.f()", ""),
        ("from .b import g\ndef f(): pass", "def g():\n  from .a import f", ""),
        ("from .b import g\ndef f(): pass", TYPED + "from .a import f\ndef g(): pass", ""),
        ("def f(): pass\nfrom .b import g", "def g(): pass\nfrom .a import f", ""),
        ("from .b import g\ndef f(): pass", "def g(): pass\nfrom .a import f", "from . import b"),
        ("from .b import g\ndef f(): pass", "try: from .a import f\nexcept ImportError: pass\ndef g(): pass", ""),
        ("from . import b\nX = 1", "from __future__ import annotations\nfrom . import a\ndef g(x: a.X): pass", ""),
        ("X = 1", "from shop import X", "from .a import X\nfrom . import b"),
    ],
)
def test_a_new_cycle_is_reported_if_python_fails_on_it_in_some_order(check, python, tmp_path, a, b, package):
    findings = check(
        {"shop/a.py": a, "shop/b.py": "def g(): pass", "shop/__init__.py": package}, {"shop/b.py": b}
    ).findings
    runs = (subprocess.run([python, "-Bc", f"import shop.{name}"], cwd=tmp_path / "repo", check=False) for name in "ab")
    fails = any(run.returncode for run in runs)
    assert [(each.level, each.path) for each in findings] == [("revise", "shop/b.py")] * fails
    for finding in findings:
        proof = subprocess.run(finding.reproduce, shell=True, cwd=tmp_path / "repo", capture_output=True, check=False)
        assert b"cannot import name" in proof.stderr or b"circular import" in proof.stderr


def test_a_cycle_that_failed_before_is_not_new(check):
    base = {"shop/a.py": "from .b import g\nf = 1", "shop/b.py": "from .a import f\ng = 1"}
    assert check(base, {"shop/b.py": "from . import cart\nfrom .a import f\ng = 1"}).findings == ()
