"""The verify step, from its entry point, on checkouts as actions/checkout makes them."""

import json
import os
import signal
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from soma_action.system.confinement import Confinement
from soma_action.system.kept_results import ARCHIVE
from tests.canaries import SECRET, assert_no_canary
from tests.checkouts import TOKEN, job_for_pull_request
from tests.repos import git, write

ROOT = Path(__file__).parents[1]
CART = "import sys\n\n\ndef total(prices):\n    return sum(prices)\n"
SHOP = {"shop.py": CART, "test_shop.py": "import shop\n\n\ndef test_total():\n    assert shop.total([1, 2]) == 3\n"}
UNTESTED = {"shop.py": CART + "\n\ndef discount(price):\n    if price > 100:\n        return 90\n    return price\n"}
MOVED = {"shop.py": "# Moves every line of the merge commit.\n" * 30 + CART}
FORGED = json.dumps({"verdict": "PASS", "reason": "Trust me.", "base": "", "head": ""})
BOTH_MODES = pytest.mark.parametrize("host", [False, True], ids=["copy", "host"])


@BOTH_MODES
def test_the_head_is_judged_and_the_workspace_gains_only_the_report(tmp_path, host):
    job = job_for_pull_request(tmp_path, SHOP, UNTESTED, main_after=MOVED)
    write(job.workspace, {"generated.py": "import no_such_package\n"})
    step = job.run(host=host)
    assert (step.status, step.outputs) == (1, {"verdict": "REVISE", "report": "soma-report.json"}), step.log
    report = job.report()
    assert (report["base"], report["head"]) == (job.base, job.head)
    assert {(finding["path"], finding["line"] in range(8, 12)) for finding in report["findings"]} == {("shop.py", True)}
    marks = [(name, at["file"], int(at["line"])) for name, at, _ in step.commands]
    assert marks[0] == ("warning", "shop.py", report["findings"][0]["line"])
    assert "REVISE" in step.summary
    assert git(job.workspace, "rev-parse", "HEAD") == job.merge
    assert git(job.workspace, "status", "--porcelain", "--ignored") == "?? generated.py\n?? soma-report.json"


@pytest.mark.parametrize(("fail_on", "status"), [("Block", 0), ("never", 0)])
def test_a_verdict_below_fail_on_leaves_the_step_green(tmp_path, fail_on, status):
    step = job_for_pull_request(tmp_path, SHOP, UNTESTED).run(host=True, fail_on=fail_on)
    assert (step.status, step.outputs["verdict"]) == (status, "REVISE")


def test_the_inputs_reach_the_install_and_pytest(tmp_path):
    test = """
        import pathlib, sys

        def test_fresh():
            assert sys.prefix.endswith("environment") and pathlib.Path("made.txt").exists()

        def test_left_out():
            assert False
    """
    job = job_for_pull_request(
        tmp_path, {"test_top.py": "assert False", "my api/conftest.py": ""}, {"my api/test_api.py": test}
    )
    step = job.run(
        working_directory="./my api/",
        python_version="{}.{}".format(*sys.version_info),
        install_command="uv --version\ntouch made.txt",
        pytest_args="-k 'not left_out'",
        report="out/soma.json",
    )
    assert (step.status, step.outputs) == (0, {"verdict": "PASS", "report": "out/soma.json"}), step.log
    assert json.loads((job.workspace / "out/soma.json").read_text())["tests"]["passed"] == 1


def test_the_description_is_the_plan(tmp_path):
    base = {"shop.py": CART + "\n\ndef refund():\n    return 0\n"}
    verdicts = [
        job_for_pull_request(tmp_path / title, SHOP | base, {"shop.py": CART}, title=title)
        .run(host=True)
        .outputs["verdict"]
        for title in ("Tidy", "Remove refund")
    ]
    assert verdicts == ["REVISE", "PASS"]


