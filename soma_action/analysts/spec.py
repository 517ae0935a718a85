"""The built-in spec analyst's predictions from a change's outline. None is high: only the plan states obligations."""

import re
from collections.abc import Iterator

from soma_action.model.analysts import THE_CHANGE, Prediction
from soma_action.model.findings import Category
from soma_action.model.views import Declaration, SpecView

_ENVIRONMENT = re.compile(
    r"\.github/workflows/.*|\.gitlab-ci\.yml|(.*/)?(pyproject\.toml|setup\.(cfg|py)|tox\.ini|noxfile\.py|Dockerfile|Pipfile"
    r"|\.python-version|(uv|poetry|pdm|Pipfile)\.lock|(requirements|constraints)[^/]*\.(txt|in)|requirements/.*)"
)
_SAVES = re.compile(r"_?(to|as|dump|write|save|serialize)(_\w+|s)?|__getstate__")
_LOADS = re.compile(r"_?(from|load|read|restore|deserialize)(_\w+|s)?|__setstate__")


def predictions(view: SpecView) -> list[Prediction]:
    risks = [risk for each in view.declarations for risk in _risks(each)]
    if path := next(filter(_ENVIRONMENT.fullmatch, view.paths), None):
        risks.append(("environment_divergence", THE_CHANGE, f"`{path}` has changed, and CI may not behave as here."))
    return [
        Prediction(category=category, severity="low", symbol=symbol, reason=reason, author="built-in")
        for category, symbol, reason in risks
    ]


def _risks(each: Declaration) -> Iterator[tuple[Category, str, str]]:
    if each.before and each.after and _parameters(each.before) != _parameters(each.after):
        yield "contract_drift", each.symbol, "Its signature has changed."
    has_pair = any(map(_SAVES.fullmatch, each.methods)) and any(map(_LOADS.fullmatch, each.methods))
    if each.before and each.new_attributes and has_pair:
        yield "persistence_gap", each.symbol, f"It is saved and loaded, and `{each.new_attributes[0]}` is new."


def _parameters(signature: str) -> str:
    """Return a signature without its annotations."""
    text, brackets = signature.partition(" -> ")[0], 1
    while brackets:
        text, brackets = re.subn(r"\[[^\[\]]*\]", "", text)
    return re.sub(r": [^,=)]*", "", text)
