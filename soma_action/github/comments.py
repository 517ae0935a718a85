"""The conversation on a pull request. Soma's own comments only display; no decision is read back from them."""

from contextlib import suppress
from datetime import datetime

from msgspec import Struct

from soma_action.github.client import Absent, Api, TransientError, persist
from soma_action.github.people import Account


class Comment(Struct, frozen=True, kw_only=True):
    id: int
    user: Account | None
    body: str | None = ""
    created_at: datetime
    updated_at: datetime
    reactions: dict[str, int | str] = {}


class Conversation:
    def __init__(self, api: Api, number: int) -> None:
        self._api, self._number = api, number
        self._need = f"comment on pull request {number}", "pull-requests: write"
        self._comments: list[Comment] | None = None

    @property
    def comments(self) -> list[Comment]:
        if self._comments is None:
            self._comments = list(self._api.pages(f"issues/{self._number}/comments", Comment, self._need))
        return self._comments

    def forget(self) -> None:
        self._comments = None

    def ours(self, marker: str, author: str) -> list[Comment]:
        """Anyone can write the marker, and other workflows write under our name."""
        by_us = (each for each in self.comments if each.user and each.user.login == author)
        return [each for each in by_us if (each.body or "").startswith(marker)]

    def put(self, marker: str, text: str, author: str, *, is_contested: bool) -> None:
        """Leave one comment with this marker. `is_contested` says that another job may be making it too."""
        body = f"{marker}\n{text}".rstrip()

        def attempt() -> None:
            try:
                if not self.ours(marker, author):
                    path = f"issues/{self._number}/comments"
                    self.comments.append(self._api.send("POST", path, {"body": body}, Comment, self._need))
                    if not is_contested:
                        return
                    self.forget()
                self._keep_first(self.ours(marker, author), body)
            except TransientError:
                self.forget()
                raise

        persist(attempt)

    def react(self, comment: int) -> None:
        """To react twice is to react once."""
        path = f"issues/comments/{comment}/reactions"
        with suppress(Absent):  # it has been deleted
            persist(lambda: self._api.request("POST", path, self._need, body={"content": "+1"}))

    def _keep_first(self, comments: list[Comment], body: str) -> None:
        for index, comment in enumerate(comments):
            with suppress(Absent):  # another job has tidied up already
                if index:
                    self._api.request("DELETE", f"issues/comments/{comment.id}", self._need)
                elif comment.body != body:
                    self._api.request("PATCH", f"issues/comments/{comment.id}", self._need, body={"body": body})
