"""GitHub as the person at this machine: which server, which repository, and the token that is meant for them."""

import re
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from soma_action.github.client import Absent, Api, ApiError, Forbidden, TransientError
from soma_action.github.comments import Comment
from soma_action.github.pulls import Pull, get_pull, latest_pull
from soma_action.model.errors import UserError

_PUBLIC = "github.com"
_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN")
_ENTERPRISE_TOKENS = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_SCP_LIKE = re.compile(r"(?:[^@/]+@)?([^:/]+):(?!//)(.*)")
_REPOSITORY = re.compile(r"(?:^|/)(\w[\w.-]*/(?!\.+(?:\.git)?/*$)[\w.-]+?)(?:\.git)?/*$", re.ASCII)
_GH_SECONDS = 30


class Caller:
    """`remote` is the address of one of the clone's remotes."""

    def __init__(self, remote: str, environ: Mapping[str, str]) -> None:
        host, self.repository = _parts(remote)
        named = environ.get("GITHUB_API_URL", "").strip()
        api_url = named or _api_of(host)
        self.host = _host_of(api_url)
        self._api = Api(_token(self.host, environ, is_named=bool(named)), api_url, self.repository)

    def pull(self, number: int) -> Pull | None:
        with self._in_own_words(), suppress(Absent):
            return get_pull(self._api, number)
        return None

    def pull_from(self, branch: str, owner: str) -> Pull | None:
        with self._in_own_words(), suppress(Absent):
            return latest_pull(self._api, branch, owner)
        return None

    def comment(self, number: int, body: str) -> Comment:
        """It is sent once, since a second try could post it twice."""
        need = f"comment on pull request {number}", "pull-requests: write"
        with self._in_own_words("It may have been posted. Look at the pull request before you try again."):
            return self._api.send("POST", f"issues/{number}/comments", {"body": body}, Comment, need)

    @contextmanager
    def _in_own_words(self, if_unsure: str = "Try again later.") -> Iterator[None]:
        """The client's remedies are for a workflow."""
        try:
            yield
        except TransientError as error:
            raise UserError(error.problem, if_unsure) from None
        except (Absent, Forbidden) as error:
            remedy = f"Check that your token may write to the pull requests of {self.repository}."
            raise UserError(error.problem, remedy) from None
        except ApiError as error:
            raise UserError(error.problem, f"Check that your token for {self.host} is valid, or try later.") from None


def is_beside(remote: str, other: str) -> bool:
    """Whether `other` is another repository on the same server."""
    try:
        (host, name), (other_host, other_name) = _parts(remote), _parts(other)
    except UserError:
        return False
    return host == other_host and name.lower() != other_name.lower()


def _parts(remote: str) -> tuple[str, str]:
    """Return the host, which a folder lacks, and OWNER/NAME. An address can hold a password, so none is quoted."""
    try:
        if short := _SCP_LIKE.fullmatch(remote):
            host, path = short[1], short[2]
        else:
            url = urlsplit(remote)
            port = f":{url.port}" if url.scheme == "https" and url.port not in (None, 443) else ""
            host, path = (url.hostname or "") + port, url.path
    except ValueError:
        host = path = ""
    if not (found := _REPOSITORY.search(path)):
        raise UserError("The remote `origin` names no OWNER/REPOSITORY.", "Point it at the repository on GitHub.")
    return _PUBLIC if host.lower() in (f"ssh.{_PUBLIC}", f"www.{_PUBLIC}") else host.lower(), found[1]


def _api_of(host: str) -> str:
    if not host:
        raise UserError("The remote `origin` is on no server.", "Point it at GitHub, or set GITHUB_API_URL.")
    return f"https://api.{host}" if _has_api_subdomain(host) else f"https://{host}/api/v3"


def _has_api_subdomain(host: str) -> bool:
    return host == _PUBLIC or host.endswith(".ghe.com")


def _host_of(api_url: str) -> str:
    """Return the server's name as `gh` knows it."""
    try:
        url = urlsplit(api_url)
        is_safe = url.hostname and (url.scheme == "https" or (url.scheme == "http" and url.hostname in _LOOPBACK))
        host = f"{url.hostname}:{url.port}" if url.port else url.hostname or ""
    except ValueError:
        is_safe = False
    if not is_safe:
        raise UserError("GitHub's API has no https address, so no token is sent to it.", "Correct GITHUB_API_URL.")
    return bare if _has_api_subdomain(bare := host.removeprefix("api.")) else host


def _token(host: str, environ: Mapping[str, str], *, is_named: bool) -> str:
    """A clone's `origin` can be anywhere, so a variable's token goes only to github.com or to a host that is named."""
    is_gh_host = environ.get("GH_HOST", "").lower() == host
    names: list[str] = [*_ENTERPRISE_TOKENS] if is_gh_host and not _has_api_subdomain(host) else []
    if is_named or host == _PUBLIC or (is_gh_host and _has_api_subdomain(host)):
        names += _TOKENS
    if token := next(filter(None, (environ.get(name, "").strip() for name in names)), None) or _from_gh(host, environ):
        return token
    variables = "GH_TOKEN" if is_named or host == _PUBLIC else "GITHUB_API_URL and GH_TOKEN"
    raise UserError(f"There is no token for {host}.", f"Run `gh auth login --hostname {host}`, or set {variables}.")


def _from_gh(host: str, environ: Mapping[str, str]) -> str:
    """Without the variables, which `gh` would hand out for any host."""
    rest = {name: value for name, value in environ.items() if name not in (*_TOKENS, *_ENTERPRISE_TOKENS)}
    command = ["gh", "auth", "token", f"--hostname={host}"]
    try:
        done = subprocess.run(command, env=rest, input=b"", capture_output=True, timeout=_GH_SECONDS, check=True)
    except OSError, subprocess.SubprocessError:
        return ""
    return done.stdout.decode(errors="replace").strip()
