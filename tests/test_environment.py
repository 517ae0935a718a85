"""Finding a project's environment, and building one with real uv."""

import os
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet
from uv import find_uv_bin

from soma_action.model.errors import UserError
from soma_action.system.environment import project_python
from soma_action.system.environment.pins import specifiers
from soma_action.system.environment.recipe import recipe_for
from soma_action.system.repository import read_change
from tests.repos import commit, git, pull_request, write
from tests.wheels import PACKAGES, make_index

OURS = "{}.{}".format(*sys.version_info)
FLIT = '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n'
POETRY = '[build-system]\nrequires = ["poetry-core"]\nbuild-backend = "poetry.core.masonry.api"\n'
SHOP = {"src/shop/__init__.py": ""}


def project(more="", *, name="shop", build=FLIT):
    return f'{build}[project]\nname = "{name}"\nversion = "1"\ndescription = ""\nrequires-python = ">=3.9"\n{more}\n'


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return make_index(tmp_path_factory.mktemp("index"))


@pytest.fixture(autouse=True)
def plain_variables(monkeypatch, index):
    monkeypatch.setenv("UV_INDEX", index)
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    for name in ("VIRTUAL_ENV", "UV_PYTHON"):
        monkeypatch.delenv(name, raising=False)


def python_of(repo, directory=".", *, explicit=None, may_build=True, said=None):
    progress = ([] if said is None else said).append
    snapshot = read_change(repo, "main").head
    return project_python(repo, directory, snapshot, explicit=explicit, may_build=may_build, progress=progress)


def installed(python):
    """Name the test packages with their versions, and the projects that import from the work tree."""
    script = f"""
import importlib, importlib.util, pytest
for name in {[*PACKAGES, "shop", "till"]}:
    if importlib.util.find_spec(name):
        module = importlib.import_module(name)
        print(name + getattr(module, "VERSION", "" if "/repo/" in module.__file__ else "-copied"))
"""
    return set(subprocess.check_output([python, "-I", "-B", "-c", script], text=True).split())


@pytest.mark.parametrize("place", [".venv", "venv", "env", "api/.venv"])
def test_the_projects_own_environment_is_used_by_its_link(tmp_path, place):
    repo = pull_request(tmp_path, {"api/app.py": ""}, {})
    venv.create(repo / place, symlinks=True)
    assert python_of(repo, "api", may_build=False) == repo / place / "bin/python"


@pytest.mark.parametrize("spelling", ["other", "other/bin/python", "./other/bin/../bin/python", "python", "~/other"])
def test_a_named_interpreter_may_be_a_folder_a_path_or_a_command(tmp_path, monkeypatch, spelling):
    repo = pull_request(tmp_path, {}, {})
    for folder in (tmp_path / "other", repo / ".venv"):
        venv.create(folder, symlinks=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path}/other/bin{os.pathsep}{os.environ['PATH']}")
    assert python_of(repo, explicit=Path(spelling)) == tmp_path / "other/bin/python"


@pytest.mark.parametrize("name", ["missing/python", "no-such-python", ".", "notes.txt"])
def test_a_named_interpreter_that_is_not_there_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.chdir(repo := pull_request(tmp_path, {"notes.txt": ""}, {}))
    with pytest.raises(UserError, match="is not an interpreter"):
        python_of(repo, explicit=Path(name))


def test_an_active_environment_counts_unless_it_is_merely_somas(tmp_path, monkeypatch):
    repo = pull_request(tmp_path, {"env/settings.py": ""}, {})
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    assert python_of(repo, may_build=False) is None
    venv.create(tmp_path / "active", symlinks=True)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    assert python_of(repo, may_build=False) == tmp_path / "active/bin/python"


