"""What a change to `.soma/` would do to the rules."""

from collections.abc import Iterator

from soma_action.analysis.policy import is_cell
from soma_action.model.evidence import Outcome
from soma_action.model.findings import Finding
from soma_action.rules.examples import faults_of
from soma_action.rules.store import store_of
from soma_action.verifiers.job import Job
from soma_action.verifiers.rules.findings import faulty_cell


def examine(job: Job) -> Outcome:
    return Outcome(findings=tuple(_faulty(job)))


def _faulty(job: Job) -> Iterator[Finding]:
    head = job.change.head
    if not (proposed := {file.path for file in job.change.files if file.head in head.paths and is_cell(file.path)}):
        return
    store = store_of(head)
    for fault in store.faults:
        if fault.path in proposed or any(path in fault.cause for path in proposed):
            yield faulty_cell(fault.path, fault.line, None, f"This rule is not valid: {fault.cause}.", fault.remedy)
    for cell in (cell for cell in store.cells.values() if cell.path in proposed):
        if faults := [*faults_of(cell, head.paths)]:
            yield faulty_cell(cell.path, None, cell.id, " ".join(faults[:3]), "Mend the check or the example.")
