"""Part of the integrity check: what a change does to the tests that the base had.

Reading the two sides only names suspects. A finding needs a regression or a mutant that the old version catches.
"""

from soma_action.model.evidence import Outcome
from soma_action.verifiers.integrity.weakening import findings
from soma_action.verifiers.integrity.weakening.edits import Degree, Way
from soma_action.verifiers.integrity.weakening.inquiry import Inquiry
from soma_action.verifiers.integrity.weakening.plan import Plan
from soma_action.verifiers.integrity.weakening.silence import selection_changed, with_silenced
from soma_action.verifiers.integrity.weakening.suspects import suspects_of
from soma_action.verifiers.job import Job


def prepare(job: Job) -> None:
    suspects_of(job.change)
    selection_changed(job.change)


def verify(job: Job) -> Outcome:
    change, suspects = job.change, suspects_of(job.change)
    gone = [each for each in suspects if each.gone and each.edit.way == Way.DELETED]
    can_run = job.suite is not None and job.suite.baseline.collected
    if job.suite and can_run:
        suspects = with_silenced(suspects, change, job.suite)
    suspects = [each for each in suspects if each.edit.degree > Degree.EXTENDED]
    if not suspects:
        return Outcome()
    head = change.head
    packages = {head.module_name(path).partition(".")[0] for path in head.python_paths if path.endswith("/__init__.py")}
    plan = Plan(job.plan, packages)
    suspects = [each for each in suspects if each not in gone and not plan.excuses(each)]
    if not can_run:
        # The bot has the run's own report beside this one.
        left = (
            findings.unmeasured(job, suspects, "no test was run") if job.suite or "tests" in job.settings.skip else ()
        )
        return Outcome(findings=tuple(findings.gone_with_their_code(job, gone)), unmeasured=tuple(left))
    inquiry = Inquiry(job, plan, suspects)
    outcome = inquiry.run()
    notes = findings.gone_with_their_code(job, [*gone, *inquiry.gone])
    return Outcome(findings=(*outcome.findings, *notes), unmeasured=outcome.unmeasured)
