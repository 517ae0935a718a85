"""Users' regular expressions, which must not be able to hang a run."""

import re
import time
from collections.abc import Iterator, Sequence
from functools import cache
from math import prod
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

SECONDS = 2.0
"""Of processor time, for one expression on one change."""
_MAX_LENGTH, _MAX_REPEATS = 5000, 100_000
# These can match a line alone and fail on the same line among others.
_SEES_PAST_THE_LINE = re.compile(r"\(\?<?!|\\[AZzG]|\(\?>|[*+?}]\+|\(\?\w*-|\(\*")


@cache
def compiled(pattern: str) -> regex.Pattern[str]:
    """Raise ValueError for one that is not valid."""
    import regex

    # Counted repeats are unrolled as they are compiled, where no timeout applies.
    repeats = (max(int(count), 1) for count in re.findall(r"\)\{(\d{1,9})", pattern))
    largest = max(map(int, re.findall(r"\{(\d{1,12})", pattern)), default=1)
    if len(pattern) > _MAX_LENGTH or max(prod(repeats), 1) * largest > _MAX_REPEATS:
        raise ValueError("it is too large")
    try:
        return regex.compile(pattern, regex.MULTILINE)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(str(error)) from None


def matching(pattern: str, lines: Sequence[str], joined: str) -> Iterator[int]:
    """Yield the index of each line that matches. Raise TimeoutError once the time is spent."""
    expression, end = compiled(pattern), time.process_time() + SECONDS
    if _SEES_PAST_THE_LINE.search(pattern) or _may_match(expression, joined):
        for index, line in enumerate(lines):
            if (left := end - time.process_time()) <= 0:
                raise TimeoutError
            if expression.search(line, timeout=left):
                yield index


def _may_match(expression: regex.Pattern[str], joined: str) -> bool:
    """One search of all the lines spares most rules a search of each."""
    try:
        return bool(expression.search(joined, timeout=SECONDS / 4))
    except TimeoutError:
        return True
