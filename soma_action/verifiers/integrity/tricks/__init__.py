"""Part of the integrity check."""

from soma_action.model.evidence import Outcome
from soma_action.verifiers.job import Job


def prepare(job: Job) -> None:
    pass


def verify(job: Job) -> Outcome:
    return Outcome()
