"""The phrases and the order that every form of the report shares."""

from collections import Counter
from collections.abc import Sequence, Sized
from typing import TYPE_CHECKING, get_args

from soma_action.model.analysts import THE_CHANGE, Comparison
from soma_action.model.findings import Finding, Level, Unmeasured
from soma_action.model.report import Report

if TYPE_CHECKING:
    from soma_action.model.ledger import Item


def by_severity(report: Report) -> list[Finding]:
    return sorted(report.findings, key=lambda finding: get_args(Level).index(finding.level))


def lead(report: Report) -> str:
    """Return the reason, to stand above the findings, unless the first of them is about to repeat it."""
    first = to_do(report)[:1]
    if first and first[0].message.startswith(report.reason.removesuffix(".")):
        return f"The {first[0].check} check found something {'broken' if first[0].level == 'block' else 'to revise'}."
    return report.reason


def to_do(report: Report) -> list[Finding]:
    """Return the findings that keep the change from passing, most severe first."""
    return [finding for finding in by_severity(report) if finding.level != "note"]


def notes(report: Report) -> list[Finding]:
    return [finding for finding in report.findings if finding.level == "note"]


def place(item: Finding | Unmeasured | Item) -> str:
    """Return `path:line`, or as much of it as is known."""
    if item.path and item.line:
        return f"{item.path}:{item.line}"
    return item.path or getattr(item, "symbol", None) or ""


def shows_a_diff(finding: Finding) -> bool:
    return finding.check == "mutation" or finding.category == "boundary_violation"


def count(items: Sized, noun: str) -> str:
    return f"{len(items):,} {noun}{'' if len(items) == 1 else 's'}"


def checks_of(items: Sequence[Finding | Unmeasured | Item]) -> str:
    """Say which checks the items come from, as in `coverage` or `3 coverage, 1 mutation`."""
    checks: Counter[str] = Counter(item.check for item in items)
    return ", ".join(checks if len(checks) == 1 else _tally(dict(checks.most_common())))


def left_out(items: Sequence[Finding | Unmeasured]) -> str:
    return f"Not shown: {len(items):,} ({checks_of(items)})."


def skipped(report: Report) -> dict[str, str]:
    """Return, for each reason, the checks that were skipped for it."""
    reasons: dict[str, list[str]] = {}
    for check, reason in {skip.check: skip.reason for skip in report.skipped}.items():
        reasons.setdefault(reason, []).append(check)
    return {reason: ", ".join(checks) for reason, checks in reasons.items()}


def totals(report: Report) -> dict[str, str]:
    """Return what was measured, by heading."""
    said = {}
    if tests := report.tests:
        others = _tally({"failed": tests.failed, "skipped": tests.skipped})
        said["Tests"] = ", ".join([f"{tests.passed:,} passed", *others])
    if report.coverage and report.coverage.total:
        said["Coverage"] = _share(report.coverage.run, report.coverage.total, "changed statements and branches ran")
    if report.mutation.mutants:
        said["Mutants"] = _mutants(Counter(mutant.status for mutant in report.mutation.mutants))
    return said


def blind_spots(report: Report) -> str:
    """Say in a few words how much was skipped or not measured."""
    gaps = f"{count(report.unmeasured, 'place')} out of reach ({checks_of(report.unmeasured)})"
    skips = f"{count(report.skipped, 'check')} skipped"
    return " and ".join([*[gaps] * bool(report.unmeasured), *[skips] * bool(report.skipped)])


def by_file(findings: Sequence[Finding]) -> dict[str | None, list[Finding]]:
    groups: dict[str | None, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.path, []).append(finding)
    return groups


def subject(symbol: str) -> str:
    return symbol if symbol == THE_CHANGE else f"`{symbol}`"


def risk(row: Comparison) -> str:
    return f"{row.result.capitalize()}: {row.category.replace('_', ' ')} in {subject(row.symbol)}"


def risks(report: Report) -> list[Comparison]:
    """Return the Arbiter's rows. The grave ones come first, and those that were answered last."""
    grave = ("critical", "high")
    return sorted(report.comparison, key=lambda row: (row.result == "answered", not row.predicted.startswith(grave)))


def comparison(report: Report) -> list[str]:
    """Return a line for each risk: what was predicted, claimed and found."""
    return [
        f"{risk(row)}. Predicted{f' {row.predicted}' if row.predicted else ': nothing.'} "
        f"Claimed: {row.claimed or 'nothing'}. Found: {row.found or 'nothing'}."
        for row in risks(report)
    ]


def _mutants(statuses: Counter[str]) -> str:
    killed = statuses["killed"] + statuses["timeout"]
    judged = killed + statuses["survived"]
    rate = _share(killed, judged, "killed") if judged else "none judged"
    others = _tally({status: statuses[status] for status in ("crashed", "uncovered", "skipped")})
    return f"{rate}; not counted: {', '.join(others)}" if others else rate


def _share(part: int, whole: int, what: str) -> str:
    # Rounded down, so that 100% means all.
    return f"{part:,} of {whole:,} {what} ({100 * part // whole}%)"


def _tally(numbers: dict[str, int]) -> list[str]:
    return [f"{number:,} {name}" for name, number in numbers.items() if number]
