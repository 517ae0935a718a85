"""The changed Python files of both sides, and how to tell what a change introduced into them."""

import ast
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from soma_action.analysis.change import Change
from soma_action.analysis.layout import Module
from soma_action.analysis.patterns import matcher
from soma_action.analysis.project import Definition, External, Project
from soma_action.analysis.scopes import Binding, FunctionNode, Scope
from soma_action.analysis.snapshot import Snapshot
from soma_action.analysis.source import last_name
from soma_action.model.settings import Settings
from soma_action.verifiers.integrity.tricks.suspect import Suspect

_INPUT_FOLDERS = {"testdata", "test_data", "data", "fixtures", "resources", "samples", "example_scripts"}


class File:
    """One side's version of a changed file."""

    def __init__(self, side: Snapshot, path: str, other_side: Snapshot, other_path: str | None) -> None:
        self.side, self.path = side, path
        self.role = side.role(path)
        self.project = Project.of(side)
        self.namespace = self.project.namespace(path)
        self.other = Project.of(other_side).namespace(other_path) if other_path else None
        self.text = self.namespace.source.text

    @cached_property
    def scopes(self) -> list[Scope]:
        """All but the functions and classes that the other side has word for word."""
        kept = self.namespace.kept_from(self.other) if self.other else {}
        return list(self.namespace.scope.walk(lambda scope: scope.node not in kept))

    @cached_property
    def own_tests(self) -> list[tuple[Scope, FunctionNode]]:
        """The tests that are new or edited."""
        name = self.path.rpartition("/")[2]
        is_input = _INPUT_FOLDERS.intersection(self.path.split("/")[1:])
        if self.role != "test" or "test" not in name or name == "conftest.py" or is_input:
            return []
        return [
            (scope, node)
            for scope in self.scopes
            if isinstance(node := scope.node, FunctionNode) and _is_test(scope, node)
        ]

    def mentions(self, *words: str) -> bool:
        return any(word in self.text for word in words)

    def symbol(self, scope: Scope) -> str:
        return ".".join(filter(None, [self.side.module_name(self.path), scope.qualname]))

    def resolve(self, scope: Scope, node: ast.expr) -> Definition | None:
        """Follow a name, or a dotted one, to its definition."""
        if isinstance(node, ast.Name):
            return self.project.lookup(scope, node.id)
        if isinstance(node, ast.Attribute):
            owner = self.resolve(scope, node.value)
            if isinstance(owner, External):
                return External(f"{owner.dotted}.{node.attr}")
            if isinstance(owner, Module):
                return self.project.member(owner, node.attr)
        return None

    def external(self, scope: Scope, node: ast.expr) -> str:
        """Return the dotted name of something from a library, and nothing for anything else."""
        found = self.resolve(scope, node)
        return found.dotted if isinstance(found, External) else ""

    def had(self, node: ast.AST) -> bool:
        """Whether the other side has this text too."""
        return bool(self.other and (ast.get_source_segment(self.text, node) or "") in self.other.source.text)

    def is_project_code(self, found: Definition | None) -> bool:
        path = found.path if isinstance(found, Module) else found.scope.path if isinstance(found, Binding) else None
        return path is not None and self.side.role(path) == "code"

    def tests_mentioning(self, words: Iterable[str]) -> list[str]:
        return [path for path in self.side.mentioning(words) if self.side.role(path) == "test"]


class Sides:
    def __init__(self, change: Change, settings: Settings) -> None:
        self._change = change
        is_excluded = matcher(settings.exclude) if settings.exclude else lambda _: False
        self.head = [
            File(change.head, path, change.base, file.base)
            for file in change.python_files
            if (path := file.head)
            and (role := change.head.role(path)) != "generated"
            and (role == "test" or not is_excluded(path))
        ]

    @cached_property
    def base(self) -> list[File]:
        change = self._change
        return [File(change.base, file.base, change.head, file.head) for file in change.python_files if file.base]

    def introduced(self, detector: Callable[[File], Iterable[Suspect]]) -> list[Suspect]:
        """Return what a detector finds on the head, less what the base has in the same words or the same place."""
        found = list(_detected(detector, self.head))
        old = list(_detected(detector, self.base)) if found else []
        for identity in (lambda each: each.key, lambda each: each.symbol):
            found, old = _without(found, old, identity), _without(old, found, identity)
        return found


def _detected(detector: Callable[[File], Iterable[Suspect]], files: list[File]) -> Iterator[Suspect]:
    for file in files:
        try:
            yield from detector(file)
        except RecursionError:  # a generated expression, deeper than the stack
            continue


def _without(these: list[Suspect], those: list[Suspect], identity: Callable[[Suspect], object]) -> list[Suspect]:
    spare = Counter(map(identity, those))
    left = []
    for each in these:
        spare[identity(each)] -= 1
        if spare[identity(each)] < 0:
            left.append(each)
    return left


def _is_test(scope: Scope, node: FunctionNode) -> bool:
    outer = scope.parent
    while outer and isinstance(owner := outer.node, ast.ClassDef):
        if "Test" not in owner.name and not any("Test" in last_name(base) for base in owner.bases):
            return False
        outer = outer.parent
    is_fixture = any("fixture" in last_name(each) for each in node.decorator_list)
    return node.name.startswith("test") and outer is scope.module and not is_fixture