SHAPES = {
    "no manifest": ({"app.py": ""}, ""),
    "a test extra, and no other": (
        {
            **SHOP,
            "pyproject.toml": project(
                'dependencies = ["alpha<2"]\noptional-dependencies = {test = ["beta"], doc = ["gamma"], x = ["delta"]}'
            ),
        },
        "shop alpha1.5 beta1.0",
    ),
    "the dev group, and an extra that the tests import": (
        {
            **SHOP,
            "pyproject.toml": project('optional-dependencies.x = ["beta"]\n[dependency-groups]\ndev = ["gamma"]'),
            "tests/test_x.py": "beta = pytest.importorskip('beta')",
        },
        "shop beta1.0 gamma1.0",
    ),
    "a framework that only a group declares": (
        {
            "src/shop/__init__.py": "import beta",
            "docs/conf.py": "import gamma",
            "pyproject.toml": project('[dependency-groups]\nweb = ["beta"]\ndocs = ["gamma"]'),
        },
        "shop beta1.0",
    ),
    "a dev group with a tool that cannot be installed": (
        {
            **SHOP,
            "pyproject.toml": project('[dependency-groups]\ndev = ["beta", "gamma>9"]'),
            "tests/test_x.py": "import beta",
        },
        "shop beta1.0",
    ),
    "an extra that Hatch installs": (
        {
            **SHOP,
            "pyproject.toml": project(
                'optional-dependencies = {fast = ["beta"], web = ["gamma"]}\n'
                '[tool.hatch.envs.default]\nfeatures = ["fast"]'
            ),
        },
        "shop beta1.0",
    ),
    "setup.py and tox.ini": (
        {
            "shop/__init__.py": "",
            "setup.py": "import setuptools\nsetuptools.setup(name='shop', install_requires=['alpha'])",
            "tox.ini": "[testenv]\ndeps =\n  beta\n  old: gamma\n  -r{toxinidir}/more.txt",
            "more.txt": "delta",
        },
        "shop alpha2.0 beta1.0 delta1.0",
    ),
    "requirements files as Windows saves them": (
        {
            "requirements.txt": "alpha==1.0\r\n".encode("utf-16"),
            "requirements-dev.txt": b"\xef\xbb\xbfbeta\r\n",
            "requirements-docs.txt": "gamma",
        },
        "alpha1.0 beta1.0",
    ),
    "a folder of requirements files": (
        {
            "requirements/base.txt": "alpha==1.5",
            "requirements/base.in": "alpha>9",
            "requirements/production.txt": "gamma",
            "tests/requirements.txt": "beta",
        },
        "alpha1.5 beta1.0",
    ),
    "an application that setuptools cannot package": (
        {"one/__init__.py": "", "two/__init__.py": "", "pyproject.toml": project('dependencies = ["beta"]', build="")},
        "beta1.0",
    ),
    "Poetry with a lock": (
        {
            **SHOP,
            "pyproject.toml": POETRY
            + '[tool.poetry]\nname = "shop"\nversion = "1"\ndependencies = {alpha = "^1.0"}\n'
            + 'group.test.dependencies = {beta = "*"}',
            "poetry.lock": '[[package]]\nname = "alpha"\nversion = "1.0"',
        },
        "shop alpha1.0 beta1.0",
    ),
    "a Poetry application with a local dependency": (
        {
            "pyproject.toml": "[tool.poetry]\npackage-mode = false\n"
            + 'dependencies = {alpha = "^1.0", till = {path = "till"}}',
            "till/pyproject.toml": project(name="till"),
            "till/till.py": "",
        },
        "alpha1.5 till-copied",
    ),
    "Pipenv": (
        {
            "Pipfile": '[packages]\nalpha = "*"\n[dev-packages]\nbeta = "*"',
            "Pipfile.lock": '{"default": {"alpha": {"version": "==1.5"}}}',
        },
        "alpha1.5 beta1.0",
    ),
    "projects side by side": (
        {
            "libs/a/pyproject.toml": project('dependencies = ["till"]'),
            "libs/a/shop.py": "",
            "libs/b/pyproject.toml": project(name="till"),
            "libs/b/till.py": "",
            "docs/requirements.txt": "gamma",
        },
        "shop till",
    ),
}


