"""The checks, in the order in which they run. The static ones come first, and so hide behind the test run.

A check is a module with `verify(job) -> Outcome`. It may also have `prepare(job)`, for work that can be done while
the tests run. Modules are named here and not imported, so that a check which is skipped costs nothing.
"""

from typing import Literal, NamedTuple

from soma_action.model.findings import Check


class Verifier(NamedTuple):
    module: str
    tests: Literal["unused", "used", "needed"] = "unused"
    """A check that only uses the test run does what it can without one."""
    from_git: bool = False
    """It can work from the two commits alone, so the bot runs it again."""

    @property
    def needs_tests(self) -> bool:
        return self.tests == "needed"


VERIFIERS: dict[Check, Verifier] = {
    "rules": Verifier("soma_action.verifiers.rules", from_git=True),
    "call-graph": Verifier("soma_action.verifiers.call_graph", from_git=True),
    "imports": Verifier("soma_action.verifiers.imports"),
    "persistence": Verifier("soma_action.verifiers.persistence", from_git=True),
    "tests": Verifier("soma_action.verifiers.tests", "needed"),
    "coverage": Verifier("soma_action.verifiers.coverage", "needed"),
    "mutation": Verifier("soma_action.verifiers.mutation", "needed"),
    "integrity": Verifier("soma_action.verifiers.integrity", "used", from_git=True),
    "spec": Verifier("soma_action.verifiers.spec", "used", from_git=True),
}
