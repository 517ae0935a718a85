"""The coverage check: do the tests run the changed statements, and take the changed branches every way?"""

import re
from dataclasses import dataclass, field

from soma_action.analysis.subjects import Logic, Subject
from soma_action.model.evidence import CoverageTotals, Outcome
from soma_action.model.findings import Finding, Level, Unmeasured, handle
from soma_action.probe.points import EXIT
from soma_action.report.wording import count
from soma_action.verifiers.job import Job
from soma_action.verifiers.reach import Reach

_MOST_GAPS_SHOWN = 8
# Python 3.9 compiles these away, so it reports neither them nor a branch to them.
_UNSEEN_BEFORE_3_10 = re.compile(r"\s*(continue|break|pass|while (True|1):)\s*(#.*)?\s*")


@dataclass
class _Tally:
    """One function, or all of a module's and its classes' bodies."""

    symbol: str
    is_function: bool
    run: int = 0
    total: int = 0
    gaps: list[tuple[int, str]] = field(default_factory=list)
    tests: set[int] = field(default_factory=set)


def verify(job: Job) -> Outcome:
    assert job.suite
    reach = job.reach
    findings: list[Finding] = []
    unmeasured: list[Unmeasured] = []
    measured: list[_Tally] = []
    for subject in job.suite.subjects:
        obstacle = reach.obstacle(subject)
        for tally in _tallies(job, subject):
            if obstacle and tally.gaps:
                whole = tally.run < tally.total * job.settings.coverage_threshold / 100
                place = {"path": subject.path, "line": tally.gaps[0][0], "symbol": tally.symbol}
                unmeasured.append(Unmeasured(check="coverage", reason=obstacle, whole_function=whole, **place))  # type: ignore[arg-type]
            else:
                measured.append(tally)
                findings += [_gap_finding(job, subject, tally)] if tally.gaps else []
        findings += _elsewhere_findings(job, subject)
    totals = CoverageTotals(run=sum(each.run for each in measured), total=sum(each.total for each in measured))
    return Outcome(
        findings=tuple(findings),
        unmeasured=tuple(unmeasured),
        coverage=totals if totals.total else None,
        passing_tests={each.symbol: frozenset(reach.baseline.names[test] for test in each.tests) for each in measured},
    )


def _tallies(job: Job, subject: Subject) -> list[_Tally]:
    tallies: dict[str, _Tally] = {}
    for logic in subject.logic:
        symbol = logic.symbol if logic.is_function else job.change.head.module_name(subject.path)
        _count(job.reach, logic, tallies.setdefault(symbol, _Tally(symbol, logic.is_function)))
    for tally in tallies.values():
        tally.gaps.sort()
    return list(tallies.values())


def _count(reach: Reach, logic: Logic, tally: _Tally) -> None:
    subject = logic.subject
    settled = reach.settled_conditions(logic)

    def counts(line: int) -> bool:
        is_old_python = (reach.baseline.target.version or (4,)) < (3, 10)
        is_unseen = is_old_python and _UNSEEN_BEFORE_3_10.fullmatch(subject.source.lines[line - 1])
        return not (is_unseen or subject.is_excluded(line) or reach.exemption(subject, line))

    for line in filter(counts, logic.lines):
        ends = [] if line in settled else [end for end in subject.branches.get(line, ()) if end == EXIT or counts(end)]
        ends = ends if len(ends) > 1 else []
        tally.total += 1 + len(ends)
        if not reach.ran(subject, line):
            tally.gaps.append((line, ""))
            continue
        missed = [end for end in ends if not reach.took(subject, line, end)]
        tally.run += 1 + len(ends) - len(missed)
        tally.tests.update(reach.passing_tests(subject, line))
        # A branch to a changed statement that never runs is the same gap as that statement.
        unexplained = [end for end in missed if end not in logic.lines or reach.ran(subject, end)]
        tally.gaps += [
            (line, "never exits from here" if end == EXIT else f"never goes to line {end}") for end in unexplained
        ]


def _gap_finding(job: Job, subject: Subject, tally: _Tally) -> Finding:
    threshold = job.settings.coverage_threshold
    level: Level = "revise" if tally.run * 100 < threshold * tally.total else "note"
    what = f"`{tally.symbol}`" if tally.is_function else f"the body of `{tally.symbol}`"
    if tally.run:
        share = f"{tally.run * 100 // tally.total}%" + (f", and {threshold:g}% is needed" if level == "revise" else "")
        message = f"The tests run {tally.run} of the {tally.total} changed statements and branches in {what} ({share})."
    else:
        message = f"No test runs the changed code in {what}."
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
        id=handle("coverage", subject.path, tally.symbol),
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


def _elsewhere_findings(job: Job, subject: Subject) -> list[Finding]:
    lines = [
        line for logic in subject.logic for line in logic.lines if job.reach.exemption(subject, line) == "elsewhere"
    ]
    if not lines or job.reach.obstacle(subject):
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
