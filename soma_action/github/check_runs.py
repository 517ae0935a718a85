"""The check run, which puts findings on the diff. It is for display: GitHub can file it under any workflow."""

from typing import Any

from github.Repository import Repository

from soma_action.github.client import asking
from soma_action.model.findings import Level
from soma_action.model.report import Report, Verdict
from soma_action.report.annotations import Annotation, annotations
from soma_action.report.text import one_line

NAME = "Soma findings"
MAX_ANNOTATIONS = 500
_PER_REQUEST = 50
_CONCLUSIONS: dict[Verdict, str] = {"PASS": "success", "REVISE": "action_required", "BLOCK": "failure"}
_LEVELS: dict[Level, str] = {"block": "failure", "revise": "warning", "note": "notice"}


def add_check_run(repository: Repository, report: Report, summary: str, url: str) -> None:
    """Add a finished check run to the report's head. Each request appends, so a failed one is not repeated."""
    marks = [_as_json(mark) for mark in annotations(report)[:MAX_ANNOTATIONS]]
    title = one_line(f"{report.verdict}: {report.reason}".replace("`", ""), 200)

    def output(start: int) -> dict[str, Any]:
        return {"title": title, "summary": summary, "annotations": marks[start : start + _PER_REQUEST]}

    with asking("add the check run", "checks: write"):
        check_run = repository.create_check_run(
            NAME, report.head, details_url=url, conclusion=_CONCLUSIONS[report.verdict], output=output(0)
        )
        for start in range(_PER_REQUEST, len(marks), _PER_REQUEST):
            check_run.edit(output=output(start))


def _as_json(mark: Annotation) -> dict[str, str | int]:
    return {
        "path": mark.path,
        "start_line": mark.line,
        "end_line": mark.line,
        "annotation_level": _LEVELS[mark.level],
        "title": mark.title,
        "message": mark.message,
    }
