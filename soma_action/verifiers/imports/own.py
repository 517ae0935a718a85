"""Uses of the project's own modules."""

import posixpath
import re
import shlex

from packaging.utils import canonicalize_name

from soma_action.analysis.layout import Module
from soma_action.system.git import Git
from soma_action.system.inventory import is_on_disk
from soma_action.verifiers.imports.members import Gap, find_gap, is_probed
from soma_action.verifiers.imports.needs import needed_on
from soma_action.verifiers.imports.problem import Problem, unmeasured
from soma_action.verifiers.imports.side import Side
from soma_action.verifiers.imports.uses import Use

_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "Cargo.toml", "meson.build", "CMakeLists.txt", "build.py")
_COMPILES = re.compile(r"Extension|ext.modules|cffi_modules|maturin|cdylib|extension_module|add_module|add_library")


def judge_own(side: Side, use: Use) -> Problem | None:
    if use.kind == "attribute":
        return None
    if gap := find_gap(side.project, use, use.path):
        return _lacking(side, use, gap)
    return _left_out(side, use)


def is_built(side: Side, folder: str, name: str) -> bool:
    """Tell whether a module that git does not list is made by the build, as `_version.py` and extensions are."""
    if is_on_disk(side.root / folder, name) or name.endswith(("_pb2", "_pb2_grpc")):
        return True
    stem = posixpath.join(folder, name)
    for path in (path for path in side.snapshot.paths if path.endswith(_BUILD_FILES)):
        text = side.text(path)
        written = rf"(?i)(version.?file|write_to|_file|template)\W.*\b{name}\.py\b"
        if re.search(written, text) or (_COMPILES.search(text) and re.search(rf"\b{name}\b(?!:)", text)):
            return True
    # A submodule is an empty folder until it is checked out.
    is_submodule = re.search(rf"(?m)path\s*=\s*{re.escape(stem)}\s*$", side.text(".gitmodules"))
    return bool(is_submodule or Git(side.root).attempt("check-ignore", "--", f"./{stem}.py"))


def _lacking(side: Side, use: Use, gap: Gap) -> Problem | None:
    name, parent = use.parts[gap.index], gap.parent
    context = use.context
    if context.catches(ImportError) or (gap.is_module and context.catches(use.error)):
        return None
    if is_probed(side.snapshot, use, name) or any(is_built(side, folder, name) for folder in parent.folders):
        return None
    if context.type_checking and side.project.has(parent, name):
        return None
    if not context.type_checking and context.handles(use.error) and not needed_on(side, use):
        return None
    owner = _name(side, parent)
    if parent.kind == "namespace" and (sharer := _absent_sharer(side, use)):
        reason = (
            f"`{owner}.{name}` is not in the project. It may come with `{sharer}`, which is declared but not installed."
        )
        return unmeasured(use, f"{owner}.{name}", reason)
    hint = f"Did you mean `{gap.similar}`? Otherwise import" if gap.similar else "Import"
    only_typed = " at run time" if side.project.has(parent, name) else ""
    return Problem(
        cause=("lacks", owner, name),
        level="note" if context.type_checking else "block",
        extent=frozenset([context.type_checking]),
        path=use.path,
        line=use.line if gap.is_module else use.name_line,
        message=f"There is no module `{owner}.{name}`." if gap.is_module else f"`{owner}` has no `{name}`{only_typed}.",
        fix=f"{hint} it from where it is now, or add `{name}` to `{parent.path or '.'}`.",
    )


def _absent_sharer(side: Side, use: Use) -> str | None:
    """Name a declared distribution, neither installed nor in the repository, that may add to a namespace package."""
    declared = [need.name for manifest in side.manifests.enclosing(use.path) for need in manifest.dependencies]
    installed = side.inventory.distributions if side.inventory else {}
    names = [name for name in declared if name.startswith(f"{use.top}-".lower()) and name not in installed]
    members = (side.manifests.at(folder) for folder in side.manifests.folders if names)
    return min(set(names) - {canonicalize_name(each.name) for each in members if each and each.name}, default=None)


def _left_out(side: Side, use: Use) -> Problem | None:
    owner = side.owner(use.path)
    if not owner or (use.kind != "entry point" and not (side.is_shipped(use.path) and owner.ships(use.path))):
        return None
    sources = [module for module in side.loaded(use) if module.kind == "source" and side.owner(module.path) is owner]
    module = next((module for module in sources if owner.ships(module.path) is False), None)
    if not module or not needed_on(side, use):
        return None
    name, place = _name(side, module), module.path.removesuffix("/__init__.py")
    return Problem(
        cause=("wheel", name),
        level="revise",
        category="environment_divergence",
        path=use.path,
        line=use.line,
        message=f"The built wheel leaves out `{name}`, so this works only in a checkout.",
        fix=f"Add `{place}` to the packages in the build settings, or move its code into one that ships.",
        proof=f"uv build --wheel -o dist {shlex.quote('./' + owner.folder)} && python -m zipfile -l dist/*.whl",
    )


def _name(side: Side, module: Module) -> str:
    return side.snapshot.module_name(module.path if module.kind == "source" else f"{module.path}/__init__.py")
