"""Watch what a run does outside its own folder, through an audit hook.

Changes to the work tree are journalled, use of anything that two runs could collide on is announced, and a mutant
may not damage a file that the unchanged suite leaves alone. This is a seat belt, not a sandbox.
"""

from __future__ import annotations

import sys

from . import journal
from .commands import files_named
from .request import Request
from .targets import is_installed, is_library
from .unmocked import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
# For each event, the positions of the paths that it changes, each with that of the folder it may be relative to.
_CHANGES: dict[str, list[tuple[int, int | None]]] = {
    "os.remove": [(0, 1)],
    "os.rmdir": [(0, 1)],
    "os.mkdir": [(0, 2)],
    "os.chmod": [(0, 2)],
    "os.rename": [(0, 2), (1, 3)],
    "os.link": [(1, 3)],
    "os.symlink": [(1, 2)],
    "os.truncate": [(0, None)],
    "shutil.rmtree": [(0, None)],
}
_STARTS_A_PROGRAM = {"subprocess.Popen", "os.system", "os.posix_spawn"}
_CONNECTS = {"sqlite3.connect", "socket.bind", "socket.connect"}
_EVENTS = {"open", "import", "os.fork", *_CONNECTS, *_CHANGES, *_STARTS_A_PROGRAM}
# `ctypes` and `platform` ask these about the machine, and libraries use those at import.
_HARMLESS_PROGRAMS = {"ldconfig", "uname", "file"}


class Guard:
    def __init__(self) -> None:
        self.watch(Request(), lambda: None)
        self._serves = False
        self._busy = False

        def hook(event: str, args: Any) -> None:
            if event in _EVENTS and self._request.folder and not self._busy:
                self._on_event(event, args)

        sys.addaudithook(hook)

    def watch(self, request: Request, share: Callable[[], None]) -> None:
        """An audit hook cannot be removed, so a forked run takes over its parent's. An empty request rests it."""
        self._request, self._share = request, share
        self._seen: set[str] = set()
        self.touches = 0
        """How often the run has reached out of its process, even to a file of its own."""
        self.programs = 0
        self.reads: set[str] = set()

    def _on_event(self, event: str, args: Any) -> None:
        if event == "open":
            if args[2] & _WRITING:
                self._change(args[0], follow=True)
            if self._request.footprint or self._request.written:
                self._read(args[0])
        elif event == "import":
            if args[1]:  # an extension module, which no `open` announces
                self._read(args[1])
        elif event in _CHANGES:
            for path, folder in _CHANGES[event]:
                if folder is None or args[folder] in (None, -1):
                    self._change(args[path], creates=event == "os.mkdir")
        elif event == "sqlite3.connect":
            name = os.fsdecode(args[0])
            file = name.removeprefix("file:").partition("?")[0]
            if name and ":memory:" not in name and "mode=memory" not in name and "mode=ro" not in name:
                for suffix in ("", "-wal", "-shm", "-journal"):
                    self._change(file + suffix, follow=True)
            self._read(file)
        elif event.startswith("socket."):
            self.touches += 1
            if event == "socket.bind" and isinstance(args[1], tuple) and args[1][1:2] == (0,):
                self._serves = True  # on a port of its own, which is what it will connect to
            elif event == "socket.bind" or not self._serves:
                self._share()
        elif event == "os.fork" or os.fsdecode(args[0]).rpartition("/")[2] not in _HARMLESS_PROGRAMS:
            self.touches += 1
            self.programs += 1
            if event != "os.fork" and not is_python(args[0]):  # a Python child has a guard of its own
                self._share()
            if event in ("subprocess.Popen", "os.system"):
                self._foresee(*(args[1:3] if event == "subprocess.Popen" else ([args[0]], None)))

    def _foresee(self, words: Any, folder: Any) -> None:
        words = [words] if isinstance(words, (str, bytes, os.PathLike)) else words
        for name, effect in files_named(" ".join(map(os.fsdecode, words))):
            path = self._absolute(os.path.join(os.fsdecode(folder or ""), name), follow=False)
            if effect:  # moving a file into a folder changes nothing else there
                self._change(path or None, creates=effect == "writes")
            elif path.startswith(f"{self._request.root}/") and not os.path.lexists(path) and not is_installed(path):
                journal.record(self._request.folder, path)

    def _read(self, name: Any) -> None:
        if isinstance(name, str) and is_library(name):
            return
        if self._request.written and self._absolute(name, follow=True) in self._request.written:
            self._share()
        try:
            path = os.fsdecode(name)  # links are left to Soma, which follows each only once
            path = path if path.startswith("/") else f"{os.getcwd()}/{path}"
        except (TypeError, OSError):  # a descriptor, or no working folder
            return
        if not (_is_transient(path) or "\0" in path):
            self.reads.add(path)

    def _absolute(self, path: Any, *, follow: bool) -> str:
        try:
            name = os.fsdecode(path)
            if _is_transient(name):
                return ""
            folder, last = os.path.split(name.rstrip("/"))
            whole = follow or last in ("", ".", "..")
            return os.path.realpath(name) if whole else f"{os.path.realpath(folder)}/{last}"
        except (TypeError, ValueError, OSError):  # a descriptor, or a path that the call itself will reject
            return ""

    def _change(self, name: Any, *, follow: bool = False, creates: bool = False) -> None:
        request, path = self._request, self._absolute(name, follow=follow)
        if not path or (os.path.isdir(path) and (creates or follow)):
            return
        self.touches += 1
        if any(own and f"{path}/".startswith(f"{own}/") for own in (request.temp, request.folder, request.base)):
            return
        self._share()
        self._busy = True
        try:
            for each in _with_contents(path):
                if each not in self._seen:
                    self._admit(each)
        finally:
            self._busy = False

    def _admit(self, path: str) -> None:
        request = self._request
        if not request.trial:
            request.note("wrote", os.fsencode(path).hex())
        elif path not in request.written and os.path.lexists(path) and os.lstat(path).st_ctime < request.started:
            request.note("refused")
            raise PermissionError(f"Soma does not let a mutant change {path}")
        self._seen.add(path)
        if path.startswith((f"{request.root}/", f"{request.scratch}/")) and not is_installed(path):
            journal.record(request.folder, path)


def _is_transient(path: str) -> bool:
    """`/dev/shm` holds ordinary files, and may hold the work tree."""
    return (path.startswith(("/dev/", "/proc/")) and not path.startswith("/dev/shm/")) or "__pycache__" in path


def _with_contents(path: str) -> Any:
    yield path
    if os.path.isdir(path) and not os.path.islink(path):
        for folder, folders, files in os.walk(path):
            yield from (f"{folder}/{name}" for name in (*folders, *files))


def is_python(program: Any) -> bool:
    """Tell an interpreter, or a console script of the project's environment."""
    folder, _, name = os.fsdecode(program).rpartition("/")
    beside = sys.executable.rpartition("/")[0]
    in_environment = sys.prefix != sys.base_prefix and folder in ("", beside) and os.path.exists(f"{beside}/{name}")
    return " " not in name and (name.startswith(("python", "pypy")) or name.endswith(".py") or in_environment)
