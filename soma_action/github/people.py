"""Who may write to the repository, and who is in a team."""

from functools import cache
from typing import Literal
from urllib.parse import quote

from msgspec import Struct

from soma_action.github.client import Absent, Api, Forbidden


class Account(Struct, frozen=True):
    login: str
    type: str = "User"

    @property
    def name(self) -> str:
        return self.login.lower()

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot" or self.login.endswith("[bot]")


class _Permission(Struct):
    permission: str


class People:
    """Each question is asked once. A comment's `author_association` is a relationship and no permission."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self.role, self.writers, self.members = cache(self._role), cache(self._writers), cache(self._members)

    def _role(self, login: str) -> Literal["admin", "write", "none"]:
        need = f"look up the permission of {login}", "metadata: read"
        try:
            said = self._api.get(f"collaborators/{quote(login)}/permission", _Permission, need).permission
        except Absent:
            return "none"
        return "admin" if said == "admin" else "write" if said == "write" else "none"

    def _writers(self) -> set[str]:
        listed = self._api.pages("collaborators", Account, ("list who can write", "metadata: read"), permission="push")
        return {each.name for each in listed if not each.is_bot}

    def _members(self, team: str) -> set[str] | None:
        organization, _, name = (quote(part, safe="") for part in team.partition("/"))
        need = f"read the team {team}", "members: read"
        try:
            return {each.name for each in self._api.pages(f"/orgs/{organization}/teams/{name}/members", Account, need)}
        except Absent, Forbidden:
            return None
