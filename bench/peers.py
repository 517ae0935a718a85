"""Other tools, each run cold on both cores in a copy of the project that has them installed."""

import ast
import contextlib
import json
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import Any

from bench.projects import Project, Run

PACKAGES = ["catchscore==0.1.0", "diff-cover==12.1.3", "fermut==0.12.0", "mutmut==3.10.0", "pytest-cov"]
_UNNOTICED = ("survived", "uncovered", "no tests")
_LEFTOVERS = ("mutants", ".fermut", ".catchscore", ".coverage", "coverage.xml")
Result = dict[str, Any]
"""`seconds`, or `failure` where the tool gave no result."""


class Peers:
    def __init__(self, case: dict[str, Any], folder: Path, limit: float) -> None:
        self._has_mutmut = case["project"] != "click"  # mutmut needs a newer click than the one under test
        packages = [each for each in PACKAGES if self._has_mutmut or not each.startswith("mutmut")]
        self._project = Project(case | {"test_deps": [*case["test_deps"], *packages]}, folder)
        self._repo, self._limit = self._project.repo, limit
        package = case["project"].lower().replace("-", "_")
        folders = [path.name for path in sorted(self._repo.glob(f"{package}*")) if (path / "__init__.py").exists()]
        self._source = "src" if (self._repo / "src").is_dir() else folders[0]
        self._project.pytest("--collect-only")

    def diff_cover(self) -> Result:
        tests = ["python", "-m", "pytest", "-q", f"--cov={self._source}", "--cov-branch", "--cov-report=xml"]
        tests += ["--cov-fail-under=0", *self._project.pytest_args]
        run = self._run(tests, ["diff-cover", "coverage.xml", "--compare-branch=main"])
        return self._result(run, "Diff Coverage" in run.output)

    def fermut(self) -> Result:
        extra = [f"--pytest-arg={each}" for each in self._project.pytest_args]
        options = ["--tests", "tests", "--python", str(self._project.python), *extra]
        run = self._run(
            ["fermut", "coverage", "--source", self._source, *options],
            ["fermut", "run", self._source, *options, "--diff-only=main", "--no-cache", "--no-ty-filter", "--no-fail"],
        )
        return self._result(run, run.status == 0)

    def catchscore(self) -> Result:
        pytest = shlex.join([str(self._project.python), "-m", "pytest", *self._project.pytest_args])
        run = self._run(["catchscore", "--base=main", "--jobs=2", "--max-mutants=9999", "--json", "--pytest", pytest])
        return self._result(run, run.status == 0)

    def mutmut(self, ours: list[dict[str, Any]]) -> Result:
        """Run those of mutmut's mutants that equal one of ours, and compare what the two tools make of them."""
        if not self._has_mutmut:
            return {"failure": "cannot be installed"}
        paths = sorted({each["path"] for each in ours})
        settings = {"source_paths": [self._source], "only_mutate": paths}
        settings["pytest_add_cli_args"] = self._project.pytest_args
        with (self._repo / "pyproject.toml").open("a") as file:
            file.write("\n[tool.mutmut]\n" + "".join(f"{key} = {json.dumps(each)}\n" for key, each in settings.items()))
        try:
            twins = self._twins(paths, ours)
            run = self._run(["mutmut", "run", *twins]) if twins else None
            lines = self._project.run("mutmut", "results", "--all=true").output.splitlines() if run else []
        finally:
            self._git("checkout", "--", ".")
            self._git("clean", "--quiet", "--force", "pyproject.toml")
        if not run:
            return {"failure": "no mutant"}
        theirs = {name: status for name, _, status in (line.strip().partition(": ") for line in lines) if name in twins}
        differing = [name for name in theirs if (theirs[name] in _UNNOTICED) != (twins[name] in _UNNOTICED)]
        counts = {"same": len(twins), "survived": list(theirs.values()).count("survived"), "differing": differing}
        return self._result(run, run.status == 0 and "not checked" not in theirs.values()) | counts

    def _twins(self, paths: list[str], ours: list[dict[str, Any]]) -> dict[str, str]:
        """Return our status for each of mutmut's mutants that gives the same syntax tree as one of ours."""
        from mutmut.configuration import reset_config
        from mutmut.mutation.file_mutation import mutate_file_contents
        from mutmut.utils.format_utils import get_mutant_name

        statuses = {}
        for mutant in ours:
            self._git("apply", stdin=mutant["patch"])
            for node in _functions((self._repo / mutant["path"]).read_text("utf-8")):
                if node.lineno <= mutant["line"] <= node.end_lineno:
                    statuses[mutant["path"], node.name, _shape(node)] = mutant["status"]
            self._git("checkout", "--", mutant["path"])
        twins = {}
        with contextlib.chdir(self._repo):
            reset_config()
            for path in paths:
                made = mutate_file_contents(path, Path(path).read_text("utf-8"))
                for node in (each for each in _functions(made.code) if each.name in made.mutant_names):
                    name = node.name.rpartition("__mutmut_")[0].removeprefix("x_").rpartition("ǁ")[2]
                    if status := statuses.get((path, name, _shape(node))):
                        twins[get_mutant_name(Path(path), node.name)] = status
        return twins

    def _run(self, *commands: list[str]) -> Run:
        for path in (self._repo / name for name in _LEFTOVERS):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        return self._project.run("sh", "-c", " && ".join(map(shlex.join, commands)), limit=self._limit)

    def _result(self, run: Run, is_complete: bool) -> Result:
        if run.seconds >= self._limit:
            return {"failure": f"over {self._limit:g} s"}
        return {"said": run.output[-1500:]} | ({"seconds": run.seconds} if is_complete else {"failure": "failed"})

    def _git(self, *args: str, stdin: str = "") -> str:
        done = subprocess.run(["git", *args], cwd=self._repo, input=stdin.encode(), stdout=subprocess.PIPE, check=True)
        return done.stdout.decode()


def _functions(text: str) -> list[Any]:
    return [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]


def _shape(function: Any) -> str:
    return "".join(map(ast.dump, [function.args, *function.body]))
