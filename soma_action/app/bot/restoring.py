"""Restore a damaged ledger once enough people ask. It cannot hold their words, so those are read from the comments."""

from collections.abc import Sequence

from soma_action.app.bot.context import Bot
from soma_action.app.bot.hearing import reply_marker, unheard
from soma_action.app.ledger import Damaged
from soma_action.arbiter.ballots import Speech, teams_of
from soma_action.github.comments import Comment
from soma_action.github.pulls import Pull
from soma_action.model.ledger import Restoration
from soma_action.model.votes import Command
from soma_action.report import replies


class Petition:
    """The `/soma restore` and `/soma override` comments on one pull request, since the ledger was last vouched for."""

    def __init__(self, bot: Bot, pull: Pull, trigger: Comment | None) -> None:
        self._bot, self._pull, self._trigger = bot, pull, trigger
        # The ledger is the whole repository's, so no other branch's settings have a say.
        self._electorate = bot.voters((pull.base.repo and pull.base.repo.default_branch) or pull.base.ref)(None)
        since = bot.ledger.vouched_at
        self._speeches = [each for each in unheard(bot, pull.number, trigger) if not since or each.at > since]
        self._words = [
            (speech, index, command)
            for speech in self._speeches
            for index, command in enumerate(speech.commands)
            if isinstance(command, Command) and self._counts(speech, command)
        ]

    @property
    def missing(self) -> int:
        if any(command.verb == "override" for _, _, command in self._words):
            return 0
        return max(self._electorate.quorum - len({speech.by for speech, _, _ in self._words}), 0)

    def grant(self) -> None:
        self._bot.ledger.restore(self._events)

    def refuse(self, damage: Damaged, login: str) -> None:
        """Answer the job's own comment. Other commands wait, and count once the ledger is restored."""
        for speech in (each for each in self._speeches if self._trigger and each.comment == self._trigger.id):
            text = replies.on_damage(speech.by, damage.problem, self.missing)
            self._bot.conversation(self._pull.number).put(reply_marker(speech.comment), text, login, is_contested=False)

    def _counts(self, speech: Speech, command: Command) -> bool:
        if speech.is_bot or speech.is_edited or command.verb not in ("restore", "override"):
            return False
        people = self._bot.people
        role = people.role(speech.by)
        if command.verb == "override":
            return role == "admin"
        return role != "none" and self._electorate.admits(speech.by, teams_of(speech.by, [self._electorate], people))

    def _events(self, damaged: str, lost: int) -> Sequence[Restoration]:
        return [
            Restoration(
                pull=self._pull.number,
                at=speech.at,
                job=self._bot.job,
                by=speech.by,
                comment=speech.comment,
                index=index,
                reason=command.reason,
                override=command.verb == "override",
                damaged=damaged,
                lost=lost,
            )
            for speech, index, command in self._words
        ]
