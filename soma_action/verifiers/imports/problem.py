"""What is wrong with one use, before it is known whether the change is to blame."""

import shlex
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from soma_action.model.findings import Category, Level
from soma_action.verifiers.imports.uses import Use


class Problem(Struct, frozen=True, kw_only=True):
    cause: tuple[str, ...]
    """Equal for all occurrences that one remedy mends, on either side of the change."""
    level: Level | Literal["unmeasured"]
    path: str
    line: int
    message: str
    fix: str = ""
    category: Category = "unresolved_import"
    extent: frozenset[object] = frozenset()
    """Where it bites. An old problem that now bites somewhere else is new."""
    proof: str | None = None
    """A command that shows it."""
    package: str | None = None
    """The top-level name, if the cause is how a whole package is provided."""


def unmeasured(use: Use, about: str, reason: str) -> Problem:
    return Problem(cause=("unmeasured", about), level="unmeasured", path=use.path, line=use.line, message=reason)


def python_command(python: object, code: str) -> str:
    return shlex.join([str(python), "-c", code])


def spell_pythons(minors: Iterable[int]) -> str:
    """Return `Python 3.8`, `Python 3.8 and 3.9` or `Python 3.8 to 3.11`."""
    ordered = sorted(set(minors))
    names = [f"3.{minor}" for minor in ordered]
    if len(names) > 2 and ordered[-1] - ordered[0] == len(names) - 1:
        return f"Python {names[0]} to {names[-1]}"
    return "Python " + " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
