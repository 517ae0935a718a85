"""One run's hold on the process that it lives in."""

from __future__ import annotations

import contextlib
import resource
import signal
import sys
import tempfile
import threading

from .channel import Channel
from .descendant import pass_on
from .guard import Guard
from .loading import Loading
from .request import Request
from .targets import Targets
from .tracer import Tracer, start_tracer
from .unmocked import os

_GRACE_SECONDS = 1


class Overran(BaseException):
    """Unwinds a test that has used up its time, so that its fixtures are still torn down."""


class Run:
    def __init__(self, channel: Channel, request: Request) -> None:
        self.guard = Guard()
        self.loading = Loading()
        self.begin(channel, request)

    def begin(self, channel: Channel, request: Request) -> None:
        """Take up a request. A fork calls this again, with its own."""
        self.channel = channel
        self.request = request
        self.tree = request.base or request.root
        self.targets = Targets(request)
        self.shared = False
        self._claiming = threading.RLock()
        self._overran = False
        self._notes = os.open(f"{request.folder}/notes", os.O_RDONLY | os.O_CREAT, 0o600)
        self.use_temp(request.temp)
        pass_on(request)
        self.loading.install(request, self.targets)
        self.guard.watch(request, self.share)
        if request.trial:
            _limit_memory(request.memory)
        is_traced = request.watch or request.footprint
        self.tracer: Tracer | None = start_tracer(request, self.targets) if is_traced else None

    def pause(self) -> None:
        """Let go, in a process that is to be a server."""
        os.close(self.channel.descriptor)
        os.close(self._notes)
        if self.tracer:
            self.tracer.stop()
        self.guard.watch(Request(), lambda: None)

    def use_temp(self, folder: str) -> None:
        self.request.temp = os.environ["TMPDIR"] = tempfile.tempdir = folder

    def footprint(self) -> list[tuple[str, str]] | None:
        """Return the functions run and the files read so far, outside libraries; or None if that is not known.

        A file that was read has no function's name. Reading a module in order to run it does not count.
        """
        if not (self.request.footprint and self.tracer and self.tracer.is_whole()) or self.guard.programs:
            return None
        functions = list(self.tracer.functions)
        modules = {file for file, name in functions if name == "<module>"}
        return [*functions, *((file, "") for file in self.guard.reads - modules)]

    def share(self) -> None:
        """Say that something shared is about to be used. A trial waits here until no other is using any."""
        if not self.channel.is_ours:
            self.request.note("shared")
            return
        with self._claiming:
            if self.request.trial and not self.shared:
                self.channel.send("claim")
                self.channel.wait()
            self.shared = True

    def take_points(self) -> list[int]:
        """Return the points that this process and its descendants have reached since the last call."""
        points = self.tracer.take() if self.tracer else set()
        notes = b""
        while more := os.read(self._notes, 1 << 16):
            notes += more
        for note in notes.splitlines():
            if note.startswith(b"point "):
                points.add(int(note.split()[1]))
            self.shared = self.shared or note == b"shared"
            self.guard.programs += note == b"child"  # `multiprocessing` starts one with no audit event
        return list(points)

    def allow(self, seconds: float) -> None:
        """Limit processor time, which unlike the clock does not depend on how busy the machine is."""
        if seconds:
            signal.signal(signal.SIGPROF, self._on_overrun)
        signal.setitimer(signal.ITIMER_PROF, seconds, _GRACE_SECONDS if seconds else 0)

    def _on_overrun(self, _signal: int, _frame: object) -> None:
        if self._overran:
            os._exit(1)
        self._overran = True
        self.request.note("overran")
        raise Overran


def peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _limit_memory(extra: int) -> None:
    with contextlib.suppress(OSError, ValueError):  # only Linux has the file, and a lower limit may be set already
        with open("/proc/self/statm", "rb") as file:
            in_use = int(file.read().split()[5]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_DATA, (in_use + extra, resource.getrlimit(resource.RLIMIT_DATA)[1]))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
