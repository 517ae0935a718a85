"""What a session's conduct comes to as evidence."""

from datetime import UTC, datetime

import msgspec

from soma_action.arbiter.sessions import COUNTS
from soma_action.model.ledger import MAX_SESSION_RULES, Session
from soma_action.rules.conduct import Conduct


def session_of(key: str, conduct: Conduct) -> Session | None:
    """Return None for one that only looked around, or whose file is damaged."""
    try:
        marks = {f"{rule}@{version}": _marks(conduct, rule) for rule, version in conduct.scope.items()}
        rules = dict(sorted(marks.items(), key=lambda each: (not each[1], each[0]))[:MAX_SESSION_RULES])
        counts = {name: getattr(conduct, name) for name in COUNTS} | {"files": len(conduct.written)}
        at = datetime.fromtimestamp(int(conduct.at), UTC)
        session = msgspec.convert({"id": key, "at": at, "rules": rules, **counts}, Session)
    except ValueError, TypeError, AttributeError, OverflowError, msgspec.ValidationError:
        return None
    return session if rules or any(counts.values()) else None


def add_replay(conduct: Conduct, replay: Conduct) -> None:
    """Both tell of one session. What a transcript says was read is left out, so that it opens no gate."""
    conduct.at = max(conduct.at, replay.at)
    conduct.scope |= {rule: version for rule, version in replay.scope.items() if rule not in conduct.scope}
    conduct.written = list(dict.fromkeys([*conduct.written, *replay.written]))
    for name in COUNTS:
        setattr(conduct, name, max(getattr(conduct, name), getattr(replay, name)))


def _marks(conduct: Conduct, rule: str) -> list[str]:
    word = [conduct.reported[rule]] if rule in conduct.reported else []
    return [*["fired"] * (rule in conduct.fired), *["mended"] * (rule in conduct.mended), *word]
