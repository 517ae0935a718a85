"""Hear the analysts on a checked change: the built-in ones, and a calling agent's answers to the two views."""

import json
from pathlib import Path

import msgspec

from soma_action.analysis.change import Change
from soma_action.analysts import code, spec
from soma_action.analysts.views import code_view, spec_view
from soma_action.arbiter import reconsider
from soma_action.model.analysts import Claim, Prediction
from soma_action.model.errors import UserError
from soma_action.model.evidence import Outcome
from soma_action.model.report import Report
from soma_action.model.views import CodeView, SpecView

Answers = tuple[list[Prediction], list[Claim]]


def read_answers(change: Change, plan: str, predictions: bytes | None, claims: bytes | None) -> Answers:
    from soma_action.analysts import exchange

    return (
        [] if predictions is None else exchange.read_predictions(predictions, spec_view(change, plan)),
        [] if claims is None else exchange.read_claims(claims),
    )


def with_analysts(report: Report, change: Change, plan: str, obligations: Outcome, answers: Answers) -> Report:
    """A risk is not predicted if the check that would answer it is skipped on purpose."""
    answerable = {category for category, check in code.SETTLED_BY.items() if check in report.completed}
    answerable |= {"environment_divergence"} if "tests" in report.completed else set()
    risks = [each for each in spec.predictions(spec_view(change, plan)) if each.category in answerable]
    predictions = [*obligations.predictions, *risks, *answers[0]]
    claims = [*obligations.claims, *answers[1], *(code.claims(code_view(change, report)) if predictions else ())]
    return reconsider(report, predictions, claims)


def write_view(view: SpecView | CodeView, folder: Path) -> Path:
    from soma_action.analysts import exchange

    role: exchange.Role = "spec" if isinstance(view, SpecView) else "code"
    about = {"instructions": exchange.instructions(role), "answer_schema": exchange.answer_schema(role)}
    file = folder / f"{role}-view.json"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(about | {"view": msgspec.to_builtins(view)}, indent=2) + "\n", "utf-8")
    except OSError as error:
        raise UserError(
            f"Cannot write {file}: {error.strerror}.", "Give `--out` a folder that you can write."
        ) from None
    return file
