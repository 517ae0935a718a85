"""Put judged mutants into words: one finding for a weakly tested function, else a note for a line."""

from soma_action.analysis.mutants.edits import small_diff
from soma_action.analysis.mutants.generate import EMPTIED, Candidate
from soma_action.analysis.subjects import Logic
from soma_action.model.evidence import Mutant
from soma_action.model.findings import Finding, Level, Unmeasured, handle
from soma_action.report.wording import count
from soma_action.verifiers.job import Job
from soma_action.verifiers.mutation.campaign import NOT_NEEDED
from soma_action.verifiers.mutation.score import caught_and_counted, is_weak

_MOST_DIFFS = 5
_MOST_NAMES = 2


def finding_ids(mutant: Candidate) -> tuple[str, str]:
    """Return the ids of the findings that could show a mutant: its function's, and its own note's."""
    about = "mutation", mutant.source.path, mutant.logic.symbol
    return handle(*about), handle(*about, mutant.id)


def findings_of(job: Job, logic: Logic, mutants: dict[Candidate, Mutant]) -> list[Finding]:
    first_on_line: dict[int, Candidate] = {}
    for candidate, mutant in mutants.items():
        if mutant.status == "survived":
            first_on_line.setdefault(0 if candidate.operator == EMPTIED else candidate.line, candidate)
    caught, counted = caught_and_counted(mutant.status for mutant in mutants.values())
    threshold = job.settings.mutation_threshold

    def finding(level: Level, claim: str, shown: list[Candidate], fix: str) -> Finding:
        lead = mutants[shown[0]]
        diffs = [small_diff(each.source, each.edit) for each in shown[:_MOST_DIFFS]]
        if len(shown) > 1:
            diffs = [f"@@ line {each.line}, mutant {each.id}\n{diff}" for each, diff in zip(shown, diffs, strict=False)]
        return Finding(
            id=finding_ids(shown[0])[level == "note"],
            check="mutation",
            category="tautological_test",
            level=level,
            path=logic.subject.path,
            line=lead.line,
            symbol=logic.symbol,
            message=f"{claim} {_ran_by(lead)}",
            fix=fix,
            reproduce=job.command("replay", lead.id),
            detail="\n".join(diffs),
        )

    survivors = list(first_on_line.values())
    if 0 in first_on_line:
        claim = f"The tests still pass when the body of `{logic.symbol}` is emptied."
        return [finding("revise", claim, survivors[:1], "Assert on what it returns or changes.")]
    if logic.is_function and is_weak(caught, counted, threshold):
        share = f"{caught * 100 // counted}%, and {threshold:g}% is needed"
        claim = f"The tests notice {caught} of {counted} deliberate faults in `{logic.symbol}` ({share})."
        return [finding("revise", claim, survivors, "Assert exact results, so that a test fails with each edit shown.")]
    claim = f"The tests still pass with this edit to `{logic.symbol}`."
    return [
        finding("note", claim, [each], "If the edit changes behaviour, add a test that fails with it.")
        for each in survivors
    ]


def unmeasured_of(logic: Logic, mutants: list[Mutant]) -> list[Unmeasured]:
    left = [mutant for mutant in mutants if mutant.status == "skipped" and mutant.reason != NOT_NEEDED]
    if not left:
        return []
    is_whole = not any(mutant.status in ("killed", "timeout", "survived", "crashed") for mutant in mutants)
    reason = left[0].reason or ""
    return [
        Unmeasured(
            check="mutation",
            path=logic.subject.path,
            line=left[0].line,
            symbol=logic.symbol,
            reason=reason if is_whole else f"{reason} ({len(left)} of {count(mutants, 'mutant')})",
            whole_function=is_whole and logic.is_function,
        )
    ]


def unproven(finding: Finding, reason: str) -> Unmeasured:
    return Unmeasured(
        check="mutation",
        path=finding.path,
        line=finding.line,
        symbol=finding.symbol,
        reason=reason,
        whole_function=finding.level == "revise",
    )


def _ran_by(mutant: Mutant) -> str:
    if not mutant.tests:
        return "It runs at import, and the whole suite passes."
    names = [f"`{name.partition('::')[2] or name}`" for name in mutant.tests[:_MOST_NAMES]]
    others = range(len(names), mutant.test_count)
    return (
        f"Run by {', '.join(names)} and {count(others, 'other test')}." if others else f"Run by {' and '.join(names)}."
    )
