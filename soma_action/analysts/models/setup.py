"""Which model to ask, where, and how often. It comes from the bot step's inputs alone."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from soma_action.model.errors import UserError

_HOSTED = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
_KEY = re.compile(r"[!-~]{6,}")  # a shorter one could not be masked


@dataclass(frozen=True, kw_only=True)
class Setup:
    model: str
    api: str
    url: str
    key: str = field(repr=False)
    calls_per_pull: int
    calls_per_day: int


def setup_from(given: Callable[[str], str]) -> Setup:
    """No error quotes an input: it may be a key in the wrong place."""
    api, url, key = given("model-api").lower() or "openai", given("model-url").rstrip("/"), given("model-key")
    if api not in _HOSTED:
        raise UserError("The input `model-api` names no API that Soma knows.", "Make it `openai` or `anthropic`.")
    if url and not _is_plain_address(url):
        remedy = "Give one such as `https://models.example.com/v1`, with no password or query."
        raise UserError("The input `model-url` is not a plain HTTP address.", remedy)
    if not (key or url):
        raise UserError("The input `model-key` is empty.", "Pass it a secret, or name your own server in `model-url`.")
    if key and not _KEY.fullmatch(key):
        remedy = "Give six or more ASCII characters without spaces, or leave it out if the server needs none."
        raise UserError("The input `model-key` is not a key.", remedy)
    return Setup(
        model=given("model"),
        api=api,
        # Anthropic's SDK adds the version itself.
        url=(url.removesuffix("/v1") if api == "anthropic" else url) or _HOSTED[api],
        key=key,
        calls_per_pull=_cap(given, "model-calls-per-pull", 20),
        calls_per_day=_cap(given, "model-calls-per-day", 200),
    )


def _is_plain_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_place = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_place and parts.scheme in ("http", "https") and "@" not in parts.netloc and not re.search(r"[\s?#]", url)


def _cap(given: Callable[[str], str], name: str, default: int) -> int:
    text = given(name) or str(default)
    if not re.fullmatch(r"[0-9]{1,9}", text) or int(text) < 2:
        raise UserError(f"The input `{name}` is not a whole number of 2 or more.", "A verdict takes two calls.")
    return int(text)
