"""What reading the change turns up, before the test run has had its say."""

import ast
from collections.abc import Callable
from dataclasses import dataclass

from soma_action.model.findings import Category, Level
from soma_action.verifiers.job import Job


@dataclass(frozen=True, kw_only=True)
class Suspect:
    kind: str
    key: str
    """What it consists of, so that it is known again after a move or a rename."""
    path: str
    line: int | None
    symbol: str | None = None
    message: str
    fix: str
    category: Category = "weakened_check"
    words: tuple[str, ...] = ()
    """A plan whose title has all of these says that it is meant."""
    level: Level | None = "revise"
    """What it is without a run. None if a run could clear it."""
    weigh: Callable[[Job], Level | None] | None = None
    """Gives the level where there is a run."""
    doubt: Callable[[Job], str | None] | None = None
    """Says why the run could not settle it."""


def ran(job: Job, path: str, line: int) -> bool | None:
    """Whether the tests ran a statement. None if the run did not watch it, or says nothing about it."""
    assert job.suite
    for subject in job.suite.subjects:
        if subject.path == path:
            first = subject.first_line(line)
            if job.reach.ran(subject, first):
                return True
            is_watched = any(first in logic.lines for logic in subject.logic)
            return False if is_watched and not job.reach.obstacle(subject) else None
    return None


def quoted(code: ast.AST | str) -> str:
    """Return the first line of some code, for a message."""
    line = (code if isinstance(code, str) else ast.unparse(code)).strip().partition("\n")[0].replace("`", "'")
    return f"`{line if len(line) <= 70 else line[:67] + '...'}`"
