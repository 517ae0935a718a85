import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.markers import Marker
from packaging.specifiers import SpecifierSet

from soma_action.analysis.manifests import Manifests
from soma_action.analysis.snapshot import Snapshot
from soma_action.analysis.source import Source

PROJECT = '[project]\nname = "shop"\n'
SETUP = "from setuptools import setup, find_packages, find_namespace_packages\n"


def manifests(files):
    data = {path: text if isinstance(text, bytes) else textwrap.dedent(text).encode() for path, text in files.items()}
    return Manifests(Snapshot(frozenset(data), lambda path: Source(path, data[path])))


def declared(files):
    return " ".join(sorted({f"{need.name}:{need.scope}" for need in manifests(files).nearest(".").dependencies}))


DECLARATIONS = {
    "standard tables": (
        {"pyproject.toml": PROJECT + 'dependencies = ["A_b>=1"]\noptional-dependencies = {pdf = ["c"], tests = ["d"]}'},
        "a-b:runtime c:extra d:dev",
    ),
    "dynamic, by setuptools": (
        {
            "pyproject.toml": PROJECT
            + 'dynamic = ["dependencies", "optional-dependencies"]\n[tool.setuptools.dynamic]\n'
            'dependencies.file = "deps/main.txt"\noptional-dependencies.pdf.file = ["deps/pdf.txt"]',
            "deps/main.txt": "a",
            "deps/pdf.txt": "b",
        },
        "a:runtime b:extra",
    ),
    "dynamic, by hatch": (
        {
            "pyproject.toml": PROJECT
            + 'dynamic = ["dependencies"]\n[tool.hatch.metadata.hooks.requirements_txt]\nfiles = ["requirements.txt"]',
            "requirements.txt": "a",
        },
        "a:runtime",
    ),
    "development tables": (
        {
            "pyproject.toml": '[tool]\nuv.dev-dependencies = ["a"]\npdm.dev-dependencies.lint = ["b"]\n'
            'hatch.envs.default.dependencies = ["c"]'
        },
        "a:dev b:dev c:dev",
    ),
    "old flit": (
        {
            "pyproject.toml": '[tool.flit.metadata]\nmodule = "shop"\nrequires = ["a (>=1)"]\n'
            'requires-extra.test = ["b"]'
        },
        "a:runtime b:dev",
    ),
    "poetry": (
        {
            "pyproject.toml": """
                [tool.poetry]
                dependencies = {python = "^3.9", a = "^1", b = {version = "*", optional = true}}
                extras.pdf = ["B"]
                dev-dependencies.c = "*"
                group.docs.dependencies.d = {git = "https://example.com/d.git"}
            """
        },
        "a:runtime b:extra c:dev d:dev",
    ),
    "poetry 2": (
        {"pyproject.toml": PROJECT + 'dependencies = ["a (>=1,<2)"]\n[tool.poetry.group.dev.dependencies]\nb = "*"'},
        "a:runtime b:dev",
    ),
    "pipfile": ({"Pipfile": '[packages]\na = "*"\n[dev-packages]\nb = "*"'}, "a:runtime b:dev"),
    "setup.cfg": (
        {
            "setup.cfg": """
                [options]
                install_requires =
                    a>=1,<2  # why
                    b; python_version < "3.11"
                [options.extras_require]
                pdf = c; d
                testing = file: more.txt
            """,
            "more.txt": "e",
        },
        "a:runtime b:runtime c:extra d:extra e:dev",
    ),
    "setup.py with names and sums": (
        {"setup.py": SETUP + "A = ['a']\nmore = dict(tests_require=['c'])\nsetup(install_requires=A + ['b'], **more)"},
        "a:runtime b:runtime c:dev",
    ),
    "setup.py that adds to its extras": (
        {"setup.py": SETUP + "E = {'pdf': ['a']}\nE['dev'] = E['pdf'] + ['b']\nsetup(extras_require=E)"},
        "a:dev a:extra b:dev",
    ),
    "setup.py with a marker as an extra": (
        {"setup.py": SETUP + "setup(extras_require={':python_version<\"3.11\"': ['a'], 'pdf': 'b'})"},
        "a:runtime b:extra",
    ),
    "setup.py that reads its list": (
        {"setup.py": SETUP + "setup(install_requires=open('requirements.txt').readlines())", "requirements.txt": "a"},
        "a:runtime",
    ),
    "requirements files by name": (
        {
            "requirements.txt": "a",
            "requirements-dev.txt": "b",
            "test_requirements.txt": "c",
            "requirements/prod.in": "d",
        },
        "a:runtime b:dev c:dev d:runtime",
    ),
    "requirements beside stated dependencies": (
        {"pyproject.toml": PROJECT + "dependencies = []", "requirements.txt": "a"},
        "a:dev",
    ),
    "includes that loop, and constraints": (
        {
            "requirements.txt": "-r x/a.txt\n-c pins.txt",
            "x/a.txt": "a\n--requirement=../requirements.txt",
            "pins.txt": "b",
        },
        "a:runtime",
    ),
    "pip's syntax": (
        {
            "requirements.txt": """
                --index-url https://example.com/simple
                a==1 \\
                    --hash=sha256:00 \\
                    --hash=sha256:11
                    # via z
                -e .
                -e git+https://example.com/x.git@v1#egg=b
                git+ssh://git@example.com/team/c.git
                d[fast] @ https://example.com/d.zip ; python_version > "3"
                ./wheels/e-1.0-py3-none-any.whl
            """
        },
        "a:runtime b:runtime c:runtime d:runtime e:runtime",
    ),
}


