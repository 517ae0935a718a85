"""The check run, which puts findings on the diff. It is for display: GitHub can file it under any workflow."""

from typing import Any

from msgspec import Struct

from soma_action.github.client import Api
from soma_action.model.findings import Level
from soma_action.model.votes import State
from soma_action.report.annotations import Annotation

NAME = "Soma findings"
MAX_REQUESTS = 20
"""Annotations go last and get what is left of this many, since all of a repository's workflows share 1,000 an hour."""
_PER_REQUEST = 50
_CONCLUSIONS: dict[State, str] = {"PASS": "success", "REVISE": "action_required", "pending": "neutral"}
_LEVELS: dict[Level, str] = {"block": "failure", "revise": "warning", "note": "notice"}
_NEED = "add the check run", "checks: write"


class _CheckRun(Struct):
    id: int


def add_check_run(
    api: Api, head: str, state: State, *, title: str, summary: str, marks: list[Annotation], url: str
) -> None:
    """Add a finished check run. Each request appends, so a failed one is not repeated."""

    def output(start: int) -> dict[str, Any]:
        return {
            "title": title,
            "summary": summary,
            "annotations": [*map(_as_json, marks[start : start + _PER_REQUEST])],
        }

    about = {"name": NAME, "head_sha": head, "details_url": url, "conclusion": _CONCLUSIONS.get(state, "failure")}
    made = api.send("POST", "check-runs", about | {"output": output(0)}, _CheckRun, _NEED)
    for start in range(_PER_REQUEST, len(marks), _PER_REQUEST)[: max(MAX_REQUESTS - api.requests, 0)]:
        api.request("PATCH", f"check-runs/{made.id}", _NEED, body={"output": output(start)})


def _as_json(mark: Annotation) -> dict[str, str | int]:
    return {
        "path": mark.path,
        "start_line": mark.line,
        "end_line": mark.line,
        "annotation_level": _LEVELS[mark.level],
        "title": mark.title,
        "message": mark.message,
    }
