"""What the verify and merge steps leave: the report file, annotations, a summary, outputs and an exit status."""

from collections.abc import Mapping

from soma_action.app.verify_inputs import given, workspace_of
from soma_action.github.runner import SUMMARY_LIMIT, Runner
from soma_action.model.report import Report, Verdict
from soma_action.report import json_format, markdown
from soma_action.report.annotations import annotations
from soma_action.system.workspace import ReportFile


def cleared_report_file(environ: Mapping[str, str]) -> ReportFile:
    """Call this first, so that a step that gives up leaves nothing for the upload to find."""
    report_file = ReportFile(workspace_of(environ), given(environ, "report") or "soma-report.json")
    report_file.clear()
    return report_file


def announce(
    report: Report, report_file: ReportFile, failing: tuple[Verdict, ...], environ: Mapping[str, str], runner: Runner
) -> int:
    report_file.write(json_format.dumps(report))
    runner.output("report", report_file.name)
    if report.shard:  # its verdict is not the change's, and the merge step shows each finding once
        return 0
    for mark in annotations(report):
        runner.annotate(mark)
    runner.summarise(markdown.render(report, limit=SUMMARY_LIMIT, files_url=_files_url(environ, report)))
    runner.output("verdict", report.verdict)
    return int(report.verdict in failing)


def _files_url(environ: Mapping[str, str], report: Report) -> str:
    server, repository = environ.get("GITHUB_SERVER_URL"), environ.get("GITHUB_REPOSITORY")
    return f"{server}/{repository}/blob/{report.head}" if server and repository else ""
