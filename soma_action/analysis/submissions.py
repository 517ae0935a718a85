"""The comment that carries agents' sessions to the bot."""

import re
from collections.abc import Sequence
from itertools import accumulate
from typing import Annotated

import msgspec

from soma_action.model.ledger import Session
from soma_action.model.votes import Refused, Submission

_MOST_SESSIONS, _MOST_CHARACTERS = 100, 65_536
_ROOM = _MOST_CHARACTERS - 4000
"""The rest is for the summary."""
_FIRST_YEAR = 2020
_START = re.compile(r"\ufeff?\s*/soma[ \t]+evidence\b", re.IGNORECASE)
_SESSIONS = msgspec.json.Decoder(Annotated[tuple[Session, ...], msgspec.Meta(min_length=1, max_length=_MOST_SESSIONS)])


def fitting(sessions: Sequence[Session]) -> Sequence[Session]:
    """Return the first, as many as one comment holds."""
    sizes = accumulate(len(_line(each)) + 2 for each in sessions[:_MOST_SESSIONS])
    return sessions[: sum(size <= _ROOM for size in sizes)]


def comment_of(sessions: Sequence[Session], summary: str) -> str:
    data = ",\n".join(map(_line, sessions))
    details = f"<details><summary>For the ledger. It is no vote.</summary>\n\n```json\n[{data}]\n```\n</details>"
    return f"/soma evidence\n\n{summary}\n{details}"


def is_submission(body: str) -> bool:
    return bool(_START.match(body))


def submission_in(body: str) -> Submission | Refused:
    """The refusal quotes nothing, since it is kept in the ledger."""
    data = body[:_MOST_CHARACTERS].partition("```json")[2].partition("```")[0]
    try:
        sessions = _SESSIONS.decode(data)
    except ValueError, msgspec.DecodeError, RecursionError:
        sessions = ()
    if not sessions or len({each.id for each in sessions if each.at.year >= _FIRST_YEAR}) < len(sessions):
        return Refused("That is not evidence as `soma evidence --send` writes it.")
    return Submission(sessions)


def _line(session: Session) -> str:
    return msgspec.json.encode(session).decode()
