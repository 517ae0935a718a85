"""The Action's merge step: one verdict from the reports of a change's shards. It runs none of the project's code."""

from collections.abc import Mapping
from pathlib import Path

from soma_action.app.merge import read_report
from soma_action.app.verify_inputs import failing_verdicts, given, proposal_of, workspace_of
from soma_action.app.verify_outcome import announce, cleared_report_file
from soma_action.arbiter.shards import merge
from soma_action.github.runner import Runner
from soma_action.model.errors import UserError
from soma_action.model.report import Report
from soma_action.model.shards import MAX_SHARDS
from soma_action.report import terminal

_ONLY_SHARDS = "Download the shards' reports, and nothing else, into the folder that `reports` names."


def merge_shards(environ: Mapping[str, str], runner: Runner) -> int:
    """Return the step's exit status. Where there can be no verdict, raise, and leave no report."""
    report_file = cleared_report_file(environ)
    failing, head = failing_verdicts(environ), proposal_of(environ).head
    if not (name := given(environ, "reports")):
        raise UserError("The merge step needs the input `reports`.", _ONLY_SHARDS)
    folder = workspace_of(environ) / name
    files = sorted(file for file in folder.rglob("*.json") if file.is_file() and not file.is_symlink())
    if not files:
        raise UserError(f"There is no shard's report in {name}.", "The logs of the shards' jobs say why each stopped.")
    if len(files) > MAX_SHARDS:
        raise UserError(f"There are more than {MAX_SHARDS} reports in {name}.", _ONLY_SHARDS)
    report = runner.redactor.masked(merge([_read_shard(file, folder, head) for file in files]))
    with runner.quoting() as say:
        say(terminal.render(report, color=True))
    return announce(report, report_file, failing, environ, runner)


def _read_shard(file: Path, folder: Path, head: str) -> Report:
    """The project's code ran in the job that made this file, so it is read as a stranger's."""
    name = file.relative_to(folder)
    report = read_report(file, str(name))
    if not report.shard:
        raise UserError(f"{name} is not a shard's report.", "Give each verify step the input `shard`.")
    if report.head != head:
        raise UserError(f"{name} is about another commit.", _ONLY_SHARDS)
    return report
