"""Which of the project's files get loaded while another one is being imported."""

import ast
import posixpath
import re
from functools import cache, lru_cache

from soma_action.analysis.conditions import Target
from soma_action.analysis.guards import Guards
from soma_action.analysis.source import Source
from soma_action.verifiers.imports.side import NEWEST_PYTHON, Side
from soma_action.verifiers.imports.uses import Use, imports_in

_MAY_IMPORT = re.compile(rb"\n(?:import |from |try:|with |if (?!__name__))")
_LAZY_SINCE = 15
_DEFINITION = re.compile(rb"\n(?:def |class |async def |@)")


class Loading:
    """The import-time graph of one side, read as far as it is asked about."""

    def __init__(self, side: Side) -> None:
        self.side = side
        self.steps = cache(self._steps)
        self.attributes = cache(self._attributes)

    @staticmethod
    @lru_cache(maxsize=2)
    def of(side: Side) -> Loading:
        return Loading(side)

    def _steps(self, path: str) -> list[tuple[Use, list[str]]]:
        """Return a file's import-time imports of the project, in order, each with the files that it loads."""
        tree = _head(source := self.side.snapshot.source(path))
        uses = [use for use in imports_in(path, tree, Guards(tree)) if runs_at_import(self.side, use)]
        uses = [use for use in uses if not _is_lazy(self.side, source, use)] if b"lazy" in source.data else uses
        loads = [[module.path for module in self.side.loaded(use) if module.kind == "source"] for use in uses]
        return [(use, files) for use, files in zip(uses, loads, strict=True) if files]

    def _attributes(self, path: str) -> list[Use]:
        """Return what a file reads from the project's modules while it is being imported."""
        imports = [use for use, _ in self.steps(path)]
        uses = self.side.attributes(path, imports, lambda node: isinstance(node, ast.ClassDef))
        return [use for use in uses if runs_at_import(self.side, use) and not use.context.catches(use.error)]

    def packages(self, path: str) -> list[str]:
        """Return the `__init__.py` files that run before a file does, outermost first."""
        folders = path.split("/")[:-1]
        files = (posixpath.join(*folders[: depth + 1], "__init__.py") for depth in range(len(folders)))
        return [file for file in files if file != path and file in self.side.snapshot.paths]

    def graph(self, start: str) -> dict[str, set[str]]:
        """Return each file that importing `start` may load, with those that it loads itself."""
        graph: dict[str, set[str]] = {}
        queue = [start]
        while queue:
            if (path := queue.pop()) not in graph:
                graph[path] = {*self.packages(path), *(file for _, files in self.steps(path) for file in files)}
                queue += graph[path]
        return graph


def runs_at_import(side: Side, use: Use) -> bool:
    context = use.guards.at(use.line)
    if context.in_function or context.handled:
        return False
    if not context.conditions:
        return True
    facts = Target((3, max(side.admitted(use.path) or [NEWEST_PYTHON])), "linux", "posix", "cpython").facts()[0]
    return all(use.guards.value(each, {**facts, "__name__": "imported"}) is True for each in context.conditions)


def _is_lazy(side: Side, source: Source, use: Use) -> bool:
    """A Python before 3.15 takes no notice of `__lazy_modules__`."""
    is_listed = re.search(rf"""(?m)^__lazy_modules__ *[:=][^\])}}]*\b{re.escape(use.module)}["']""", source.text)
    is_heeded = bool(is_listed) and min(side.admitted(use.path) or [NEWEST_PYTHON]) >= _LAZY_SINCE
    return is_heeded or source.lines[use.line - 1].lstrip().startswith("lazy ")


def loaded_with_package(side: Side, path: str) -> bool:
    """Tell whether importing the top-level package, and no more, loads a file."""
    loading = Loading.of(side)
    return path in loading.graph([*loading.packages(path), path][0])


def _head(source: Source) -> ast.Module:
    """Parse a file only as far as its imports go. A package's worth of whole files would take seconds."""
    starts = [found.end() for found in _MAY_IMPORT.finditer(source.data)]
    end = _DEFINITION.search(source.data, starts[-1] if starts else 0)
    head = Source(source.path, source.data[: end.start()]).tree if end else None
    return head or source.tree or ast.Module([], [])
