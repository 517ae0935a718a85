"""Record which watched statements and branches run.

coverage.py says what the statements and branches are, but it cannot be loaded into every Python that we check.
Watching only changed lines also costs far less: from 3.12, other code runs at full speed.
"""

from __future__ import annotations

import os
import sys

from .points import EXIT, LINES_PER_FILE
from .request import Request
from .targets import Targets, is_library

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

_TOOL = 4  # an id that CPython reserves for nobody
_INLINE_SCOPES = {"<lambda>", "<genexpr>", "<listcomp>", "<setcomp>", "<dictcomp>"}


class _File:
    def __init__(self, number: int, first_lines: dict[int, int], branches: dict[int, set[int]]) -> None:
        self.offset = number * LINES_PER_FILE
        self.first_lines = first_lines
        self.branches = branches
        self.untaken = {origin: set(ends) for origin, ends in branches.items()}
        self.followed: set[int] = set()
        self.refresh()

    def refresh(self) -> None:
        """While a branch has an untaken end, all its lines are followed: any of them may come next."""
        self.followed = {
            line for origin, ends in self.untaken.items() if ends for line in (origin, *self.branches[origin])
        }


class Tracer:
    """What both ways of tracing share. A process other than the run's own reports through the run's notes."""

    def __init__(self, request: Request, targets: Targets, *, descendant: bool) -> None:
        self._request = request
        self._targets = targets
        self._descendant = descendant
        self._files = {number: _File(number, *plan) for number, plan in request.watch.items()}
        self._points: set[int] = set()
        self._origins: dict[int, int] = {}
        self._running = False
        self.has_met_a_target = False
        self.functions: set[tuple[str, str]] = set()
        """The file and name of each function that has started, outside libraries, if a footprint is wanted."""
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forked)

    def start(self) -> None:
        self._running = True

    def stop(self) -> None:
        self._running = False

    def take(self) -> set[int]:
        """Return the points reached since the last call."""
        points, self._points = self._points, set()
        return points

    def is_whole(self) -> bool:
        """False if the tests have taken tracing away."""
        return True

    def _forked(self) -> None:
        if self._running:
            self._descendant = True
            self.take()

    def _is_in_footprint(self, code: CodeType) -> bool:
        return self._request.footprint and not is_library(code.co_filename)

    def _file_of(self, code: CodeType) -> _File | None:
        if self._is_in_footprint(code):
            self.functions.add((code.co_filename, code.co_name))
        path = self._targets.locate(code.co_filename)
        if not path:
            return None
        self.has_met_a_target, number = True, self._request.targets[path][0]
        if code.co_name == "<module>" and number in self._files:
            self._request.note("met", number)
        return self._files.get(number)

    def _reach(self, file: _File, line: int) -> int:
        """Record a line. Return its statement's first line if branches make that worth following, else 0."""
        first = file.first_lines.get(line)
        if first is None:
            return 0
        if file.offset + first not in self._points:
            self._points.add(file.offset + first)
            if self._descendant:
                self._request.note("point", file.offset + first)
        return first if first in file.followed else 0

    def _follow(self, file: _File, frame: FrameType, line: int) -> None:
        """Lines between a branch and its end, such as the exit of a `with`, leave the branch pending."""
        key = id(frame)
        origin = self._origins.get(key)
        if origin and (line == EXIT or line in file.branches.get(origin, ())):
            del self._origins[key]
            if line in file.untaken.get(origin, ()) and frame.f_code.co_name not in _INLINE_SCOPES:
                file.untaken[origin].discard(line)
                file.refresh()
                self._request.note("branch", file.offset + origin, line)
        if line in file.branches:
            self._origins[key] = line


