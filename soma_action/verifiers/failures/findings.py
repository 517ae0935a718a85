"""Put failures into words: one finding for each cause in each test file."""

from soma_action.model.findings import Finding, Level, handle
from soma_action.probe.names import family
from soma_action.report.wording import count
from soma_action.system.suite.records import DIED, HUNG, Failure, Record
from soma_action.verifiers.failures.triage import Cause, Problem
from soma_action.verifiers.job import Job

_DETAIL_LINES = 20
_MOST_FILES_FOR_A_FAULT = 3
_MEND = "Mend the code, or the test if the new behaviour is intended."
_STEADY = "Remove its dependence on time, order, chance or leftover state."
_WORDING: dict[Cause, tuple[Level, str, str]] = {
    "broken": ("block", "{name} {passed} on the base and {fails} now", _MEND),
    "new": ("block", "{name} is new and {fails}", "Mend the code or the test."),
    "changed": ("revise", "{name} already failed on the base ({before}), but {fails} in another way now", _MEND),
    "unproven": ("revise", "{name} {fails}, and could not be run on the base to compare", _MEND),
    "upgraded": (
        "revise",
        "{name} {fails} with this change's dependencies, on the base's code too, so they may be the cause",
        "Run it on the base with the old versions. If it passes there, adapt the code or keep the old version.",
    ),
    "dormant": ("revise", "{name} is on the base too, where pytest does not collect it, and {fails}", _MEND),
    "echo": (
        "revise",
        "{name} is new and {fails}, but shows the `{before}` that old tests raise on the base, which may be the cause",
        "Mend that error, or run the test where the old ones pass.",
    ),
    "unfetched": (
        "revise",
        "{name} is new and {fails}, but its file names a submodule that is not checked out",
        "Run `git submodule update --init`; in a workflow, give the checkout step `submodules: true`.",
    ),
    "slow": ("revise", "{name} {fails}", "Find what it waits for, or raise `test_timeout` if it is only slow."),
    "flaky-new": ("revise", "{name} is new and flaky: it failed, then passed on the same code", _STEADY),
    "flaky-old": ("note", "{name} is flaky: it failed, then passed on the same code", _STEADY),
    "misplaced": (
        "note",
        "{name} {fails} in the work tree, and passes on the same code in a scratch folder",
        "Make it independent of where the project lies.",
    ),
    "script": (
        "note",
        "{name} is named like a test file but holds no test, in a project where pytest finds none, and {fails}",
        "If it is a script, rename it or have pytest ignore it.",
    ),
    "old": ("note", "{name} {fails} in the same way on the base", "Mend it in a change of its own."),
}


def findings_of(job: Job, problems: list[Problem]) -> list[Finding]:
    groups: dict[tuple[str, Cause], list[Problem]] = {}
    for problem in problems:
        if problem.cause in _WORDING:
            groups.setdefault((problem.path, problem.cause), []).append(problem)
    # One fault in the code can fail every file. The first few show it.
    by_fault: dict[object, list[list[Problem]]] = {}
    for key, group in groups.items():
        failure = group[0].failure
        is_in_code = failure.path and failure.path != key[0]
        by_fault.setdefault((key[1], failure.kind, failure.path, failure.line) if is_in_code else key, []).append(group)
    return [
        _finding(job, group, alike[_MOST_FILES_FOR_A_FAULT:] if group is alike[0] else [])
        for alike in by_fault.values()
        for group in alike[:_MOST_FILES_FOR_A_FAULT]
    ]


def startup_finding(job: Job, baseline: Record) -> Finding:
    return Finding(
        id=handle("tests", "startup"),
        check="tests",
        category="regression",
        level="block",
        path=_culprit(job, baseline.output),
        line=None,
        symbol=None,
        message="pytest does not get as far as the first test, though it does on the base.",
        fix="Mend the configuration, `conftest.py` or import that it reports.",
        reproduce=job.pytest_command("--collect-only"),
        detail=_tail(job, baseline.output),
    )


def _finding(job: Job, group: list[Problem], unlisted: list[list[Problem]]) -> Finding:
    first = group[0]
    level, template, fix = _WORDING[first.cause]
    words = (
        {"passed": "was collected", "fails": "cannot be collected"}
        if first.is_file
        else {"passed": "passed", "fails": "fails"}
    )
    name = first.name.partition("::")[2] or first.name
    message = template.format(name=f"`{name}`", before=first.before and first.before.kind, **words)
    message += f": {_summary(first.failure)}." if not first.cause.startswith("flaky") else "."
    if len(group) > 1:
        message += f" The same goes for {len(group) - 1:,} more in this file."
    if unlisted:
        message += (
            f" Tests in {count(unlisted, 'file')} not listed here fail at the same line of `{first.failure.path}`."
        )
    return Finding(
        id=handle("tests", first.path, first.cause, family(first.name)),
        check="tests",
        category="regression",
        level=level,
        path=first.path,
        line=first.line,
        symbol=None,
        message=message,
        fix=fix,
        reproduce=job.pytest_command(first.name),
        detail=None if level == "note" else _tail(job, first.failure.text),
    )


def _summary(failure: Failure) -> str:
    if failure.kind in (DIED, HUNG):
        return f"{failure.kind}, so the tests after it do not report"
    return f"`{failure.kind}: {failure.message.replace('`', chr(39))}`" if failure.message else f"`{failure.kind}`"


def _culprit(job: Job, output: str) -> str | None:
    """Return the changed file that pytest's output names last."""
    named = [file.head for file in job.change.files if file.head and file.head in output]
    return max(named, key=output.rfind, default=None)


def _tail(job: Job, text: str) -> str | None:
    return "\n".join(text.replace(f"{job.root}/", "").strip().split("\n")[-_DETAIL_LINES:]) or None
