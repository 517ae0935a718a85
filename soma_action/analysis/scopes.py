"""The names that a module, class or function binds."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from soma_action.analysis.source import last_name

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
DefinitionNode = FunctionNode | ast.ClassDef
ScopeNode = ast.Module | DefinitionNode | ast.Lambda


@dataclass(frozen=True, eq=False)
class Binding:
    """One place that gives a name a value. An import's node is its `ast.alias`; a parameter's is its `ast.arg`."""

    name: str
    scope: Scope
    node: ast.AST
    statement: ast.AST

    @property
    def line(self) -> int:
        return getattr(self.node, "lineno", 1)

    @property
    def value(self) -> ast.expr | None:
        """The expression in `name = expression`."""
        match self.statement:
            case ast.Assign(targets, value) if self.node in targets:
                return value
            case ast.AnnAssign(target, _, annotated) if self.node is target:
                return annotated
        return None

    @property
    def is_declaration(self) -> bool:
        """Whether this is `name: type` or an overload, which leave the name without a lasting value."""
        if isinstance(self.node, FunctionNode):
            return any(last_name(decorator) == "overload" for decorator in self.node.decorator_list)
        return isinstance(self.statement, ast.AnnAssign) and self.statement.value is None

    @property
    def qualname(self) -> str:
        return f"{self.scope.qualname}.{self.name}".lstrip(".")


class Scope:
    """A module, class, function or lambda. A comprehension's variables count as those of the scope round it."""

    def __init__(self, path: str, node: ScopeNode, parent: Scope | None = None) -> None:
        self.path = path
        self.node = node
        self.parent = parent
        self._children: dict[ast.AST, Scope] = {}

    def child(self, node: ScopeNode) -> Scope:
        if node not in self._children:
            self._children[node] = Scope(self.path, node, self)
        return self._children[node]

    @property
    def is_class(self) -> bool:
        return isinstance(self.node, ast.ClassDef)

    @property
    def module(self) -> Scope:
        return self.parent.module if self.parent else self

    @property
    def qualname(self) -> str:
        outer = self.parent.qualname if self.parent else ""
        return f"{outer}.{self.node.name}".lstrip(".") if isinstance(self.node, DefinitionNode) else outer

    @cached_property
    def nodes(self) -> list[tuple[ast.AST, ast.AST]]:
        """Each node that runs in this scope, with its statement, in source order."""
        body = [self.node.body] if isinstance(self.node, ast.Lambda) else self.node.body
        stack: list[tuple[ast.AST, ast.AST]] = [(node, node) for node in reversed(body)]
        found = []
        while stack:
            node, statement = pair = stack.pop()
            found.append(pair)
            stack += [(part, part if isinstance(part, ast.stmt) else statement) for part in reversed(_parts(node))]
        return found

    @cached_property
    def bindings(self) -> dict[str, list[Binding]]:
        """The bindings of each name, in source order. Star imports are under `*`."""
        found: dict[str, list[Binding]] = {}
        if isinstance(self.node, FunctionNode | ast.Lambda):
            found = {arg.arg: [Binding(arg.arg, self, arg, self.node)] for arg in parameters(self.node.args)}
        for node, statement in self.nodes:
            if name := _bound_name(node):
                found.setdefault(name, []).append(Binding(name, self, node, statement))
        return found

    @cached_property
    def comprehension_variables(self) -> set[ast.AST]:
        targets = [node.target for node, _ in self.nodes if isinstance(node, ast.comprehension)]
        return {node for target in targets for node in ast.walk(target)}

    def owner_of(self, name: str) -> Scope:
        """Return the scope in which Python looks for a name used here: the module's, if no nearer one binds it."""
        scope = self
        while scope.parent and not (name in scope.bindings and (scope is self or not scope.is_class)):
            scope = scope.parent
        return scope

    def walk(self, enters: Callable[[Scope], bool] = lambda _: True) -> Iterator[Scope]:
        """Yield this scope and those inside it, less any that `enters` refuses and those inside them."""
        yield self
        for scope in filter(enters, self._inner):
            yield from scope.walk(enters)

    @cached_property
    def _inner(self) -> list[Scope]:
        return [self.child(node) for node, _ in self.nodes if isinstance(node, _SCOPES)]


def parameters(arguments: ast.arguments) -> list[ast.arg]:
    every = [*arguments.posonlyargs, *arguments.args, arguments.vararg, *arguments.kwonlyargs, arguments.kwarg]
    return [parameter for parameter in every if parameter]


def inner_statements(node: ast.AST) -> list[ast.stmt]:
    """Return the statements in a statement's own blocks."""
    if not hasattr(node, "body") and not hasattr(node, "cases"):
        return []
    clauses = [node, *getattr(node, "handlers", []), *getattr(node, "cases", [])]
    blocks = [
        *(getattr(each, "body", []) for each in clauses),
        getattr(node, "orelse", []),
        getattr(node, "finalbody", []),
    ]
    return [statement for block in blocks for statement in block]


def first_line(node: ast.stmt | ast.ExceptHandler) -> int:
    decorators = getattr(node, "decorator_list", None)
    return int(decorators[0].lineno) if decorators else node.lineno


def _parts(node: ast.AST) -> list[ast.AST]:
    """Return the children of a node, less those that run in a scope of its own."""
    if type(node) in (ast.Name, ast.Constant):
        return []
    parts = []
    for field in node._fields:
        if field == "ctx" or (field == "body" and isinstance(node, _SCOPES)):
            continue
        value = getattr(node, field, None)
        if isinstance(value, list):
            parts += [item for item in value if isinstance(item, ast.AST)]
        elif isinstance(value, ast.AST):
            parts.append(value)
    return parts


def _bound_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, _NAMED):
        return node.name
    return node.rest if isinstance(node, ast.MatchMapping) else None


_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
_NAMED = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.ExceptHandler, ast.MatchAs, ast.MatchStar)
