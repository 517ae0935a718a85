"""Which Python files a build backend puts in a wheel, told without running it."""

import posixpath
import re
from collections.abc import Callable, Iterable
from functools import cache

from soma_action.analysis.manifests.draft import Draft
from soma_action.analysis.manifests.model import Ships
from soma_action.analysis.manifests.table import Table
from soma_action.analysis.manifests.wheel_setuptools import SetuptoolsWheel


def wheel_contents(draft: Draft, document: Table, setup_arguments: Table) -> Ships:
    default = "poetry" if "poetry" in document.table("tool") and not setup_arguments else "setuptools"
    backend = re.split(r"[.:]", document.table("build-system").text("build-backend") or default)[0]
    prefix = posixpath.join(draft.manifest.folder, "")
    setuptools = SetuptoolsWheel(draft, setup_arguments, document)

    def ships(path: str) -> bool | None:
        if not path.startswith(prefix):
            return None
        path = path.removeprefix(prefix)
        if backend == "setuptools":
            return setuptools.ships(path)
        return _BACKENDS[backend](draft, document.table("tool"), path) if backend in _BACKENDS else None

    return ships


def _hatch(draft: Draft, tool: Table, path: str) -> bool | None:
    build = tool.table("hatch", "build")
    options = Table(build.data | build.table("targets", "wheel").data)
    if _under(path, options.table("force-include")) or _matches(path, options.strings("artifacts")):
        return True
    if options.get("only-packages") and not draft.has(posixpath.dirname(path), "__init__.py"):
        return False
    if _matches(path, options.strings("exclude")):
        return False
    if folders := options.strings("only-include") or options.strings("packages"):
        chosen: bool | None = _under(path, folders)
    elif "include" in options:
        chosen = _matches(path, options.strings("include"))
    else:
        chosen = _in_module(draft, path, _module_name(draft), ["", "src"])
    return None if not chosen and "custom" in options.table("hooks") else chosen


def _flit(draft: Draft, tool: Table, path: str) -> bool | None:
    module = tool.table("flit", "module").text("name") or tool.table("flit", "metadata").text("module")
    return _in_module(draft, path, module or (draft.manifest.name or "").replace("-", "_"), ["", "src"])


def _poetry(draft: Draft, tool: Table, path: str) -> bool | None:
    poetry = tool.table("poetry")
    included = [item.text("path") or "" for item in poetry.tables("include") if "wheel" in item.strings("format")]
    if _matches(path, _rooted(included)):
        return True
    if _matches(path, _rooted(poetry.strings("include"))):
        return None  # Poetry 1 puts these in the wheel; Poetry 2 does not
    if _matches(path, _rooted(poetry.strings("exclude"))):
        return False
    if "packages" not in poetry:
        return _in_module(draft, path, _module_name(draft), ["", "src"])
    packages = [item for item in poetry.tables("packages") if "wheel" in (item.strings("format") or ["wheel"])]
    return _matches(path, _rooted(f"{item.text('from') or '.'}/{item.text('include')}" for item in packages))


def _uv(draft: Draft, tool: Table, path: str) -> bool | None:
    options = tool.table("uv", "build-backend")
    root = options.text("module-root") if "module-root" in options else "src"
    if _matches(path, options.strings("wheel-exclude") + options.strings("source-exclude")):
        return False
    if options.get("namespace") and "module-name" not in options:
        return _under(path, [root or "."])
    names = options.strings("module-name") or [_module_name(draft)]
    return _under(path, [posixpath.join(root or "", *name.split(".")) for name in names])


_BACKENDS = {"hatchling": _hatch, "flit_core": _flit, "flit": _flit, "poetry": _poetry, "uv_build": _uv}


def _module_name(draft: Draft) -> str:
    return re.sub(r"[-_.]+", "_", draft.manifest.name or "").lower()


def _in_module(draft: Draft, path: str, module: str, roots: list[str]) -> bool | None:
    """Tell whether a path is in the one package or module that is named after the project, if there is such."""
    for stem in (posixpath.join(root, *module.split(".")) for root in roots):
        if draft.has(stem, "__init__.py"):
            return _under(path, [stem])
        if draft.has(f"{stem}.py"):
            return path == f"{stem}.py"
    return None


def _under(path: str, places: Iterable[str]) -> bool:
    normal = (posixpath.normpath(place).strip("/") for place in places)
    return any(place == "." or f"{path}/".startswith(f"{place}/") for place in normal)


def _rooted(globs: Iterable[str]) -> list[str]:
    return ["/" + posixpath.normpath(glob) for glob in globs]


def _matches(path: str, patterns: list[str]) -> bool:
    return bool(patterns) and _matcher(tuple(patterns))(path)


@cache
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec  # slow to import, and most projects have no patterns

    return GitIgnoreSpec.from_lines(patterns).match_file
