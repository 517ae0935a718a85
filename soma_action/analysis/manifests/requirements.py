"""Requirements files, as pip reads them."""

import posixpath
import re
from collections.abc import Iterator

from soma_action.analysis.manifests.draft import Draft, is_for_development
from soma_action.analysis.manifests.model import Scope

# The name of a requirements file, from the folder of its manifest.
FILE_NAME = re.compile(
    r"(?:requirements|reqs)/(?:[^/]+/)?[^/]+\.(?:txt|in)|(?:[^/]*[-_.])?requirements(?:[-_.][^/]*)?\.(?:txt|in|pip)",
    re.IGNORECASE,
)
_INCLUDE = re.compile(r"(?:-r|--requirement)[\s=]*(.+)")
_EDITABLE = re.compile(r"^(?:-e|--editable)[\s=]*")
_LOCATION = re.compile(r"[./~$]|[\w+]+:|[^\s@;]*/|[^\s@;]+\.(?:whl|zip|tar\.gz)\b")
_NAME_IN_LOCATION = re.compile(r"[#&]egg=([\w.-]+)|([\w.]+)-\d[^/]*\.(?:whl|zip|tar\.gz)|/([\w.-]+?)\.git\b")


def read_requirement_files(draft: Draft, names: list[str]) -> None:
    """Read a folder's requirements files. Beside metadata that lists the dependencies, they serve development."""
    manifest = draft.manifest
    for name in names:
        path = draft.path(name)
        if "constraint" in name.lower() or path in manifest.requirement_files:
            continue
        scope: Scope = "dev" if manifest.states_dependencies or is_for_development(name) else "runtime"
        read_requirements(draft, path, scope, name)


def read_requirements(draft: Draft, path: str, scope: Scope, group: str | None) -> None:
    """Declare what one file lists, with the files that it includes."""
    if path in draft.snapshot.paths:
        draft.manifest.requirement_files.setdefault(path, scope)
    queue = [path]
    for file in queue:
        if file not in draft.snapshot.paths:
            if scope != "dev":
                draft.problem(path, f"the requirements file `{file}` is not in the repository")
            continue
        for number, line in logical_lines(draft.text(file)):
            if include := _INCLUDE.fullmatch(line):
                included = posixpath.normpath(posixpath.join(posixpath.dirname(file), include[1].strip("\"'")))
                queue += [] if included in queue else [included]
            elif requirement := _requirement(line):
                draft.declare([requirement], scope, group, file, number)


def logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line that says something, with its continuations and without its comment."""
    start, held = 0, ""
    for number, line in enumerate([*text.split("\n"), ""], 1):
        start = start if held else number
        if line.endswith("\\") and not line.lstrip().startswith("#"):
            held += line[:-1]
            continue
        if whole := re.sub(r"(^|\s)#.*", "", held + line).strip():
            yield start, whole
        held = ""


def _requirement(line: str) -> str | None:
    line = re.split(r"\s--?[a-zA-Z]", _EDITABLE.sub("", line))[0]
    if line.startswith("-"):
        return None
    if not _LOCATION.match(line):
        return line
    named = sorted(_NAME_IN_LOCATION.finditer(line), key=lambda found: found.lastindex or 0)
    return next(filter(None, named[0].groups())) if named else None
