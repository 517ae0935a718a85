"""Who votes on which path: the settings' shards, and CODEOWNERS."""

import posixpath
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from soma_action.analysis.patterns import matcher
from soma_action.analysis.snapshot import Snapshot
from soma_action.model.settings import CODE_OWNERS, CODE_OWNERS_PATHS, Settings
from soma_action.model.votes import Electorate

_MAX_OWNERS_BYTES = 3 * 2**20  # GitHub ignores a larger file
_FIELD = re.compile(r"(?:\\.|\S)+")


class Voters:
    """Of the shards that hold a path, the last decides, as among the lines of CODEOWNERS."""

    def __init__(self, settings: Settings, base: Snapshot) -> None:
        self._settings, self._base = settings, base
        self._shards = [(matcher(shard.paths), shard) for shard in reversed(settings.shards)]

    def __call__(self, path: str | None) -> Electorate:
        shard = next((shard for holds, shard in self._shards if path and holds(path)), None)
        quorum = (shard and shard.quorum) or self._settings.quorum
        names = {*((shard and shard.voters) or self._settings.voters)}
        if CODE_OWNERS in names:
            names = (names - {CODE_OWNERS}) | self._owners.of(path or "")
        has_window = shard and (shard.window_hours is not None or shard.window_comments)
        timed = shard if shard and has_window else self._settings
        return Electorate(quorum, frozenset(names) or None, timed.window_hours, timed.window_comments)

    @cached_property
    def _owners(self) -> CodeOwners:
        data = next((self._base.read(path) for path in CODE_OWNERS_PATHS if path in self._base.paths), b"")
        return CodeOwners(data if len(data) < _MAX_OWNERS_BYTES else b"")


class CodeOwners:
    def __init__(self, data: bytes) -> None:
        self._lines: list[tuple[str, Callable[[str], bool], set[str]]] = []
        for line in re.split(r"[\r\n]", data.decode("utf-8-sig", "replace")):
            pattern, *owners = _FIELD.findall(re.split(r"(?:^|\s)#", line)[0]) or [""]
            # GitHub skips a line that uses the parts of .gitignore's syntax that it lacks.
            if pattern and not pattern.startswith("!") and "]" not in pattern.partition("[")[2]:
                names = {owner.lower().removeprefix("@") for owner in owners}
                with suppress(ValueError):
                    self._lines.append((pattern, matcher((pattern,)), names))

    def of(self, path: str) -> set[str]:
        """An owner who is named by e-mail address matches no login, but still makes the path owned."""
        for pattern, matches, owners in reversed(self._lines):
            # Unlike in .gitignore, `docs/*` stops at that folder's own files.
            is_too_deep = pattern.endswith("/*") and "**" not in pattern and matches(posixpath.dirname(path))
            if matches(path) and not is_too_deep:
                return owners
        return set()
