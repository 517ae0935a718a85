"""A second suite beside the main one: chosen tests, traced through code that the change need not have touched."""

import socket
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from soma_action.probe.request import Request
from soma_action.system.suite.runner import Runner


@dataclass(frozen=True)
class Scope:
    watch: Mapping[str, tuple[int, Collection[int]]]
    """For each file to trace, its number and its physical lines, so that nothing has to be parsed first."""
    files: list[str] | None = None
    """The test files, or None for all."""
    only: dict[str, list[str]] = field(default_factory=dict)
    """For some of those files, the names of the test functions to keep."""


class SideRunner(Runner):
    """It runs in the work tree; or, given `but`, on the base with those paths as they are now."""

    def __init__(self, main: Runner, scope: Scope, but: frozenset[str] | None = None) -> None:
        self._scope, self._but = scope, but
        main.settle()
        super().__init__(main._root, main._change, main._settings, main._python, lambda _: None)
        self.begin(())

    @cached_property
    def tracing(self) -> dict[str, Any]:
        watch = self._scope.watch
        return {
            "targets": {path: self._target(number, path) for path, (number, _) in watch.items()},
            "watch": {number: ({line: line for line in lines}, {}) for number, lines in watch.values()},
        }

    @cached_property
    def _home(self) -> Path:
        return self._root if self._but is None else self._tree(self._but)

    def _request(self, **fields: Any) -> Request:
        crossed = {} if self._but is None else {"base": str(self._home), "args": self._base_args(self._home)}
        files = self._scope.files if fields.get("files") is None else fields["files"]
        return super()._request(**crossed | fields | {"files": files, "only": self._scope.only})

    def _spawn_first(self, *options: str) -> socket.socket:
        """Nothing is preloaded, since the request is ready."""
        descriptors = tuple(theirs.fileno() for _, theirs in self._servers.values())
        cwd = self._home / self._settings.directory
        return self._sandbox.spawn(cwd, f"{self._folder}/log", descriptors=descriptors)

    def _spawn(self, tree: Path, request: Request) -> socket.socket:
        return super()._spawn(self._home, request)
