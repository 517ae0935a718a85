"""Choose the pairs that a change may have affected, parsing as little as can be."""

import ast
from collections.abc import Iterator

from soma_action.analysis.change import Change
from soma_action.analysis.declarations import touched_definitions
from soma_action.analysis.mentions import held
from soma_action.analysis.scopes import FunctionNode
from soma_action.verifiers.persistence.pairs import End, Pair, classes_in, is_code, may_hold_an_end, pairs_in, pairs_of
from soma_action.verifiers.persistence.world import Side

_MOST_NAMES = 40
_MOST_FILES = 20


class Suspects:
    def __init__(self, change: Change, base: Side, head: Side) -> None:
        self._files = [each for each in change.python_files if is_code(head if each.head else base, each.path)]
        paths = {each.path for each in self._files}
        touched = [each for each in touched_definitions(change) if each.path in paths] if paths else []
        self._edited = {
            each.name.rpartition(".")[2] for each in touched if each.after and _is_function(each.after.node)
        }
        self._classes: set[str] = set()
        """Those whose attributes changed."""
        self._names: set[str] = set()
        """Those classes, and the constants and functions whose keys changed: what a pair elsewhere may rest on."""
        for each in touched:
            before, after = (set(_facts(version.node)) if version else set() for version in (each.before, each.after))
            if each.after and before != after:
                is_class, name = not _is_function(each.after.node), each.name.rpartition(".")[2]
                self._classes |= {name} if is_class else set()
                self._names |= {name} if each.before and (is_class or "." not in each.name) else set()
        for file in self._files:
            if file.base and file.head:
                old, new = _constants(base, file.base), _constants(head, file.head)
                self._names |= {name for name in old.keys() & new.keys() if old[name] != new[name]}
        self._others = self._users(head, paths)

    def pairs(self, side: Side, *, is_head: bool) -> list[Pair]:
        paths = [path for each in self._files if (path := each.head if is_head else each.base)]
        found: list[Pair] = []
        for path in [*paths, *(each for each in self._others if each in side.snapshot.paths)]:
            if may_hold_an_end(side.snapshot.read(path)):
                found += pairs_in(side, path, lambda end: self._is_wanted(side, end))
            elif self._classes:
                found += [pair for cls in classes_in(side, path) if cls.name in self._classes for pair in pairs_of(cls)]
        return list(dict.fromkeys(found))

    def _is_wanted(self, side: Side, end: End) -> bool:
        if end.name in self._edited or (end.owner and end.owner.name in self._classes):
            return True
        assert isinstance(end.scope.node, FunctionNode)
        return bool(held(side.project.namespace(end.scope.path).text_of(end.scope.node), self._names))

    def _users(self, head: Side, changed: set[str]) -> list[str]:
        names = set(sorted(self._names)[:_MOST_NAMES])
        files = [path for path in head.snapshot.mentioning(names) if path not in changed] if names else []
        files = [path for path in files if may_hold_an_end(head.snapshot.read(path)) and is_code(head, path)]
        return head.project.mentions.among(files, names)[:_MOST_FILES]


def _is_function(node: ast.AST) -> bool:
    return isinstance(node, FunctionNode)


def _facts(definition: ast.AST) -> Iterator[str]:
    """Yield a definition's keys, and a class's attributes and constants."""
    if isinstance(definition, ast.ClassDef):
        yield from (ast.unparse(each) for each in definition.body if isinstance(each, ast.Assign | ast.AnnAssign))
    for node in ast.walk(definition):
        match node:
            case ast.Attribute(ast.Name("self"), name, ast.Store()):
                yield f".{name}"
            case ast.Dict(keys):
                yield from (str(key.value) for key in keys if isinstance(key, ast.Constant))
            case ast.Call(ast.Name("dict"), _, keywords):
                yield from (each.arg or "" for each in keywords)
            case ast.Subscript(_, ast.Constant(str(key))):
                yield key
            case ast.Call(ast.Attribute(_, "get" | "pop"), [ast.Constant(str(key)), *_]):
                yield key


def _constants(side: Side, path: str) -> dict[str, list[str]]:
    """Return the words in each module-level constant that could be keys."""
    found = {}
    for statement in side.project.namespace(path).tree.body:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value) if value:
                texts = [node.value for node in ast.walk(value) if isinstance(node, ast.Constant)]
                if not name.startswith("__"):
                    found[name] = [text for text in texts if isinstance(text, str) and " " not in text]
    return found
