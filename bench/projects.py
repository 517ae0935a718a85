"""The corpus's changes, built and ready to have commands timed in them."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from bench.corpus import realpr

# As on a developer's machine, every tool finds the bytecode that an earlier run left.
_UNSET = ("PYTHONDONTWRITEBYTECODE", "VIRTUAL_ENV", "PYTHONPATH")


class Run(NamedTuple):
    seconds: float
    status: int
    output: str
    megabytes: float


def cases(name: str) -> list[dict[str, Any]]:
    return tomllib.loads((Path(__file__).parent / f"corpus/{name}.toml").read_text("utf-8"))["case"]


def timed(command: list[Any], folder: Path, *, tools: Path | None = None, limit: float = 3600) -> Run:
    """Run a command, and end its process group at the limit."""
    env = {name: value for name, value in os.environ.items() if name not in _UNSET}
    env["PATH"] = os.pathsep.join([*([str(tools)] if tools else []), env["PATH"]])
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": subprocess.DEVNULL}
        child = subprocess.Popen(command, cwd=folder, env=env, start_new_session=True, **streams)
        alarm = threading.Timer(limit, _end, [child.pid])
        alarm.start()
        try:
            _, status, usage = os.wait4(child.pid, 0)
            seconds, child.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        finally:
            alarm.cancel()
            _end(child.pid)
        output.seek(0)
        return Run(seconds, child.returncode, output.read().decode(errors="replace"), usage.ru_maxrss / 1024)


def _end(group: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)


@dataclass
class Project:
    case: dict[str, Any]
    folder: Path

    def __post_init__(self) -> None:
        realpr.build(self.case, self.folder)
        self.repo, self.tools = self.folder / "repo", self.folder / "venv/bin"
        self.python, self.pytest_args = self.tools / "python", self.case.get("pytest_args", [])

    def run(self, *command: Any, limit: float = 3600) -> Run:
        return timed(list(command), self.repo, tools=self.tools, limit=limit)

    def pytest(self, *args: str) -> Run:
        return self.run(self.python, "-m", "pytest", "-q", *self.pytest_args, *args)

    def soma(self, soma: Path, *options: str) -> Run:
        options = "--base", "main", "--python", str(self.python), "--format", "json", *options
        return self.run(soma, "check", *options, "--", *self.pytest_args)
