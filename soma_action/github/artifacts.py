"""Fetches the report that a run uploaded. The pull request's code ran in that job, so any byte may be its work."""

import io
import zipfile
import zlib
from datetime import datetime

import requests
from msgspec import Struct

from soma_action.github.client import PAGE, TIMEOUT, Api, asking, persist
from soma_action.model.errors import UserError
from soma_action.report.json_format import MAX_BYTES

ARTIFACT = "soma-report"
MEMBER = "soma-report.json"
MAX_ARCHIVE_BYTES = 8 * 2**20

_REMEDY = f"The verify workflow must upload `{MEMBER}` as the artifact `{ARTIFACT}`, as `soma init` sets up."


class _Artifact(Struct):
    id: int
    expired: bool
    created_at: datetime | None


class _Listing(Struct):
    artifacts: list[_Artifact]


def download_report(api: Api, run: int, started: datetime) -> bytes:
    """Return the report's bytes, or one more than `MAX_BYTES` of them if it is too large."""
    need = "list the run's artifacts", "actions: read"
    listed = api.get(f"actions/runs/{run}/artifacts", _Listing, need, name=ARTIFACT, per_page=PAGE).artifacts
    # What an earlier attempt uploaded can still be listed, and says nothing of this one.
    fresh = [each.id for each in listed if not each.expired and each.created_at and each.created_at >= started]
    if not fresh:
        raise UserError("The verify run left no report.", f"Its log says why. {_REMEDY}")
    return _unpack(persist(lambda: _download(api, max(fresh))))


def _download(api: Api, artifact: int) -> bytes:
    need = "download the report", "actions: read"
    headers, _ = api.request("GET", f"actions/artifacts/{artifact}/zip", need)
    archive = bytearray()
    # The address is signed and on a storage host, which must not be sent our token.
    with asking(*need), requests.get(headers["location"], stream=True, timeout=TIMEOUT) as response:
        response.raise_for_status()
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
    except zipfile.BadZipFile, zlib.error, EOFError, ValueError, OverflowError, RuntimeError:
        raise UserError("The artifact is not a readable zip archive.", _REMEDY) from None
