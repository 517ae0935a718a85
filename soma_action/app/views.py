"""`soma views`: write what each analyst may see, for a calling agent to answer."""

import os
import tempfile
from pathlib import Path

import msgspec

from soma_action.analysis.secrets import Redactor
from soma_action.analysts.views import code_view, spec_view
from soma_action.app.analysts import write_view
from soma_action.app.check import check
from soma_action.app.session import Options, Progress, Session


def write_views(options: Options, progress: Progress, folder: Path | None, role: str | None) -> str:
    """Return the files' paths. Only the code view takes a run of the checks."""
    change, redactor = Session(options, progress).change, Redactor(os.environ)
    folder = folder or Path(tempfile.mkdtemp(prefix="soma-views-"))
    files = []
    if role != "code":
        files.append(write_view(redactor.masked(spec_view(change, options.plan)), folder))
    if role != "spec":
        report = check(msgspec.structs.replace(options, skip=(*options.skip, "spec")), progress)
        files.append(write_view(redactor.masked(code_view(change, report)), folder))
    return "".join(f"{file}\n" for file in files)
