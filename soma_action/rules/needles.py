"""Text that every match of a regular expression holds. To look for it is far quicker than to compile one."""

import re
from collections.abc import Iterator
from typing import Any

Needles = tuple[tuple[str, ...], ...]
"""A match holds one of each group, in folded case."""


def may_match(needles: Needles, folded: str) -> bool:
    return all(any(each in folded for each in group) for group in needles)


def needles_of(pattern: str) -> Needles:
    """Return none for syntax that only the `regex` package has, or reads in another way."""
    try:
        is_foreign = re.search(r"\[[^]]*(\[|--|&&|\|\||~~)|\{[^}]*[a-z]", pattern)
        return () if is_foreign else tuple(_groups(re._parser.parse(pattern)))  # type: ignore[attr-defined]
    except re.error, RecursionError, OverflowError:
        return ()


def _groups(items: Any) -> Iterator[tuple[str, ...]]:
    run = ""
    for code, value in items:
        # Without case, `i` also matches letters that fold to something else.
        if code.name == "LITERAL" and value < 128 and chr(value) not in "iI":
            run += chr(value).lower()
            continue
        yield from [(run,)] * bool(run)
        run = ""
        if code.name == "SUBPATTERN" or (code.name.endswith("_REPEAT") and value[0]):
            yield from _groups(value[-1])
        elif code.name == "ATOMIC_GROUP":
            yield from _groups(value)
        elif code.name == "BRANCH":
            best = [max(_groups(each), key=lambda group: min(map(len, group)), default=()) for each in value[1]]
            yield from [sum(best, ())] * all(best)
    yield from [(run,)] * bool(run)
