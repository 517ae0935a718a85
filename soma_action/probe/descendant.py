"""Carry a run's tracing and its mutant into the interpreters that its tests start."""

from __future__ import annotations

import os
import sys

from .guard import Guard, is_python
from .loading import Loading
from .request import VARIABLE, Request
from .targets import Targets
from .tracer import start_tracer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The interpreter compiles its main script in C, where no hook reaches, so a mutated one is run through runpy.
_RUN_SCRIPT = (
    "import os, runpy, sys; del sys.argv[0]; sys.path[0] = os.path.dirname(os.path.realpath(sys.argv[0]));"
    "runpy.run_path(os.path.abspath(sys.argv[0]), run_name='__main__')"
)
_current = Request()


def attach() -> None:
    """Join the run that started this interpreter."""
    try:
        request = Request.load(os.environ[VARIABLE])
    except OSError:  # the run is over, or belongs to another user
        return
    targets = Targets(request)
    loading = Loading()
    loading.install(request, targets)
    if sys.argv and loading.replaces(sys.argv[0]):
        import subprocess

        flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
        os.execv(sys.executable, [sys.executable, *flags, "-c", _RUN_SCRIPT, *sys.argv])
    Guard().watch(request, lambda: request.note("shared"))
    if request.watch:
        start_tracer(request, targets, descendant=True)


def pass_on(request: Request) -> None:
    """Have child interpreters attach to this run, even where a test gives them an environment of its own."""
    import subprocess

    global _current
    first_call, _current = not _current.folder, request
    os.environ[VARIABLE] = request.folder
    if not first_call:
        return
    popen: Any = subprocess.Popen
    execute = popen._execute_child

    def execute_attached(self: Any, command: Any, program: Any, *args: Any) -> Any:
        """Its positional arguments are the same from 3.9 to 3.14."""
        preexec, close_fds, pass_fds, cwd, env, *rest = args
        words = [command] if isinstance(command, (str, bytes, os.PathLike)) else command
        if isinstance(words, (list, tuple)) and words and is_python(program or words[0]):
            env = _attached(
                {os.fsdecode(name): os.fsdecode(value) for name, value in (os.environ if env is None else env).items()}
            )
        return execute(self, command, program, preexec, close_fds, pass_fds, cwd, env, *rest)

    popen._execute_child = execute_attached


def _attached(env: dict[str, str]) -> dict[str, str]:
    ours = f"{_current.scratch}/lib"
    others = [entry for entry in env.get("PYTHONPATH", "").split(os.pathsep) if entry and entry != ours]
    if any(os.path.exists(f"{entry}/_soma_probe") for entry in others):
        return env  # the project under test is starting a Soma run of its own
    return {**env, VARIABLE: _current.folder, "PYTHONPATH": os.pathsep.join([ours, *others])}