@pytest.mark.parametrize(("files", "expected"), DECLARATIONS.values(), ids=DECLARATIONS)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_dependencies_are_read_with_their_scope(files, expected, encoding, newline):
    saved = {path: textwrap.dedent(text).replace("\n", newline).encode(encoding) for path, text in files.items()}
    assert declared(saved) == expected
    assert manifests(saved).nearest(".").complete


def test_requirements_frozen_in_powershell_are_read():
    assert declared({"requirements.txt": "a==1\r\nb==2\r\n".encode("utf-16")}) == "a:runtime b:runtime"


def test_a_group_holds_the_groups_it_includes():
    text = '[dependency-groups]\nUnit_Test = ["a", {include-group = "all"}]\nall = [{include-group = "unit-test"}, "b"]'
    needs = manifests({"pyproject.toml": text}).nearest(".").dependencies
    assert {need.name for need in needs if need.group == "all"} == {"a", "b"}


def test_a_dependency_knows_its_line():
    text = PROJECT + '# not "a"\ndependencies = [\n  "ab",\n  "a",\n]\n[dependency-groups]\ndev = [\n  "a",\n]'
    needs = manifests({"pyproject.toml": text}).nearest(".").dependencies
    assert [(need.name, need.line) for need in needs] == [("ab", 5), ("a", 6), ("a", 10)]


@pytest.mark.parametrize(
    "files",
    [
        {"setup.py": SETUP + "setup(install_requires=compute())"},
        {"setup.py": SETUP + "A = ['a']\nif x:\n    A.append('b')\nsetup(install_requires=A)"},
        {"setup.py": SETUP + "E = {}\nE['a'] = ['b']\nif x:\n    E['a'] = ['c']\nsetup(extras_require=E)"},
        {"setup.py": SETUP + "E = {'a': ['b']}\nE['a'] = E['a'] + ['c']\nsetup(extras_require=E)"},
        {"setup.py": SETUP + "A = B\nB = A\nsetup(install_requires=A)"},
        {"setup.py": SETUP + "setup(**compute())"},
        {"pyproject.toml": PROJECT + 'dynamic = ["dependencies"]'},
        {"pyproject.toml": PROJECT + 'dependencies = ["a b c"]'},
        {"pyproject.toml": PROJECT + 'dependencies = "a, b"'},
        {"pyproject.toml": "[project"},
        {"pyproject.toml": "a = " + "[" * 5000},
        {"setup.cfg": "no section"},
        {"requirements.txt": "-r missing.txt"},
        {"requirements.txt": "a\n" * 1_000_001},
    ],
)
def test_dependencies_that_cannot_be_read_are_not_taken_as_none(files):
    assert not manifests(files).nearest(".").complete


