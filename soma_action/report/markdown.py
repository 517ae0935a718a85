"""The report as GitHub Markdown, for a comment, a check run or a job summary."""

from functools import cache
from typing import NamedTuple
from urllib.parse import quote

import jinja2

from soma_action.model.findings import Finding, Unmeasured
from soma_action.model.report import Report
from soma_action.report import markup, wording
from soma_action.report.standing import Overview
from soma_action.report.templates import templates_folder
from soma_action.report.text import is_repository_path

DEFAULT_LIMIT = 60_000
"""Bytes. GitHub takes 65,536 in a comment and one fewer in a check run's summary."""


class _Room(NamedTuple):
    """How much of each list is written."""

    shown: int
    """Findings to act on that are given in full, unfolded."""
    folded: int
    """Findings of each folded list that are given in full."""
    rows: int
    """Further items of each list, at one line each."""
    detail_lines: int


_ROOMS = (
    _Room(shown=5, folded=20, rows=100, detail_lines=24),
    _Room(shown=5, folded=10, rows=50, detail_lines=24),
    _Room(shown=5, folded=5, rows=20, detail_lines=12),
    _Room(shown=3, folded=0, rows=5, detail_lines=6),
    _Room(shown=1, folded=0, rows=0, detail_lines=3),
    _Room(shown=0, folded=0, rows=0, detail_lines=0),
)


def render(
    report: Report,
    *,
    limit: int = DEFAULT_LIMIT,
    files_url: str = "",
    run_url: str = "",
    overview: Overview | None = None,
) -> str:
    """Return at most `limit` bytes, saying what had to be left out.

    Places link to `files_url`, the address of the head's files, and the footer to `run_url`. Both must be trusted.
    """
    for room in _ROOMS:
        text = _template("report.md.j2").render(
            report=report, room=room, files_url=files_url, run_url=run_url, overview=overview, wording=wording
        )
        if len(text.encode()) <= limit:
            return text
    # Cutting the text itself could end a code span early and bring what it held to life.
    return f"Soma: {overview.state if overview else report.verdict}\n"[:limit]


def render_finding(finding: Finding, reasoning: list[str]) -> str:
    return _template("finding.md.j2").render(explained=finding, reasoning=reasoning)


def _place(item: Finding | Unmeasured, files_url: str) -> str:
    label = markup.code(wording.place(item), 300)
    if not (files_url and item.path and is_repository_path(item.path)):
        return label
    anchor = f"#L{item.line}" if item.line else ""
    return f"[{label}]({files_url}/{quote(item.path)}{anchor})"


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(templates_folder()),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(prose=markup.prose, code=markup.code, fenced=markup.fenced, place=_place)
    environment.tests.update(showing_a_diff=wording.shows_a_diff)
    return environment.get_template(name)
