"""Keep tokens and secret environment values out of everything that people can read."""

import base64
import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote

import msgspec

MASK = "***"

_SECRET_NAME = re.compile(
    r"TOKEN(?!IZ)|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|APIKEY|WEBHOOK|COOKIE"
    r"|(^|[_-])(KEYS?|PASS|PAT|AUTH|AUTHORIZATION|DSN|SALT)([_-]|$)|[_-]PWD$",
    re.IGNORECASE,
)
_POINTS_TO_A_SECRET = re.compile(r"[_-](FILE|PATH|DIR|SOCK)$|^GIT_CONFIG_KEY_", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(?<=://)[^\s/:@]{0,200}:([^\s/@]{1,500})@")
_TOKEN = re.compile(
    r"\b(gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}|pypi-AgE[\w-]{20,}|npm_\w{36}|xox[abprs]-[\w-]{10,}"
    r"|sk-(ant|proj)-[\w-]{20,}|(AKIA|ASIA)[A-Z0-9]{16}|eyJ[\w-]{10,500}\.eyJ[\w-]{10,}\.[\w-]*)"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=\\]*"
)
_SHORTEST = 6
# pytest shortens long values to their first and last dozen characters, so pieces of a secret count too.
_PIECE = 10
# These hold a fixed vocabulary, a digest or a file's name, and other programs rely on them.
_KEPT_FIELDS = {"id", "check", "category", "level", "verdict", "status", "operator", "base", "head", "path"}
_KEPT_FIELDS |= {"completed", "plan", "result", "rule", "rules", "silenced"}


def is_secret(name: str, value: str) -> bool:
    return bool(_secret_parts(name, value))


def _secret_parts(name: str, value: str) -> list[str]:
    if _SECRET_NAME.search(name) and not _POINTS_TO_A_SECRET.search(name):
        return [value, *_URL_PASSWORD.findall(value)]
    return [*_URL_PASSWORD.findall(value), *(token[0] for token in _TOKEN.finditer(value))]


class Redactor:
    """Masks the secrets of one environment, any `extra` values, and whatever is shaped like a token."""

    def __init__(self, environ: Mapping[str, str], extra: Iterable[str] = ()) -> None:
        secrets = [*extra, *(part for name, value in environ.items() for part in _secret_parts(name, value))]
        spellings = {text for secret in secrets if len(secret) >= _SHORTEST for text in _spellings(secret)}
        self._pieces = {text[n : n + _PIECE] for text in spellings for n in range(max(len(text) - _PIECE, 0) + 1)}
        self._pieces = {piece for piece in self._pieces if len(piece.strip()) >= _SHORTEST}
        self._lengths = {len(piece) for piece in self._pieces}

    def text(self, text: str) -> str:
        text = _TOKEN.sub(MASK, text)
        spans = [
            (n, n + size) for size in self._lengths for n in range(len(text)) if text[n : n + size] in self._pieces
        ]
        kept: list[str] = []
        shown_from = 0
        for start, end in sorted(spans):
            if start > shown_from or not kept:
                kept.append(text[shown_from:start])
            shown_from = max(shown_from, end)
        return MASK.join([*kept, text[shown_from:]])

    def masked[T: msgspec.Struct](self, value: T) -> T:
        return msgspec.convert(self._value(msgspec.to_builtins(value)), type(value))

    def _value(self, value: Any) -> Any:
        match value:
            case str():
                return self.text(value)
            case dict():
                return {key: item if key in _KEPT_FIELDS else self._value(item) for key, item in value.items()}
            case list() | tuple():
                return [self._value(item) for item in value]
        return value


def _spellings(secret: str) -> list[str]:
    data = secret.encode(errors="replace")
    # In a basic-auth header the secret may start at any of base64's three alignments.
    encoded = [base64.b64encode(data[skip:]).decode().rstrip("=")[:-1] for skip in range(3)]
    return [secret, quote(data, safe=""), *encoded]
