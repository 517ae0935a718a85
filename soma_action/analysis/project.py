"""A lazy index of one side of a change: what each module defines, and where an imported name comes from."""

import ast
import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

from soma_action.analysis.guards import Guards
from soma_action.analysis.layout import Layout, Module
from soma_action.analysis.mentions import Mentions
from soma_action.analysis.scopes import Binding, DefinitionNode, FunctionNode, Scope, first_line, inner_statements
from soma_action.analysis.snapshot import Snapshot
from soma_action.analysis.source import Source, last_name

MODULE_ATTRIBUTES = frozenset(
    {*dir(type(ast)), "__name__", "__file__", "__path__", "__package__", "__spec__", "__loader__", "__cached__"}
    | {"__builtins__", "__annotations__"}
)
_INJECTING_WORDS = ("globals", "locals(", "vars(", "exec(", "modules", "global_enum", "_convert_")
_REBINDING = re.compile(r"(?:^|[:;])[ \t]*(global|nonlocal)[ \t]+((?:\w+[ \t]*,[\s\\]*)*\w+)", re.MULTILINE)


@dataclass(frozen=True)
class External:
    """Something imported from outside the project."""

    dotted: str


Definition = Module | Binding | External


@contextmanager
def collector_paused() -> Iterator[None]:
    """Syntax trees are millions of objects that all stay in use. Searching them for garbage doubles a check's time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.freeze()
            gc.unfreeze()  # They are now in the oldest generation, which is seldom searched.
            gc.enable()


class Namespace:
    """The top level of one source file. A file that does not parse is empty and dynamic."""

    def __init__(self, path: str, source: Source) -> None:
        self.source = source
        self.tree = source.tree or ast.Module([], [])
        self.scope = Scope(path, self.tree)

    @cached_property
    def lines(self) -> list[str]:
        return self.source.text.split("\n")

    def text_of(self, statement: ast.stmt) -> str:
        return "\n".join(self.lines[first_line(statement) - 1 : statement.end_lineno])

    @cached_property
    def definitions(self) -> dict[ast.AST, tuple[str, str]]:
        """The qualified name and the text of each class and function that is not inside a function."""
        found: dict[ast.AST, tuple[str, str]] = {}
        waiting = [("", node) for node in self.tree.body]
        for outer, node in waiting:
            name = f"{outer}.{node.name}" if isinstance(node, DefinitionNode) else outer
            if isinstance(node, DefinitionNode):
                found[node] = (name, self.text_of(node))
            if not isinstance(node, FunctionNode):
                waiting += [(name, inner) for inner in inner_statements(node)]
        return found

    def kept_from(self, other: Namespace) -> dict[ast.AST, str]:
        """Return the definitions that another version of the file has too, word for word, each with its text."""
        others = set(other.definitions.values())
        return {node: found[1] for node, found in self.definitions.items() if found in others}

    @cached_property
    def rebound(self) -> dict[str, str]:
        """The names in `global` and `nonlocal` statements, each with its keyword."""
        text = self.source.text
        statements = sorted(_REBINDING.findall(text), reverse=True) if "global" in text or "nonlocal" in text else []
        return {name: keyword for keyword, names in statements for name in re.findall(r"\w+", names)}

    @cached_property
    def injects(self) -> bool:
        """Whether it may make globals that no statement names."""
        if self.source.tree is None:
            return True
        if not _may_inject(self.source.text):
            return False
        at_top = any(_is_call(node, "locals", "vars") for node, _ in self.scope.nodes)
        suspects = (each for each in self.tree.body if _may_inject(self.text_of(each)))
        return at_top or any(_reaches_globals(node) for each in suspects for node in ast.walk(each))

    @cached_property
    def exports(self) -> list[str] | None:
        """The names in `__all__`, or None if it is absent or computed."""
        statements = [each for node, each in self.scope.nodes if isinstance(node, ast.Name) and node.id == "__all__"]
        parts = [_listed(statement) for statement in statements]
        return [name for part in parts for name in part or ()] if parts and None not in parts else None


class Project:
    """The modules of one snapshot. A file is parsed only when a question needs it."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.layout = Layout(snapshot)
        self.mentions = Mentions(snapshot, self.layout)
        self.find = self.layout.find
        self.names = cache(self._names)
        self.namespace = cache(lambda path: Namespace(path, snapshot.source(path)))
        self.guards = cache(self._guards)
        self._following: set[tuple[Scope, str]] = set()

    @staticmethod
    @lru_cache(maxsize=2)  # The base and the head.
    def of(snapshot: Snapshot) -> Project:
        return Project(snapshot)

    def has(self, module: Module, name: str) -> bool | None:
        """Whether `from module import name` finds something. None if that cannot be told."""
        if name in MODULE_ATTRIBUTES or self.layout.submodule(module, name) or name in self.names(module):
            return True
        return None if self.is_open(module) else False

    def _names(self, module: Module, seen: tuple[Module, ...] = ()) -> frozenset[str]:
        """Return the names that a module is known to bind, on any branch and through star imports."""
        if module.kind != "source" or module in seen:
            return frozenset()
        namespace = self.namespace(module.path)
        bindings = namespace.scope.bindings
        names = {name for name, found in bindings.items() if not all(each.is_declaration for each in found)}
        names |= {name for name, keyword in namespace.rebound.items() if keyword == "global"}
        for star in bindings.get("*", []):
            if origin := self.origin(star):
                names |= self.starred(origin, (*seen, module))
        return frozenset(names - {"*"})

    def starred(self, module: Module, seen: tuple[Module, ...] = ()) -> frozenset[str]:
        """Return the names that `from module import *` may bind."""
        names = self.names(module, seen) if seen else self.names(module)
        if module.kind == "source" and (exports := self.namespace(module.path).exports) is not None:
            return frozenset(exports)
        return names if "__all__" in names else frozenset(name for name in names if not name.startswith("_"))

    def is_never_bound(self, path: str, name: str) -> bool:
        """Whether only a type checker, or running the file as a script, would bind one of a module's names."""
        namespace = self.namespace(path)
        bindings = namespace.scope.bindings
        if name not in bindings or "*" in bindings or name in namespace.rebound:
            return False
        if any(getattr(binding.statement, "col_offset", 0) == 0 for binding in bindings[name]):
            return False
        contexts = [self.guards(path).of(binding.statement) for binding in bindings[name]]
        return all(context.type_checking or context.main for context in contexts)

    def lacks(self, module: Module, name: str) -> bool:
        """Whether a module, once imported, provably has no such attribute."""
        has = self.has(module, name)
        if not has or module.kind != "source" or self.layout.submodule(module, name):
            return has is False
        return self.is_never_bound(module.path, name) and not self.is_open(module)

    def is_open(self, module: Module) -> bool:
        """Whether a module may have attributes beyond `names` and its submodules."""
        return self.has_unknown_globals(module) or bool({"__getattr__", "__path__"} & self.names(module))

    def has_unknown_globals(self, module: Module, seen: tuple[Module, ...] = ()) -> bool:
        if module.kind != "source" or self.namespace(module.path).injects:
            return True
        stars = [] if module in seen else self.namespace(module.path).scope.bindings.get("*", [])
        return any(self._is_vague(star, (*seen, module)) for star in stars)

    def origin(self, imported: Binding) -> Module | None:
        """Return the project's module that a `from` import reads."""
        statement = imported.statement
        assert isinstance(statement, ast.ImportFrom)
        return self.find(statement.module or "", imported.scope.path, statement.level)

    def member(self, module: Module, name: str) -> Definition | None:
        """Follow `module.name` through re-exports to its one definition. None if it has none, or several."""
        found = self.lookup(self.namespace(module.path).scope, name) if module.kind == "source" else None
        if found or module.kind != "source":
            return found or self.layout.submodule(module, name)
        bindings = self.namespace(module.path).scope.bindings.get(name, [])
        # `from . import name` in a package leads back to the package, and means the submodule.
        imports_itself = all(isinstance(each.statement, ast.ImportFrom) for each in bindings) and all(
            self.origin(each) == module for each in bindings
        )
        return self.layout.submodule(module, name) if imports_itself else None

    def lookup(self, scope: Scope, name: str) -> Definition | None:
        """Follow a name that is used in a scope to its one definition. None if it has none, or several."""
        scope = scope.owner_of(name)
        if (scope, name) in self._following or name in self.namespace(scope.path).rebound:
            return None
        self._following.add((scope, name))
        try:
            found = set(self._candidates(scope, name))
        finally:
            self._following.remove((scope, name))
        return found.pop() if len(found) == 1 else None

    def follow(self, binding: Binding) -> Definition | None:
        """Return what an import binds; any other binding is its own definition."""
        match binding.statement, binding.node:
            case ast.Import(), ast.alias(dotted, alias):
                name = dotted if alias else binding.name
                return self.find(name, binding.scope.path) or External(name)
            case ast.ImportFrom(source, _, level), ast.alias(name):
                if origin := self.origin(binding):
                    return self.member(origin, name)
                return None if level else External(f"{source}.{name}")
        return binding

    def _candidates(self, scope: Scope, name: str) -> list[Definition | None]:
        bindings = [binding for binding in scope.bindings.get(name, []) if not binding.is_declaration]
        found = [self.follow(binding) for binding in bindings]
        for star in scope.bindings.get("*", []):
            if bindings and star.line < bindings[0].line:
                continue
            if (origin := self.origin(star)) and name in self.starred(origin):
                found.append(self.member(origin, name))
            elif self._is_vague(star) and found:
                found.append(None)
        return found

    def _is_vague(self, star: Binding, seen: tuple[Module, ...] = ()) -> bool:
        """Whether a star import may bind names beyond `starred`."""
        origin = self.origin(star)
        if not origin or origin.kind != "source":
            return True
        if self.namespace(origin.path).exports is not None:
            return False
        return self.has_unknown_globals(origin, seen) or {"__all__", "__getattr__"} <= self.names(origin)

    def _guards(self, path: str) -> Guards:
        def flag(node: ast.expr) -> tuple[Guards, str] | None:
            found = self._dotted(self.namespace(path).scope, node)
            return (self.guards(found.scope.path), found.name) if isinstance(found, Binding) else None

        return Guards(self.namespace(path).tree, flag)

    def _dotted(self, scope: Scope, node: ast.expr) -> Definition | None:
        if isinstance(node, ast.Attribute) and isinstance(owner := self._dotted(scope, node.value), Module):
            return self.member(owner, node.attr)
        return self.lookup(scope, node.id) if isinstance(node, ast.Name) else None


