"""Run Soma in a process of its own, forked from one that has done its imports, which are half of a small run."""

import multiprocessing
import os
import pkgutil
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import soma_action.verifiers

_FORKS = multiprocessing.get_context("forkserver")
_VERIFIERS = pkgutil.walk_packages(soma_action.verifiers.__path__, "soma_action.verifiers.")
_FORKS.set_forkserver_preload(
    [__name__, "coverage", "soma_action.app.verify", "soma_action.app.bot", *(each.name for each in _VERIFIERS)]
)


def run_module(module, args, *, cwd, env, merged=False):
    """Do as `python -m` does, but for the variables that an interpreter reads as it starts.

    With `merged`, stderr goes where stdout does.
    """
    args = [*map(str, args)]
    with tempfile.TemporaryDirectory() as folder:
        out, err = Path(folder, "out"), Path(folder, "err")
        out.touch()
        err.touch()
        process = _FORKS.Process(target=_become, args=(module, args, cwd, dict(env), out, out if merged else err))
        process.start()
        process.join()
        texts = (each.read_text(errors="replace") for each in (out, err))
        return subprocess.CompletedProcess([module, *args], process.exitcode, *texts)


def _become(module, args, cwd, env, out, err):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    for number, path in enumerate((out, err), 1):
        with path.open("ab") as file:
            os.dup2(file.fileno(), number)
    sys.argv = [module, *args]
    runpy.run_module(module, run_name="__main__")
