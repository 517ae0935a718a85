"""`soma evidence`: show what agents' sessions say of the rules, and send it to the ledger."""

import time
from pathlib import Path

import msgspec

from soma_action.analysis.submissions import comment_of, fitting
from soma_action.app.agent.evidence.transcripts import add_transcripts
from soma_action.app.scorecard import fetched_events, local_sessions
from soma_action.arbiter.sessions import absorb, sessions_in
from soma_action.model.ledger import Session
from soma_action.report import evidence as report
from soma_action.report.text import printable
from soma_action.report.wording import count
from soma_action.system.desk import Desk, key_of

_SENT = "sent.json"
"""When each state of a session was posted, by its digest."""
_PATIENCE_SECONDS = 86400
_RULES_IN_COMMENT = 10
_NONE = "No agent's session has written anything here. `soma install` adds the hooks, or give a transcript.\n"


def evidence(root: Path, transcripts: list[Path], *, send: bool, pull: int | None, as_json: bool) -> str:
    desk = Desk(str(root))
    remarks = add_transcripts(desk, transcripts) if transcripts else []
    sessions, sent = local_sessions(desk), _lately_sent(desk)
    lacking = absorb(sessions_in(fetched_events(root)[0]), sessions)
    unsent, posted = [each for each in lacking if _digest(each) not in sent], None
    if send and (batch := fitting(unsent)):
        from soma_action.app.agent.posting import post_as_caller

        posted = post_as_caller(root, comment_of(batch, report.summary(batch, _RULES_IN_COMMENT)), pull)
        desk.save(_SENT, msgspec.json.encode(sent | dict.fromkeys(map(_digest, batch), time.time())))
        remarks.append(f"Posted {count(batch, 'session')} as {posted.by} on pull request {posted.pull}.")
        unsent = unsent[len(batch) :]
    if as_json:
        return report.as_json(sessions, unsent=len(unsent), posted=msgspec.to_builtins(posted), remarks=remarks)
    if unsent:
        remarks.append(f"Not yet sent: {count(unsent, 'session')}. Run `soma evidence --send`.")
    elif send and not posted:
        remarks.append("There is nothing new to send.")
    return (report.summary(sessions) if sessions else _NONE) + "".join(f"{printable(each)}\n" for each in remarks)


def _lately_sent(desk: Desk) -> dict[str, float]:
    """After a day only the ledger says what has arrived, since the bot may have refused or missed a comment."""
    try:
        sent = msgspec.json.decode(Path(desk.folder, _SENT).read_bytes(), type=dict[str, float])
    except OSError, msgspec.DecodeError:
        return {}
    return {digest: at for digest, at in sent.items() if time.time() - at < _PATIENCE_SECONDS}


def _digest(session: Session) -> str:
    return key_of(msgspec.json.encode(session).decode())
