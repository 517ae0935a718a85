"""Carry a run's tracing and its mutant into the interpreters that its tests start."""

from __future__ import annotations

import sys

from .commands import shuts_us_out
from .guard import Guard, is_python
from .loading import Loading
from .request import VARIABLE, Request
from .targets import Targets
from .tracer import start_tracer
from .unmocked import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The interpreter compiles its main script in C, where no hook reaches, so a changed one is started by this instead.
_RUN_SCRIPT = "exec(__import__('_soma_probe.descendant').descendant.script(globals()))"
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
    if sys.argv and (request.trial or request.sources) and targets.locate(sys.argv[0]):
        import subprocess

        flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
        os.execv(sys.executable, [sys.executable, *flags, "-c", _RUN_SCRIPT, *sys.argv])
    request.note("child")
    Guard().watch(request, lambda: request.note("shared"))
    if request.watch:
        start_tracer(request, targets, descendant=True)


def script(names: dict[str, Any]) -> Any:
    """Turn `python -c` into what `python FILE` would be, and return the file's code."""
    del sys.argv[0]
    file = os.path.join(os.getcwd(), sys.argv[0])
    if sys.path[0] == "":
        sys.path[0] = os.path.dirname(os.path.realpath(file))
    loader = sys.modules["_frozen_importlib_external"].SourceFileLoader("__main__", file)
    names.update(__file__=file, __cached__=None, __loader__=loader)
    return compile(loader.get_data(file), file, "exec", dont_inherit=True)


def pass_on(request: Request) -> None:
    """Have child interpreters attach to this run, even where a test gives them an environment of its own."""
    import subprocess

    global _current
    first_call, _current = not _current.folder, request
    os.environ[VARIABLE] = request.folder
    if not first_call or not (request.targets or request.trial):  # a rerun is as near to plain pytest as can be
        return
    popen: Any = subprocess.Popen
    execute = popen._execute_child

    def execute_attached(self: Any, command: Any, program: Any, *args: Any) -> Any:
        """Its positional arguments are the same from 3.9 to 3.15."""
        preexec, close_fds, pass_fds, cwd, env, *rest = args
        words = [command] if isinstance(command, (str, bytes, os.PathLike)) else command
        if isinstance(words, (list, tuple)) and words and is_python(program or words[0]):
            given = sys.modules["os"].environ if env is None else env
            env = _attached({os.fsdecode(name): os.fsdecode(value) for name, value in given.items()})
            if shuts_us_out([os.fsdecode(word) for word in words]):
                _current.note("unfollowed")
        return execute(self, command, program, preexec, close_fds, pass_fds, cwd, env, *rest)

    popen._execute_child = execute_attached


def _attached(env: dict[str, str]) -> dict[str, str]:
    ours = f"{_current.scratch}/lib"
    others = [entry for entry in env.get("PYTHONPATH", "").split(os.pathsep) if entry and entry != ours]
    if any(os.path.exists(f"{entry}/_soma_probe") for entry in others):
        return env  # the project under test is starting a Soma run of its own
    return {**env, VARIABLE: _current.folder, "PYTHONPATH": os.pathsep.join([ours, *others])}