class _Monitor(Tracer):
    """PEP 669: a line reports once a test, then is switched off."""

    _api: Any = getattr(sys, "monitoring", None)

    def start(self) -> None:
        super().start()
        api = self._api
        self._codes: dict[int, tuple[CodeType, _File, int]] = {}
        self._spent: set[int] = set()
        api.use_tool_id(_TOOL, "soma")
        api.register_callback(_TOOL, api.events.PY_START, self._on_start)
        api.register_callback(_TOOL, api.events.LINE, self._on_line)
        api.register_callback(_TOOL, api.events.PY_RETURN, self._on_return)
        api.set_events(_TOOL, api.events.PY_START)
        api.restart_events()

    def stop(self) -> None:
        super().stop()
        self._api.set_events(_TOOL, 0)
        for code, _, _ in self._codes.values():
            self._api.set_local_events(_TOOL, code, 0)
        self._api.free_tool_id(_TOOL)

    def take(self) -> set[int]:
        # Switching a code object off and on revives its lines; `restart_events` would revive all code.
        while self._spent:
            code, _, events = self._codes[self._spent.pop()]
            self._api.set_local_events(_TOOL, code, 0)
            self._api.set_local_events(_TOOL, code, events)
        return super().take()

    def _on_start(self, code: Any, _offset: int) -> object:
        file = self._file_of(code)
        if file and any(line in file.first_lines for _, _, line in code.co_lines()):
            can_exit = any(EXIT in file.branches.get(line, ()) for _, _, line in code.co_lines())
            events = self._api.events.LINE | (self._api.events.PY_RETURN if can_exit else 0)
            self._codes[id(code)] = code, file, events
            self._api.set_local_events(_TOOL, code, events)
        return self._api.DISABLE

    def _on_line(self, code: CodeType, line: int) -> object:
        file = self._codes[id(code)][1]
        if first := self._reach(file, line):
            self._follow(file, sys._getframe(1), first)
            return None
        if line in file.first_lines:
            self._spent.add(id(code))
        return self._api.DISABLE

    def _on_return(self, code: CodeType, _offset: int, _value: object) -> None:
        if self._origins:
            self._follow(self._codes[id(code)][1], sys._getframe(1), EXIT)


class _SetTrace(Tracer):
    """Before 3.12 every call is reported, and all that can be saved is the tracing of unwatched functions."""

    def start(self) -> None:
        import opcode
        import threading

        super().start()
        self._return = opcode.opmap["RETURN_VALUE"]
        unwatched: set[str] = set()
        tracers: dict[int, tuple[CodeType, Any]] = {}

        def on_call(frame: FrameType, _event: str, _arg: object) -> Any:
            code = frame.f_code
            if code.co_filename in unwatched:
                return None
            if id(code) not in tracers:
                file = self._file_of(code)
                if file is None and not self._is_in_footprint(code):
                    unwatched.add(code.co_filename)
                    return None
                tracers[id(code)] = code, file and self._line_tracer(file, code)
            return tracers[id(code)][1]

        self._on_call, self._was_removed = on_call, False
        threading.settrace(on_call)
        sys.settrace(on_call)

    def stop(self) -> None:
        import threading

        super().stop()
        threading.settrace(None)
        sys.settrace(None)

    def take(self) -> set[int]:
        self._was_removed = not self.is_whole()
        sys.settrace(self._on_call)  # a test, or a RecursionError, may have removed it
        return super().take()

    def is_whole(self) -> bool:
        return not self._was_removed and sys.gettrace() is self._on_call

    def _line_tracer(self, file: _File, code: CodeType) -> Any:
        import dis

        def on_event(frame: FrameType, event: str, _arg: object) -> Any:
            if event == "line":
                if first := self._reach(file, frame.f_lineno):
                    self._follow(file, frame, first)
            elif event == "return" and self._origins and code.co_code[frame.f_lasti] == self._return:
                self._follow(file, frame, EXIT)
            return on_event

        return on_event if any(line in file.first_lines for _, line in dis.findlinestarts(code)) else None


def start_tracer(request: Request, targets: Targets, *, descendant: bool = False) -> Tracer:
    tracer = (_Monitor if hasattr(sys, "monitoring") else _SetTrace)(request, targets, descendant=descendant)
    tracer.start()
    return tracer
