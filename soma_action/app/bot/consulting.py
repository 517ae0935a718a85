"""Ask the configured model, as each of the two analysts. The ledger is its cache and its meter."""

import secrets
from datetime import timedelta
from functools import partial
from typing import Any

from msgspec import structs

from soma_action.analysis.change import Change
from soma_action.analysts import code
from soma_action.analysts.exchange import Role, read_claims, read_predictions
from soma_action.analysts.models.budget import fitted
from soma_action.analysts.models.calling import ask, input_digest
from soma_action.analysts.models.failures import ModelFailure
from soma_action.analysts.models.keeping import kept_claims, kept_predictions, recalled_claims
from soma_action.analysts.models.setup import Setup, setup_from
from soma_action.analysts.views import code_view, spec_view
from soma_action.app.bot.context import Bot
from soma_action.app.check import skips_of
from soma_action.app.verify_inputs import given
from soma_action.arbiter import reconsider, with_findings
from soma_action.model.errors import UserError
from soma_action.model.findings import Finding, handle
from soma_action.model.ledger import Answer, Call, Consultation, Event, Seen
from soma_action.model.report import Report
from soma_action.report.text import one_line

_DAY = timedelta(hours=24)


def consult(bot: Bot, pull: int, change: Change, plan: str, report: Report, *, may_call: bool) -> Report:
    """Without `may_call`, only the ledger counts: the inputs and the linked issues may have changed since."""
    if not may_call:
        consultation = _recorded(bot, pull, report)
    elif _is_wanted(bot, pull, change, report):
        consultation = _Interview(bot, pull, change, plan, report).hold()
    else:
        consultation = None
    if not consultation:
        return report
    if consultation.problem:
        return with_findings(report, [*report.findings, _failure(consultation)])
    known, view = _answers(bot), code_view(change, report)
    answers = [known[each] for each in consultation.inputs if each in known]
    claims = recalled_claims((claim for each in answers for claim in each.claims), view)
    return reconsider(report, [risk for each in answers for risk in each.predictions], [*claims, *code.claims(view)])


class _Interview:
    def __init__(self, bot: Bot, pull: int, change: Change, plan: str, report: Report) -> None:
        self._bot, self._pull, self._change, self._plan = bot, pull, change, plan
        self._spec, self._code = spec_view(change, plan), code_view(change, report)
        self._mask = bot.runner.redactor.text

    def hold(self) -> Consultation:
        bot, change = self._bot, self._change
        outcome: dict[str, Any]
        try:
            outcome = {"inputs": self._ask_both()}
        except ModelFailure as failure:
            said = f" It said: {one_line(self._mask(failure.said[:5000]))}" * bool(failure.said)
            bot.runner.warning(f"The model gave no analysis. {failure.problem} {failure.remedy}{said}")
            outcome = {"problem": failure.problem, "remedy": failure.remedy}
        held = Consultation(head=change.head_commit, base=change.base_commit, **outcome, **self._stamp())
        bot.ledger.record(lambda: [] if held in bot.ledger.docket(self._pull).events else [held])
        return held

    def _ask_both(self) -> tuple[str, ...]:
        try:
            setup = setup_from(partial(given, self._bot.environ))
        except UserError as error:
            raise ModelFailure(error.problem, error.remedy) from None
        texts: dict[Role, str] = {"spec": fitted(self._spec, self._mask), "code": fitted(self._code, self._mask)}
        inputs = {role: input_digest(setup, role, text) for role, text in texts.items()}
        for role, key in inputs.items():
            call = Call(role=role, input=key, id=secrets.token_hex(6), **self._stamp())
            self._bot.ledger.record(partial(self._reservation, call, setup, {*inputs.values()}))
            if key not in _answers(self._bot):
                answer = self._read(call, ask(setup, role, texts[role]))
                self._bot.ledger.record(partial(self._unless_answered, answer))
        return tuple(inputs.values())

    def _reservation(self, call: Call, setup: Setup, inputs: set[str]) -> list[Event]:
        """The ledger asks this again whenever another job has written first, so no two jobs take the last call."""
        calls = [each for each in self._bot.ledger.chain.events if isinstance(each, Call)]
        unanswered = inputs - _answers(self._bot).keys()
        if call in calls or call.input not in unanswered:
            return []
        # One analyst's answer is of no use without the other's, so there must be room for both.
        if sum(each.pull == call.pull for each in calls) + len(unanswered) > setup.calls_per_pull:
            problem = f"This pull request has reached its cap of {setup.calls_per_pull:,} calls."
            raise ModelFailure(problem, "Raise `model-calls-per-pull`.")
        if sum(each.at > call.at - _DAY for each in calls) + len(unanswered) > setup.calls_per_day:
            problem = f"The repository has reached its cap of {setup.calls_per_day:,} calls in 24 hours."
            raise ModelFailure(problem, "Wait, or raise `model-calls-per-day`.")
        return [call]

    def _read(self, call: Call, reply: bytes) -> Answer:
        answer = Answer(role=call.role, input=call.input, **self._stamp())
        try:
            if call.role == "code":
                return structs.replace(answer, claims=kept_claims(read_claims(reply), self._code))
            predictions = read_predictions(reply, self._spec)
        except UserError as error:
            raise ModelFailure(error.problem, "Use a model and a server that keep to a JSON schema.") from None
        return structs.replace(answer, predictions=kept_predictions(predictions, self._change, self._plan, self._mask))

    def _unless_answered(self, answer: Answer) -> list[Event]:
        return [] if answer.input in _answers(self._bot) else [answer]

    def _stamp(self) -> dict[str, Any]:
        return {"pull": self._pull, "at": self._bot.api.now(), "job": self._bot.job}


def _is_wanted(bot: Bot, pull: int, change: Change, report: Report) -> bool:
    if not given(bot.environ, "model"):
        if given(bot.environ, "model-key") or given(bot.environ, "model-url"):
            bot.runner.warning("No model is asked, because the input `model` is empty.")
        return False
    # No vote clears a failing test. Any other BLOCK can be cleared, and must not then hide what a model would add.
    if any(f.check == "tests" and f.level == "block" and f.category != "verifier_error" for f in report.findings):
        return False
    state = bot.ledger.docket(pull).state
    by_base = skips_of(change, bot.policy(state.branch)[0]) if isinstance(state, Seen) else {}
    return "spec" not in {*by_base, *(skip.check for skip in report.skipped)}


def _recorded(bot: Bot, pull: int, report: Report) -> Consultation | None:
    """Return the consultation of the job that gave the latest verdict on these commits and this description."""
    docket, commits = bot.ledger.docket(pull), (report.base, report.head)
    jobs = [each.job for each in docket.verdicts if (each.base, each.head, each.plan) == (*commits, report.plan)]
    held = (each for each in reversed(docket.events) if isinstance(each, Consultation))
    return next((each for each in held if (each.base, each.head) == commits and each.job in jobs[-1:]), None)


def _answers(bot: Bot) -> dict[str, Answer]:
    return {each.input: each for each in bot.ledger.chain.events if isinstance(each, Answer)}


def _failure(consultation: Consultation) -> Finding:
    return Finding(
        id=handle("spec", "model"),
        check="spec",
        category="verifier_error",
        level="revise",
        path=None,
        line=None,
        symbol=None,
        message=f"The configured model gave no analysis of this change. {consultation.problem}",
        fix=f"{consultation.remedy} Then re-run the verify workflow.",
        reproduce=f"soma ledger show --pull {consultation.pull}",
    )
