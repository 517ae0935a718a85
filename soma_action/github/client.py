"""The connection to GitHub's API, and what its failures mean to a user."""

import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any, Self, cast

import msgspec
from github import Auth, Github, GithubException, GithubRetry, RateLimitExceededException
from requests import RequestException
from urllib3 import BaseHTTPResponse

from soma_action.model.errors import UserError

MAX_WAIT = 60
BACKOFF = 1.0
TIMEOUT = 30
PAGE = 100
_REFUSALS = (403, 429)
_REPORT_IT = "If a re-run fails too, report this to Soma's maintainers."

Need = tuple[str, str]
"""What a request is to do, and the permission that it takes."""


class ApiError(UserError):
    """GitHub did not do what we asked."""


class Absent(ApiError):
    """There is no such thing, or the token may not see it."""


class Forbidden(ApiError):
    """The token lacks a permission."""


class TransientError(ApiError):
    """GitHub failed or the connection broke, so a write may or may not have landed."""


class _SafeRetry(GithubRetry):
    """Repeats a read after any failure, but a write only when GitHub has refused it for a rate limit."""

    def is_retry(self, method: str, status_code: int, has_retry_after: bool = False) -> bool:
        # Of the 403s, GithubRetry.increment lets through only those that are rate limits.
        return status_code in _REFUSALS or super().is_retry(method, status_code, has_retry_after)

    def increment(self, *args: Any, **about: Any) -> Self:
        """To ask again before the time that GitHub names can get a token banned, so a long wait ends the request."""
        response = about.get("response")
        if response and response.status in _REFUSALS and (wait := self._asked(response) or 0) > MAX_WAIT:
            said = {"message": f"with a rate limit that lasts another {wait:.0f} seconds"}
            raise RateLimitExceededException(response.status, said)
        return cast(Self, super().increment(*args, **about))

    def get_retry_after(self, response: BaseHTTPResponse) -> float | None:
        asked = self._asked(response)
        return asked and min(asked, MAX_WAIT)

    def _asked(self, response: BaseHTTPResponse) -> float | None:
        """GithubRetry works out the wait of a 403 that names none, but not that of a 429."""
        asked, headers = super().get_retry_after(response), response.headers
        if asked is not None or response.status != 429:
            return asked
        if headers.get("x-ratelimit-remaining") == "0" and (reset := headers.get("x-ratelimit-reset", "")).isdigit():
            return max(int(reset) - time.time(), 0) + 1
        return MAX_WAIT


class Api:
    """One repository's REST API. Answers are read into our own types, so no attribute can hide a request."""

    def __init__(self, token: str, api_url: str, repository: str) -> None:
        self.repository = repository
        self.requests = 0
        self._requester = _connect(token, api_url).requester
        self._clock = datetime.now(UTC), time.monotonic()

    def now(self) -> datetime:
        """Return the time by GitHub's clock, which also dates the comments."""
        said, since = self._clock
        return (said + timedelta(seconds=time.monotonic() - since)).replace(microsecond=0)

    def get[T](self, path: str, kind: type[T], need: Need, **query: object) -> T:
        return _read(self.request("GET", path, need, query=query)[1], kind, need)

    def pages[T](self, path: str, kind: type[T], need: Need, field: str = "", /, **query: object) -> Iterator[T]:
        """`field` holds the list, if the answer is not one itself."""
        for page in itertools.count(1):
            headers, answer = self.request("GET", path, need, query=query | {"per_page": PAGE, "page": page})
            listed = _read(answer, dict, need).get(field) if field else answer
            yield from (_read(each, kind, need) for each in _read(listed, list, need))
            if 'rel="next"' not in headers.get("link", ""):
                return

    def send[T](self, method: str, path: str, body: dict[str, Any], kind: type[T], need: Need) -> T:
        return _read(self.request(method, path, need, body=body)[1], kind, need)

    def request(
        self, method: str, path: str, need: Need, *, query: dict[str, Any] | None = None, body: object = None
    ) -> tuple[dict[str, Any], Any]:
        """`path` starts from the repository, unless with a slash."""
        self.requests += 1
        url = path if path.startswith("/") else f"/repos/{self.repository}/{path}"
        with asking(*need):
            headers, answer = self._requester.requestJsonAndCheck(method, url, query, input=body)
            # A write to a repository that has been renamed gets a 307, and PyGithub follows only a read's 301.
            moved = headers.get("location", "")
            if moved.startswith(f"{self._requester.base_url}/") and _says_moved(answer):
                self.requests += 1
                headers, answer = self._requester.requestJsonAndCheck(method, moved, input=body)
        if "date" in headers:
            self._clock = parsedate_to_datetime(headers["date"]), time.monotonic()
        return headers, answer


def _says_moved(answer: object) -> bool:
    """PyGithub keeps the status to itself. A 201 has a location too, but is no bare message."""
    return isinstance(answer, dict) and "message" in answer and "id" not in answer


def _read[T](answer: object, kind: type[T], need: Need) -> T:
    try:
        return msgspec.convert(answer, kind)
    except msgspec.ValidationError as error:
        raise ApiError(f"Could not {need[0]}: GitHub's answer is not as documented ({error}).", _REPORT_IT) from None


def _connect(token: str, api_url: str) -> Github:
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
        if error.status == 403 and "is locked" in said:
            raise Forbidden(problem, "Unlock the pull request's conversation.") from None
        if error.status in (403, 404):
            raise (Forbidden if error.status == 403 else Absent)(
                problem, f"Give the job `{permission}` under `permissions:`."
            ) from None
        kind = Absent if error.status == 410 or "No commit found" in said else ApiError
        raise kind(problem, _REPORT_IT) from None


def persist[T](step: Callable[[], T]) -> T:
    """Run a step up to three times. One that writes must first look whether its write has landed already."""
    for pause in (BACKOFF, 4 * BACKOFF):
        try:
            return step()
        except TransientError:
            time.sleep(pause)
    return step()