@pytest.mark.parametrize(
    ("constraint", "minors"),
    [
        ("^3.10", [10, 11, 12]),
        ("~3.9", [9]),
        (">=3.9,<3.11", [9, 10]),
        (">= 3.9 < 3.11", [9, 10]),
        ("3.11.*", [11]),
        ("~2.7 || ~3.8 || ^3.11", [8, 11, 12]),
    ],
)
def test_poetry_constraints_become_standard_ranges_and_markers(constraint, minors):
    text = f'[tool.poetry.dependencies]\npython = "{constraint}"\na = {{version = "*", python = "{constraint}"}}'
    manifest = manifests({"pyproject.toml": text}).nearest(".")
    marker = Marker(manifest.dependencies[0].marker)
    assert [n for n in range(8, 13) if f"3.{n}.1" in SpecifierSet(manifest.requires_python)] == minors
    assert [n for n in range(8, 13) if marker.evaluate({"python_full_version": f"3.{n}.1"})] == minors


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": PROJECT + 'scripts.shop = "shop.cli:main"'},
        {"pyproject.toml": PROJECT + 'entry-points."a.b".shop = "shop.cli : main [pdf]"'},
        {"pyproject.toml": '[tool.poetry.scripts]\nshop = "shop.cli:main"\nx = {reference = "x.sh", type = "file"}'},
        {"setup.cfg": "[options.entry_points]\nconsole_scripts =\n  shop = shop.cli:main"},
        {"setup.py": SETUP + "setup(entry_points={'console_scripts': ['shop=shop.cli:main']})"},
        {"setup.py": SETUP + "setup(entry_points='''\n  [console_scripts]\n  shop=shop.cli:main\n''')"},
    ],
)
def test_entry_points_are_read(files):
    assert [(e.name, e.target) for e in manifests(files).nearest(".").entry_points] == [("shop", "shop.cli:main")]


@pytest.mark.parametrize(
    ("path", "folder"),
    [("a/x.py", ""), ("b/src/x.py", "b"), ("b", "b"), ("c/x.py", "c"), ("d/x.py", ""), (".", "")],
)
def test_the_nearest_manifest_is_one_that_declares_something(path, folder):
    files = {
        "pyproject.toml": PROJECT,
        "a/pyproject.toml": "[tool.ruff]",
        "b/setup.py": SETUP + "setup(name='b')",
        "c/requirements/base.txt": "a",
        "d/setup.py": "def setup(): ...\nsetup()",
    }
    assert manifests(files).nearest(path).folder == folder


def test_a_comment_after_a_value_in_setup_cfg_is_not_part_of_it():
    manifest = manifests(
        {"setup.cfg": "[metadata]\nname = shop  # short\n[options]\npython_requires = >=3.9 # old"}
    ).at("")
    assert (manifest.name, manifest.requires_python) == ("shop", ">=3.9")


def test_a_setup_script_that_does_not_parse_leaves_the_dependencies_unknown():
    manifest = manifests({"setup.py": SETUP + "setup("}).at("")
    assert (manifest.complete, manifest.problems) == (False, {"setup.py": "it is not valid Python"})


def built_by(backend, more=""):
    return {"pyproject.toml": f'{PROJECT}[build-system]\nbuild-backend = "{backend}"\n{more}'}


FLAT = ["shop/__init__.py", "shop/sub/__init__.py", "shop/bare/x.py", "tests/__init__.py", "one.py"]
SRC = [path if path.startswith("tests") else f"src/{path}" for path in FLAT]
SETUPTOOLS = "setuptools.build_meta"


