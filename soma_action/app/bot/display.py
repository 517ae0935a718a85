"""Show where pull requests stand: the status first, since it is the gate, then the comment and the check run."""

from collections.abc import Sequence
from functools import partial

from soma_action.analysis.binding import digest
from soma_action.app.bot.context import Bot
from soma_action.app.bot.hearing import MARKER, answer
from soma_action.app.bot.judging import Judge
from soma_action.arbiter import with_findings
from soma_action.arbiter.standing import standing_of, worst
from soma_action.github import statuses
from soma_action.github.check_runs import add_check_run
from soma_action.github.pulls import Pull
from soma_action.model.ledger import Judged, Seen
from soma_action.model.report import Report
from soma_action.model.votes import Standing, State
from soma_action.report import markdown
from soma_action.report.annotations import annotations
from soma_action.report.standing import Overview, headline, overview

_STATES: dict[State, statuses.StatusState] = {
    "BLOCK": "failure",
    "no verdict": "error",
    "REVISE": "failure",
    "pending": "pending",
    "PASS": "success",
}
_MOST_ROUNDS = 30


class Display:
    def __init__(self, bot: Bot, judge: Judge) -> None:
        self._bot, self._judge = bot, judge
        self._login = statuses.ACTIONS_BOT
        self._written: dict[str, Standing] = {}

    def show(self, pulls: Sequence[Pull], heads: Sequence[str]) -> None:
        """GitHub has no conditional write. So whoever writes looks at the ledger afterwards, and corrects itself."""
        bot = self._bot
        for _ in range(_MOST_ROUNDS):
            shown = self._inputs(pulls, heads)
            self._statuses(pulls, heads)
            for pull in pulls:
                with bot.noting_failure():
                    self._comment(pull)
            if not bot.ledger.refresh() or self._inputs(pulls, heads) == shown:
                break
            for pull in pulls:
                bot.conversation(pull.number).forget()
        for pull in pulls:
            answer(bot, self._judge, pull, self._login)
        for pull, standing in ((pull, each) for pull in pulls for each in self._written.values()):
            if standing.pull == pull.number and standing.verdict and not standing.verdict.problem:
                with bot.noting_failure():
                    self._check_run(pull, standing, standing.verdict)

    def _inputs(self, pulls: Sequence[Pull], heads: Sequence[str]) -> dict[int, int]:
        numbers = {pull.number for pull in pulls}.union(*map(self._bot.sharing, self._heads(pulls, heads)))
        return {number: len(self._bot.ledger.docket(number).events) for number in numbers}

    def _heads(self, pulls: Sequence[Pull], heads: Sequence[str]) -> list[str]:
        states = (self._bot.ledger.docket(pull.number).state for pull in pulls)
        return list(dict.fromkeys([*(state.head for state in states if state), *heads]))

    def _standing(self, pull: int, verdict: Judged | None) -> Standing:
        docket = self._bot.ledger.docket(pull)
        branch = docket.state.branch if isinstance(docket.state, Seen) else verdict.branch if verdict else ""
        return standing_of(docket, verdict, self._bot.voters(branch), self._bot.api.now())

    def _statuses(self, pulls: Sequence[Pull], heads: Sequence[str]) -> None:
        bot = self._bot
        for head in self._heads(pulls, heads):
            if standings := [self._standing(each, bot.ledger.docket(each).current) for each in bot.sharing(head)]:
                self._status(head, worst(standings), is_shared=len(standings) > 1)
        for pull in pulls:
            if queued := bot.ledger.docket(pull.number).in_queue:
                self._status(queued.head, self._standing(pull.number, queued), is_shared=False)

    def _status(self, head: str, standing: Standing, *, is_shared: bool) -> None:
        text = f"#{standing.pull}: " * is_shared + headline(standing)
        bot = self._bot
        write = partial(
            statuses.set_status, bot.api, head, statuses.GATE, _STATES[standing.state], text, self._url(standing)
        )
        # After a change of token, a status under the old name may no longer satisfy the branch's rule.
        status, is_new = write(is_new=bot.is_by_hand)
        if status.creator and bot.ledger.signer not in (None, status.creator.login):
            status, is_new = write(is_new=True)
        self._login = status.creator.login if status.creator else self._login
        if is_new or self._bot.is_rerun or head in self._written:
            self._written[head] = standing
        print(f"{head[:7]}: {standing.state}")

    def _url(self, standing: Standing) -> str:
        verdict = standing.verdict
        page = f"actions/runs/{verdict.run}/attempts/{verdict.attempt}" if verdict else f"pull/{standing.pull}"
        return f"{self._bot.web_url}/{page}"

    def _comment(self, pull: Pull) -> None:
        docket, conversation = self._bot.ledger.docket(pull.number), self._bot.conversation(pull.number)
        if not isinstance(docket.state, Seen):
            return
        # While the next verdict is awaited, the last stays on show, and says that it is out of date.
        verdict = docket.current or next(reversed(docket.own_verdicts), None)
        standing = self._standing(pull.number, verdict)
        view = overview(standing, is_current=bool(docket.current))
        stamp = f"<!-- {digest(repr((verdict and verdict.order, view)))[:16]} -->"
        ours = conversation.ours(MARKER, self._login)
        if [stamp in (each.body or "") for each in ours] == [True]:
            return
        is_ours = bool(verdict and verdict.job == self._bot.job)
        # For a run that left no report, the status says enough.
        has_findings = len(standing.tallies) > bool(verdict and verdict.problem)
        if ours or standing.vetoes or (docket.current and (has_findings or is_ours)):
            report = self._report(pull, standing)
            if ours or standing.vetoes or has_findings or report.unmeasured:
                text = f"{stamp}\n{self._text(report, standing, view)}"
                conversation.put(MARKER, text, self._login, is_contested=not is_ours)

    def _check_run(self, pull: Pull, standing: Standing, verdict: Judged) -> None:
        report = self._report(pull, standing)
        summary = self._text(report, standing, overview(standing, is_current=True))
        about = {"title": headline(standing), "summary": summary, "url": self._url(standing)}
        add_check_run(self._bot.api, verdict.head, standing.state, marks=annotations(report), **about)

    def _report(self, pull: Pull, standing: Standing) -> Report:
        """Return the verdict's report, without the findings that votes have cleared."""
        if not standing.verdict:
            return Report(verdict="PASS", reason="", base=pull.base.sha, head=pull.head.sha)
        case = self._judge.case_of(pull, standing.verdict)
        cleared = {case.findings[each.item] for each in standing.cleared}
        return with_findings(case.report, (each for each in case.report.findings if each not in cleared))

    def _text(self, report: Report, standing: Standing, view: Overview) -> str:
        files_url = f"{self._bot.web_url}/blob/{report.head}"
        return markdown.render(report, files_url=files_url, run_url=self._url(standing), overview=view)
