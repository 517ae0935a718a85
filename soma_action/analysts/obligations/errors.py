"""The errors that a plan says are to be raised. A plain "raises" may as well tell of the fault."""

from collections.abc import Iterator

from soma_action.analysts.obligations.phrases import SUBJECT, caseless, unprefixed
from soma_action.analysts.statements import Statement

_RAISES = caseless(
    rf"(?:^{SUBJECT}(?:raise|throw)|\b(?:must|now) (?:raise|throw)s?) (?:an? )?`*(?:\w+\.)*"
    r"((?-i:[A-Z]\w*(?:Error|Exception)))\b"
)


def errors_in(said: Statement) -> Iterator[tuple[str, str]]:
    """Yield each error's name, with the words that promise it."""
    if not (said.is_ticked or said.is_promise):
        yield from ((name, said.text) for name in _RAISES.findall(unprefixed(said.text)))
