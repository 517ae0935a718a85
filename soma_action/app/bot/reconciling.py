"""Join a run's report, which may be forged, with what the bot finds in git for itself."""

from collections.abc import Iterator
from typing import get_args

from msgspec import structs

from soma_action.app.check import recheck
from soma_action.arbiter import unmeasured_findings, with_findings
from soma_action.arbiter.docket import Docket
from soma_action.model.findings import Finding, Level
from soma_action.model.report import Report
from soma_action.model.rules import LEVELS, Cell
from soma_action.rules.lifecycle import in_force
from soma_action.rules.record import VIOLATED
from soma_action.verifiers.job import Job
from soma_action.verifiers.rules.findings import reminder_id

_RANK = get_args(Level).index


def reconciled(report: Report, job: Job, cells: dict[str, Cell], docket: Docket) -> Report:
    own = recheck(job)
    theirs = [*(each for each in report.findings if not each.rule), *_of_commands(report, own, job, cells)]
    # A test run can show a finding to be worse than it looks from git, but the report cannot talk one down.
    ours = {(each.id, each.check): _RANK(each.level) for each in own.findings}
    theirs = [each for each in theirs if _RANK(each.level) < ours.get((each.id, each.check), len(get_args(Level)))]
    worse = {(each.id, each.check) for each in theirs}
    shown = {(item.id, item.rule) for each in docket.own_verdicts if each.head != own.head for item in each.items}
    reminded = shown & {
        (reminder_id(cell, gate), cell.id) for cell in cells.values() for gate in cell.gates if gate.mode == "remind"
    }
    findings = [*theirs, *(f for f in own.findings if (f.id, f.check) not in worse and (f.id, f.rule) not in reminded)]
    if not any(each.check == "tests" and each.level == "block" for each in findings):
        # A BLOCK keeps these out of a report, but a vote can clear that BLOCK.
        blind = [*report.unmeasured, *own.unmeasured]
        findings += unmeasured_findings(blind, f"soma check --base {own.base[:12]}")
    return structs.replace(
        with_findings(report, findings),
        rules=own.rules,
        silenced=own.silenced,
        completed=tuple(dict.fromkeys(report.completed)),
    )


def _of_commands(report: Report, own: Report, job: Job, cells: dict[str, Cell]) -> Iterator[Finding]:
    """Only a rule's command needs the report's word. What the rule weighs is for the bot to say."""
    for finding in report.findings:
        cell = cells.get(finding.rule or "") if finding.rule in own.rules else None
        if cell and cell.check and cell.check.run and finding.category == VIOLATED:
            yield structs.replace(finding, level=LEVELS[in_force(cell, job.record().of_rule(cell)) or "advisory"])
