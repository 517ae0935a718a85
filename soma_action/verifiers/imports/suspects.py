"""The uses that a change may have broken: its new ones, and old ones whose ground it moved."""

import ast
from collections.abc import Iterator

from soma_action.analysis.change import Change
from soma_action.analysis.manifests import Dependency, Manifest
from soma_action.analysis.mentions import stem
from soma_action.verifiers.imports.declared import suggests
from soma_action.verifiers.imports.members import find_gap, runtime_names
from soma_action.verifiers.imports.side import Side
from soma_action.verifiers.imports.uses import Use

Pair = tuple[Manifest | None, Manifest]


def changed_manifests(change: Change, head: Side, base: Side) -> list[Pair]:
    """Return each manifest whose files changed, after the one that it replaces."""
    pairs: dict[str, Pair] = {}
    for file in change.files:
        if file.path.endswith((".toml", ".cfg", ".txt", ".in", ".pip", "setup.py", "Pipfile")):
            for manifest in head.manifests.enclosing(file.path):
                moved = base.manifests.nearest(file.base) if file.base and file.base != file.path else None
                before = base.manifests.at(manifest.folder) or moved
                if file.path.endswith("MANIFEST.in") or file.path in [
                    *manifest.files,
                    *(before.files if before else ()),
                ]:
                    pairs[manifest.folder] = (before, manifest)
    return list(pairs.values())


def new_uses(head: Side, base: Side, path: str, before: str | None) -> list[Use]:
    # In another folder the same words may name other modules, and the file may ship where it did not.
    if before != path:
        return head.uses(path)
    old_imports = {(use.bound, use.signature) for use in base.imports(path)}
    rebound = {use.bound for use in head.imports(path) if (use.bound, use.signature) not in old_imports}

    def edited(side: Side, other: Side) -> list[Use]:
        kept = side.project.namespace(path).kept_from(other.project.namespace(path))

        def enters(node: ast.AST) -> bool:
            return node not in kept or any(f"{name}." in kept[node] for name in rebound)

        return side.uses(path, enters)

    old = {use.signature for use in edited(base, head)}
    return [use for use in edited(head, base) if use.signature not in old]


def lost_words(change: Change, head: Side, base: Side) -> set[str]:
    """Return the names of the modules, and of the names in modules, that are gone."""
    words = set()
    for file in change.python_files:
        if not file.base:
            continue
        if file.base != file.head:
            words |= {stem(file.base), *file.base.split("/")[:-1]} - _folders_left(head, file.base)
            if head.project.layout.anywhere(stem(file.base)):  # A module became a package, or the reverse.
                words |= runtime_names(base.project, file.base)
        elif head.snapshot.source(file.base).tree:
            words |= runtime_names(base.project, file.base) - runtime_names(head.project, file.base)
            words |= _starred(base, file.base) - _starred(head, file.base)
    return words


def cut_off(head: Side, base: Side, words: set[str]) -> Iterator[Use]:
    """Yield the imports that may have lost a module or a name. A common word is in too many files to parse them all."""

    def is_cut_off(use: Use) -> bool:
        modules = head.loaded(use)
        return modules != base.loaded(use) or bool(modules and find_gap(head.project, use, use.path))

    for path in head.importing(words) if words else ():
        if any(map(is_cut_off, head.sketches(path, words))):
            yield from (use for use in head.imports(path) if words.intersection(use.parts))


def made_eager(head: Side, use: Use) -> Iterator[Use]:
    """Yield the imports of extras in the modules that a new import loads, since those may no longer be optional."""
    owner = head.owner(use.path) if use.kind == "import" and not use.context.in_function else None
    extras = {need.name for need in owner.dependencies if need.scope == "extra"} if owner else ()
    for module in head.loaded(use) if extras and head.is_shipped(use.path) else ():
        if module.kind == "source" and (
            words := {word for word in head.import_words(module.path) if any(suggests(name, [word]) for name in extras)}
        ):
            yield from (each for each in head.imports(module.path) if each.top in words)


def stale_imports(head: Side, words: set[str]) -> Iterator[Use]:
    for path in head.importing(words) if words else ():
        yield from (use for use in head.imports(path) if words.intersection(use.parts))


def exposed_by(head: Side, base: Side, before: Manifest, after: Manifest) -> Iterator[Use]:
    """Yield the uses that a manifest's change leaves with less than they had."""
    files = [path for path in head.snapshot.python_paths if path.startswith(f"{after.folder}/".lstrip("/"))]
    if before.requires_python != after.requires_python:
        was, now = base.admitted(before.folder), head.admitted(after.folder)
        if was and now and now - was:
            yield from (use for path in files for use in head.uses(path))
    weakened = {
        need.name for need in before.dependencies if not any(_covers(each, need) for each in after.dependencies)
    }
    if weakened:
        yield from stale_imports(head, {word for word in head.imported_words if _may_hold(head, weakened, word)})
    shipping = {path: (before.ships(path), after.ships(path)) for path in files if path in base.snapshot.paths}
    yield from stale_imports(
        head, {stem(path) for path, ships in shipping.items() if ships[0] is not False and ships[1] is False}
    )
    yield from (use for path, ships in shipping.items() if ships == (False, True) for use in head.imports(path))


def _folders_left(head: Side, path: str) -> set[str]:
    folders = path.split("/")[:-1]
    left = {
        name
        for depth, name in enumerate(folders, 1)
        if any(each.startswith("/".join(folders[:depth]) + "/") for each in head.snapshot.python_paths)
    }
    return left - {stem(path)}


def _starred(side: Side, path: str) -> frozenset[str]:
    return side.project.starred(side.project.layout.module_at(path))


def _covers(new: Dependency, old: Dependency) -> bool:
    scopes = ("dev", "extra", "runtime")
    as_wide = scopes.index(new.scope) >= scopes.index(old.scope) and new.marker in (None, old.marker)
    return new.name == old.name and as_wide and new.extras >= old.extras


def _may_hold(side: Side, names: set[str], word: str) -> bool:
    installed = side.inventory.distributions if side.inventory else {}
    files = [installed[name].files for name in names if name in installed]
    return any(suggests(name, [word]) or name.startswith(f"{word}-") for name in names) or any(
        f"\n{word}/" in each or f"\n{word}." in each for each in files
    )
