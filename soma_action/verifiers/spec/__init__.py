"""The spec check: does the change do what its plan says?"""

from functools import lru_cache
from typing import TYPE_CHECKING

from soma_action.analysis.prose import is_prose_only
from soma_action.model.evidence import Outcome
from soma_action.verifiers.job import Job

if TYPE_CHECKING:
    from soma_action.analysts.obligations import Obligations


@lru_cache(maxsize=1)
def prepare(job: Job) -> Obligations | None:
    if not job.plan.strip():
        return None
    from soma_action.analysts.obligations import obligations_of  # its patterns are slow to compile

    return obligations_of(job.plan)


def verify(job: Job) -> Outcome:
    if not (owed := prepare(job)):
        return Outcome()
    from soma_action.verifiers.spec import errors, fixes, limits, names, no_change
    from soma_action.verifiers.spec.account import Account

    account = Account(job)
    names.check(job, owed, account)
    errors.check(job, owed.errors, account)
    tests = job.outcomes.get("tests")
    if not job.suite and is_prose_only(job.change, job.settings.pytest_args):
        return account.outcome()
    failing = (
        {each.path or "" for each in tests.findings if each.level == "block"} if isinstance(tests, Outcome) else set()
    )
    # While tests fail, neither a fix nor a limit can be shown to be tested.
    fix = owed.likely_fix if owed.likely_fix and fixes.adds_checks(job.change) else owed.fix
    if fix and not failing:
        fixes.check(job, fix, owed.platforms, account)
    if owed.no_change:
        no_change.check(job, owed.no_change, failing, account, is_implied=owed.is_only_a_refactoring)
    if not failing:
        limits.check(job, owed.limits, owed.bounds, account)
    return account.outcome()
