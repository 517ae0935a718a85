"""Ask the configured model, as each of the two analysts."""

from soma_action.analysis.change import Change
from soma_action.app.bot.context import Bot
from soma_action.model.report import Report


def consult(bot: Bot, pull: int, change: Change, plan: str, report: Report, *, may_call: bool) -> Report:
    return report
