"""Whether a function's mutants are enough to ask for a revision."""

from collections import Counter
from collections.abc import Iterable

from soma_action.model.evidence import MutantStatus

LEAST_MUTANTS = 3


def caught_and_counted(statuses: Iterable[MutantStatus]) -> tuple[int, int]:
    tally = Counter(statuses)
    caught = tally["killed"] + tally["timeout"]
    return caught, caught + tally["survived"]


def is_weak(caught: int, counted: int, threshold: float) -> bool:
    return counted >= LEAST_MUTANTS and caught * 100 < threshold * counted


def is_decided(caught: int, counted: int, untried: int, threshold: float) -> bool:
    """Whether `is_weak` is sure to stay as it is, whatever becomes of the untried mutants."""
    ends = [(caught, counted), (caught + untried, counted + untried), (caught, counted + untried)]
    if counted < LEAST_MUTANTS <= counted + untried:  # the fewest survivors that give a score at all
        ends.append((caught, LEAST_MUTANTS))
    return len({is_weak(*end, threshold) for end in ends}) == 1
