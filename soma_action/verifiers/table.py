"""The checks, in the order in which they run. The static ones come first, and so hide behind the test run.

A check is a module with `verify(job) -> Outcome`. It may also have `prepare(job)`, for work that can be done while
the tests run. Modules are named here and not imported, so that a check which is skipped costs nothing.
"""

from typing import NamedTuple

from soma_action.model.findings import Check


class Verifier(NamedTuple):
    module: str
    needs_tests: bool
    from_git: bool = False
    """It needs nothing but the two commits, so the bot runs it again."""


VERIFIERS: dict[Check, Verifier] = {
    "rules": Verifier("soma_action.verifiers.rules", needs_tests=False, from_git=True),
    "call-graph": Verifier("soma_action.verifiers.call_graph", needs_tests=False, from_git=True),
    "imports": Verifier("soma_action.verifiers.imports", needs_tests=False),
    "tests": Verifier("soma_action.verifiers.tests", needs_tests=True),
    "coverage": Verifier("soma_action.verifiers.coverage", needs_tests=True),
    "mutation": Verifier("soma_action.verifiers.mutation", needs_tests=True),
}
