"""The report for a terminal. A verdict on prose alone has about 100 ms in all, so this imports nothing heavy."""

from collections.abc import Callable, Iterator, Sequence

from soma_action.model.findings import Finding, Unmeasured
from soma_action.model.report import Report
from soma_action.report import wording
from soma_action.report.text import excerpt, one_line

Paint = Callable[[str, str], str]

_IN_FULL = 10
_IN_BRIEF = 40
_RISKS = 5
_SCREEN_LINES = 40
_STYLES = {
    "PASS": "1;30;42",
    "REVISE": "1;30;43",
    "BLOCK": "1;97;41",
    "block": "1;31",
    "revise": "1;33",
    "note": "36",
    "bold": "1",
    "faint": "2",
    "-": "31",
    "+": "32",
    "@": "2",
}


def render(report: Report, *, color: bool) -> str:
    def paint(style: str, text: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if color and text and style in _STYLES else text

    badge = paint(report.verdict, f" {report.verdict} ") if color else f"{report.verdict}:"
    verdict = f"{badge} {one_line(wording.lead(report))}"
    paragraphs = [
        [verdict],
        *_findings(wording.to_do(report), paint),
        *_findings(wording.notes(report), paint),
        _unmeasured(report.unmeasured, paint),
        _comparison(wording.comparison(report), paint),
        _totals(report, paint),
    ]
    text = "\n\n".join("\n".join(lines) for lines in paragraphs if lines) + "\n"
    has_scrolled_away = text.count("\n") > _SCREEN_LINES
    return f"{text}\n{verdict}\n" if has_scrolled_away else text


def _findings(findings: Sequence[Finding], paint: Paint) -> Iterator[list[str]]:
    for finding in findings[:_IN_FULL]:
        yield list(_in_full(finding, paint))
    rest = findings[_IN_FULL:]
    rows = [f"{_heading(finding, paint)}  {one_line(finding.message, 200)}" for finding in rest[:_IN_BRIEF]]
    yield rows + _left_out(rest[_IN_BRIEF:])


def _heading(finding: Finding, paint: Paint) -> str:
    level = paint(finding.level, finding.level)
    where = paint("bold", one_line(wording.place(finding)))
    return "  ".join(filter(None, [level, where, paint("faint", f"[{finding.check} {one_line(finding.id, 64)}]")]))


def _in_full(finding: Finding, paint: Paint) -> Iterator[str]:
    yield _heading(finding, paint)
    yield f"  {one_line(finding.message)}"
    if finding.detail:
        for line in excerpt(finding.detail):
            shown = paint(line[:1], line) if wording.shows_a_diff(finding) else line
            yield f"    {paint('faint', '|')} {shown}".rstrip()
    for label, text in (("Fix:", finding.fix), ("See:", finding.reproduce)):
        if text:
            yield f"  {paint('faint', label)} {one_line(text)}"


def _unmeasured(items: Sequence[Unmeasured], paint: Paint) -> list[str]:
    if not items:
        return []
    rows = [
        "  ".join(filter(None, [one_line(wording.place(item)), f"[{item.check}]", one_line(item.reason)]))
        for item in items[:_IN_BRIEF]
    ]
    return [paint("revise", "Not measured"), *(f"  {row}" for row in rows + _left_out(items[_IN_BRIEF:]))]


def _comparison(rows: list[str], paint: Paint) -> list[str]:
    more = [f"And {len(rows) - _RISKS:,} more. `--format json` lists them all."] * (len(rows) > _RISKS)
    return [paint("faint", "Risks"), *(f"  {one_line(row, 400)}" for row in rows[:_RISKS] + more)] if rows else []


def _left_out(items: Sequence[Finding | Unmeasured]) -> list[str]:
    return [f"{wording.left_out(items)} `--format json` lists them all."] if items else []


def _totals(report: Report, paint: Paint) -> list[str]:
    rows = list(wording.totals(report).items())
    rows += [("Skipped", f"{checks}: {one_line(reason)}") for reason, checks in wording.skipped(report).items()]
    return [f"{paint('faint', heading.ljust(9))} {text}" for heading, text in rows]
