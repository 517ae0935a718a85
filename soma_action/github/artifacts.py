"""Fetches the report that a run uploaded. The pull request's code ran in that job, so any byte may be its work."""

import io
import zipfile
import zlib

import requests
from github.Repository import Repository

from soma_action.github.client import TIMEOUT, asking, persist
from soma_action.github.runs import Run
from soma_action.model.errors import UserError
from soma_action.report.json_format import MAX_BYTES

ARTIFACT = "soma-report"
MEMBER = "soma-report.json"
MAX_ARCHIVE_BYTES = 8 * 2**20

_REMEDY = f"The verify workflow must upload `{MEMBER}` as the artifact `{ARTIFACT}`, as `soma init` sets up."


def download_report(repository: Repository, run: Run) -> bytes:
    """Return the report's bytes, or one more than `MAX_BYTES` of them if it is too large."""
    artifact = _find(repository, run)
    return _unpack(persist(lambda: _download(repository, artifact)))


def _find(repository: Repository, run: Run) -> int:
    with asking("list the run's artifacts", "actions: read"):
        _, listed = repository.requester.requestJsonAndCheck(
            "GET", f"{repository.url}/actions/runs/{run.id}/artifacts", {"name": ARTIFACT, "per_page": 100}
        )
    # What an earlier attempt uploaded can still be listed, and says nothing of this one.
    started = run.run_started_at.strftime("%Y-%m-%dT%H:%M:%SZ")
    fresh = [
        each["id"] for each in listed["artifacts"] if not each["expired"] and (each["created_at"] or "") >= started
    ]
    if not fresh:
        raise UserError(f"The verify run left no report (its result: {run.conclusion}).", _REMEDY)
    return int(max(fresh))


def _download(repository: Repository, artifact: int) -> bytes:
    with asking("download the report", "actions: read"):
        headers, _ = repository.requester.requestJsonAndCheck(
            "GET", f"{repository.url}/actions/artifacts/{artifact}/zip"
        )
        # The address is signed and on a storage host, which must not be sent our token.
        with requests.get(headers["location"], stream=True, timeout=TIMEOUT) as response:
            response.raise_for_status()
            archive = bytearray()
            for chunk in response.iter_content(2**16):
                archive += chunk
                if len(archive) > MAX_ARCHIVE_BYTES:
                    raise UserError(f"The artifact is larger than {MAX_ARCHIVE_BYTES // 2**20} MiB.", _REMEDY)
    return bytes(archive)


def _unpack(archive: bytes) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as opened:
            # Only for these two methods does zipfile bound what one read expands to.
            if opened.getinfo(MEMBER).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise NotImplementedError
            with opened.open(MEMBER) as member:
                return member.read(MAX_BYTES + 1)
    except KeyError:
        raise UserError(f"The artifact holds no {MEMBER}.", _REMEDY) from None
    # RuntimeError is zipfile's word for an encrypted member or an unknown feature.
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OverflowError, RuntimeError):
        raise UserError("The artifact is not a readable zip archive.", _REMEDY) from None
