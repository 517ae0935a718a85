"""Trials of an earlier check, reused while nothing that they ran or read has changed."""

from collections.abc import Sequence

import msgspec

from soma_action.analysis.mutants.generate import Candidate
from soma_action.system import results
from soma_action.verifiers.job import Job
from soma_action.verifiers.mutation.inputs import MODULE, Inputs, Part, digest
from soma_action.verifiers.mutation.observation import Observation, Setup


class _Entry(msgspec.Struct, array_like=True):
    seen: Observation
    parts: list[Part]
    inputs: str
    """A digest of the state of those parts, and of the tests up to the one that ended the trial."""


class Memory:
    def __init__(self, job: Job, at_import: list[Part]) -> None:
        self._baseline, self._inputs = job.reach.baseline, Inputs(job)
        self._context = self._inputs.context(at_import)
        self._used: dict[str, dict[str, _Entry]] = {}
        self.recalled = self.asked = 0
        try:
            self._known = msgspec.msgpack.decode(results.load(self._context), type=dict[str, dict[str, _Entry]])
        except msgspec.DecodeError:
            self._known = {}

    def recall(self, mutants: Sequence[Candidate], setup: Setup) -> Observation | None:
        key = self._key(mutants, setup)
        self.asked += 1
        for entry in self._known.get(key, {}).values():
            if entry.inputs == self._digest(setup, entry.seen, entry.parts):
                self._used.setdefault(key, {})[entry.inputs] = entry
                self.recalled += 1
                return entry.seen
        return None

    def keep(self, mutants: Sequence[Candidate], setup: Setup, seen: Observation, footprint: list[Part]) -> None:
        parts = self._inputs.parts(footprint, self._baseline.files_of(_tests_run(setup, seen)))
        entry = _Entry(seen, parts, self._digest(setup, seen, parts))
        self._used.setdefault(self._key(mutants, setup), {})[entry.inputs] = entry

    def save(self) -> None:
        """Only what this check used is kept, so the file does not grow from push to push."""
        try:
            results.store(self._context, msgspec.msgpack.encode(self._used))
        except UnicodeEncodeError:  # a file's name that is not text
            return

    def _key(self, mutants: Sequence[Candidate], setup: Setup) -> str:
        """A mutant's id names its edit only as long as the code round it stays the same."""
        edits = sorted((each.id, self._inputs.state(_home(each)), each.edit.lines) for each in mutants)
        first = self._baseline.names[setup.tests[0]] if setup.tests else None
        return digest(edits, first, setup.lane, setup.files, setup.patient, setup.lane == "primed" and self._primers)

    @property
    def _primers(self) -> list[str]:
        return [name for _, name in self._baseline.primers]

    def _digest(self, setup: Setup, seen: Observation, parts: list[Part]) -> str:
        names = [self._baseline.names[test] for test in _tests_run(setup, seen)]
        return digest(names, seen, [self._inputs.state(part) for part in parts])


def _tests_run(setup: Setup, seen: Observation) -> tuple[int, ...]:
    return setup.tests if seen.step is None else setup.tests[: seen.step + 1]


def _home(mutant: Candidate) -> Part:
    function = mutant.logic.changed.unit.outermost
    return mutant.source.path, function.name if function else MODULE
