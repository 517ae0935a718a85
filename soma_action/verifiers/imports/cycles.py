"""Import cycles that fail in some order, found by acting out each order."""

import shlex
from collections.abc import Iterator

from msgspec import Struct

from soma_action.analysis.layout import Module
from soma_action.verifiers.imports.loading import Loading
from soma_action.verifiers.imports.problem import Problem, python_command
from soma_action.verifiers.imports.side import Side
from soma_action.verifiers.imports.suspects import new_uses
from soma_action.verifiers.imports.uses import Use

MAX_DEPTH = 150
"""Python's own recursion limit ends a chain of imports at about this length."""


class Failure(Struct, frozen=True):
    """`name` was asked of a module that had not yet run as far as binding it."""

    entry: str
    name: str
    cycle: tuple[tuple[str, int], ...]
    """The files that were loading and the line each had reached, from the unfinished module to the one that asked."""


def new_cycles(head: Side, base: Side, changed: dict[str, str | None]) -> Iterator[Problem]:
    """`changed` maps each changed file to its path on the base."""
    tried: set[str] = set()
    for path, before in changed.items():
        if path in tried or head.snapshot.role(path) != "code" or not _loads_differently(head, base, path, before):
            continue
        ring = _ring(Loading.of(head), path)
        tried |= ring
        failures = _failures(head, ring)
        old_paths = {changed.get(file, file) for file in ring} & base.snapshot.paths if failures else set()
        old = _failures(base, {file for file in old_paths if file}, whole=True)
        old_causes = {(failure.name, failure.cycle[0][0]) for failure in old}
        for failure in failures:
            unfinished = failure.cycle[0][0]
            known = (failure.name, changed.get(unfinished, unfinished)) in old_causes
            failed_before = any(each.entry == changed.get(failure.entry, failure.entry) for each in old)
            if not failed_before and not (known and failure.entry in changed):
                yield _problem(head, base, failure, changed)


def _loads_differently(head: Side, base: Side, path: str, before: str | None) -> bool:
    return not before or _outline(head, path) != _outline(base, before)


def _outline(side: Side, path: str) -> list[object]:
    """Return what decides a file's part in a cycle: what it asks for at import, and what it has bound by then."""
    steps = Loading.of(side).steps(path)
    if not steps:
        return []
    bindings = side.project.namespace(path).scope.bindings
    last = steps[-1][0].line
    early = [
        (name, sum(use.line < found[0].line for use, _ in steps))
        for name, found in bindings.items()
        if found[0].line < last and not hasattr(found[0].statement, "names")
    ]
    asked = {(use.module, use.names) for use in Loading.of(side).attributes(path)}
    return [[(use.level, use.module, use.names, use.context.caught) for use, _ in steps], early, asked]


def _ring(loading: Loading, path: str) -> set[str]:
    """Return the files that a file loads and that load it in turn."""
    graph = loading.graph(path)
    loaders: dict[str, list[str]] = {}
    for file, loaded in graph.items():
        for each in loaded:
            loaders.setdefault(each, []).append(file)
    ring, queue = {path}, [path]
    while queue:
        more = set(loaders.get(queue.pop(), ())) - ring
        ring |= more
        queue += more
    return ring


def _failures(side: Side, entries: set[str], *, whole: bool = False) -> list[Failure]:
    loading = Loading.of(side)
    failures = []
    loaded_by: dict[str, set[str]] = {}
    for entry in sorted(entries, key=lambda path: (path.count("/"), not path.endswith("__init__.py"), path)):
        packages = loading.packages(entry)
        # A file that its package has loaded already adds no new order.
        if any(entry in loaded_by.get(package, ()) for package in packages):
            continue
        run = _Run(side, entry, None if whole else entries)
        failure = next(filter(None, map(run.load, [*packages, entry])), None)
        loaded_by[entry] = run.done
        failures += [failure] if failure else []
    return failures


