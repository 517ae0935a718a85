"""How a call fails, in Soma's own words. What the server said can quote the request, so it is kept apart."""

import re

from soma_action.model.errors import UserError

_OVERFLOW = re.compile(r"context[ _](length|size|window|limit)|(prompt|input) is too long|too many tokens", re.I)
_BIGGER = "Use a model with a context of 32,000 tokens or more, or split the change."


class ModelFailure(UserError):
    def __init__(self, problem: str, remedy: str, said: str = "") -> None:
        super().__init__(problem, remedy)
        self.said = said
        """For the job's log alone."""


def rejected(status: int, said: str) -> ModelFailure:
    if status in (401, 403):
        problem, remedy = "The server refused the key", "Check `model-key`, and that it may use this model."
    elif status == 429:
        problem, remedy = "The key is over its rate limit or quota", "Wait, or raise that limit."
    elif status == 413 or _OVERFLOW.search(said):
        problem, remedy = "The view does not fit the model's context", _BIGGER
    elif status == 404:
        problem, remedy = "The server has no such model or address", "Check `model`, `model-api` and `model-url`."
    elif status < 400:
        problem, remedy = "The server redirects, and the key does not follow", "Put the final address in `model-url`."
    elif status < 500:
        problem, remedy = "The server rejected the request", "Use a model that takes a JSON schema for its reply."
    else:
        problem, remedy = "The server failed", "Wait until it is back."
    return ModelFailure(f"{problem} (HTTP {status}).", remedy, said)


def unreachable(error: BaseException) -> ModelFailure:
    said = repr(error.__cause__ or error)
    return ModelFailure("The server could not be reached.", "Check `model-url`, and that the server is up.", said)


def too_slow() -> ModelFailure:
    return ModelFailure("The server did not answer in time.", "Wait, or use a faster model.")


def foreign() -> ModelFailure:
    return ModelFailure("The server's reply is not one of this API's.", "Check `model-api` and `model-url`.")


def cut_off() -> ModelFailure:
    return ModelFailure("The reply was cut off.", "Use a model that is briefer or has a larger context.")


def overflowed() -> ModelFailure:
    return ModelFailure("The view does not fit the model's context.", _BIGGER)


def refused() -> ModelFailure:
    return ModelFailure("The model refused to answer.", "Review the change by eye, or use another model.")
