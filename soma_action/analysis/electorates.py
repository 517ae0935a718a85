"""Who votes on which path: the settings' shards, and CODEOWNERS."""

import posixpath
import re
from functools import cached_property

from pathspec import GitIgnoreSpec

from soma_action.analysis.change import Snapshot
from soma_action.model.settings import CODE_OWNERS, CODE_OWNERS_PATHS, Settings
from soma_action.model.votes import Electorate

_MAX_OWNERS_BYTES = 3 * 2**20  # GitHub ignores a larger file
_FIELD = re.compile(r"(?:\\.|\S)+")


class Voters:
    """Of the shards that hold a path, the last decides, as among the lines of CODEOWNERS."""

    def __init__(self, settings: Settings, base: Snapshot) -> None:
        self._settings, self._base = settings, base
        self._shards = [(GitIgnoreSpec.from_lines(shard.paths), shard) for shard in reversed(settings.shards)]

    def __call__(self, path: str | None) -> Electorate:
        shard = next((shard for paths, shard in self._shards if path and paths.match_file(path)), None)
        quorum = (shard and shard.quorum) or self._settings.quorum
        names = {*((shard and shard.voters) or self._settings.voters)}
        if CODE_OWNERS in names:
            names = (names - {CODE_OWNERS}) | self._owners.of(path or "")
        return Electorate(quorum, frozenset(names) or None)

    @cached_property
    def _owners(self) -> "CodeOwners":
        data = next((self._base.read(path) for path in CODE_OWNERS_PATHS if path in self._base.paths), b"")
        return CodeOwners(data if len(data) < _MAX_OWNERS_BYTES else b"")


class CodeOwners:
    def __init__(self, data: bytes) -> None:
        self._lines: list[tuple[str, GitIgnoreSpec, set[str]]] = []
        for line in data.decode("utf-8-sig", "replace").split("\n"):
            pattern, *owners = _FIELD.findall(re.split(r"(?:^|\s)#", line)[0]) or [""]
            # GitHub skips a line that uses the parts of .gitignore's syntax that it lacks.
            if pattern and not re.search(r"^!|\[.*\]|\\$", pattern):
                names = {owner.lower().removeprefix("@") for owner in owners}
                self._lines.append((pattern, GitIgnoreSpec.from_lines([pattern]), names))

    def of(self, path: str) -> set[str]:
        """An owner who is named by e-mail address matches no login, but still makes the path owned."""
        for pattern, spec, owners in reversed(self._lines):
            # Unlike in .gitignore, `docs/*` stops at that folder's own files.
            is_too_deep = pattern.endswith("/*") and "**" not in pattern and spec.match_file(posixpath.dirname(path))
            if (pattern == "*" or spec.match_file(path)) and not is_too_deep:
                return owners
        return set()
