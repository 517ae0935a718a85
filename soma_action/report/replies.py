"""The bot's answers to commands, as Markdown."""

from collections.abc import Sequence

from soma_action.model.findings import Finding, Level
from soma_action.model.ledger import Judged, Restoration, Veto, Vote
from soma_action.model.report import Report
from soma_action.model.votes import Standing, Tally
from soma_action.report import markdown
from soma_action.report.markup import prose
from soma_action.report.standing import clearance, headline, names, needs, remarks, way_out
from soma_action.report.templates import templates_folder

_LEVELS: dict[Level, str] = {
    "block": "The {check} check takes this as proof that something is broken, and one such finding makes a BLOCK.",
    "revise": "The {check} check has evidence that calls for a change, which makes a REVISE unless something blocks.",
    "note": "This is a note of the {check} check, and plays no part in the verdict.",
}


def joined(parts: Sequence[str]) -> str:
    kept: list[str] = []
    room = markdown.DEFAULT_LIMIT
    for part in dict.fromkeys(parts):
        if (room := room - len(part.encode()) - 2) < 0:
            return "\n\n".join([*kept, "The rest does not fit. Ask for it in another comment."])
        kept.append(part)
    return "\n\n".join(kept)


def refusal(login: str, reason: str) -> str:
    return prose(f"Refused, `{login}`: {reason[0].lower()}{reason[1:]}")


def help_text() -> str:
    return (templates_folder() / "help.md").read_text("utf-8")


def status(standing: Standing) -> str:
    lines = [*remarks(standing), *needs(standing)]
    return "\n".join([f"**{prose(headline(standing))}**", "", *(f"- {prose(line)}" for line in lines)])


def explanation(finding: Finding, tally: Tally, standing: Standing, report: Report) -> str:
    reasoning = [_LEVELS[finding.level].format(check=finding.check)]
    rows = (row for row in report.comparison if (row.category, row.symbol) == (finding.category, finding.symbol))
    reasoning += [f"Against what was predicted and claimed, it is: {row.result}." for row in rows][:2]
    if tally.result:
        reasoning.append(f"It has been {clearance(tally)}")
    elif finding.level != "note":
        reasoning.append(f"To clear it, mend it or else {way_out(tally, standing)}")
    return markdown.render_finding(finding, [f"Found at `{report.head[:7]}`.", *reasoning])


def on_vote(vote: Vote, seen: Judged | None, current: Judged | None) -> list[str]:
    """Warn a voter whom a push has overtaken."""
    to_do = {item.digest for item in current.items if item.level != "note"} if current else set()
    if vote.choice == "confirm":
        return []
    if current and (current == seen or to_do.issubset(vote.digests)):
        return []
    overtaken = f"`{vote.by}`, your vote is on `{vote.head[:7]}`, and the pull request has changed since."
    return [prose(f"{overtaken} It counts where the code is the same. Anything else needs a new vote.")]


def on_withdrawal(left: Sequence[Veto]) -> list[str]:
    if not left:
        return []
    return [prose(f"Still vetoed by {names([veto.by for veto in left])}. An admin can `/soma withdraw @LOGIN`.")]


def on_restoration(restoration: Restoration) -> str:
    how = "an admin's override" if restoration.override else "vote"
    lost = f"{restoration.lost:,} events could not be recovered" if restoration.lost else "nothing was lost"
    return prose(f"`{restoration.by}` has restored the ledger by {how}, and {lost}.")


def on_damage(login: str, problem: str, missing: int) -> str:
    way = f"`/soma restore reason` from {missing} more of the voters, or an admin's `/soma override reason`"
    return prose(f"On hold, `{login}`. {problem} It takes {way}.")
