"""The acceptance cases. `CASE_PYTHON` and `CASE_PYTEST` choose what their own tests run under."""

import fcntl
import os
import sysconfig
from pathlib import Path

import pytest

from tests.cases import run_cases
from tests.forked import run_module

CASES = [
    case
    for name in ("core", "shapes", "claims", "rules")
    for case in run_cases.load(Path(__file__).parent / f"cases/{name}.toml")
]


def forked(command, cwd, **_):
    return run_module("soma_action", command[1:], cwd=cwd, env=run_cases.environment())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_case_holds(case, tmp_path, tmp_path_factory, monkeypatch):
    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared
    monkeypatch.setattr(run_cases, "CACHE", shared / "environments")
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    with (shared / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        python = run_cases.shared_python(case)
    if not run_cases.is_new_enough(python, case):
        pytest.skip("its syntax is newer than this interpreter")
    start = run_cases.run if case in CASES[::10] else forked  # some go through the installed command
    assert run_cases.check_product(case, tmp_path, "soma", start) == []
