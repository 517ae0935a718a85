"""The call-graph check: broken references, unused definitions, and losses to the public interface."""

from soma_action.analysis.project import collector_paused
from soma_action.model.evidence import Outcome
from soma_action.verifiers.call_graph.broken import findings_for, new_faults, symbol_of
from soma_action.verifiers.call_graph.orphans import unused
from soma_action.verifiers.call_graph.side import Side
from soma_action.verifiers.call_graph.unannounced import unannounced
from soma_action.verifiers.job import Job


@collector_paused()
def verify(job: Job) -> Outcome:
    base, head = Side(job.change.base), Side(job.change.head)
    faults = new_faults(job, base, head)
    blocked = {symbol_of(head, fault) for fault, level in faults.items() if level == "block"}
    return Outcome(
        findings=(*findings_for(faults, job, head), *unannounced(job, base, head, blocked), *unused(job, base, head))
    )
