"""The rules check: a change to what judges changes needs a person's word."""

import shlex

from soma_action.analysis.policy import touched_policy
from soma_action.model.evidence import Outcome
from soma_action.model.findings import Finding, handle
from soma_action.verifiers.job import Job


def verify(job: Job) -> Outcome:
    paths = touched_policy(job.change, job.settings, job.workflow)
    return Outcome(findings=tuple(_policy_finding(job, path) for path in paths))


def _policy_finding(job: Job, path: str) -> Finding:
    return Finding(
        id=handle("rules", "policy", path),
        check="rules",
        category="weakened_check",
        level="revise",
        path=path,
        line=None,
        symbol=None,
        message=f"This changes `{path}`, which decides how pull requests are judged.",
        fix="Have a maintainer read the edit and comment `/soma ratify`.",
        reproduce=f"git diff {job.change.base_commit[:12]} -- {shlex.quote(path)}",
    )
