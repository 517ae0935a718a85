"""The persistence check."""

from soma_action.model.evidence import Outcome
from soma_action.verifiers.job import Job


def verify(job: Job) -> Outcome:
    return Outcome()
