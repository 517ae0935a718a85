"""The standard tables of pyproject.toml, and those of uv, PDM, Hatch and Flit."""

from packaging.utils import canonicalize_name

from soma_action.analysis.manifests.draft import Draft, extra_scope
from soma_action.analysis.manifests.requirements import read_requirements
from soma_action.analysis.manifests.table import Table


def read_pyproject(draft: Draft, document: Table, path: str) -> None:
    tool = document.table("tool")
    if "project" in document:
        _read_project(draft, document.table("project"), path)
        _read_dynamic(draft, document.table("project").strings("dynamic"), tool)
    elif old_flit := tool.table("flit", "metadata"):
        project = {
            "name": old_flit.get("dist-name") or old_flit.get("module"),
            "requires-python": old_flit.get("requires-python"),
            "dependencies": old_flit.strings("requires"),
            "optional-dependencies": old_flit.get("requires-extra"),
            "scripts": tool.table("flit").get("scripts"),
            "entry-points": tool.table("flit").get("entrypoints"),
        }
        _read_project(draft, Table(project), path)
    _read_development(draft, document, path)


def _read_project(draft: Draft, project: Table, path: str) -> None:
    manifest = draft.manifest
    manifest.is_project = True
    manifest.name = project.text("name")
    manifest.states_dependencies = "dependencies" in project
    draft.require_python(project.text("requires-python"), path)
    draft.declare(project.strings("dependencies"), "runtime", None, path)
    extras = project.table("optional-dependencies")
    for extra in extras:
        draft.declare_extra(extra, extras.strings(extra), path)
    scripts = {"console_scripts": project.get("scripts"), "gui_scripts": project.get("gui-scripts")}
    for groups in (Table(scripts), project.table("entry-points")):
        for group in groups:
            for name in groups.table(group):
                draft.add_entry_point(group, name, groups.table(group).text(name) or "", path)


def _read_dynamic(draft: Draft, dynamic: list[str], tool: Table) -> None:
    """Follow the dependencies that setuptools or hatch-requirements-txt take from files."""
    setuptools = tool.table("setuptools", "dynamic")
    hatch = tool.table("hatch", "metadata", "hooks", "requirements_txt")
    files = setuptools.table("dependencies").strings("file") or hatch.strings("files") or hatch.strings("filename")
    if "dependencies" in dynamic and files:
        draft.manifest.states_dependencies = True
        for file in files:
            read_requirements(draft, draft.path(file), "runtime", None)
    by_setuptools, by_hatch = setuptools.table("optional-dependencies"), hatch.table("optional-dependencies")
    for extra in (*by_setuptools, *by_hatch):
        draft.manifest.extras.append(extra)
        for file in by_setuptools.table(extra).strings("file") or by_hatch.strings(extra):
            read_requirements(draft, draft.path(file), extra_scope(extra), extra)


def _read_development(draft: Draft, document: Table, path: str) -> None:
    groups = document.table("dependency-groups")
    draft.manifest.groups = list(groups)
    for group in groups:
        draft.declare(_members(groups, group), "dev", group, path)
    tool = document.table("tool")
    draft.declare(tool.table("uv").strings("dev-dependencies"), "dev", "dev", path)
    pdm = tool.table("pdm", "dev-dependencies")
    for group in pdm:
        draft.declare(pdm.strings(group), "dev", group, path)
    hatch = tool.table("hatch", "envs")
    for name in hatch:
        for key in ("dependencies", "extra-dependencies"):
            draft.declare(hatch.table(name).strings(key), "dev", name, path)
    draft.declare(document.table("build-system").strings("requires"), "dev", "build-system", path)


def _members(groups: Table, group: str) -> list[str]:
    """List a group's requirements with those of the groups that it includes."""
    spelling = {canonicalize_name(name): name for name in groups}
    queue = [group]
    for name in queue:
        for item in groups.tables(name):
            included = spelling.get(canonicalize_name(item.text("include-group") or ""))
            if included and included not in queue:
                queue.append(included)
    return [requirement for name in queue for requirement in groups.strings(name)]