def _may_inject(text: str) -> bool:
    return any(word in text for word in _INJECTING_WORDS)


def _is_call(node: ast.AST, *functions: str) -> bool:
    return (
        isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in functions and not node.args
    )


def _reaches_globals(node: ast.AST) -> bool:
    match node:
        case ast.Subscript(table, key) | ast.Call(ast.Attribute(table, "get"), [key, *_]):
            return last_name(table) == "modules" and last_name(key) in ("__name__", "name", "__package__")
        case ast.Call(ast.Name("exec"), [_]):
            return True
    named = last_name(node) if isinstance(node, ast.Name | ast.Attribute) else ""
    return named in ("globals", "global_enum", "_convert_", "f_globals") and (
        named != "globals" or isinstance(node, ast.Name)
    )


def _listed(statement: ast.AST) -> list[str] | None:
    """Return the names that a statement about `__all__` adds to it, or None if they are computed."""
    match statement:
        case ast.Assign(value=value) | ast.AugAssign(op=ast.Add(), value=value):
            return _strings(value)
        case ast.AnnAssign(value=annotated):
            return _strings(annotated) if annotated else []
        case ast.Expr(ast.Call(ast.Attribute(ast.Name("__all__"), "extend" | "append"), [value])):
            return _strings(value)
    return None


def _strings(node: ast.expr) -> list[str] | None:
    match node:
        case ast.Constant(str(name)):
            return [name]
        case ast.List(items) | ast.Tuple(items):
            parts = [_strings(item) for item in items]
        case ast.BinOp(left, ast.Add(), right):
            parts = [_strings(left), _strings(right)]
        case _:
            return None
    return None if None in parts else [name for part in parts for name in part or ()]