class _Run:
    """One fresh interpreter. Files outside `ring` cannot lead back into it, and count as loaded."""

    def __init__(self, side: Side, entry: str, ring: set[str] | None) -> None:
        self._side = side
        self._entry = entry
        self._ring = ring
        self._reached: dict[str, int] = {}
        self.done: set[str] = set()

    def load(self, path: str) -> Failure | None:
        outside = self._ring is not None and path not in self._ring
        if outside or path in self.done or path in self._reached or len(self._reached) > MAX_DEPTH:
            return None
        self._reached[path] = 0
        failure = self._run(path)
        del self._reached[path]
        if not failure:
            self.done.add(path)
        return failure

    def _run(self, path: str) -> Failure | None:
        holds_unfinished = False
        for use, files in Loading.of(self._side).steps(path):
            self._reached[path] = use.line
            failure = next(filter(None, map(self.load, files)), None) or self._ask(use)
            if failure and not use.context.catches(ImportError):
                return failure
            holds_unfinished |= files[-1] in self._reached and self._gives_module(use)
        # The modules above this one stand still while it runs, so its attributes can be asked for last.
        for use in Loading.of(self._side).attributes(path) if holds_unfinished else ():
            self._reached[path] = use.line
            if failure := self._ask(use):
                return failure
        return None

    def _gives_module(self, use: Use) -> bool:
        return not use.names or bool(self._side.project.find(".".join(use.parts), use.path, use.level))

    def _ask(self, use: Use) -> Failure | None:
        project = self._side.project
        module = project.find(use.module, use.path, use.level)
        for index, name in enumerate(use.names):
            if not module:
                break
            submodule = project.layout.submodule(module, name)
            if submodule:
                # A package gets its submodule as an attribute only once that has finished. `from` does not need it.
                is_read = use.kind == "attribute" and index >= use.imported
                if is_read and submodule.path in self._reached and name not in project.names(module):
                    return self._failure(submodule, name)
            elif module.path in self._reached and module.path != use.path and self._comes_later(module, name):
                return self._failure(module, name)
            module = submodule
        return None

    def _comes_later(self, module: Module, name: str) -> bool:
        project, line = self._side.project, self._reached[module.path]
        namespace = project.namespace(module.path)
        early = {key: found for key, found in namespace.scope.bindings.items() if key in (name, "*", "__getattr__")}
        for key, bindings in early.items():
            for binding in bindings:
                if getattr(binding.statement, "lineno", 0) >= line or binding.is_declaration:
                    continue
                if key != "*":
                    if not project.guards(module.path).of(binding.statement).type_checking:
                        return False
                elif not (origin := project.origin(binding)) or project.has(origin, name) is not False:
                    return False
        return name in project.names(module) and name not in namespace.rebound and not namespace.injects

    def _failure(self, module: Module, name: str) -> Failure:
        stack = list(self._reached.items())
        return Failure(self._entry, name, tuple(stack[list(self._reached).index(module.path) :]))


def _problem(head: Side, base: Side, failure: Failure, changed: dict[str, str | None]) -> Problem:
    def is_new(path: str, line: int) -> bool:
        return any(use.line == line for use in new_uses(head, base, path, changed[path]))

    places = [place for place in reversed(failure.cycle) if place[0] in changed]
    path, line = next((place for place in places if is_new(*place)), (*places, failure.cycle[-1])[0])
    names = [head.snapshot.module_name(file) for file, _ in failure.cycle]
    entry = head.snapshot.module_name(failure.entry)
    root = failure.entry.removesuffix("/__init__.py").rsplit("/", entry.count(".") + 1)
    folder = root[0] if len(root) > entry.count(".") + 1 else "."
    python = head.inventory.python if head.inventory else "python"
    return Problem(
        cause=("cycle", *sorted(names)),
        level="revise",
        path=path,
        line=line,
        message=(
            f"Importing `{entry}` first fails: in the cycle {' → '.join(f'`{name}`' for name in [*names, names[0]])}, "
            f"`{failure.name}` is needed before it is defined."
        ),
        fix="Move one of these imports into the function that needs it, or move what both need to a third module.",
        proof=f"PYTHONPATH={shlex.quote(folder)} {python_command(python, f'import {entry}')}",
    )
