"""Path patterns, as in .gitignore."""

import re
import warnings
from collections.abc import Callable
from functools import cache


@cache
def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Return a test for paths. Raise ValueError for a pattern that is none."""
    from pathspec import GitIgnoreSpec  # most runs match no pattern, and it is slow to import

    try:
        with warnings.catch_warnings(action="ignore"):
            return GitIgnoreSpec.from_lines(patterns).match_file
    except re.error as error:
        raise ValueError(error.msg) from None
