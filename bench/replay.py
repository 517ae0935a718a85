"""Hold Soma's kills and survivors against `git apply` and plain pytest."""

import random
import re
import subprocess
from typing import Any

from bench.projects import Project

_SAMPLE = {"killed": 16, "survived": 6}
_TESTS_FAILED, _TRIES = 1, 8
_FAILED = re.compile(r"^FAILED (.+?)(?: - .*)?$", re.MULTILINE)


def replay(project: Project, mutants: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return a seeded sample of the mutants, each with whether plain pytest agrees."""
    sample = []
    for status, most in _SAMPLE.items():
        pool = [each for each in mutants if each["status"] == status]
        sample += random.Random(0).sample(pool, min(most, len(pool)))
    return [{"id": each["id"], "status": each["status"], "agrees": _agrees(project, each)} for each in sample]


def _agrees(project: Project, mutant: dict[str, Any]) -> bool:
    subprocess.run(["git", "apply"], cwd=project.repo, input=mutant["patch"].encode(), check=True)
    try:
        if mutant["status"] == "survived":
            return _outcome(project) == 0
        # A test may need the ones before it, or have an id that holds the time.
        return _TESTS_FAILED in (_outcome(project, *args) for args in ([mutant["killed_by"]], []))
    finally:
        subprocess.run(["git", "checkout", "-q", "--", "."], cwd=project.repo, check=True)


def _outcome(project: Project, *tests: str) -> int:
    """Return pytest's status. A test that the corpus names as flaky has failed only if it keeps failing."""
    # No bytecode is written: a mutant can have the size and the time of the file that it replaces.
    command = [project.python, "-B", "-m", "pytest", "-q", "-rf", "--tb=no", *project.pytest_args]
    run = project.run(*command, *tests, limit=300)
    failed = _FAILED.findall(run.output)
    for _ in range(_TRIES if failed and all(project.case.get("flaky", "\0") in each for each in failed) else 0):
        if not (failed := _FAILED.findall(project.run(*command, *failed, limit=300).output)):
            return 0
    return run.status
