"""What Soma costs when no test runs: on prose alone, and in static checks of a large repository."""

import json
import shutil
import statistics
import tarfile
from pathlib import Path
from typing import Any

from bench.corpus import realpr
from bench.projects import timed

# Each is a file of Django 5.2, a text in it, and what takes its place.
_EDITS = {
    "a function's body": ("django/utils/text.py", "return x[0].upper() + x[1:]", "return x[:1].upper() + x[1:]"),
    "a new import and call": (
        "django/core/paginator.py",
        "        self.per_page = int(per_page)",
        "        from django.utils.text import slugify\n\n        self.per_page = int(slugify(per_page))",
    ),
    "a much-used signature": (
        "django/utils/encoding.py",
        'def force_str(s, encoding="utf-8"',
        'def force_str(s, codec="utf-8"',
    ),
}


def prose(soma: Path, repo: Path) -> float:
    """Return the time to check an edit of the README, in starts of a bare Python."""
    readme = next(repo.glob("README*"))
    before = readme.read_bytes()
    readme.write_bytes(before + b"\nOne more line.\n")
    try:
        commands = [soma, "check", "--base", "HEAD", "--no-cache"], [soma.with_name("python"), "-c", "pass"]
        pairs = [[timed(command, repo) for command in commands] for _ in range(30)]
    finally:
        readme.write_bytes(before)
    assert "only prose changed" in pairs[0][0].output
    return statistics.median(ours.seconds / bare.seconds for ours, bare in pairs)


def static(soma: Path, folder: Path) -> list[dict[str, Any]]:
    rows = []
    for copies in (1, 10):
        repo = _django(folder / f"django-{copies}", copies)
        for name, (path, old, new) in _EDITS.items():
            before = (repo / path).read_text("utf-8")
            assert old in before
            (repo / path).write_text(before.replace(old, new), "utf-8")
            command = [soma, "check", "--base", "HEAD", "--skip", "tests", "--no-cache", "--format", "json"]
            runs = [timed([*command, "--python", soma.with_name("python")], repo) for _ in range(3)]
            (repo / path).write_text(before, "utf-8")
            run = sorted(runs)[1]
            assert all(each["category"] != "verifier_error" for each in json.loads(run.output)["findings"])
            files = sum(1 for _ in repo.rglob("*.py"))
            rows.append({"edit": name, "files": files, "seconds": run.seconds, "megabytes": run.megabytes})
    return rows


def _django(repo: Path, copies: int) -> Path:
    """Return Django's Python files as a repository, beside copies of them under other package names."""
    if (repo / ".git/index").exists():
        return repo
    shutil.rmtree(repo, ignore_errors=True)
    with tarfile.open(realpr.sdist("django", "5.2")) as archive:
        for member in (each for each in archive if each.isfile() and each.name.endswith((".py", "pyproject.toml"))):
            path, data = member.name.partition("/")[2], archive.extractfile(member).read()
            for name in ["django", *(f"fork{number}" for number in range(1, copies))]:
                file = repo / (path if name == "django" else f"{name}-project/{path.replace('django', name)}")
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(data.replace(b"django", name.encode()))
    for command in (["init", "-q"], ["add", "--all"], ["-c", "gc.auto=0", "commit", "-qm", "Django"]):
        realpr.git(repo, *command)
    return repo
