"""The rules check: the repository's own rules, and changes to what judges changes."""

from soma_action.analysis.policy import is_cell
from soma_action.model.evidence import Outcome
from soma_action.model.settings import SETTINGS_PATH
from soma_action.verifiers.job import Job
from soma_action.verifiers.rules.policy import policy_findings


def verify(job: Job) -> Outcome:
    change = job.change
    proposed = any(file.path.startswith(".soma/") and file.path != SETTINGS_PATH for file in change.files)
    if "rules" in job.settings.skip or not (proposed or any(map(is_cell, change.policy.paths))):
        return Outcome(findings=tuple(policy_findings(job)))
    from soma_action.verifiers.rules.enforcement import enforce  # most repositories have no rules

    return enforce(job)
