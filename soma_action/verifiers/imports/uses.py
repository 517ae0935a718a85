"""What a file asks of other modules: its imports, and the attributes that it reads from them."""

import ast
from collections.abc import Callable, Iterable, Iterator, Set
from functools import cached_property, lru_cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from soma_action.analysis.guards import Context, Guards
from soma_action.analysis.project import Namespace
from soma_action.analysis.scopes import DefinitionNode, FunctionNode, Scope
from soma_action.analysis.source import last_name

_NO_CODE = ast.Module([], [])
_NOTED = DefinitionNode | ast.Lambda | ast.GeneratorExp | ast.arg | ast.AnnAssign
_dump = lru_cache(1024)(ast.dump)


class Use(Struct, eq=False, kw_only=True, dict=True):
    """`import module`, `from module import name`, `module.name.name`, or an entry point's `module:name`."""

    kind: Literal["import", "attribute", "entry point"]
    path: str
    line: int
    module: str
    level: int = 0
    names: tuple[str, ...] = ()
    imported: int = 0
    """How many of an attribute's `names` its import statement has answered for."""
    node: ast.AST = _NO_CODE
    guards: Guards = Guards(_NO_CODE)
    tried: tuple[Use, ...] = ()
    """In an `except` or `else` clause, the imports of its `try`."""

    @cached_property
    def context(self) -> Context:
        return self.guards.of(self.node) if isinstance(self.node, ast.expr) else self.guards.at(self.line)

    @property
    def error(self) -> type[Exception]:
        return AttributeError if self.kind == "attribute" else ModuleNotFoundError

    @property
    def top(self) -> str:
        return self.module.partition(".")[0]

    @property
    def parts(self) -> list[str]:
        return [*filter(None, self.module.split(".")), *self.names]

    @property
    def bound(self) -> str:
        """The name that an import binds."""
        assert isinstance(self.node, ast.alias)
        return self.node.asname or self.node.name.partition(".")[0]

    @property
    def name_line(self) -> int:
        """The line of the name, which in a long `from` import is not that of the module."""
        return getattr(self.node, "lineno", self.line)

    @property
    def signature(self) -> tuple[object, ...]:
        """Equal for two uses that ask the same on the same conditions."""
        context = self.guards.at(self.line)
        conditions = tuple(map(_dump, context.conditions))
        handlers = (context.caught, context.recovered, context.handled, tuple(use.module for use in self.tried))
        return (self.kind, self.level, self.module, self.names, context.in_function, conditions, handlers)


def imports_in(path: str, tree: ast.Module, guards: Guards) -> list[Use]:
    def visit(nodes: list[ast.stmt], tried: tuple[Use, ...]) -> Iterator[Use]:
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                yield from (replace(_asked(path, node, alias, guards), tried=tried) for alias in node.names)
                continue
            if not hasattr(node, "body") and not isinstance(node, ast.Match):
                continue
            body = tuple(visit(getattr(node, "body", []), tried))
            yield from body
            clauses = [*getattr(node, "handlers", []), *getattr(node, "cases", [])]
            rest = [*(each for clause in clauses for each in clause.body), *getattr(node, "orelse", [])]
            yield from visit(rest, body if isinstance(node, ast.Try) else tried)
            yield from visit(getattr(node, "finalbody", []), tried)

    return list(visit(tree.body, ()))


def attributes_in(
    namespace: Namespace, guards: Guards, roots: Set[str], enters: Callable[[ast.AST], bool]
) -> Iterator[Use]:
    """Yield the attribute chains that start at an imported name, in the definitions that `enters` accepts.

    A call of `import_module` with a literal name is yielded too, as the import that it is.
    """
    features = namespace.scope.bindings.get("annotations", [])
    postponed = any(getattr(each.statement, "module", "") == "__future__" for each in features)
    scopes = [namespace.scope]
    for scope in scopes:
        passed: set[ast.AST] = set()
        for node, _ in scope.nodes:
            if isinstance(node, ast.Attribute) and node not in passed and isinstance(node.ctx, ast.Load):
                root, names = _chain(node, passed)
                if root in roots and root not in namespace.rebound and (use := _bound(scope, root, guards)):
                    use = replace(use, names=(*use.names, *names), imported=len(use.names))
                    yield replace(use, kind="attribute", line=node.lineno, node=node)
            elif isinstance(node, ast.Call) and (name := _imported_by_call(scope, node, guards)):
                yield Use(kind="import", path=scope.path, line=node.lineno, module=name, node=node, guards=guards)
            elif isinstance(node, _NOTED):
                passed.update(_not_run(node, postponed or isinstance(scope.node, FunctionNode), enters))
                if isinstance(node, DefinitionNode | ast.Lambda) and enters(node):
                    scopes.append(scope.child(node))


def _imported_by_call(scope: Scope, call: ast.Call, guards: Guards) -> str | None:
    match call:
        case ast.Call(function, [ast.Constant(str(name))], []) if last_name(function) == "import_module":
            source = _bound(scope, _chain(function, set())[0], guards)
            if source and source.top == "importlib" and all(map(str.isidentifier, name.split("."))):
                return name
    return None


def _not_run(node: ast.AST, lazy_hints: bool, enters: Callable[[ast.AST], bool]) -> Iterable[ast.AST]:
    if isinstance(node, ast.GeneratorExp):
        return () if enters(node) else ast.walk(node.elt)
    hint = getattr(node, "annotation", None) or getattr(node, "returns", None)
    return ast.walk(hint) if hint and lazy_hints else ()


def _asked(path: str, statement: ast.Import | ast.ImportFrom, alias: ast.alias, guards: Guards) -> Use:
    use = Use(kind="import", path=path, line=statement.lineno, module=alias.name, node=alias, guards=guards)
    if isinstance(statement, ast.Import):
        return use
    names = () if alias.name == "*" else (alias.name,)
    return replace(use, module=statement.module or "", level=statement.level, names=names)


def _chain(node: ast.expr, passed: set[ast.AST]) -> tuple[str, list[str]]:
    names: list[str] = []
    while isinstance(node, ast.Attribute):
        passed.add(node)
        names.insert(0, node.attr)
        node = node.value
    return node.id if isinstance(node, ast.Name) else "", names


def _bound(scope: Scope, name: str, guards: Guards) -> Use | None:
    """Return what a name stands for, if only imports of one thing bind it."""
    found = {}
    for binding in scope.owner_of(name).bindings.get(name, []):
        statement, alias = binding.statement, binding.node
        if not isinstance(statement, ast.Import | ast.ImportFrom) or not isinstance(alias, ast.alias):
            return None
        use = _asked(binding.scope.path, statement, alias, guards)
        if isinstance(statement, ast.Import) and not alias.asname:
            use = replace(use, module=use.top)
        found[use.level, use.module, use.names] = use
    return found.popitem()[1] if len(found) == 1 else None
