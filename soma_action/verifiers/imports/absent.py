"""An import that is not standard, not the project's, not installed and not declared under a like name."""

import posixpath
import re

from soma_action.analysis.mentions import stem
from soma_action.verifiers.imports.declared import applies, resembles, suggests
from soma_action.verifiers.imports.needs import is_needed_here, needed_on, target_of
from soma_action.verifiers.imports.own import is_built
from soma_action.verifiers.imports.problem import Problem, python_command, unmeasured
from soma_action.verifiers.imports.shipping import judge_declaration
from soma_action.verifiers.imports.side import Side
from soma_action.verifiers.imports.uses import Use

# Other places in which a project lists what it needs.
_TOOL_FILE = re.compile(r"(.*/)?(tox\.(ini|toml)|noxfile\.py)|\.github/workflows/.*")
_CONDA_FILE = re.compile(r"(.*/)?((environment|conda)[^/]*\.ya?ml|pixi\.toml)")
_SCRIPT_METADATA = re.compile(r"(?ms)^# /// script\s*$.*?^# ///")


def judge_absent(side: Side, use: Use, module: str) -> Problem | None:
    if not (needed_on(side, use) or is_needed_here(side, use)) or _is_within_reach(side, use):
        return None
    if reason := _doubt(side, use, module):
        return unmeasured(use, module, reason)
    if use.context.catches(use.error) or not is_needed_here(side, use):
        return judge_declaration(side, use, [], module)
    assert side.inventory
    # Documentation, examples and build scripts run in environments of their own.
    is_apart = use.kind == "import" and side.snapshot.role(use.path) in ("docs", "example", "tooling")
    return Problem(
        cause=("absent", module),
        level="note" if is_apart else "block",
        path=use.path,
        line=use.line,
        extent=frozenset([False, side.is_shipped(use.path)]),
        package=use.top,
        message=f"`{module}` is not in the standard library or the project, and is neither installed nor declared.",
        fix=f"Correct or remove the import. If `{module}` is real, check who publishes it, then declare it.",
        proof=python_command(side.inventory.python, f"import {module}"),
    )


def _is_within_reach(side: Side, use: Use) -> bool:
    """Tell whether the import may work in a way that neither the layout nor the manifest shows."""
    return any(way(side, use) for way in (_is_made_by_build, _is_put_on_path, _is_listed_elsewhere))


def _is_made_by_build(side: Side, use: Use) -> bool:
    if use.top in ("setuptools", "wheel") and posixpath.basename(use.path) == "setup.py":
        return True
    owner = side.owner(use.path)
    home = owner.folder if owner else ""
    # `package-dir` can give a folder a name that it does not have on disk.
    settings = "\n\n".join(map(side.text, owner.files)) if owner else ""
    renamed = re.search(rf"""package.dir\b(.+\n)*?.*\b{use.top}["']?\s*[=:]""", settings)
    folders = home, posixpath.join(home, "src"), posixpath.dirname(use.path)
    return bool(renamed) or any(is_built(side, folder, use.top) for folder in folders)


def _is_put_on_path(side: Side, use: Use) -> bool:
    folders = use.path.split("/")[:-1]
    above = [folders[:depth] for depth in range(len(folders) + 1)]
    earlier = ["/".join([*folder, name]) for folder in above for name in ("conftest.py", "__init__.py")]
    text = "\n".join(map(side.text, [use.path, *earlier]))
    if re.search(rf"""modules(\[|\.setdefault\()["']{use.top}["']""", text):
        return True
    if not side.project.layout.anywhere(use.top):
        return False
    if not side.is_shipped(use.path) or "sys.path" in text or "__main__" in side.text(use.path):
        return True
    # A module outside every package is there for whoever adds its folder to the path.
    namesakes = [path for path in side.snapshot.python_paths if stem(path) == use.top and path != use.path]
    return any(side.snapshot.module_name(path) == use.top and side.is_shipped(path) for path in namesakes)


def _is_listed_elsewhere(side: Side, use: Use) -> bool:
    listings = _SCRIPT_METADATA.findall(side.text(use.path))
    for path in side.snapshot.paths - {use.path}:
        if _CONDA_FILE.fullmatch(path) or (_TOOL_FILE.fullmatch(path) and not side.is_shipped(use.path)):
            listings.append(side.text(path))
    return any(suggests(word, use.parts) for word in set(re.findall(r"[a-z][\w.-]*", "\n".join(listings).lower())))


def _doubt(side: Side, use: Use, module: str) -> str | None:
    """Say why the absence proves nothing, if something declared but not installed may have the module."""
    if not side.inventory:
        return f"Without the project's environment there is no telling whether `{module}` exists."
    manifests = list(side.manifests.enclosing(use.path))
    if unread := next((each for each in side.governing(use.path) if not each.complete), None):
        return f"`{module}` is not installed, and the dependencies in `{unread.files[0]}` cannot all be read."
    beside = [each.parts for each in side.imports(use.path) if not each.level] if use.kind == "import" else []
    for need in (need for manifest in manifests for need in manifest.dependencies):
        if need.name in side.inventory.distributions or need.group == "build-system":
            continue
        # An old extra or another platform's dependency is absent from every environment, and would excuse any name.
        is_due = need.scope == "runtime" and applies(need, target_of(side.inventory))
        has_unknown_modules = (is_due or (need.scope == "extra" and need.name in side.newly_declared)) and not any(
            suggests(need.name, [word]) for word in side.imported_words
        )
        is_companion = any(suggests(need.name, parts) for parts in beside) and need.scope == "extra"
        if resembles(need.name, use.top) or has_unknown_modules or is_companion:
            return f"`{module}` is not installed. It may come with `{need.name}`, which is declared but not installed."
    return None
