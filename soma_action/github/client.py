"""The connection to GitHub's API, and what its failures mean to a user."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from github import Auth, Github, GithubException, GithubRetry, RateLimitExceededException
from requests import RequestException
from urllib3 import BaseHTTPResponse

from soma_action.model.errors import UserError

MAX_WAIT = 60
BACKOFF = 1.0
TIMEOUT = 30
_REFUSALS = (403, 429)

T = TypeVar("T")


class ApiError(UserError):
    """GitHub did not do what we asked."""


class TransientError(ApiError):
    """GitHub failed or the connection broke, so a write may or may not have landed."""


class _SafeRetry(GithubRetry):
    """Repeats a read after any failure, but a write only when GitHub has refused it for a rate limit."""

    def is_retry(self, method: str, status_code: int, has_retry_after: bool = False) -> bool:
        # Of the 403s, GithubRetry.increment lets through only those that are rate limits.
        return status_code in _REFUSALS or super().is_retry(method, status_code, has_retry_after)

    def get_retry_after(self, response: BaseHTTPResponse) -> float | None:
        asked = super().get_retry_after(response)
        return asked and min(asked, MAX_WAIT)


def connect(token: str, api_url: str) -> Github:
    """Return a lazy client: naming a repository or a commit costs no request."""
    retry = _SafeRetry(
        total=3,
        other=0,
        allowed_methods={"GET"},
        backoff_factor=BACKOFF,
        max_rate_limit_wait=MAX_WAIT,
        raise_on_status=False,
    )
    return Github(
        auth=Auth.Token(token) if token else None,
        base_url=api_url.rstrip("/"),
        user_agent="soma-action",
        timeout=TIMEOUT,
        retry=retry,
        per_page=100,
        lazy=True,
        # Our few requests are made one at a time, far below the limits that these pauses guard.
        seconds_between_requests=None,
        seconds_between_writes=None,
    )


@contextmanager
def asking(to: str, permission: str) -> Iterator[None]:
    """Turn a failure into an ApiError that says what we tried `to` do, and which `permission` that needs."""
    failed, later = f"Could not {to}", "Re-run this job later."
    try:
        yield
    except RequestException as error:
        # The error's own text can hold a signed download address.
        raise TransientError(f"{failed}: the request to GitHub failed ({type(error).__name__}).", later) from None
    except GithubException as error:
        said = error.data.get("message", "") if isinstance(error.data, dict) else ""
        problem = f"{failed}: GitHub answered {error.status} {said}".rstrip(". ") + "."
        if error.status >= 500:
            raise TransientError(problem, later) from None
        if isinstance(error, RateLimitExceededException) or error.status == 429 or "rate limit" in said:
            raise ApiError(problem, later) from None
        if error.status == 401:
            raise ApiError(problem, "Give the step a valid `github-token`, or leave that input out.") from None
        if error.status in (403, 404):
            raise ApiError(problem, f"Give the job `{permission}` under `permissions:`.") from None
        raise ApiError(problem, "If a re-run fails too, report this to Soma's maintainers.") from None


def persist(step: Callable[[], T]) -> T:
    """Run a step up to three times. One that writes must first look whether its write has landed already."""
    for pause in (BACKOFF, 4 * BACKOFF):
        try:
            return step()
        except TransientError:
            time.sleep(pause)
    return step()
