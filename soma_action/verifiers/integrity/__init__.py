"""The integrity check: can the tests be believed, and has the change made them believe less?"""

from soma_action.model.evidence import Outcome
from soma_action.verifiers.integrity import tricks, weakening
from soma_action.verifiers.job import Job


def prepare(job: Job) -> None:
    tricks.prepare(job)
    weakening.prepare(job)


def verify(job: Job) -> Outcome:
    parts = tricks.verify(job), weakening.verify(job)
    return Outcome(
        findings=tuple(each for part in parts for each in part.findings),
        unmeasured=tuple(each for part in parts for each in part.unmeasured),
    )