@pytest.mark.parametrize(("files", "expected"), SHAPES.values(), ids=SHAPES)
def test_an_environment_is_built_with_what_the_tests_need_and_leaves_no_trace(tmp_path, monkeypatch, files, expected):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "my cache"))
    repo = pull_request(tmp_path / "my projects", files, {})
    before = sorted(repo.glob("[!.]*/*")) + sorted(repo.glob("*"))
    assert installed(python_of(repo)) == set(expected.split())
    assert git(repo, "status", "--porcelain", "--ignored") == ""
    assert sorted(repo.glob("[!.]*/*")) + sorted(repo.glob("*")) == before


@pytest.mark.parametrize("directory", [".", "libs/shop"])
def test_a_workspace_gets_its_locked_versions_and_what_the_lock_lacks(tmp_path, directory):
    member = 'dependencies = ["till", "alpha"{}]\n[tool.uv.sources]\ntill = {{workspace = true}}'
    files = {
        "pyproject.toml": '[tool.uv.workspace]\nmembers = ["libs/*"]',
        "libs/shop/pyproject.toml": project(member.format("")),
        "libs/shop/shop.py": "",
        "libs/till/pyproject.toml": project(name="till"),
        "libs/till/till.py": "",
    }
    repo = pull_request(tmp_path, files, {})
    subprocess.run([find_uv_bin(), "lock", "-q", "-P", "alpha==1.5", "-p", sys.executable], cwd=repo, check=True)
    commit(repo, {"libs/shop/pyproject.toml": project(member.format(', "beta"'))})
    assert installed(python_of(repo, directory)) == {"shop", "till", "alpha1.5", "beta1.0"}
    assert git(repo, "status", "--porcelain") == ""


def test_a_locked_tool_that_cannot_be_installed_is_left_out(tmp_path):
    groups = '[dependency-groups]\ntest = ["alpha"]\ndev = ["beta"]'
    repo = pull_request(tmp_path, {**SHOP, "pyproject.toml": project(groups)}, {})
    subprocess.run([find_uv_bin(), "lock", "-q", "-P", "alpha==1.5", "-p", sys.executable], cwd=repo, check=True)
    commit(repo, {name: (repo / name).read_text().replace("beta", "gone") for name in ("uv.lock", "pyproject.toml")})
    assert installed(python_of(repo)) == {"shop", "alpha1.5"}


def test_pylock_gives_the_versions(tmp_path):
    repo = pull_request(tmp_path, {**SHOP, "pyproject.toml": project('dependencies = ["alpha"]')}, {})
    compile_lock = [find_uv_bin(), "pip", "compile", "-q", "-p", sys.executable, "-", "-o", "pylock.toml"]
    subprocess.run(compile_lock, cwd=repo, input=b"alpha==1.0", check=True)
    assert installed(python_of(repo)) == {"shop", "alpha1.0"}


@pytest.mark.parametrize("limit", ["environments = [\"python_version < '3'\"]", 'requires-python = "<3"'])
def test_a_pylock_for_another_python_is_set_aside_unless_it_names_another_source(tmp_path, index, limit):
    lock = f'lock-version = "1.0"\ncreated-by = "hand"\n{limit}\n[[packages]]\nname = "alpha"\nversion = "1.0"\n'
    files = {"requirements.txt": "alpha", "pylock.toml": f'{lock}index = "{index}"'}
    repo, said = pull_request(tmp_path, files, {}), []
    with pytest.raises(UserError, match=r"pylock\.toml"):
        python_of(repo)
    write(repo, {"pylock.toml": f'{lock}index = "https://pypi.org/simple/"'})
    assert installed(python_of(repo, said=said)) == {"alpha2.0"}
    assert "for another Python" in said[-1]


def test_a_build_is_reused_until_a_manifest_changes(tmp_path):
    repo, said = pull_request(tmp_path, {"requirements.txt": "alpha==1.0", "lib/app.py": ""}, {}), []
    first = python_of(repo, said=said)
    write(repo, {"lib/app.py": "x = 1"})
    assert (python_of(repo, said=said), len(said)) == (first, 1)
    write(repo, {"requirements.txt": "alpha==2.0"})
    assert installed(python_of(repo)) == {"alpha2.0"}


