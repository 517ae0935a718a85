"""Tell which of the repository's files some loaded code came from."""

from __future__ import annotations

import sys

from .request import Request
from .unmocked import open, os

_OURS_AND_STANDARD = ("<", os.path.dirname(__file__) + "/", os.path.dirname(os.__file__) + "/")


def is_installed(path: str) -> bool:
    return "/site-packages/" in path or "/dist-packages/" in path


def is_library(filename: str) -> bool:
    """Tell what no edit of a project changes: generated code, the probe, and all that is installed."""
    return filename.startswith(_OURS_AND_STANDARD) or is_installed(filename)


def loaded_files() -> list[str]:
    """Return the files of the loaded modules, without waking a lazy one."""
    modules = [module for module in list(sys.modules.values()) if issubclass(type(module), type(sys))]
    files = (object.__getattribute__(module, "__dict__").get("__file__") for module in modules)
    return [file for file in files if isinstance(file, str)]


class Targets:
    def __init__(self, request: Request) -> None:
        self._request = request
        self.contents = {path: content for path, (_, _, content) in request.targets.items()}
        self._by_name: dict[str, list[str]] = {}
        for path in request.targets:
            self._by_name.setdefault(path.rpartition("/")[2], []).append(path)
        self._known: dict[str, str | None] = {}

    def locate(self, filename: str) -> str | None:
        """Return the target that this file is, or is an exact installed copy of."""
        if filename not in self._known:
            candidates = self._by_name.get(filename.rpartition("/")[2])
            self._known[filename] = None  # looking runs code that a tracer would ask about in turn
            if candidates:
                self._known[filename] = self._match(filename, candidates)
        return self._known[filename]

    def _match(self, filename: str, candidates: list[str]) -> str | None:
        request, real = self._request, os.path.realpath(filename)
        for path in candidates:
            if real == f"{request.root}/{path}":
                return path
        if real.startswith(f"{request.root}/") and not is_installed(real) and "/build/" not in real:
            return None  # another of the repository's own files
        for path in candidates:
            _, ending, content = request.targets[path]
            if real.endswith(f"/{ending}") and os.path.isfile(real):
                with open(real, "rb") as file:
                    if file.read() == content:
                        return path
                if "/" in ending or real.endswith(f"-packages/{ending}"):
                    request.note("stranger", request.targets[path][0])
        return None
