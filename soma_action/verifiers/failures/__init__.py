"""The tests check: does the change break the suite, or was it broken already?"""

from collections import Counter
from dataclasses import replace

from soma_action.model.evidence import Outcome, SuiteTotals
from soma_action.model.findings import Unmeasured
from soma_action.system.environment.extensions import untested
from soma_action.verifiers.failures.findings import findings_of, startup_finding
from soma_action.verifiers.failures.novelty import names_an_empty_submodule
from soma_action.verifiers.failures.syntax import syntax_findings
from soma_action.verifiers.failures.triage import Cause, blame_startup, triage
from soma_action.verifiers.job import Job

_UNMEASURED: dict[Cause, str] = {
    "environment": "a new test here fails for the same outside cause as old ones do",
    "misplaced": "a test here fails only in the work tree, where the base cannot be run to compare",
    "script": "pytest cannot import this file, which seems to be a script and not a test",
}


def prepare(job: Job) -> None:
    syntax_findings(job)


def verify(job: Job) -> Outcome:
    """Without a suite, as under `--skip tests`, this still compiles the changed files: that runs nothing."""
    syntax = syntax_findings(job)
    if not job.suite:
        return Outcome(findings=syntax)
    baseline = job.suite.baseline
    if not baseline.collected:
        if syntax:
            return Outcome(findings=syntax)
        blame_startup(job.suite)
        return Outcome(findings=(startup_finding(job, baseline),))

    broken_files = {finding.path for finding in syntax}
    problems = [problem for problem in triage(job.suite, job.change) if problem.failure.path not in broken_files]
    problems = [
        replace(each, cause="unfetched")
        if each.cause == "new" and names_an_empty_submodule(job.root, job.change.head, each.path)
        else each
        for each in problems
    ]
    unmeasured = [
        Unmeasured(check="tests", path=path, reason=reason)
        for cause, reason in _UNMEASURED.items()
        for path in sorted({problem.path for problem in problems if problem.cause == cause})
    ]
    if unreported := len(baseline.names) - len(baseline.results):
        reason = f"{unreported:,} of the tests never ran, because the process kept ending early"
        unmeasured.append(Unmeasured(check="tests", path=None, reason=reason, whole_function=True))
    for path, reason in untested(job.root, job.python, job.change) if job.python else ():
        unmeasured.append(Unmeasured(check="tests", path=path, reason=reason, whole_function=True))
    outcomes = Counter(result.outcome for result in baseline.results.values())
    return Outcome(
        findings=(*syntax, *findings_of(job, problems)),
        unmeasured=tuple(unmeasured),
        tests=SuiteTotals(
            passed=outcomes["passed"], failed=outcomes["failed"], skipped=outcomes["skipped"] + outcomes["xfailed"]
        ),
    )