def test_runs_at_the_same_time_share_one_build(tmp_path):
    repo, said = pull_request(tmp_path, {"requirements.txt": "beta"}, {}), []
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: installed(python_of(repo, said=said)), range(3)))
    assert (results, len(said)) == ([{"beta1.0"}] * 3, 1)


def test_a_build_that_was_cut_short_is_made_again(tmp_path):
    repo = pull_request(tmp_path, {"requirements.txt": "beta"}, {})
    environment = python_of(repo).parents[1]
    for file in (*environment.glob("soma-complete.json"), *environment.glob("lib/*/site-packages/beta.py")):
        file.unlink()
    assert installed(python_of(repo)) == {"beta1.0"}


def test_a_build_keeps_what_the_import_needs_and_makes_it_again_when_it_is_gone(tmp_path):
    setup = """
        import pathlib, setuptools
        pathlib.Path("build/temp").mkdir(parents=True, exist_ok=True)
        for name in ("shop/_built.py", "shop/version.py", "build/temp/shop.o"):
            pathlib.Path(name).write_text("BUILT = True")
        setuptools.setup(name="shop", packages=["shop"])
    """
    files = {"setup.py": setup, "shop/__init__.py": "from . import _built", "shop/version.py": ""}
    repo = pull_request(tmp_path, files | {".gitignore": "_built.py"}, {})
    write(repo, {"build/mine.txt": ""})
    python_of(repo)
    assert git(repo, "status", "--porcelain", "-uall", "--ignored") == "?? build/mine.txt\n!! shop/_built.py"
    git(repo, "clean", "-fdxq")
    assert installed(python_of(repo)) == {"shop"}


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"requirements.txt": "alpha>9"}, r"(?s)Could not install the project.*alpha>9.*--python"),
        ({"setup.py": "import setuptools\nsetuptools.setup(name=no_compiler)"}, r"(?s)Could not install.*no_compiler"),
        ({"pyproject.toml": project(), "other.py": ""}, r"(?s)Could not install.*No file/folder found"),
        ({"pyproject.toml": "[project"}, "pyproject.toml: it is not valid TOML"),
        ({"Pipfile": '[packages]\nbeta = "*"', "Pipfile.lock": "{"}, "Pipfile.lock is not valid JSON"),
        ({**SHOP, "pyproject.toml": project().replace(">=3.9", "<3")}, "Could not get Python"),
    ],
)
def test_an_install_that_fails_says_why_every_time(tmp_path, files, words):
    repo = pull_request(tmp_path, files, {})
    for _ in range(2):
        with pytest.raises(UserError, match=words):
            python_of(repo)
    assert git(repo, "status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("pinned", "requires", "expected"),
    [
        (None, ">=3.9", [sys.executable]),
        ("# ours\r\n3.10.4\r\n", ">=3.9", ["3.10.4", sys.executable]),
        ("3.8", ">=3.8", [sys.executable]),
        ("my-virtualenv", ">=3.9", [sys.executable]),
        ("3.10", ">=3.10.2,<3.11", ["3.10", "<3.11,<3.16,>=3.10.2,>=3.9"]),
    ],
)
def test_the_python_follows_the_pin_and_the_range(tmp_path, pinned, requires, expected):
    files = {"pyproject.toml": project().replace(">=3.9", requires), **({".python-version": pinned} if pinned else {})}
    repo = pull_request(tmp_path, files, {})
    assert list(recipe_for(repo, ".", read_change(repo, "main").head).pythons) == expected


@pytest.mark.parametrize(
    ("more", "added"), [({}, True), ({"tests/conftest.py": ""}, False), ({"requirements-test.txt": "pytest"}, False)]
)
def test_a_django_project_that_does_not_use_pytest_gets_the_plugin(tmp_path, more, added):
    repo = pull_request(tmp_path, {"requirements.txt": "Django", **more}, {})
    install = recipe_for(repo, ".", read_change(repo, "main").head).attempts[0][-1]
    assert ("pytest-django" in install) == added


