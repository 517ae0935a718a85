"""The report: the one value that every output is made from."""

from typing import Literal

from msgspec import Struct

from soma_action.model.analysts import Comparison
from soma_action.model.evidence import CoverageTotals, Mutant, Skip, SuiteTotals
from soma_action.model.findings import Finding, Unmeasured

Verdict = Literal["PASS", "REVISE", "BLOCK"]
EXIT_STATUS: dict[Verdict, int] = {"PASS": 0, "REVISE": 1, "BLOCK": 3}
Shard = tuple[int, int]
"""Which part of the mutants, counted from 1, and of how many."""


class Mutation(Struct, frozen=True, kw_only=True):
    """Every mutant of the changed statements."""

    mutants: tuple[Mutant, ...] = ()


class Report(Struct, frozen=True, kw_only=True):
    """The verdict on a change, and the evidence for it."""

    schema: Literal[1] = 1
    verdict: Verdict
    reason: str
    """One sentence that says what decided the verdict."""
    base: str
    head: str
    findings: tuple[Finding, ...] = ()
    """Most severe first."""
    unmeasured: tuple[Unmeasured, ...] = ()
    skipped: tuple[Skip, ...] = ()
    tests: SuiteTotals | None = None
    coverage: CoverageTotals | None = None
    mutation: Mutation = Mutation()
    comparison: tuple[Comparison, ...] = ()
    timings: dict[str, float] = {}
    """Seconds, by check, and `total`."""
