"""What a run of the tests reported."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from msgspec import Struct

from soma_action.analysis.conditions import Target
from soma_action.probe.names import family, ordinals


class Failure(Struct, frozen=True):
    kind: str
    """The exception's type, or how the process ended."""
    message: str
    text: str
    path: str | None = None
    """With `line` and `function`, the innermost frame in the project."""
    line: int | None = None
    function: str | None = None


Lane = Literal["cold", "warm", "primed"]
"""Where a trial starts: before any changed file is loaded, after collection, or after the session's fixtures."""

DIED, HUNG = "the process ended", "it did not finish"


class Result(Struct, frozen=True):
    outcome: Literal["passed", "failed", "skipped", "xfailed"]
    step: int = 0
    seconds: float = 0
    points: list[int] = []
    shared: bool = False
    """It used something that another run could collide on."""
    heavy: bool = False
    """It starts a process or draws many examples, so another test is likely to be quicker."""
    failure: Failure | None = None


class Uncollectable(Struct, frozen=True):
    name: str
    path: str
    failure: Failure


@dataclass
class Record:
    folder: str
    end: Literal["done", "died", "hung", "cut"] = "died"
    """`cut` means that we stopped it because the budget was spent."""
    target: Target = field(default_factory=Target)
    collected: bool = False
    names: list[str] = field(default_factory=list)
    places: list[tuple[str, int | None]] = field(default_factory=list)
    """Each test's file and line, counted from 0."""
    sizes: dict[str, int] = field(default_factory=dict)
    """How many tests each file has."""
    uncollectable: list[Uncollectable] = field(default_factory=list)
    results: dict[int, Result] = field(default_factory=dict)
    """By step: the position in the tests that were asked for, or else in `names`."""
    import_points: set[int] = field(default_factory=set)
    warm: bool = False
    collect_seconds: float = 0
    wide_setup: float = 0
    primers: list[tuple[int, str]] = field(default_factory=list)
    """The session fixtures that live in memory alone, each with the step that set it up."""
    footprint: list[tuple[str, str]] | None = None
    """The functions and files on which a trial, or the baseline's collection, depended. None if that is not known."""
    libraries: list[str] = field(default_factory=list)
    """The installed modules that it loaded, if a footprint was wanted."""
    memory: int = 0
    shared: bool = False
    native_client: bool = False
    notes: dict[str, list[str]] = field(default_factory=dict)
    output: str = ""
    """The end of what it printed, if it ended early."""

    def identify(self, tests: Iterable[int]) -> list[tuple[int, str, int]]:
        """Return what another process needs to find these tests."""
        return [(test, self.names[test], self._ordinals[test]) for test in tests]

    def files_of(self, tests: Iterable[int]) -> list[str]:
        return sorted({self.places[test][0] for test in tests})

    def function_of(self, test: int) -> tuple[str, str]:
        """Return the file that collects a test, and the name of its function."""
        return self.places[test][0], family(self.names[test]).rpartition("::")[2]

    def file_of(self, name: str) -> str:
        """`name` is that of a test, or of something that could not be collected."""
        return self._files[name]

    @cached_property
    def failures(self) -> dict[str, Failure]:
        """By name, once all its tests have run in their order. What could not be collected is among them."""
        failed = {self.names[test]: each.failure for test, each in sorted(self.results.items()) if each.failure}
        return failed | {each.name: each.failure for each in self.uncollectable}

    @cached_property
    def _files(self) -> dict[str, str]:
        found = {name: path for name, (path, _) in zip(self.names, self.places, strict=True)}
        return found | {each.name: each.path for each in self.uncollectable}

    @cached_property
    def _ordinals(self) -> list[int]:
        return ordinals(self.names)

    @property
    def next_step(self) -> int:
        """The step that was under way if the run ended early."""
        return max(self.results, default=-1) + 1

    @property
    def abrupt_failure(self) -> Failure:
        return Failure(HUNG if self.end == "hung" else DIED, "", self.output)
