"""Where agents' sessions in one repository are kept: `soma/` in its git directory. It is found without running git."""

import fcntl
import json
import os
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from soma_action.model.errors import UserError
from soma_action.rules.conduct import Conduct

MOST_SESSIONS, _KEPT_SECONDS = 500, 90 * 86400


class Desk:
    def __init__(self, start: str) -> None:
        """A repository inside one that has rules comes under those, unless it has its own."""
        folders = [os.path.realpath(start)]
        while (parent := os.path.dirname(folders[-1])) != folders[-1]:
            folders.append(parent)
        ruled = [each for each in folders if os.path.isdir(f"{each}/.soma")]
        tracked = [each for each in folders if os.path.exists(f"{each}/.git")]
        found = [*(each for each in tracked if each in ruled), *tracked, *ruled]
        self.is_project = bool(found)
        self.root = found[0] if found else folders[0]
        self.git = _common_git_folder(self.root) if self.root in tracked else None
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        self.folder = f"{self.git}/soma" if self.git else f"{cache}/soma/agents/{key_of(self.root)}"

    def relative(self, path: str) -> str | None:
        prefix = f"{self.root.rstrip('/')}/"
        return path.removeprefix(prefix) if path.startswith(prefix) and path != prefix else None

    @contextmanager
    def session(self, key: str, *, is_live: bool = True) -> Iterator[Conduct]:
        """Hold a session while it is changed, since an agent takes several steps at once."""
        with self._writing():
            os.makedirs(f"{self.folder}/sessions", exist_ok=True)
            lock = os.open(f"{self.folder}/sessions", os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            conduct = self._load(key)
            before = json.dumps(vars(conduct))
            yield conduct
            if json.dumps(vars(conduct)) != before:
                conduct.at = time.time() if is_live else conduct.at
                self.save(f"sessions/{key}.json", json.dumps(vars(conduct)).encode())
        finally:
            os.close(lock)

    def sessions(self) -> dict[str, Conduct]:
        names = os.listdir(f"{self.folder}/sessions") if os.path.isdir(f"{self.folder}/sessions") else []
        return {name[:-5]: self._load(name[:-5]) for name in sorted(names) if name.endswith(".json")}

    def prune(self) -> None:
        """Forget the sessions that nothing has added to for longest."""
        with suppress(OSError), os.scandir(f"{self.folder}/sessions") as files:
            ages = sorted((time.time() - each.stat().st_mtime, each.path) for each in files)
            for index, (age, path) in enumerate(ages):
                if index >= MOST_SESSIONS or age > _KEPT_SECONDS:
                    os.unlink(path)

    def save(self, name: str, data: bytes) -> None:
        spare = f"{self.folder}/{name}.{os.getpid()}"
        with self._writing():
            os.makedirs(os.path.dirname(spare), exist_ok=True)
            with open(spare, "wb") as file:
                file.write(data)
            os.replace(spare, f"{self.folder}/{name}")

    def _load(self, key: str) -> Conduct:
        """One that a crash of the machine has cut short starts again, which shuts its gates."""
        try:
            with open(f"{self.folder}/sessions/{key}.json", "rb") as file:
                return Conduct(**json.load(file))
        except FileNotFoundError, ValueError, TypeError:
            return Conduct()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(f"Cannot write in {self.folder}: {error.strerror}.", "Make it a writable folder.") from None


def key_of(name: str) -> str:
    """Return a file's name for a session's id, or for any other text."""
    data = name.encode(errors="replace")
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


def _common_git_folder(root: str) -> str:
    """A linked work tree or a submodule has a file that points to its folder."""
    folder = f"{root}/.git"
    for pointer in ("", "/commondir"):
        if os.path.isfile(file := folder + pointer):
            with open(file, "rb") as opened:
                target = os.fsdecode(opened.read()).removeprefix("gitdir: ").strip()
            folder = os.path.normpath(os.path.join(os.path.dirname(file), target))
    return folder
