"""A change to what judges changes needs a person's word."""

import shlex
from collections.abc import Collection

from soma_action.analysis.policy import touched_policy
from soma_action.model.findings import Finding, handle
from soma_action.verifiers.job import Job

_APART = 5


def policy_findings(job: Job, scripts: Collection[str] = ()) -> list[Finding]:
    """`scripts` are paths that the rules' commands name. Many files are one finding, which binds the whole change."""
    paths = touched_policy(job.change, job.settings, {*scripts, job.workflow or ""})
    return [_finding(job, [path]) for path in paths] if len(paths) <= _APART else [_finding(job, paths)]


def _finding(job: Job, paths: list[str]) -> Finding:
    path = paths[0] if len(paths) == 1 else None
    what = f"`{path}`, which decides" if path else f"{len(paths):,} files that decide"
    return Finding(
        id=handle("rules", "policy", path),
        check="rules",
        category="weakened_check",
        level="revise",
        path=path,
        line=None,
        symbol=None,
        message=f"This changes {what} how pull requests are judged.",
        fix="Have a maintainer read the edit and comment `/soma ratify`.",
        reproduce=f"git diff {job.change.base_commit[:12]} -- {shlex.quote(path) if path else '.soma .github'}",
        detail=None if path else "\n".join(paths),
    )
