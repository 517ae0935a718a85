"""The probe's end of the line to Soma, and the server that forks a process for each new line."""

from __future__ import annotations

import gc
import signal
import socket
import stat
import sys
import threading
from collections.abc import Callable
from json import JSONEncoder

from .request import Request
from .unmocked import os


class Channel:
    """Sends events as lines of JSON. It holds a bare descriptor: an unclosed object would warn in some test."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._pid = os.getpid()
        self._encode = JSONEncoder().encode
        os.set_inheritable(descriptor, False)

    @property
    def is_ours(self) -> bool:
        """False in a process that a test has forked."""
        return os.getpid() == self._pid

    def send(self, event: str, **fields: object) -> None:
        if not self.is_ours:
            os._exit(0)  # a test's fork has strayed back into pytest
        data = (self._encode({"event": event, **fields}) + "\n").encode()
        while data:
            data = data[os.write(self.descriptor, data) :]

    def wait(self) -> bytes:
        """Return Soma's next word, or nothing once it has hung up."""
        return os.read(self.descriptor, 4096)

    def receive(self) -> Request:
        self.send("hello", pid=self._pid)
        folder = self.wait()
        if not folder:
            os._exit(0)
        return Request.load(os.fsdecode(folder))


def serve_forks(descriptor: int, prepare: Callable[[], None]) -> Channel | None:
    """Freeze a copy of this process as a server. Return None here, and a channel in each process that it forks."""
    random = sys.modules.get("random")
    random_state = random and random.getstate()  # Python reseeds in a fork; the project may have set a seed
    if middle := os.fork():
        os.waitpid(middle, 0)
        os.close(descriptor)
        return None
    if os.fork():  # twice, so that tests which wait for their own children do not meet the server
        os._exit(0)
    os.setsid()
    prepare()
    gc.freeze()  # collections in the forks would otherwise copy every page
    on_child = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(fileno=descriptor) as control:
        control.settimeout(None)
        while descriptors := socket.recv_fds(control, 1, 1)[1]:
            if not os.fork():
                break
            os.close(descriptors[0])
        else:
            os._exit(0)
    os.setsid()
    signal.signal(signal.SIGCHLD, on_child)
    if random:
        random.setstate(random_state)
    return Channel(descriptors[0])


def shared_descriptors() -> set[int]:
    """Return the open descriptors whose position or peer a fork would share with its siblings."""
    import fcntl

    shared = set()
    for descriptor in map(int, os.listdir("/dev/fd")):
        try:
            status, flags = os.fstat(descriptor), fcntl.fcntl(descriptor, fcntl.F_GETFL)
        except OSError:  # the listing's own
            continue
        readable_file = stat.S_ISREG(status.st_mode) and status.st_nlink and not flags & os.O_WRONLY
        if readable_file or stat.S_ISSOCK(status.st_mode) or stat.S_ISFIFO(status.st_mode):
            shared.add(descriptor)
    return shared


def can_fork(known_descriptors: set[int]) -> bool:
    return (
        hasattr(sys.modules["os"], "fork")
        and threading.active_count() == 1
        and shared_descriptors() <= known_descriptors
    )
