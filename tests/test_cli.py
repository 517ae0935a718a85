"""The commands, as a person types them."""

import json
import sys
import venv

import pytest

from tests import shop
from tests.repos import check_arguments, checked, commit, git, pull_request, soma, statuses, write


@pytest.fixture(scope="module")
def weak(tmp_path_factory):
    repo = pull_request(tmp_path_factory.mktemp("weak"), shop.BASE, shop.HEAD)
    return repo, checked(repo, "--no-cache")


def assert_refused(done, *words):
    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (2, "", False), done.stderr
    assert all(word in done.stderr for word in words), done.stderr


def test_the_demo_gives_each_verdict(tmp_path):
    done = soma(tmp_path, "demo")
    places = [done.stdout.find(verdict) for verdict in ("PASS", "REVISE", "BLOCK")]
    assert (done.returncode, min(places) > 0, places) == (0, True, sorted(places)), done.stderr


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_a_survivor_is_shown_as_a_diff_with_its_tests(weak, form):
    done = soma(weak[0], *check_arguments("--format", form))
    assert done.returncode == 1
    assert all(part in done.stdout for part in ("REVISE", "- rate = 19 + price % 2", "test_tax", "soma replay"))


def test_a_findings_command_shows_its_survivor_again(weak):
    repo, report = weak
    finding = report["findings"][0]
    done = soma(repo, *finding["reproduce"].split()[1:], "--python", sys.executable)
    assert (done.returncode, "survived" in done.stdout, "tests/test_tax.py::test_tax" in done.stdout) == (1, True, True)


def test_replaying_a_kill_names_its_test(weak):
    repo, report = weak
    killed = next(each for each in report["mutation"]["mutants"] if each["status"] == "killed")
    done = soma(repo, "replay", killed["id"].upper(), "--base", "main", "--python", sys.executable)
    assert (done.returncode, "killed: tests/test_shipping.py" in done.stdout) == (0, True)


def test_all_mutants_include_the_smart_ones_under_the_same_ids(weak):
    everything = checked(weak[0], "--mutants", "ALL")
    patches = [{each["id"]: each["patch"] for each in r["mutation"]["mutants"]} for r in (weak[1], everything)]
    assert patches[0].items() <= patches[1].items()
    assert set(statuses(everything)) == {"killed", "survived"}


def test_a_spent_budget_is_no_pass_and_names_what_it_left(weak):
    report = checked(weak[0], "--budget", "0")
    assert (report["verdict"], set(statuses(report))) == ("REVISE", {"skipped"})
    assert [each["symbol"] for each in report["unmeasured"]] == ["shop.fees.shipping", "shop.fees.tax"]


def test_skipping_the_tests_runs_none_of_the_projects_code(tmp_path):
    mark = tmp_path / "ran"
    head = shop.HEAD | {"conftest.py": f"open({str(mark)!r}, 'w')\n", "shop/__init__.py": f"open({str(mark)!r}, 'w')\n"}
    report = checked(pull_request(tmp_path, shop.BASE, head), "--skip", "tests")
    assert ([each["check"] for each in report["skipped"]], mark.exists()) == (["tests", "coverage", "mutation"], False)


@pytest.mark.parametrize(
    ("extra", "runs"),
    [
        ({}, False),
        ({"tests/test_readme.py": "def test_it():\n    assert 'Shop' in open('README.md').read()\n"}, True),
        ({"pytest.ini": "[pytest]\naddopts = --doctest-glob=*.md\n"}, True),
    ],
)
def test_prose_runs_no_tests_unless_they_read_it(tmp_path, extra, runs):
    repo = pull_request(tmp_path, shop.BASE | extra | {"README.md": "Shop\n"}, {"README.md": "Shop, at last\n"})
    report = checked(repo)
    assert (report["verdict"], report["tests"] is not None) == ("PASS", runs)


