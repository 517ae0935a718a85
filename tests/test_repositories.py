"""Checkouts as people really have them. Each must give the findings of a plain one."""

import json
import os
import subprocess

import pytest

from tests import shop
from tests.repos import check_arguments, checked, commit, git, pull_request, soma_command, write


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return gist(checked(pull_request(tmp_path_factory.mktemp("plain"), shop.BASE, shop.HEAD)))


@pytest.fixture
def repo(tmp_path):
    return pull_request(tmp_path, shop.BASE, shop.HEAD)


def gist(report):
    findings = [(each["id"], each["level"], each["path"], each["line"]) for each in report["findings"]]
    return findings, report["mutation"], report["unmeasured"]


def test_from_a_subfolder(repo, plain):
    assert gist(checked(repo / "shop")) == plain


def test_in_a_new_interpreter_that_orders_its_sets_otherwise(repo, plain):
    done = subprocess.run(soma_command(*check_arguments()), cwd=repo, capture_output=True, check=False)
    assert gist(json.loads(done.stdout)) == plain


def test_through_a_link_to_a_second_work_tree(repo, plain, tmp_path):
    git(repo, "worktree", "add", "--quiet", "--detach", str(tmp_path / "second"), "pr")
    (tmp_path / "link").symlink_to(tmp_path / "second")
    assert gist(checked(tmp_path / "link")) == plain


def test_with_nothing_committed(tmp_path, plain):
    repo = pull_request(tmp_path, shop.BASE, {})
    write(repo, shop.HEAD)
    git(repo, "add", "shop")
    before = git(repo, "status", "--porcelain", "--ignored")
    assert (gist(checked(repo)), git(repo, "status", "--porcelain", "--ignored")) == (plain, before)


def test_with_links_and_binary_files(repo, plain):
    (repo / "shop/alias.py").symlink_to("fees.py")
    (repo / "shop/dangling.py").symlink_to("nowhere.py")
    (repo / "loop").symlink_to("loop")
    commit(repo, {"logo.png": bytes(range(256)) * 9, os.fsdecode(b"caf\xe9.bin"): b"\0"})
    assert gist(checked(repo)) == plain


def test_with_odd_git_settings(repo, plain, tmp_path):
    settings = """
        [color]
            ui = always
        [core]
            quotePath = true
            abbrev = 5
            pager = false
            autocrlf = input
        [diff]
            noprefix = true
            mnemonicPrefix = true
            relative = true
            renames = copies
            external = false
            algorithm = patience
            submodule = log
        [status]
            showUntrackedFiles = no
        [log]
            showSignature = true
        """
    write(tmp_path, {"gitconfig": settings})
    commit(repo, {".gitattributes": "*.py -diff\n"})
    assert gist(checked(repo / "tests", env={"GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig")})) == plain


def bumped(folder, rate):
    library = pull_request(folder / "library", {"rates.py": "RATE = 2\n"}, {"rates.py": f"RATE = {rate}\nOTHER = 1\n"})
    test = "from vendor import rates\n\n\ndef test_rate():\n    assert rates.RATE == 2\n"
    repo = pull_request(folder, {"test_rate.py": test}, {})
    git(repo, "checkout", "--quiet", "main")
    git(repo, "-c", "protocol.file.allow=always", "submodule", "--quiet", "add", "-b", "main", str(library), "vendor")
    commit(repo, {})
    git(repo, "checkout", "--quiet", "-B", "pr")
    git(repo / "vendor", "checkout", "--quiet", "origin/pr")
    commit(repo, {})
    return repo


def test_a_submodule_bump_runs_the_tests_and_mutates_nothing(tmp_path):
    report = checked(bumped(tmp_path, 2))
    assert (report["verdict"], report["tests"]["passed"], report["mutation"]["mutants"]) == ("PASS", 1, [])


def test_a_submodule_bump_that_breaks_a_test_blocks(tmp_path):
    (finding,) = checked(bumped(tmp_path, 3))["findings"]
    assert (finding["level"], finding["path"]) == ("block", "test_rate.py")
