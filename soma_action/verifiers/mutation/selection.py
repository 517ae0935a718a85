"""Which tests to hold against a mutant, and in which order. Nothing here depends on timing, so reports repeat."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import zip_longest

from soma_action.analysis.change import Change
from soma_action.analysis.mutants.generate import Candidate
from soma_action.probe.names import family
from soma_action.verifiers.reach import Reach

_LIKELIEST = 12
_MOST_GUESSES = 200
_LEAST_PART = 100


class Selection:
    def __init__(self, reach: Reach, change: Change) -> None:
        self._reach = reach
        self._baseline = reach.baseline
        self._change = change
        self._changed_files = {file.head: file.base for file in change.files}
        self._is_new = cache(self._is_new_test)
        self._ordered: dict[object, list[int]] = {}

    def known_tests(self, mutant: Candidate) -> list[int]:
        """Return the passing tests that the baseline saw at the mutant's statement, or else in its function."""
        logic = mutant.logic
        line = logic.entry if mutant.in_header and logic.entry else mutant.statement
        return self._reach.passing_tests(logic.subject, line)

    def is_reached(self, mutant: Candidate) -> bool:
        logic = mutant.logic
        line = logic.entry if mutant.in_header and logic.entry else mutant.statement
        return self._reach.ran(logic.subject, line)

    def ran_at_import(self, mutant: Candidate) -> bool:
        return self._reach.ran_at_import(mutant.logic.subject, mutant.statement)

    def needs_exact_lane(self, mutant: Candidate) -> bool:
        """A function that ran at import, and runs in tests too, can still be killed in the fast lane."""
        return self.ran_at_import(mutant) and not (mutant.is_swappable and self.known_tests(mutant))

    def tests_for(self, mutant: Candidate, killers: Sequence[int]) -> list[int]:
        """Return the tests to try first: recent killers, a spread of likely ones, then the rest in their own order."""
        key = mutant.logic, mutant.statement, mutant.is_swappable
        if key not in self._ordered:
            known = self.known_tests(mutant)
            if not known or self.needs_exact_lane(mutant):
                tests = self._guesses(mutant)
            else:
                tests = [*self._spread(known, mutant)[:_LIKELIEST], *known]
            self._ordered[key] = sorted(tests, key=lambda test: self._baseline.results[test].heavy)
        is_a_long_shot = mutant.arid and self.needs_exact_lane(mutant)  # the whole suite is to come anyway
        return list(dict.fromkeys([*killers, *self._ordered[key][: _LIKELIEST if is_a_long_shot else None]]))

    def sample(self, mutant: Candidate) -> list[int]:
        """Return the first and the last known test of each test function."""
        return [test for tests in self._families(self.known_tests(mutant)) for test in {tests[0], tests[-1]}]

    def parts(self, most: int) -> list[list[int]]:
        """Return the whole suite, cut between files into parts that can run side by side."""
        passing, places = self._reach.passing, self._baseline.places
        size = max(-(-len(passing) // max(most, 1)), _LEAST_PART)
        parts: list[list[int]] = [[]]
        for test in passing:
            if len(parts[-1]) >= size and places[test][0] != places[parts[-1][-1]][0]:
                parts.append([])
            parts[-1].append(test)
        return parts

    def _guesses(self, mutant: Candidate) -> list[int]:
        """Code that runs at import is credited to no test. Guess, by names; the whole suite has the last word."""
        subject, head = mutant.logic.subject, self._change.head
        nearby = {
            test for logic in subject.logic if logic.entry for test in self._reach.passing_tests(subject, logic.entry)
        }
        statement = subject.source.lines[mutant.statement - 1]
        words = [*re.findall(r"\w{3,}", statement)[:1], *mutant.logic.symbol.split(".")[::-1]]
        files: dict[str, list[int]] = {}
        for test in self._reach.passing:
            if not self._baseline.results[test].heavy and (path := self._baseline.places[test][0]) in head.paths:
                files.setdefault(path, []).append(test)

        def promise(path: str) -> list[int]:
            return [
                *(word.encode() in head.read(path) for word in words),
                path in self._changed_files,
                len(files[path]),
            ]

        tests = files[max(files, key=promise)] if files else []
        return (
            self._spread(sorted(tests, key=lambda test: test not in nearby), mutant)[:_MOST_GUESSES]
            or self._reach.passing[:1]
        )

    def _spread(self, tests: list[int], mutant: Candidate) -> list[int]:
        """Take one test of each function in turn, new functions and namesakes first."""
        word = mutant.logic.changed.unit.name.rpartition(".")[2].strip("_").lower()

        def promise(siblings: list[int]) -> tuple[bool, bool]:
            name = family(self._baseline.names[siblings[0]])
            return not self._is_new(self._baseline.places[siblings[0]][0], name), word not in name.lower()

        # New cases are mostly added at the end of a list of parameters.
        families = [_from_both_ends(siblings) for siblings in sorted(self._families(tests), key=promise)]
        return [test for row in zip_longest(*families) for test in row if test is not None]

    def _families(self, tests: list[int]) -> list[list[int]]:
        families: dict[str, list[int]] = {}
        for test in tests:
            families.setdefault(family(self._baseline.names[test]), []).append(test)
        return list(families.values())

    def _is_new_test(self, path: str, name: str) -> bool:
        if path not in self._changed_files:
            return False
        base = self._changed_files[path]
        definition = f"def {name.rpartition('::')[2]}(".encode(errors="replace")
        return base not in self._change.base.paths or definition not in self._change.base.read(base or "")


def _from_both_ends(tests: list[int]) -> list[int]:
    return list(dict.fromkeys(test for pair in zip(reversed(tests), tests, strict=True) for test in pair))
