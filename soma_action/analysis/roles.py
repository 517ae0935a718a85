"""What a file is for, judged by its place and its first lines."""

import re
from collections.abc import Callable
from typing import Literal

Role = Literal["code", "test", "docs", "example", "tooling", "migration", "generated"]

_TEST_FILE = re.compile(r"test_.*\.py|.*_tests?\.py|tests\.py|conftest\.py")
_GENERATED_FILE = re.compile(r".*_pb2(_grpc)?\.py")
_GENERATED_MARK = re.compile(
    rb"^\s*(#|\"\"\"|''').*(@generated|do not (edit|modify)|(auto-?|automatically |(file|code) (is |was )?)generated)",
    re.IGNORECASE | re.MULTILINE,
)
_MAIN_GUARD = re.compile(rb"^if __name__ == .__main__.:", re.MULTILINE)
_TASK_RUNNER = re.compile(rb"^(?:from|import) (?:invoke|duty)\b", re.MULTILINE)
_TASK_FILES = {"tasks.py", "duties.py"}
"""Other code has these names too, so the file must import its runner."""
_TOOLING_FILES = {"setup.py", "noxfile.py", "toxfile.py", "fabfile.py", "manage.py", "hatch_build.py", "dodo.py"}
# Inside a package these names may hold shipped code, as `django/test` and `numpy/testing` do.
_OUTSIDE_PACKAGES: dict[str, Role] = {
    **dict.fromkeys(["test", "testing", "typing_tests", "integration_tests", "unit_tests", "e2e"], "test"),
    **dict.fromkeys(["doc", "docs", "docs_src", "documentation"], "docs"),
    **dict.fromkeys(["example", "examples", "demo", "demos", "samples", "tutorial", "tutorials"], "example"),
    **dict.fromkeys(["bench", "benchmark", "benchmarks", ".github", ".ci"], "tooling"),
}


def role_of(path: str, paths: frozenset[str], read: Callable[[str], bytes]) -> Role:
    *folders, name = path.split("/")
    in_package = False
    for depth, folder in enumerate(folders, 1):
        if folder.lower() in ("tests", "testsuite", "unittests", "testdata", "test_data"):
            return "test"
        if not in_package and (role := _OUTSIDE_PACKAGES.get(folder.lower())):
            return role
        in_package = in_package or folder == "src" or "/".join([*folders[:depth], "__init__.py"]) in paths
    if _TEST_FILE.fullmatch(name) or (name == "test.py" and not folders):
        return "test"
    is_of_tasks = name in _TASK_FILES and path in paths and _TASK_RUNNER.search(read(path))
    if (name in _TOOLING_FILES or is_of_tasks) and not in_package:
        return "tooling"
    if _is_migration(folders, name, paths):
        return "migration"
    if _GENERATED_FILE.fullmatch(name) or (path in paths and _GENERATED_MARK.search(read(path)[:500])):
        return "generated"
    return "code"


def is_named_as_test(name: str) -> bool:
    """Whether a runner may collect a file of this name, among the tests. Others there are helpers or input."""
    return name.startswith("test") or name.endswith(("_test.py", "_tests.py"))


def is_loose_script(path: str, paths: frozenset[str], read: Callable[[str], bytes]) -> bool:
    """Tell a maintainer's program, or a part of one. It is run by its path, from a folder apart from the packages."""
    *folders, _ = path.split("/")
    packages = {each.rpartition("/")[0] for each in paths if each.endswith("/__init__.py")}
    in_package = "src" in folders or any("/".join(folders[:depth]) in packages for depth in range(1, len(folders) + 1))
    others = (f"{each}/__init__.py" for each in packages if not each.startswith("/".join([*folders, ""])))
    has_package = any(role_of(each, paths, read) == "code" for each in others)
    if in_package or not has_package:
        return False
    return bool(_MAIN_GUARD.search(read(path))) or _is_beside_a_script(path, paths, read)


def _is_beside_a_script(path: str, paths: frozenset[str], read: Callable[[str], bytes]) -> bool:
    """Its folder holds a program, and nothing outside imports from there."""
    folder = path.rpartition("/")[0]
    modules = {each for each in paths if each.endswith(".py")}
    inside = {each for each in modules if each.rpartition("/")[0] == folder}
    if not any(_MAIN_GUARD.search(read(each)) for each in inside):
        return False
    names = "|".join(map(re.escape, [*folder.split("/"), *(each[len(folder) + 1 : -3] for each in inside)]))
    importing = re.compile(rf"(?m)^[ \t]*(?:from|import) (?:{names})\b".encode(errors="replace"))
    return not any(importing.search(read(each)) for each in modules - inside)


def _is_migration(folders: list[str], name: str, paths: frozenset[str]) -> bool:
    if folders[-1:] == ["versions"]:  # Alembic keeps them beside its env.py
        return "/".join([*folders[:-1], "env.py"]) in paths or bool({"alembic", "migrations"} & set(folders))
    if folders[-1:] in (["migrations"], ["alembic"]):
        # A package that implements migrations is code; one that holds them has no such machinery.
        return name[0].isdigit() or "/".join([*folders, "executor.py"]) not in paths
    return False
