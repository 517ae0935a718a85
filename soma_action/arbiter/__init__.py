"""The Arbiter: a pure function from evidence, predictions and claims to a report. Their order plays no part."""

from collections.abc import Iterable, Iterator
from typing import get_args

import msgspec

from soma_action.model.analysts import Citation, Claim, Comparison, Prediction, Severity
from soma_action.model.evidence import Crash, Evidence, Outcome
from soma_action.model.findings import Category, Check, Finding, Level, Unmeasured, handle
from soma_action.model.report import Mutation, Report, Verdict

_VERDICTS: dict[Level, Verdict] = {"block": "BLOCK", "revise": "REVISE", "note": "PASS"}
_LEVELS = get_args(Level)
_CHECKS = get_args(Check)
_SEVERITIES = get_args(Severity)
_MOST_NAMES = 3

Key = tuple[Category, str]


def arbitrate(
    evidence: Evidence,
    predictions: Iterable[Prediction] = (),
    claims: Iterable[Claim] = (),
    *,
    base: str,
    head: str,
) -> Report:
    results = sorted(evidence.outcomes.items(), key=lambda pair: _CHECKS.index(pair[0]))
    outcomes = {check: result for check, result in results if isinstance(result, Outcome)}
    again = f"soma check --base {base[:12]}"
    found = [finding for outcome in outcomes.values() for finding in outcome.findings]
    unmeasured = sorted({item for outcome in outcomes.values() for item in outcome.unmeasured}, key=_unmeasured_order)
    valid_claims = [claim for claim in claims if _is_valid(claim, outcomes)]
    comparison, spec_findings = _compare(found, list(predictions), valid_claims, again)
    crashes = [_crash_finding(check, result, again) for check, result in results if isinstance(result, Crash)]
    mutants = [mutant for outcome in outcomes.values() for mutant in outcome.mutants]
    findings = _ranked([*found, *spec_findings, *crashes])
    if not any(finding.level == "block" for finding in findings):  # a broken build explains its own blind spots
        findings = _ranked([*findings, *unmeasured_findings(unmeasured, again)])
    return Report(
        verdict=_VERDICTS[findings[0].level] if findings else "PASS",
        reason=_reason(findings) or _all_clear(unmeasured, evidence),
        base=base,
        head=head,
        findings=tuple(findings),
        unmeasured=tuple(unmeasured),
        skipped=tuple(sorted(evidence.skipped, key=lambda skip: _CHECKS.index(skip.check))),
        tests=next((outcome.tests for outcome in outcomes.values() if outcome.tests), None),
        coverage=next((outcome.coverage for outcome in outcomes.values() if outcome.coverage), None),
        mutation=Mutation(mutants=tuple(sorted(mutants, key=lambda each: (each.path, each.line, each.symbol)))),
        comparison=tuple(sorted(comparison)),
    )


def with_findings(report: Report, findings: Iterable[Finding]) -> Report:
    """Return the report with these findings in place of its own, and the verdict that they give."""
    ranked = _ranked(list(findings))
    all_clear = report.reason if report.verdict == "PASS" else "Nothing is left to revise."
    verdict = _VERDICTS[ranked[0].level] if ranked else "PASS"
    return msgspec.structs.replace(report, verdict=verdict, reason=_reason(ranked) or all_clear, findings=tuple(ranked))


def _is_valid(claim: Claim, outcomes: dict[Check, Outcome]) -> bool:
    """A claim stands only if it cites something, and all that it cites exists."""

    def exists(citation: Citation) -> bool:
        if citation.kind == "test":
            return any(citation.name in each.passing_tests.get(claim.symbol, ()) for each in outcomes.values())
        if citation.kind == "mutant":
            mutants = (mutant for each in outcomes.values() for mutant in each.mutants)
            return any((one.id, one.symbol, one.status) == (citation.name, claim.symbol, "killed") for one in mutants)
        completed = (
            check for check, each in outcomes.items() if all(u.symbol != claim.symbol for u in each.unmeasured)
        )
        return any(citation.name == check for check in completed)

    return bool(claim.citations) and all(map(exists, claim.citations))


def _compare(
    found: list[Finding], predictions: list[Prediction], claims: list[Claim], again: str
) -> tuple[set[Comparison], list[Finding]]:
    proofs: dict[Key, Finding] = {}
    for finding in _ranked(found):
        if finding.symbol:
            proofs.setdefault((finding.category, finding.symbol), finding)
    rows = {
        Comparison(category=claim.category, symbol=claim.symbol, result="contradicted claim")
        for claim in claims
        if (claim.category, claim.symbol) in proofs
    }
    findings = []
    for prediction in predictions:
        category, symbol = key = prediction.category, prediction.symbol
        # A model may add findings, but its word cannot answer the built-in analyst.
        answers = (claim for claim in claims if claim.author == "built-in" or prediction.author == "model")
        if proof := proofs.get(key):
            rows.add(Comparison(category=category, symbol=symbol, result="confirmed risk"))
            findings.append(_confirmed_risk(prediction, proof))
        elif any((claim.category, claim.symbol) == key for claim in answers):
            rows.add(Comparison(category=category, symbol=symbol, result="answered"))
        else:
            rows.add(Comparison(category=category, symbol=symbol, result="gap"))
            findings.append(_gap(prediction, again))
    return rows, findings


