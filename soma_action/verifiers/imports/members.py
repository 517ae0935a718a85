"""Whether a module that can be read provably lacks a name or a submodule."""

import re

from msgspec import Struct

from soma_action.analysis.layout import Module
from soma_action.analysis.project import Project
from soma_action.analysis.snapshot import Snapshot
from soma_action.analysis.spelling import nearest
from soma_action.verifiers.imports.uses import Use

_REGISTERS_MODULES = re.compile(
    rb"modules\[.*\]\s*=[^=]|modules\.(setdefault|update)|meta_path|__path__|declare_namespace"
)


class Gap(Struct, frozen=True):
    """The first part of a use that is not there."""

    parent: Module
    index: int
    """Its place in the use's parts."""
    is_module: bool
    similar: str | None = None


def find_gap(project: Project, use: Use, importer: str) -> Gap | None:
    parts = use.parts
    start = 0 if use.level else 1
    module = project.find(".".join(parts[:start]), importer, use.level)
    chain: list[Module] = []
    for index, name in enumerate(parts[start:], start):
        if not module:
            break
        chain.append(module)
        submodule = project.layout.submodule(module, name)
        if index < len(parts) - len(use.names):
            if not submodule:
                return None if _may_register(project.snapshot, chain, name) else Gap(module, index, True)
            module = submodule
        elif not submodule and _lacks(project, module, name):
            return (
                None
                if is_planted(project.snapshot, name)
                else Gap(module, index, False, _similar(project, module, name))
            )
        elif index + 1 < len(parts):
            member = project.member(module, name)
            module = member if isinstance(member, Module) else None
    return None


def runtime_names(project: Project, path: str) -> set[str]:
    """Return the names that importing a file may bind."""
    names = project.names(project.layout.module_at(path))
    return {name for name in names if not project.is_never_bound(path, name)}


def is_planted(snapshot: Snapshot, name: str) -> bool:
    """Tell whether some file sets an attribute of this name on something that it imported."""
    setting = re.compile(
        rf"""(\w+|\])\.{name}\s*(:[^=\n]*)?=[^=]|(?<![\w.])setattr\([^,]*?(\w+|\]),\s*["']{name}["']""".encode()
    )
    quick = re.compile(rf"""{name}(["']|\s*(:[^=\n]*)?=[^=])""".encode())  # A literal start makes it fast.
    for path in snapshot.mentioning([name]):
        data = snapshot.read(path)
        near = b"\n".join(data[max(found.start() - 200, 0) : found.end()] for found in quick.finditer(data))
        for owner in {found[1] or found[3] for found in setting.finditer(near)} - {b"self", b"cls"}:
            if owner == b"]" and b"modules[" in data:
                return True
            if owner != b"]" and re.search(
                rb"(?m)^\s*(lazy )?(import|from) .*\b%b\b|^\s+%b,$|%b = .*(modules|import)" % ((owner,) * 3), data
            ):
                return True
    return False


def is_probed(snapshot: Snapshot, use: Use, name: str) -> bool:
    """Tell whether the file looks for the name, or supplies it, before it relies on it."""
    probe = rf"""(hasattr|getattr)\([^\n]*["']{name}["']|["'.]{name}["'][^\n]*(create=True|raising=False)"""
    return use.kind != "entry point" and bool(re.search(probe.encode(), snapshot.read(use.path)))


def _lacks(project: Project, module: Module, name: str) -> bool:
    if module.kind != "source":
        return module.kind == "namespace" and not name.startswith("__")
    return project.lacks(module, name)


def _may_register(snapshot: Snapshot, chain: list[Module], name: str) -> bool:
    """Tell whether a submodule may be put in `sys.modules` without a file, as `six.moves` is."""
    if any(module.kind == "opaque" for module in chain):
        return True
    top = chain[0].folders[:1] or (chain[0].path,)
    near = [path for path in snapshot.mentioning([f'{name}"', f"{name}'"]) if path.startswith(top)]
    sources = [module.path for module in chain if module.kind == "source"]
    return any(_REGISTERS_MODULES.search(snapshot.read(path)) for path in [*sources, *near])


def _similar(project: Project, module: Module, name: str) -> str | None:
    return nearest(name, sorted(project.names(module) - {name}), 0.75)
