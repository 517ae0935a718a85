"""Which Pythons have a standard module or name. A Python is given by its minor version.

Typeshed's stubs tell what came and went since 3.10, on every platform. Vermin's tables tell what came before.
"""

import ast
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from soma_action.analysis.conditions import Target
from soma_action.analysis.guards import Guards
from soma_action.analysis.scopes import Binding, Scope

Pythons = frozenset[int]

EVERY: Pythons = frozenset(range(20))
_OLDEST_IN_TYPESHED = 10
# Neither source has what 3.10 removed.
_REMOVED_IN_3_10 = {"formatter", "parser", "symbol"} | {
    f"collections.{name}"
    for name in (
        *("Awaitable", "Callable", "Collection", "Container", "Coroutine", "Generator", "Hashable", "Iterable"),
        *("Iterator", "Mapping", "MutableMapping", "MutableSequence", "MutableSet", "Sequence", "Set", "Sized"),
    )
}
# Vermin dates these by when they were documented or moved, or passes over their backports.
_OLDER_THAN_LISTED = re.compile(r"calendar\.[A-Z]+DAY|asyncio\.\w+Error|sys\.[gs]et_int_max_str_digits")


@cache
def is_module(dotted: str) -> bool:
    return not dotted.startswith(("_typeshed", "typing_extensions")) and (
        _stub(dotted) is not None or dotted in _REMOVED_IN_3_10
    )


def pythons_with(dotted: str, among: Pythons) -> Pythons | None:
    """Return those of some Pythons that have a module or a module's attribute, or None if the name is not known."""
    module, _, name = dotted.rpartition(".")
    if dotted in _REMOVED_IN_3_10:
        return among & frozenset(range(10))
    found = _having_module(dotted) if is_module(dotted) else _having_name(module, name)
    if not found:
        return None
    if min(among, default=_OLDEST_IN_TYPESHED) < _OLDEST_IN_TYPESHED and not _OLDER_THAN_LISTED.fullmatch(dotted):
        # Where the two disagree about 3.10 or later, typeshed is right: it is tested against the interpreters.
        found -= frozenset(range(min(_added().get(dotted, 0), _OLDEST_IN_TYPESHED)))
    return found & among


@cache
def _added() -> dict[str, int]:
    import vermin  # type: ignore[import-untyped]

    tables = vermin.MOD_REQS(vermin.Config()) | vermin.MOD_MEM_REQS(vermin.Config())
    return {dotted: python3[1] for dotted, (_, python3) in tables.items() if python3}


@cache
def _typeshed() -> Path:
    # Only its data is wanted, and importing the package would cost more than the rest of this check.
    spec = find_spec("typeshed_client")
    if not spec or not spec.origin:
        raise ModuleNotFoundError("Soma's installation lacks the `typeshed-client` package", name="typeshed_client")
    return Path(spec.origin).parent / "typeshed"


@cache
def _lifetimes() -> dict[str, Pythons]:
    rows = re.findall(r"(?m)^([\w.]+): 3\.(\d+)-(?:3\.(\d+))?", (_typeshed() / "VERSIONS").read_text("utf-8"))
    return {name: frozenset(range(int(first), int(last or max(EVERY)) + 1)) for name, first, last in rows}


def _having_module(module: str) -> Pythons:
    return _lifetimes().get(module) or _having_module(module.rpartition(".")[0]) if module else frozenset()


@cache
def _stub(module: str) -> Path | None:
    *folders, name = module.split(".")
    folder = _typeshed().joinpath(*folders)
    # Listing the folder keeps `Queue` from matching `queue` where file names ignore case.
    names = {entry.name for entry in folder.iterdir()} if folder.is_dir() else set()
    return (
        folder / name / "__init__.pyi" if name in names else folder / f"{name}.pyi" if f"{name}.pyi" in names else None
    )


@cache
def _having_name(module: str, name: str, seen: tuple[str, ...] = ()) -> Pythons:
    stub = None if module in seen else _stub(module)
    text = stub.read_text("utf-8") if stub else ""
    if re.search(rf"\n((async )?def {name}\(|class {name}\b|{name} ?[:=])", text):
        return _having_module(module)
    if not stub or (name not in text and "import *" not in text):
        return frozenset()
    bindings, guards = _parsed(stub)
    found: set[int] = set()
    for binding in [*bindings.get(name, []), *bindings.get("*", [])]:
        if binding.name == "*":
            pythons = _having_name(_origin(binding, module, stub), name, (*seen, module))
        else:
            # A stub's other imports serve its own annotations.
            private = isinstance(binding.node, ast.alias) and not binding.node.asname and f'"{name}"' not in text
            pythons = frozenset() if private else EVERY
        context = guards.of(binding.statement)
        found.update(minor for minor in pythons - found if context.can_run(Target((3, minor))))
    return _having_module(module) & found


@cache
def _parsed(stub: Path) -> tuple[dict[str, list[Binding]], Guards]:
    # Bodies of classes and signatures of functions are most of a stub, and say nothing about the module's names.
    tree = ast.parse(stub.read_bytes())
    _hollow(tree.body)
    return Scope("", tree).bindings, Guards(tree)


def _hollow(body: list[ast.stmt]) -> None:
    for node in body:
        if isinstance(node, ast.If):
            _hollow(node.body + node.orelse)
        elif isinstance(node, ast.ClassDef | ast.FunctionDef):
            node.body = []
            if isinstance(node, ast.FunctionDef):
                node.args = ast.arguments([], [], None, [], [], None, [])


def _origin(star: Binding, module: str, stub: Path) -> str:
    statement = star.statement
    assert isinstance(statement, ast.ImportFrom)
    parts = module.split(".") + ([""] if stub.name == "__init__.pyi" else [])
    package = parts[: -statement.level] if statement.level else []
    return ".".join(filter(None, [*package, statement.module]))
