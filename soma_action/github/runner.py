"""What a step can tell GitHub's runner without a token: log lines, annotations, a summary and outputs."""

import secrets
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from soma_action.analysis.secrets import Redactor
from soma_action.report.annotations import Annotation

SUMMARY_LIMIT = 1_000_000
"""Bytes. The runner drops a summary of over 1 MiB."""
_COMMANDS = {"block": "error", "revise": "warning", "note": "notice"}


class Runner:
    """Everything goes redacted to one stream, so that the order of commands and quoted text holds."""

    def __init__(self, environ: Mapping[str, str], redactor: Redactor) -> None:
        self._environ = environ
        self.redactor = redactor

    @contextmanager
    def quoting(self) -> Iterator[Callable[[str], None]]:
        """Yield a way to log text that others wrote. Indenting it would not do: `##[` counts anywhere in a line."""
        token = secrets.token_hex(16)
        lock = threading.Lock()
        is_open = True

        def say(text: str) -> None:
            # A process that the project left behind can go on talking after the quotation has ended.
            with lock:
                if is_open:
                    print(self.redactor.text(text).rstrip("\n"), flush=True)

        print(f"::stop-commands::{token}", flush=True)
        try:
            yield say
        finally:
            with lock:
                is_open = False
                print(f"::{token}::", flush=True)

    def annotate(self, mark: Annotation) -> None:
        self._command(_COMMANDS[mark.level], mark.message, file=mark.path, line=str(mark.line), title=mark.title)

    def warning(self, text: str) -> None:
        self._command("warning", text, title="Soma")

    def error(self, text: str) -> None:
        self._command("error", text, title="Soma")

    def summarise(self, markdown: str) -> None:
        self._append("GITHUB_STEP_SUMMARY", markdown)

    def output(self, name: str, line: str) -> None:
        self._append("GITHUB_OUTPUT", f"{name}={line}\n")

    def _command(self, name: str, message: str, **properties: str) -> None:
        pairs = (f"{key}={_escape(value).replace(':', '%3A').replace(',', '%2C')}" for key, value in properties.items())
        print(f"::{name} {','.join(pairs)}::{_escape(self.redactor.text(message))}", flush=True)

    def _append(self, variable: str, text: str) -> None:
        if path := self._environ.get(variable):
            with Path(path).open("a", encoding="utf-8", errors="replace") as file:
                file.write(text)


def _escape(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
