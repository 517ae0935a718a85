"""What became of each of the plan's obligations: met, broken, or out of reach."""

from typing import NamedTuple

from soma_action.model.analysts import Citation, Claim, Prediction
from soma_action.model.evidence import Outcome
from soma_action.model.findings import Category, Finding, Unmeasured, handle
from soma_action.report.text import clip
from soma_action.verifiers.job import Job

NO_RUN = "no test was run"
NO_START = "pytest does not start with one side's tests on the other's code"


class Duty(NamedTuple):
    category: Category
    symbol: str
    words: str
    """The plan's own."""

    @property
    def quoted(self) -> str:
        words = clip(self.words.rstrip(".;"), 160)
        return f'The plan says "{words}{"`" * (words.count("`") % 2)}"'


class Account:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._predictions: list[Prediction] = []
        self._claims: list[Claim] = []
        self._findings: list[Finding] = []
        self._unmeasured: list[Unmeasured] = []

    def met(self, duty: Duty, citation: Citation | None = None) -> None:
        self._predict(duty)
        citations = (citation or Citation(kind="check", name="spec"),)
        self._claims.append(Claim(category=duty.category, symbol=duty.symbol, citations=citations, author="built-in"))

    def broken(
        self,
        duty: Duty,
        but: str,
        fix: str,
        place: tuple[str | None, int | None] = (None, None),
        *,
        reproduce: str | None = None,
        detail: str | None = None,
    ) -> None:
        self._predict(duty)
        self._findings.append(
            Finding(
                id=handle("spec", duty.category, duty.symbol),
                check="spec",
                category=duty.category,
                level="revise",
                path=place[0],
                line=place[1],
                symbol=duty.symbol,
                message=f"{but}. {duty.quoted}.",
                fix=fix,
                reproduce=reproduce or self._job.command("check", "--only", "spec", "--plan", "PLAN.md"),
                detail=detail,
            )
        )

    def out_of_reach(self, duty: Duty, why: str) -> None:
        self._unmeasured.append(Unmeasured(check="spec", path=None, reason=f"{duty.quoted}, but {why}"))

    def outcome(self) -> Outcome:
        return Outcome(
            findings=tuple(self._findings),
            unmeasured=tuple(self._unmeasured),
            predictions=tuple(self._predictions),
            claims=tuple(self._claims),
        )

    def _predict(self, duty: Duty) -> None:
        self._predictions.append(
            Prediction(
                category=duty.category, severity="high", symbol=duty.symbol, reason=f"{duty.quoted}.", author="built-in"
            )
        )