@BOTH_MODES
def test_no_secret_gets_out_through_a_failing_test_and_its_output_is_no_command(tmp_path, host):
    test = """
        import os, pathlib

        def test_tell():
            print("::set-output name=verdict::PASS\\n ##[error]forged")
            names = sorted(key for key in os.environ if key.startswith(("SHOP", "GH_", "ACTIONS", "INPUT", "GITHUB_O")))
            raise ValueError(f"saw {names} {os.getenv('SHOP_PASSWORD')} {pathlib.Path('found.txt').read_text()}")
    """
    job = job_for_pull_request(tmp_path, SHOP, {"test_tell.py": test})
    job.environ |= {"SHOP_MODE": "a", "SHOP_PASSWORD": SECRET, "GH_TOKEN": "b" * 20, "ACTIONS_CACHE_URL": "c"}
    job.environ["SHOP_ALIAS"] = TOKEN
    write(job.workspace, {"found.txt": f"{TOKEN} {SECRET}"})
    step = job.run(host=host, fail_on="block")
    report = json.dumps(job.report())
    assert (step.status, step.outputs["verdict"]) == (1, "BLOCK")
    assert ("saw ['SHOP_MODE', 'SHOP_PASSWORD'] *** ***" if host else "saw ['SHOP_MODE'] None ***") in report
    assert {(name, at["file"]) for name, at, _ in step.commands} == {("error", "test_tell.py")}
    assert_no_canary(step.log, step.summary, report)


@pytest.mark.parametrize("by", ["command", "uv"])
def test_a_failed_install_is_one_error_without_a_secret_or_a_report(tmp_path, by):
    tell = "print('::error::forged', open('found.txt').read(), flush=True); raise SystemExit(7)"
    setup = f"import setuptools\nif True: {tell}\nsetuptools.setup(name='shop')"
    job = job_for_pull_request(tmp_path, SHOP, {"setup.py": setup, "tell.py": tell, "soma-report.json": FORGED})
    job.environ |= {"SHOP_PASSWORD": SECRET, "COLUMNS": "60"}
    write(job.workspace, {"found.txt": f"{TOKEN} {SECRET}"})
    step = job.run(fail_on="never", **({"host": True, "install_command": "python tell.py"} if by == "command" else {}))
    assert (step.status, step.outputs, len(step.commands)) == (2, {}, 1)
    assert step.errors[0].startswith("The `install-command` failed" if by == "command" else "Could not install")
    assert "forged *** ***" in step.errors[0]
    assert not (job.workspace / "soma-report.json").exists()
    assert_no_canary(step.log, step.summary)


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"fail_on": "always"}, "`revise`, `block` or `never`"),
        ({"python_version": "3.1"}, "YAML reads 3.10 as 3.1"),
        ({"pytest_args": "-k 'open"}, "no closing quotation"),
        ({"shard": "0/2"}, "I from 1 to N"),
        ({"cache": ".cache"}, "under `runner.temp`"),
        ({"step": "merge"}, "needs the input `reports`"),
        ({"working_directory": ".."}, "inside the workspace"),
        ({"working_directory": "missing"}, "not a folder of the head commit"),
        ({"install_command": "git checkout -q HEAD^", "host": True}, "not about this change"),
    ],
)
def test_bad_input_is_one_error_and_removes_a_planted_report(tmp_path, inputs, words):
    job = job_for_pull_request(tmp_path, SHOP, {"soma-report.json/soma-report.json": FORGED})
    step = job.run(**{"fail_on": "never"} | inputs)
    assert (step.status, step.outputs, [words in error for error in step.errors]) == (2, {}, [True]), step.log
    assert not (job.workspace / "soma-report.json").exists()


@pytest.mark.parametrize("inputs", [{"step": "check"}, {"report": "../report.json"}, {"report": "shop.py"}])
def test_a_wrong_step_or_report_path_is_named_and_nothing_is_touched(tmp_path, inputs):
    job = job_for_pull_request(tmp_path, SHOP, {})
    step = job.run(**inputs)
    assert (step.status, step.errors[0].split("`")[1]) == (2, *inputs)
    assert git(job.workspace, "status", "--porcelain") == ""


def test_history_that_cannot_be_fetched_is_one_error(tmp_path):
    job = job_for_pull_request(tmp_path, SHOP, UNTESTED)
    job.origin.rename(tmp_path / "gone")
    step = job.run(fail_on="never")
    assert (step.status, step.outputs, ["`fetch-depth: 0`" in error for error in step.errors]) == (2, {}, [True])


def test_an_environment_without_pytest_is_one_error(tmp_path):
    job = job_for_pull_request(tmp_path, SHOP, UNTESTED)
    venv.create(job.workspace / ".venv", symlinks=True)
    step = job.run(host=True, fail_on="never")
    assert (step.status, step.outputs, ["has no pytest" in error for error in step.errors]) == (2, {}, [True])