def test_settings_come_from_the_base(tmp_path):
    lax = {".soma/config.yml": "mutation_threshold: 0\n"}
    assert checked(pull_request(tmp_path / "head", shop.BASE, shop.HEAD | lax))["verdict"] == "REVISE"
    assert checked(pull_request(tmp_path / "base", shop.BASE | lax, shop.HEAD))["verdict"] == "PASS"


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--base", "mian"], ["`mian`", "spelling"]),
        (["--python", "no/such/python"], ["no/such/python"]),
        (["--plan", "absent.md"], ["absent.md", "--plan"]),
        (["--skip", "mutatoin"], ["mutatoin", "choose from"]),
        (["--shard", "3/2"], ["I/N"]),
        (["--jobs", "0"], ["above 0"]),
        (["--budget", "nan"], ["seconds"]),
        (["--directory", ".."], ["not a folder of this repository"]),
        (["--", "--no-such-option"], ["--no-such-option", "after `--`"]),
    ],
)
def test_a_wrong_argument_gets_its_remedy(weak, args, words):
    assert_refused(soma(weak[0], *check_arguments(*args)), *words)


def test_an_unknown_mutant_is_refused(weak):
    assert_refused(soma(weak[0], "replay", "beef", "--base", "main", "--python", sys.executable), "`beef`")


def test_a_folder_outside_git_is_refused(tmp_path):
    assert_refused(soma(tmp_path, "check", env={"GIT_CEILING_DIRECTORIES": str(tmp_path.parent)}), "not in a git repo")


def test_an_interpreter_without_pytest_is_refused(weak, tmp_path):
    venv.create(tmp_path, symlinks=True)
    assert_refused(soma(weak[0], *check_arguments("--python", tmp_path / "bin/python")), "no pytest", "pip install")


def test_a_misspelt_setting_is_refused(tmp_path):
    repo = pull_request(tmp_path, shop.BASE, {".soma/config.yml": "budgt: 5\n"})
    assert_refused(soma(repo, *check_arguments()), "Did you mean `budget`?")


def test_a_shallow_clone_is_deepened_or_refused(tmp_path):
    origin = pull_request(tmp_path, shop.BASE, shop.HEAD)
    commit(origin, {"notes.txt": "later\n"})
    for name in ("online", "offline"):
        git(tmp_path, "clone", "--quiet", "--depth=1", "--no-single-branch", origin.as_uri(), name)
    assert checked(tmp_path / "online")["findings"] == checked(origin)["findings"]
    git(tmp_path / "offline", "remote", "set-url", "origin", str(tmp_path / "gone"))
    assert_refused(soma(tmp_path / "offline", *check_arguments()), "shallow", "--unshallow")


@pytest.fixture(scope="module")
def shards(weak, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    write(folder, {f"{n}.json": json.dumps(checked(weak[0], "--shard", f"{n}/3")) for n in (1, 2, 3)})
    return folder


def test_merged_shards_equal_a_single_run(weak, shards):
    done = soma(shards, "merge", "3.json", "1.json", "2.json", "--format", "json")
    assert (done.returncode, json.loads(done.stdout)) == (1, weak[1])


def test_no_shard_passes_alone_and_a_missing_one_is_named(shards):
    reports = [json.loads((shards / f"{n}.json").read_text()) for n in (1, 2, 3)]
    assert [(report["verdict"], report["shard"]) for report in reports] == [("REVISE", [n, 3]) for n in (1, 2, 3)]
    done = soma(shards, "merge", "2.json", "3.json")
    assert (done.returncode, "shard 1 of 3 gave no report" in " ".join(done.stdout.split())) == (1, True)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"shard": [1, 3]}, "twice"),
        ({"shard": [2, 4]}, "number of shards"),
        ({"shard": [2, 10**9]}, "not valid"),
        ({"head": "0" * 40}, "different commits"),
    ],
)
def test_reports_of_different_runs_are_not_merged(shards, tmp_path, fields, words):
    write(tmp_path, {"other.json": json.dumps(json.loads((shards / "2.json").read_text()) | fields)})
    assert_refused(soma(tmp_path, "merge", shards / "1.json", "other.json"), words)
    assert_refused(soma(tmp_path, "merge", "absent.json"), "absent.json")
