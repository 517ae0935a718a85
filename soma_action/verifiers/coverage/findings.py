"""Put gaps into words: one finding for a function, or for all of a file's that no test runs if they are many."""

from soma_action.analysis.subjects import Subject
from soma_action.model.findings import Finding, Level, handle
from soma_action.report.wording import count
from soma_action.verifiers.coverage.tally import Tally
from soma_action.verifiers.job import Job

_MOST_GAPS_SHOWN = 8
_MOST_UNRUN_APART = 3


def gap_findings(job: Job, subject: Subject, tallies: list[Tally]) -> list[Finding]:
    head, threshold = job.change.head, job.settings.coverage_threshold
    lacking = [each for each in tallies if each.gaps]
    is_script = job.reach.is_untried_script(subject)
    unrun = [each for each in lacking if is_script or (not each.run and each.is_under(threshold))]
    findings = []
    if len(unrun) > (0 if is_script else _MOST_UNRUN_APART):
        lacking = [each for each in lacking if each not in unrun]
        whole = Tally(head.module_name(subject.path), False, gaps=sorted(gap for each in unrun for gap in each.gaps))
        names = ", ".join(f"`{each.symbol.removeprefix(f'{whole.symbol}.')}`" for each in unrun[:_MOST_UNRUN_APART])
        more = f" and {len(unrun) - _MOST_UNRUN_APART:,} more" if len(unrun) > _MOST_UNRUN_APART else ""
        message = f"No test runs the changed code in {names}{more}."
        findings.append(_finding(job, subject, whole, "note" if is_script else "revise", message, about="unrun"))
    return findings + [
        _finding(job, subject, each, "revise" if each.is_under(threshold) else "note", _message(each, threshold))
        for each in lacking
    ]


def elsewhere_findings(job: Job, subject: Subject) -> list[Finding]:
    reach = job.reach
    lines = [line for logic in subject.logic for line in logic.lines if reach.exemption(subject, line) == "elsewhere"]
    if not lines:
        return []
    finding = Finding(
        id=handle("coverage", subject.path, "elsewhere"),
        check="coverage",
        category="platform_incompatible",
        level="note",
        path=subject.path,
        line=min(lines),
        symbol=None,
        message=f"No test here can reach {count(lines, 'changed statement')} for another platform or environment.",
        fix="Make sure that another job runs this code.",
        reproduce=job.command_for("coverage"),
    )
    return [finding]


def _message(tally: Tally, threshold: float) -> str:
    what = f"`{tally.symbol}`" if tally.is_function else f"the body of `{tally.symbol}`"
    if not tally.run:
        return f"No test runs the changed code in {what}."
    share = f"{tally.run * 100 // tally.total}%" + (f", and {threshold:g}% is needed" * tally.is_under(threshold))
    return f"The tests run {tally.run} of the {tally.total} changed statements and branches in {what} ({share})."


def _finding(job: Job, subject: Subject, tally: Tally, level: Level, message: str, about: str = "") -> Finding:
    baseline = job.reach.baseline
    if not baseline.names:
        message += " pytest found no tests."
    elif baseline.uncollectable:
        message += f" {count(baseline.uncollectable, 'test file')} could not be collected."
    rows = [
        f"{line:>4}  {subject.source.lines[line - 1].strip()}" + (f"    <- {branch}" if branch else "")
        for line, branch in tally.gaps[:_MOST_GAPS_SHOWN]
    ]
    more = len(tally.gaps) - len(rows)
    return Finding(
        id=handle("coverage", subject.path, about or tally.symbol),
        check="coverage",
        category="missing_coverage",
        level=level,
        path=subject.path,
        line=tally.gaps[0][0],
        symbol=tally.symbol,
        message=message,
        fix="Add a test that reaches this code and checks what it does.",
        reproduce=job.command_for("coverage"),
        detail="\n".join([*rows, *([f"      and {more} more"] if more else [])]),
    )