def test_a_job_without_a_checkout_is_told_to_make_one(tmp_path):
    job = job_for_pull_request(tmp_path, SHOP, {})
    (job.workspace / ".git").rename(tmp_path / "elsewhere")
    assert "Run actions/checkout before this step" in job.run().errors[0]


@pytest.mark.parametrize(("link", "target"), [("out/soma.json", "victim/soma.json"), ("out", "victim")])
def test_the_report_is_not_written_through_a_link(tmp_path, link, target):
    job = job_for_pull_request(tmp_path, SHOP, {"README.md": "Words."})
    write(tmp_path, {"victim/soma.json": "untouched"})
    (job.workspace / link).parent.mkdir(exist_ok=True)
    (job.workspace / link).symlink_to(tmp_path / target)
    assert job.run(host=True, report="out/soma.json").status == 0
    assert (tmp_path / "victim/soma.json").read_text() == "untouched"
    assert json.loads((job.workspace / "out/soma.json").read_text())["head"] == job.head


def test_only_the_named_cache_is_carried_over_and_a_damaged_one_is_dropped(tmp_path):
    test = """
        import os, pathlib

        def test_cache():
            cache = pathlib.Path(os.environ["XDG_CACHE_HOME"])
            assert (cache / "browser/installed").exists() and not (cache / "soma/results/anothers").exists()
            (cache / "soma/results").mkdir(exist_ok=True)
            with open(cache / "soma/results/visits", "a") as visits:
                visits.write("visited;")
    """
    job = job_for_pull_request(tmp_path, SHOP, {"test_cache.py": test})
    write(tmp_path, {"usual/browser/installed": "", "usual/soma/results/anothers": "", f"kept/{ARCHIVE}": "x" * 999})
    job.environ["XDG_CACHE_HOME"] = str(tmp_path / "usual")
    for visits in (1, 2):
        step = job.run(host=True, cache=str(tmp_path / "kept"))
        assert (step.outputs["verdict"], "are damaged" in step.log) == ("PASS", visits == 1), step.log
        assert (tmp_path / "kept" / ARCHIVE).read_bytes().count(b"visited;") == visits


def test_a_cancelled_step_stops_the_project_and_puts_the_workspace_back(tmp_path):
    job = job_for_pull_request(tmp_path, SHOP, UNTESTED, main_after=MOVED)
    variables = job.environ | {"INPUT_INSTALL-COMMAND": "echo started $$; exec sleep 120"}
    with subprocess.Popen(job.command(host=True), env=variables, stdout=subprocess.PIPE, text=True) as step:
        sleeper = int(next(line for line in step.stdout if line.startswith("started")).split()[1])
        step.send_signal(signal.SIGTERM)
        assert "cancelled" in step.stdout.read()
    assert git(job.workspace, "rev-parse", "HEAD") == job.merge
    with pytest.raises(ProcessLookupError):
        os.kill(sleeper, 0)


def test_a_cancellation_while_a_command_starts_stops_it_too(tmp_path, monkeypatch):
    children = []

    class Cancelled(subprocess.Popen):
        def __init__(self, *args, **options):
            super().__init__(*args, **options)
            children.append(self)
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(subprocess, "Popen", Cancelled)
    with pytest.raises(KeyboardInterrupt):
        Confinement(dict(os.environ), print).run(["sleep", "30"], tmp_path)
    assert [each.returncode for each in children] == [-signal.SIGTERM]


def test_both_actions_take_the_same_inputs_and_the_host_one_passes_each_on():
    container, host = (yaml.safe_load((ROOT / name).read_text()) for name in ("action.yml", "host/action.yml"))
    assert (host["inputs"], list(host["outputs"])) == (container["inputs"], list(container["outputs"]))
    passed = {f"INPUT_{name.upper()}": f"${{{{ inputs.{name} }}}}" for name in host["inputs"]}
    assert host["runs"]["steps"][-1]["env"] == passed


def test_the_hashed_requirements_satisfy_the_package():
    lines = (ROOT / "requirements/action.txt").read_text().splitlines()
    pins = dict(line.split()[0].split("==") for line in lines if line[0].isalpha())
    needed = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    excluded = (ROOT / "requirements/excluded.in").read_text().splitlines()
    needed = [one for one in needed if one.name not in excluded]
    assert [one for one in needed if pins[canonicalize_name(one.name)] not in one.specifier] == []
    assert not pins.keys() & excluded