@pytest.mark.parametrize(
    ("name", "text", "added"),
    [
        ("setup.cfg", "[tool:pytest]\r\naddopts =\r\n    -q\r\n    --cov=shop\r\n", True),
        ("pyproject.toml", '[tool.pytest.ini_options]\naddopts = [\n"-q",\n"--cov-report=xml",\n]', True),
        ("tox.ini", "[pytest]\naddopts = -q\n[testenv]\ncommands = pytest --cov", False),
    ],
)
def test_the_plugin_comes_with_its_option(tmp_path, name, text, added):
    repo = pull_request(tmp_path, {name: text}, {})
    install = recipe_for(repo, ".", read_change(repo, "main").head).attempts[0][-1]
    assert ("pytest-cov" in install) == added


@pytest.mark.parametrize(
    ("step", "added"),
    [
        ("pip install pytest Flask", True),
        ("python -m pip install 'flask~=${{ matrix.flask }}'", True),
        ("pip install --index-url https://example.com flask", False),
        ("true # pip install flask", False),
        ("pip install shop ruff", False),
    ],
)
def test_what_the_tests_import_may_be_named_by_a_workflow_alone(tmp_path, step, added):
    files = {".github/workflows/ci.yml": f"- run: {step}", "tests/test_x.py": "import flask, shop", "shop.py": ""}
    repo = pull_request(tmp_path, files, {})
    install = recipe_for(repo, ".", read_change(repo, "main").head).attempts[0][-1]
    assert {"flask", "shop", "ruff"}.intersection(install) == ({"flask"} if added else set())


def test_a_workspace_root_without_a_build_system_is_not_built(tmp_path):
    root = project('[tool.uv.workspace]\nmembers = ["libs/*"]', name="all", build="")
    repo = pull_request(tmp_path, {"pyproject.toml": root, "libs/shop/pyproject.toml": project()}, {})
    install = recipe_for(repo, ".", read_change(repo, "main").head).attempts[0][-1]
    assert [word for word in install if "editable" in word] == ["--editable=./libs/shop"]


def test_a_pinned_python_that_cannot_be_had_gives_way_with_a_word(tmp_path):
    repo, said = pull_request(tmp_path, {".python-version": f"{OURS}.98"}, {}), []
    assert python_of(repo, said=said).resolve() == Path(sys.executable).resolve()
    assert f"Python {OURS}.98 is not available" in said[-1]


@pytest.mark.parametrize(
    ("constraint", "admitted"),
    [
        ("^1.2", "1.2 1.2.5 1.9"),
        ("^0.2.1", "0.2.1 0.2.9"),
        ("~1.2", "1.2 1.2.5"),
        ("1.2.5", "1.2.5"),
        ("1.*", "1.2 1.2.5 1.9"),
        (">= 0.3, < 1.9", "0.3 1.2 1.2.5"),
    ],
)
def test_poetry_constraints_keep_their_meaning(constraint, admitted):
    versions = ["0.2.1", "0.2.9", "0.3", "1.2", "1.2.5", "1.9", "2.0"]
    assert list(SpecifierSet(specifiers(constraint)).filter(versions)) == admitted.split()


@given(st.text("0123456789.^~<>=!*|, abv+"))
def test_any_poetry_constraint_gives_valid_specifiers(constraint):
    assert str(SpecifierSet(specifiers(constraint))) == specifiers(constraint)


def test_a_pytest_that_is_pinned_too_low_is_upgraded(tmp_path):
    repo = pull_request(tmp_path, {**SHOP, "requirements.txt": "pytest==6.2.5"}, {})
    (found,) = python_of(repo).parent.parent.glob("lib/*/site-packages/pytest-*")
    assert int(found.name.removeprefix("pytest-").partition(".")[0]) >= 7