def _confirmed_risk(prediction: Prediction, proof: Finding) -> Finding:
    """A model's choice of severity cannot by itself turn a verifier's note into a BLOCK."""
    blocks = prediction.severity == "critical" and (prediction.author == "built-in" or proof.level != "note")
    risk = f"a {prediction.severity} risk in `{prediction.symbol}`"
    return msgspec.structs.replace(
        proof,
        id=handle("spec", prediction.category, prediction.symbol),
        check="spec",
        level="block" if blocks else "revise",
        message=f"The {proof.check} check confirms {risk}: {prediction.reason}",
    )


def _gap(prediction: Prediction, again: str) -> Finding:
    return Finding(
        id=handle("spec", prediction.category, prediction.symbol),
        check="spec",
        category=prediction.category,
        level="revise" if _SEVERITIES.index(prediction.severity) <= _SEVERITIES.index("high") else "note",
        path=None,
        line=None,
        symbol=prediction.symbol,
        message=f"Nothing answers a {prediction.severity} risk in `{prediction.symbol}`: {prediction.reason}",
        fix="Add a test that would fail if this risk were real.",
        reproduce=again,
    )


def _crash_finding(check: Check, crash: Crash, again: str) -> Finding:
    return Finding(
        id=handle(check, "crash"),
        check=check,
        category="verifier_error",
        level="block",
        path=None,
        line=None,
        symbol=None,
        message=f"The {check} check crashed, so it vouches for nothing: {crash.error}",
        fix=f"This is a fault in Soma; please report it. Until it is mended, `--skip {check}` leaves the check out.",
        reproduce=again,
        detail=crash.traceback,
    )


def unmeasured_findings(unmeasured: Iterable[Unmeasured], again: str) -> Iterator[Finding]:
    """Ask for a revision once for each file and reason, where whole functions went unmeasured."""
    groups: dict[tuple[str | None, str], list[Unmeasured]] = {}
    for item in unmeasured:
        if item.whole_function:
            groups.setdefault((item.path, item.reason), []).append(item)
    for (path, reason), items in groups.items():
        first = items[0]
        names = list(dict.fromkeys(f"`{item.symbol}`" for item in items if item.symbol))
        more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
        what = ", ".join(names[:_MOST_NAMES]) or "the change"
        yield Finding(
            id=handle(first.check, "unmeasured", path, reason),
            check=first.check,
            category="missing_coverage",
            level="revise",
            path=path,
            line=first.line,
            symbol=first.symbol if len(names) == 1 else None,
            message=f"The {first.check} check could not measure {what}{more}: {reason}.",
            fix="Remove that cause and check again, or review this code by eye.",
            reproduce=again,
        )


def _ranked(findings: list[Finding]) -> list[Finding]:
    """Sort by severity. Of findings that are about the same thing, the most severe stands."""

    def order(finding: Finding) -> tuple[object, ...]:
        place = finding.path or "", finding.line or 0
        return _LEVELS.index(finding.level), _CHECKS.index(finding.check), place, repr(finding)

    unique: dict[object, Finding] = {}
    for finding in sorted(findings, key=order):
        unique.setdefault((finding.id, finding.check, finding.symbol, finding.path), finding)
    return list(unique.values())


def _unmeasured_order(item: Unmeasured) -> tuple[object, ...]:
    return _CHECKS.index(item.check), item.path or "", item.line or 0, repr(item)


def _reason(findings: list[Finding]) -> str | None:
    if findings and findings[0].level != "note":
        deciding = [finding for finding in findings if finding.level == findings[0].level]
        if len(deciding) == 1:
            return _first_sentence(deciding[0].message)
        checks = list(dict.fromkeys(finding.check for finding in deciding))
        by = f"{', '.join(checks[:-1])} and {checks[-1]} checks" if len(checks) > 1 else f"{checks[0]} check"
        what = "that are broken" if findings[0].level == "block" else "to revise"
        return f"The {by} found {len(deciding):,} things {what}."
    return None


def _all_clear(unmeasured: list[Unmeasured], evidence: Evidence) -> str:
    if evidence.skipped and not evidence.outcomes:
        return f"Nothing was checked: {min(skip.reason for skip in evidence.skipped)}."
    if evidence.skipped or unmeasured:
        return "Nothing to revise in what was measured."
    return "Every check ran and found nothing to revise."


def _first_sentence(message: str) -> str:
    """A full stop inside `code` ends nothing."""
    for end in range(len(message)):
        if message.startswith((". ", ": `"), end) and message.count("`", 0, end) % 2 == 0:
            return f"{message[:end]}."
    return message
