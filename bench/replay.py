"""Hold Soma's kills and survivors against `git apply` and plain pytest."""

import random
import subprocess
from typing import Any

from bench.projects import Project

_SAMPLE = {"killed": 16, "survived": 6}
_TESTS_FAILED, _COLLECTION_FAILED = 1, 2


def replay(project: Project, mutants: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return a seeded sample of the mutants, each with whether plain pytest agrees."""
    sample = []
    for status, most in _SAMPLE.items():
        pool = [each for each in mutants if each["status"] == status]
        sample += random.Random(0).sample(pool, min(most, len(pool)))
    return [{"id": each["id"], "status": each["status"], "agrees": _agrees(project, each)} for each in sample]


def _agrees(project: Project, mutant: dict[str, Any]) -> bool:
    def pytest(*args: str) -> int:
        # No bytecode is written: a mutant can have the size and the time of the file that it replaces.
        return project.run(project.python, "-B", "-m", "pytest", "-xq", *project.pytest_args, *args, limit=300).status

    subprocess.run(["git", "apply"], cwd=project.repo, input=mutant["patch"].encode(), check=True)
    try:
        if mutant["status"] == "survived":
            return pytest() == 0
        # A test may need the ones before it, or have an id that holds the time.
        return pytest(mutant["killed_by"]) == _TESTS_FAILED or pytest() in (_TESTS_FAILED, _COLLECTION_FAILED)
    finally:
        subprocess.run(["git", "checkout", "-q", "--", "."], cwd=project.repo, check=True)
