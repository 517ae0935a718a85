"""Whether those who install the project get a package that its shipped code imports."""

import re

from soma_action.analysis.manifests import Dependency, Manifest
from soma_action.verifiers.imports.declared import applies, suggests
from soma_action.verifiers.imports.loading import loaded_with_package
from soma_action.verifiers.imports.needs import minors, needed_on
from soma_action.verifiers.imports.problem import Problem, spell_pythons, unmeasured
from soma_action.verifiers.imports.side import Side
from soma_action.verifiers.imports.uses import Use

_HOST_BY_GROUP = {"pytest11": "pytest", "distutils": "setuptools"}
_HOST_BY_FILE = {
    "pytest": "pytest|testing|test_?(utils?|helpers?)|fixtures",
    "mypy": "mypy",
    "sphinx": "sphinx",
    "pyinstaller": "pyinstaller",
    "hypothesis": "hypothesis|strategies",
}
_PLATFORM_FILE = re.compile(r"(?i)(\b|_)(win(32|dows|api|console)?|nt|mac(os)?|osx|darwin|linux|posix|unix)(\b|_)")


def judge_declaration(side: Side, use: Use, found: list[Dependency], name: str) -> Problem | None:
    """Hold an import of the distribution `name` against the declarations that provide it."""
    if any(need.scope == "runtime" and not need.marker for need in found) or not side.is_shipped(use.path):
        return None
    manifests = [each for each in side.governing(use.path) if _speaks_for_users(each)]
    if not manifests or use.kind == "entry point" or _is_host(side, use, manifests[-1], name):
        return None
    words = _shortfall(side, use, found, name)
    if not words:
        return None
    if unread := next((each for each in manifests if not each.complete), None):
        reason = f"The dependencies in `{unread.files[0]}` cannot all be read, so `{name}` was not held against them."
        return unmeasured(use, name, reason)
    message, fix, pythons = words
    where = next((need.path for need in manifests[0].dependencies if need.scope == "runtime"), manifests[0].files[0])
    return Problem(
        cause=("undeclared", manifests[-1].name or manifests[-1].folder, name),
        level="revise",
        category="environment_divergence",
        path=use.path,
        line=use.line,
        extent=frozenset((minor, deferred) for minor in pythons for deferred in (True, use.context.in_function)),
        package=use.top,
        message=message,
        fix=f"{fix} in `{where}`, or import it only where it is optional.",
    )


def _shortfall(side: Side, use: Use, found: list[Dependency], name: str) -> tuple[str, str, frozenset[int]] | None:
    """Return the message, the start of the remedy and the Pythons that go short."""
    if not (targets := needed_on(side, use)):
        return None
    imports = f"Shipped code imports `{use.top}`, but"
    add = f"Add `{name}` to the run-time dependencies"
    for_users = [need for need in found if need.scope != "dev"]
    if not found:
        return f"{imports} the project does not declare `{name}`.", add, minors(targets)
    if not for_users:
        return f"{imports} `{name}` is declared only for development (`{found[0].group}`).", add, minors(targets)
    at_import = not use.context.in_function and not use.context.catches(use.error)
    if all(need.scope == "extra" for need in for_users) and at_import and loaded_with_package(side, use.path):
        message = f"Importing the package now needs `{use.top}`, but `{name}` is declared only as an extra."
        return message, add, minors(targets)
    covered = frozenset(target for target in targets if any(applies(need, target) for need in for_users))
    declared = f"`{name}` is declared only for `{for_users[0].marker}`"
    if pythons := minors(targets) - minors(covered):
        return f"This import runs on {spell_pythons(pythons)}, but {declared}.", "Widen the marker", pythons
    if covered != targets and at_import and not _PLATFORM_FILE.search(use.path):
        platforms = " and ".join(sorted({target.platform or "" for target in targets - covered}))
        return f"This import runs on {platforms}, but {declared}.", "Widen the marker", minors(targets - covered)
    return None


def _speaks_for_users(manifest: Manifest) -> bool:
    scopes = [*manifest.requirement_files.values(), *(need.scope for need in manifest.dependencies)]
    return manifest.is_project or "runtime" in scopes


def _is_host(side: Side, use: Use, manifest: Manifest, name: str) -> bool:
    """A plugin is loaded by its host, which is then there whatever the project declares."""
    module = side.snapshot.module_name(use.path)
    for entry in manifest.entry_points:
        group = entry.group.partition(".")[0]
        host = _HOST_BY_GROUP.get(group, group)
        if suggests(name, [host]) and (f"{module}.".startswith(entry.target.partition(":")[0] + ".") or host in module):
            return True
    is_named = name in _HOST_BY_FILE and re.search(_HOST_BY_FILE[name], module.partition(".")[2])
    return bool(is_named) and not loaded_with_package(side, use.path)
