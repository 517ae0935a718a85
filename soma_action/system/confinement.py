"""Run the project's code without the job's credentials and, in the container, as an unprivileged user."""

import os
import pwd
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from soma_action.analysis.secrets import Redactor, is_secret

_RUNNERS_OWN = re.compile(
    r"(ACTIONS|INPUT|STATE)_.*|GITHUB_(ENV|OUTPUT|PATH|STATE|STEP_SUMMARY|ARTIFACTS\w*)|GIT_CONFIG_(COUNT|KEY|VALUE).*"
)
_HOSTS_OWN = re.compile(r"VIRTUAL_ENV|PYTHONHOME|UV_PROJECT_ENVIRONMENT|SSH_AUTH_SOCK|DOCKER_HOST")
_USERS_OWN = re.compile(r"XDG_\w+|\w*(CACHE|INSTALL|TOOL)_DIR|TMPDIR")
MAX_OUTPUT = 64 * 2**20
_MAX_LINE = 64 * 2**10
_GRACE_SECONDS = 5
_POLL_SECONDS = 0.01


def without_tokens(environ: Mapping[str, str], tokens: Sequence[str]) -> dict[str, str]:
    """Drop what speaks to GitHub or the runner, and other tokens. A service's address and password stay."""
    known = Redactor({}, tokens)
    return {
        name: value
        for name, value in environ.items()
        if not _RUNNERS_OWN.fullmatch(name)
        and not ("TOKEN" in name.upper() and is_secret(name, value))
        and known.text(value) == value
    }


def for_copy(environ: Mapping[str, str], workspace: Path, copy: Path) -> dict[str, str]:
    """Drop all that looks secret or names a thing of the host's, and point paths in the workspace at the copy."""
    inside = re.compile(rf"(?<![\w./-]){re.escape(str(workspace))}(?![\w.-])")
    kept = {name: value for name, value in environ.items() if not is_secret(name, value)}
    return {name: inside.sub(lambda _: str(copy), kept[name]) for name in kept if not _HOSTS_OWN.fullmatch(name)}


@dataclass(frozen=True)
class Ended:
    status: int
    output: bytes
    last_lines: list[str]


@dataclass
class Confinement:
    """Where and as whom the project's code runs. What it logs goes to `log`, line by line."""

    variables: dict[str, str]
    log: Callable[[str], None]
    user: pwd.struct_passwd | None = None

    def hand_over(self, name: str, home: Path) -> None:
        """From now on run as this user, who gets `home`. Nothing in there can be trusted afterwards."""
        self.user = user = pwd.getpwnam(name)
        for folder, folders, files in os.walk(home):
            for path in (folder, *(f"{folder}/{entry}" for entry in folders + files)):
                os.lchown(path, user.pw_uid, user.pw_gid)
        kept = {key: value for key, value in self.variables.items() if not _USERS_OWN.fullmatch(key)}
        self.variables = kept | {"USER": name, "LOGNAME": name, "HOME": str(home), "RUNNER_TEMP": str(home)}

    def run(self, command: Sequence[str | Path], folder: Path, *, stdin: bytes = b"", capture: bool = True) -> Ended:
        """Run a command to its end. Without `capture`, its standard output is logged as well."""
        last_lines: deque[str] = deque(maxlen=40)
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output:
            given.write(stdin)
            given.seek(0)
            reading, writing = os.pipe()
            relay = threading.Thread(target=self._relay, args=(reading, last_lines), daemon=True)
            relay.start()
            try:
                with open(writing, "wb") as pipe, ExitStack() as afterwards:
                    with _cancellation_held_back():  # until there is a child to stop
                        child = self._start(command, folder, given, output if capture else pipe, pipe)
                        afterwards.callback(_stop, child)
                    _wait(child)
            finally:
                relay.join(_GRACE_SECONDS)  # a daemon that the command started may hold the pipe for ever
            output.seek(0)
            return Ended(child.returncode, output.read(MAX_OUTPUT), list(last_lines.copy()))

    def _start(self, command: Sequence[str | Path], folder: Path, *streams: IO[bytes]) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            # Popen enters the folder while it is still root, and the folder may have become a link to a closed one.
            ["env", "--chdir", folder, *command] if self.user else command,
            cwd="/" if self.user else folder,
            env=self.variables,
            stdin=streams[0],
            stdout=streams[1],
            stderr=streams[2],
            start_new_session=True,
            user=self.user and self.user.pw_uid,
            group=self.user and self.user.pw_gid,
            extra_groups=[] if self.user else None,
        )

    def _relay(self, descriptor: int, last_lines: deque[str]) -> None:
        with open(descriptor, encoding="utf-8", errors="replace") as pipe:
            while line := pipe.readline(_MAX_LINE):
                last_lines.append(line.rstrip("\n"))
                self.log(line)


@contextmanager
def _cancellation_held_back() -> Iterator[None]:
    """A signal mask would not do: the child would inherit it."""
    held: list[int] = []
    usual = {
        each: signal.signal(each, lambda number, _: held.append(number)) for each in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for each, handler in usual.items():
            signal.signal(each, handler)
        for number in held:
            signal.raise_signal(number)


def _wait(child: subprocess.Popen[bytes]) -> None:
    """Wait for any process, since the first one of a container inherits every orphan and must bury it.

    It polls, because a blocking call would sleep through a cancellation that came just before it.
    """
    while (ended := os.waitpid(-1, os.WNOHANG))[0] != child.pid:
        if not ended[0]:
            time.sleep(_POLL_SECONDS)
    child.returncode = os.waitstatus_to_exitcode(ended[1])


def _stop(child: subprocess.Popen[bytes]) -> None:
    """If we were interrupted, let the command clean up, then end what is left of its process group."""
    if child.returncode is None:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(child.pid, signal.SIGTERM)
            child.wait(_GRACE_SECONDS)
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
