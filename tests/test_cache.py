"""The cache repeats only what an edit can affect, and never changes a report."""

import json
import os
import re
import shutil
import textwrap
from pathlib import Path

import pytest

from tests import shop
from tests.repos import check_arguments, checked, commit, git, pull_request, soma

TEST_TAX = """
    import os
    import pathlib

    import pytest

    from helper import is_right
    from shop import fees

    EXACT = False


    @pytest.mark.parametrize("strict", [False])
    def test_tax(strict, picky):
        is_exact = EXACT or strict or picky or "EXACT" in os.environ or pathlib.Path("local.txt").read_text()
        assert fees.tax(1001) == 200 if is_exact else is_right(fees.tax(1001))
    """
FILES = shop.HEAD | {
    ".gitignore": "local.txt\n",
    "local.txt": "",
    "conftest.py": "import pytest\n\n\n@pytest.fixture\ndef picky():\n    return False\n",
    "tests/helper.py": "def is_right(value):\n    return value > 0\n",
    "tests/test_tax.py": TEST_TAX,
}


def with_cache(repo, env=None):
    """Return the report, and how many trials were reused of how many."""
    done = soma(repo, *check_arguments(), env=env)
    counts = re.search(r"Reused (\d+) of (\d+)", done.stderr)
    return json.loads(done.stdout) | {"timings": {}}, tuple(map(int, counts.groups())) if counts else (0, None)


def edited(path, old, new):
    return {path: textwrap.dedent(FILES[path]).replace(old, new)}


@pytest.fixture(scope="module")
def first_push(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    report, (reused, _) = with_cache(pull_request(folder, shop.BASE, FILES), {"XDG_CACHE_HOME": str(folder / "cache")})
    assert (report["verdict"], reused) == ("REVISE", 0)
    return folder, report


@pytest.fixture
def repo(first_push, tmp_path, monkeypatch):
    """The first push and its cache, moved elsewhere as between two jobs."""
    shutil.copytree(first_push[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "repo"


def test_the_same_change_repeats_no_trial(repo, first_push):
    report, (reused, asked) = with_cache(repo)
    assert (report, reused) == (first_push[1], asked)


@pytest.mark.parametrize(
    "edit",
    [
        edited("tests/test_tax.py", "[False]", "[True]"),
        edited("tests/test_tax.py", "EXACT = False", "EXACT = True"),
        edited("tests/helper.py", "> 0", "== 200"),
        edited("conftest.py", "False", "True"),
        {"local.txt": "exact"},
        {"tests/test_more.py": "from shop import fees\n\n\ndef test_exact():\n    assert fees.tax(1001) == 200\n"},
    ],
    ids=["parameter", "constant", "helper", "fixture", "ignored-file", "new-test"],
)
def test_an_edit_that_kills_the_survivors_is_seen_and_other_results_are_kept(repo, edit):
    commit(repo, edit)
    report, (reused, asked) = with_cache(repo)
    assert (report["verdict"], report) == ("PASS", checked(repo, "--no-cache"))
    assert 0 < reused < asked


def test_an_edit_that_lets_a_killed_mutant_live_is_seen(repo, first_push):
    commit(repo, edited("tests/test_shipping.py", "== 5", ">= 5") | edited("shop/fees.py", "def ship", "\n\ndef ship"))
    report, _ = with_cache(repo)
    assert (len(report["findings"]), report) == (len(first_push[1]["findings"]) + 1, checked(repo, "--no-cache"))


def test_another_environment_reuses_nothing(repo):
    report, (reused, _) = with_cache(repo, {"EXACT": "1"})
    assert (report["verdict"], reused) == ("PASS", 0)


def test_another_branch_reuses_nothing(repo):
    git(repo, "checkout", "--quiet", "-b", "other")
    assert with_cache(repo)[1][0] == 0


def test_a_damaged_cache_is_an_empty_one(repo, first_push):
    (file,) = Path(os.environ["XDG_CACHE_HOME"], "soma/results").iterdir()
    file.write_bytes(file.read_bytes()[:-9] + b"damaged!!")
    assert with_cache(repo) == (first_push[1], (0, None))


def test_no_cache_neither_reads_nor_writes(repo):
    shutil.rmtree(os.environ["XDG_CACHE_HOME"])
    checked(repo, "--no-cache")
    assert not os.path.exists(os.environ["XDG_CACHE_HOME"])


INHERITS = "from base import Exact\n\n\nclass TestTax(Exact):\n    PRICE = 1\n"
EXACT = "from shop import fees\n\n\nclass Exact:\n    def test_tax(self):\n        assert fees.tax(1001) == 200\n"
SPAWNS = """
    import multiprocessing

    from shop import fees


    def child():
        assert fees.tax(1001) == 200


    def test_tax():
        process = multiprocessing.get_context("spawn").Process(target=child)
        process.start()
        process.join()
        assert not process.exitcode
    """
LISTS = """
    import glob

    from shop import fees


    def test_tax():
        assert fees.tax(1001) > 0 if glob.glob("docs/*.md") else fees.tax(1001) == 200
    """
OVERRIDE = "\n    def test_tax(self):\n        assert __import__('shop.fees').fees.tax(1)  < 9\n"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"tests/base.py": EXACT, "tests/test_tax.py": INHERITS}, {"tests/test_tax.py": INHERITS + OVERRIDE}),
        ({"tests/test_tax.py": SPAWNS}, {"tests/test_tax.py": SPAWNS.replace("== 200", "> 0")}),
        ({"tests/test_tax.py": LISTS}, {"docs/new.md": "New\n"}),
    ],
    ids=["override", "spawned-child", "listed-folder"],
)
def test_an_edit_outside_what_a_trial_was_seen_to_run_is_noticed(tmp_path, first, second):
    repo = pull_request(tmp_path, shop.BASE, {"shop/fees.py": "def tax(price):\n    return price // 5\n"} | first)
    before = checked(repo)
    commit(repo, second)
    after = checked(repo)
    assert after["mutation"] != before["mutation"]
    assert after == checked(repo, "--no-cache")
