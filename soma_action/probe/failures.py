"""Describe a failure so that it can be compared with one on the base."""

from __future__ import annotations

import traceback
from typing import Any

from .targets import is_installed
from .unmocked import os

_MOST_CHARACTERS = 20_000


def describe(error: BaseException | None, report: Any, tree: str) -> dict[str, Any]:
    """Return the exception's type and message, and its innermost frame among the files under `tree`."""
    text = report.longreprtext[-_MOST_CHARACTERS:]
    if error is None:  # a strict xfail that passed, or a plugin's own verdict
        return {"kind": "Failed", "message": text.strip().rpartition("\n")[2], "text": text}
    if type(error).__name__ in ("CollectError", "ConftestImportFailure"):
        error = error.__cause__ or error.__context__ or error
    places = [
        (frame.f_code.co_filename, line, frame.f_code.co_name) for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno or 1, "<module>"))
    said = traceback.format_exception_only(type(error), error)[-1 if isinstance(error, SyntaxError) else 0]
    message = said.strip().partition("\n")[0].partition(": ")[2][:_MOST_CHARACTERS]
    failure: dict[str, Any] = {"kind": type(error).__name__, "message": message, "text": text}
    for filename, line, function in places:
        real = os.path.realpath(filename)
        if real.startswith(f"{tree}/") and not is_installed(real) and os.path.isfile(real):
            failure.update(path=real[len(tree) + 1 :], line=line, function=function)
    return failure
