"""Find a test again in another collection, although its id may hold a timestamp or an address."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence


def family(name: str) -> str:
    """Return the id without its parameters."""
    path, separator, rest = name.partition("::")
    return path + separator + rest.partition("[")[0]


def ordinals(names: Iterable[str]) -> list[int]:
    """Number each test among those of its family."""
    counts: Counter[str] = Counter()
    numbers = []
    for name in map(family, names):
        numbers.append(counts[name])
        counts[name] += 1
    return numbers


def find_again(wanted: Iterable[tuple[str, int]], names: Sequence[str]) -> list[int | None]:
    """Return the position in `names` of each test, given as its name and ordinal."""
    by_name = {name: position for position, name in enumerate(names)}
    by_ordinal = {key: position for position, key in enumerate(zip(map(family, names), ordinals(names)))}
    return [by_name.get(name, by_ordinal.get((family(name), ordinal))) for name, ordinal in wanted]
