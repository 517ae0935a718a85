"""Say on stderr what long work is doing."""

import sys
import time

_QUIET_START = 1.0
_TERMINAL_GAP, _LOG_GAP = 0.1, 10.0
_ERASE = "\r\x1b[K"


class Progress:
    """One line that rewrites itself on a terminal; in a log, a line for each stage and then every few seconds."""

    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty()
        self._started = time.monotonic()
        self._last_time, self._last_stage = 0.0, ""

    def __call__(self, message: str) -> None:
        now, (stage, is_count, _) = time.monotonic(), message.partition(": ")
        too_soon = now - self._last_time < (_TERMINAL_GAP if self._on_terminal else _LOG_GAP)
        if is_count and (now - self._started < _QUIET_START or (too_soon and stage == self._last_stage)):
            return
        self._last_time, self._last_stage = now, stage
        sys.stderr.write(f"{_ERASE}{message}" if self._on_terminal else f"{message}\n")
        sys.stderr.flush()

    def clear(self) -> None:
        if self._on_terminal and self._last_stage:
            sys.stderr.write(_ERASE)
            sys.stderr.flush()
