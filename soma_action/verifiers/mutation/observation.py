"""How a trial is set up, and what is seen in it."""

from typing import NamedTuple

from soma_action.model.evidence import MutantStatus
from soma_action.system.suite.records import Lane

OUT_OF_TIME = "the time budget was spent"
NOTICED = ("killed", "timeout", "crashed")


class Setup(NamedTuple):
    """Everything about a trial but its mutants, so a control differs in nothing else."""

    tests: tuple[int, ...]
    lane: Lane
    files: tuple[str, ...] | None
    """What the cold lane collects. None is everything."""
    patient: bool = False


class Observation(NamedTuple):
    """One trial's end, which no control has backed yet."""

    status: MutantStatus
    step: int | None = None
    """The position of the test that failed, or in which the run ended."""
    reason: str | None = None
    loaded: bool = True
    shared: bool = False
    """It used something that another run could collide on."""
    unswappable: bool = False
    near_limit: bool = False
