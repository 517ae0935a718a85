"""The base's version of the suspected tests, run on the new code."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from soma_action.analysis.declarations import touched_definitions
from soma_action.analysis.scopes import FunctionNode
from soma_action.probe.names import family, find_again
from soma_action.probe.points import LINES_PER_FILE
from soma_action.system.suite.records import Failure, Record
from soma_action.system.suite.side import Scope
from soma_action.verifiers.crossing import RERUNS, old_suite_on_new_code
from soma_action.verifiers.integrity.weakening.suspects import Suspect
from soma_action.verifiers.job import Job

_MISSING = {"ImportError", "ModuleNotFoundError", "NameError", "FixtureLookupError"}
_NO_ATTRIBUTE = re.compile(r"(?:has no|does not have the|not have) attribute '?(\w+)")
_WRONG_TYPE = re.compile(r"'(NoneType|bool|int|float|str|bytes|list|tuple|dict|set|generator)' object")
_MISFIT = re.compile(
    r"unexpected keyword|required (positional|keyword)|positional argument|multiple values for|takes no arguments"
    r"|positional-only|abstract class|is not callable"
)


@dataclass(frozen=True)
class Regression:
    suspect: Suspect
    test: int
    name: str
    failure: Failure


class OldRun:
    def __init__(self, job: Job, suspects: list[Suspect]) -> None:
        self._job, self._suspects = job, {(each.path, each.name): each for each in suspects}
        head = job.change.head
        self.paths = [path for path in head.python_paths if head.role(path) == "code"]
        """The traced files, by number."""
        watch = {path: (n, range(1, head.read(path).count(b"\n") + 2)) for n, path in enumerate(self.paths)}
        self.suite = old_suite_on_new_code(job, Scope(watch, sorted({each.path for each in suspects}), _only(suspects)))

    @property
    def record(self) -> Record:
        return self.suite.baseline

    @cached_property
    def owners(self) -> dict[int, Suspect]:
        """The suspect that each test with a result stands for."""
        found = {}
        for test in sorted(self.record.results):
            path, name = self.record.places[test][0], family(self.record.names[test]).partition("::")[2]
            heirs = (
                each
                for each in self._suspects.values()
                if each.is_inherited and each.path == path and name.endswith(f"::{each.function}")
            )
            if suspect := self._suspects.get((path, name)) or next(heirs, self._suspects.get((path, ""))):
                found[test] = suspect
        return found

    def failures(self) -> list[Regression]:
        failures = ((test, each, self.record.results[test].failure) for test, each in self.owners.items())
        return [Regression(each, test, self.record.names[test], failure) for test, each, failure in failures if failure]

    def obstacle(self, suspect: Suspect) -> Failure | None:
        """Return what kept a suspect's file from being run at all."""
        if not self.record.collected:
            return self.record.abrupt_failure
        files = (each for each in self.record.uncollectable if f"{suspect.path}/".startswith(f"{each.path}/"))
        return next((each.failure for each in files), None)

    def is_about_names(self, failure: Failure) -> bool:
        """The test merely asks for a name that has gone, or calls something in a way that no longer fits."""
        base = self._job.change.base
        if failure.path and base.role(failure.path) != "test" and failure.function != "__getattr__":
            return False
        if failure.kind == "AttributeError":
            return bool(_NO_ATTRIBUTE.search(failure.message)) and not _WRONG_TYPE.match(failure.message)
        return failure.kind in _MISSING or (failure.kind == "TypeError" and bool(_MISFIT.search(failure.message)))

    def changed_code(self, test: int) -> set[str]:
        """Return the names of the changed functions that a test ran, and of their classes."""
        points = set(self.record.results[test].points)
        return {name for names, lines in self._changed if not points.isdisjoint(lines) for name in names}

    @property
    def all_changed_code(self) -> set[str]:
        return {name for names, _ in self._changed for name in names}

    def believed(self, failures: list[Regression]) -> list[Regression]:
        """Keep those that pass on the base, in the same company, and that fail on the new code every time."""
        assert self._job.suite
        if not failures:
            return []
        files = {each.suspect.path for each in failures}
        base = self._job.suite.on_base(files, only=_only(self._suspects.values()))
        wanted = [(name, nth) for _, name, nth in self.record.identify(each.test for each in failures)]
        results = [base.results.get(-1 if at is None else at) for at in find_again(wanted, base.names)]
        left = [each for each, result in zip(failures, results, strict=True) if result and result.outcome == "passed"]
        for _ in range(RERUNS):
            if left:
                self.suite.settle()
                again = self.suite.rerun([each.test for each in left]).results
                left = [each for step, each in enumerate(left) if step in again and again[step].failure]
        return left

    @cached_property
    def _changed(self) -> list[tuple[list[str], range]]:
        found = []
        for each in touched_definitions(self._job.change):
            if each.after and isinstance(node := each.after.node, FunctionNode) and each.path in self.paths:
                offset = self.paths.index(each.path) * LINES_PER_FILE
                found.append((each.name.split("."), range(offset + node.lineno, offset + (node.end_lineno or 0) + 1)))
        return found


def _only(suspects: Iterable[Suspect]) -> dict[str, list[str]]:
    functions: dict[str, list[str]] = {}
    for suspect in suspects:
        functions.setdefault(suspect.path, []).append(suspect.function)
    return {path: names for path, names in functions.items() if all(names)}
