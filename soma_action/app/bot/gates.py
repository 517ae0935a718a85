"""Fail closed: where a veto or a worse verdict may have gone unrecorded, the gate must not stay green."""

import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from soma_action.app.bot.context import Bot
from soma_action.github import statuses
from soma_action.model.errors import UserError
from soma_action.model.ledger import Seen


@contextmanager
def closing_on_failure(bot: Bot, heads: Callable[[], Iterable[str]]) -> Iterator[None]:
    """Whatever goes wrong comes out as a UserError, so that one pull request cannot stop the work on others."""
    try:
        yield
    except Exception as error:
        crash = UserError("The bot crashed.", f"Please report this to Soma's maintainers.\n{traceback.format_exc()}")
        failure = error if isinstance(error, UserError) else crash
        with suppress(UserError):
            close_gates(bot, heads(), failure.problem)
        raise failure from None


def close_gates(bot: Bot, heads: Iterable[str], problem: str) -> str:
    """Set the status to error, and return the login that we write as."""
    login, url = statuses.ACTIONS_BOT, f"{bot.web_url}/actions"
    for head in dict.fromkeys(heads):
        text = f"No verdict. {bot.runner.redactor.text(problem)}"
        creator = statuses.set_status(bot.api, head, statuses.GATE, "error", text, url)[0].creator
        login = creator.login if creator else login
    return login


def known_heads(bot: Bot, pull: int) -> list[str]:
    """Return an open pull request's head and its entry in the merge queue, as the ledger has them."""
    docket = bot.ledger.docket(pull)
    return [each.head for each in (docket.state, docket.in_queue) if each and isinstance(docket.state, Seen)]