@pytest.mark.parametrize(
    ("files", "layout", "expected"),
    [
        (built_by(SETUPTOOLS), FLAT, "+++--"),
        (built_by(SETUPTOOLS), SRC, "+++-+"),
        (built_by(SETUPTOOLS, '[tool.setuptools]\npackages = ["shop"]\npy-modules = ["one"]'), FLAT, "+---+"),
        (built_by(SETUPTOOLS, '[tool.setuptools.packages.find]\nwhere = ["src"]\nexclude = ["*.sub"]'), SRC, "+-+--"),
        (built_by(SETUPTOOLS, '[tool.setuptools.packages.find]\ninclude = ["shop"]'), FLAT, "+----"),
        (built_by(SETUPTOOLS, '[tool.setuptools.packages]\nfind = {}'), FLAT, "++++-"),
        (built_by(SETUPTOOLS, 'requires = ["setuptools_scm"]\n[tool.setuptools]\npackages = ["shop"]'), FLAT, "+??--"),
        ({"setup.cfg": "[options]\npackages = find:\npackage_dir = =src\n[options.packages.find]\nwhere = src"},
         SRC, "++---"),
        ({"setup.py": SETUP + "setup(packages=find_packages(exclude=['tests']))"}, FLAT, "++---"),
        ({"setup.py": SETUP + "setup(packages=find_namespace_packages('src'))"}, SRC, "+++--"),
        ({"setup.py": SETUP + "setup(packages=['x', 'x.sub'], package_dir={'x': 'shop'})"}, FLAT, "++---"),
        ({"setup.py": SETUP + "setup(packages=['shop'], package_data={'shop': ['bare/*']})"}, FLAT, "+-?--"),
        ({"setup.py": SETUP + "setup(packages=compute())"}, FLAT, "?????"),
        (built_by("hatchling.build"), SRC, "+++--"),
        (built_by("hatchling.build", '[tool.hatch.build]\npackages = ["shop"]\nexclude = ["sub"]'), FLAT, "+-+--"),
        (built_by("hatchling.build", '[tool.hatch.build.targets.wheel]\ninclude = ["/shop/*.py", "one.py"]'),
         FLAT, "+---+"),
        (built_by("flit_core.buildapi", '[tool.flit.module]\nname = "one"'), SRC, "----+"),
        (built_by("poetry.core.masonry.api", '[tool.poetry]\nexclude = ["shop/bare"]'), FLAT, "++---"),
        (built_by("poetry.core.masonry.api", '[tool.poetry]\npackages = [{include = "one.py", from = "src"}]'),
         SRC, "----+"),
        (built_by("uv_build"), SRC, "+++--"),
        (built_by("uv_build", '[tool.uv.build-backend]\nmodule-root = ""\nwheel-exclude = ["sub"]'), FLAT, "+-+--"),
        (built_by("maturin"), FLAT, "?????"),
    ],
)  # fmt: skip
def test_the_wheel_is_read_from_the_backend_settings(files, layout, expected):
    ships = manifests(files | dict.fromkeys(layout, "")).nearest(".").ships
    assert "".join({True: "+", False: "-", None: "?"}[ships(path)] for path in layout) == expected


FRAGMENTS = [
    *["[project]", "[options]", "[options.entry_points]", "[tool.poetry.dependencies]", "[tool.setuptools]"],
    *["[dependency-groups]", "dependencies", "packages", "python", "scripts", "install_requires", "package_dir"],
    *[" = ", "\n", "\n  ", '"', "[", "]", "{}", "1", "a", ";", "\\", "-r ", "-e ", "#", "^3", "||", "file:", "/", "\0"],
]


@given(
    st.sampled_from(["pyproject.toml", "setup.cfg", "requirements.txt", "Pipfile", "setup.py"]),
    st.lists(st.sampled_from(FRAGMENTS)).map(lambda parts: "".join(parts).encode()) | st.binary(),
)
def test_any_file_gives_a_well_formed_manifest_or_none(name, data):
    if manifest := manifests({name: data, "a/b.py": ""}).nearest("."):
        assert manifest.ships("a/b.py") in (True, False, None)
        assert all(need.line >= 1 and need.path == name for need in manifest.dependencies)


@given(
    st.lists(st.from_regex(r"[a-z][a-z0-9]{0,6}", fullmatch=True), min_size=1, unique=True),
    st.sampled_from(["", "==1.0", " >= 1, < 2", "[x]", " ; os_name == 'nt'", "==1 \\\n  --hash=sha256:0"]),
    st.sampled_from(["\n", "\r\n", "  # why\n", "\n\n# note\n"]),
)
def test_a_requirements_file_gives_back_the_names_written_to_it(names, suffix, separator):
    manifest = manifests({"requirements.txt": separator.join(name + suffix for name in names).encode()}).nearest(".")
    assert [need.name for need in manifest.dependencies] == names
