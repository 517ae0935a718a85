"""The conditions and handlers round each statement of a module."""

import ast
import builtins
from collections.abc import Callable
from functools import cached_property
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from soma_action.analysis.conditions import UNKNOWN, Facts, Target, evaluate, truth
from soma_action.analysis.scopes import Binding, FunctionNode, Scope, first_line
from soma_action.analysis.source import last_name

FlagResolver = Callable[[ast.expr], "tuple[Guards, str] | None"]
"""Given an imported name or `module.name`, return the guards of the module that assigns it, and its name there."""

_ALWAYS, _NEVER = ast.Constant(True), ast.Constant(False)
_EXPECTING = {"raises", "assertRaises", "assertRaisesRegex", "assertRaisesMessage", "assert_raises"}
_FINDERS = {"find_spec", "find_loader"}
_EXITS = {"sys.exit", "exit", "os._exit", "pytest.skip"}


class NotInstalled(ModuleNotFoundError):
    """Stands for `PackageNotFoundError`. A handler that takes it, and little else, is for another environment."""


class Context(Struct, frozen=True):
    """What surrounds one statement."""

    guards: Guards
    conditions: tuple[ast.expr, ...] = ()
    """All of these were true on the way here."""
    caught: frozenset[type] = frozenset()
    recovered: frozenset[type] = frozenset()
    handled: frozenset[type] = frozenset()
    in_function: bool = False

    @property
    def type_checking(self) -> bool:
        """Whether only a type checker gets here."""
        return self._excluded({"TYPE_CHECKING": False})

    @property
    def main(self) -> bool:
        """Whether this runs only when the file is run as a script."""
        return self._excluded({"__name__": "imported"}) and not self._excluded({})

    def can_run(self, target: Target) -> bool:
        """Return False only if the interpreter provably never gets here, as with code for type checkers."""
        return not all(self._excluded(facts) for facts in target.facts())

    def catches(self, error: type[BaseException]) -> bool:
        """Whether a `try`, `suppress` or `raises` round this statement, in the same function, takes the error."""
        return issubclass(error, tuple(self.caught))

    def recovers_from(self, error: type[BaseException]) -> bool:
        """Like `catches`, but a handler that always raises or exits does not count."""
        return issubclass(error, tuple(self.recovered))

    def handles(self, error: type[BaseException]) -> bool:
        """Whether this statement is inside an `except` clause that takes the error."""
        return issubclass(error, tuple(self.handled))

    @property
    def is_fallback(self) -> bool:
        """Whether this is what runs when some package is not installed."""
        return self.handles(NotInstalled) and not self.handles(ValueError)

    def given(self, condition: ast.expr) -> Context:
        return self if condition is _ALWAYS else replace(self, conditions=(*self.conditions, condition))

    def _excluded(self, facts: Facts) -> bool:
        return any(truth(self.guards.value(condition, facts)) is False for condition in self.conditions)


class Guards:
    """The context of every statement in a module. `Project.guards` gives one that follows imported flags."""

    def __init__(self, tree: ast.Module, resolver: FlagResolver = lambda _: None) -> None:
        self._scope = Scope("", tree)
        self._resolver = resolver
        self._statements: dict[ast.AST, Context] = {}
        self._lines: dict[int, ast.AST] = {}
        self._imports: dict[str, str] = {}
        self._globals: set[str] = set()
        self._evaluating: set[str] = set()
        self._block(tree.body, Context(self))

    def at(self, line: int) -> Context:
        """Return the context of the innermost statement on a line."""
        return self._statements[self._lines[line]] if line in self._lines else Context(self)

    def of(self, node: ast.AST) -> Context:
        """Return the context of a statement, or of an expression with the `and`, `or` and `if` round it."""
        if node in self._statements:
            return self._statements[node]
        line = getattr(node, "lineno", 0)
        context = self.at(line)
        parts = [self._lines.get(line, node)]
        for outer in parts:
            parts += [part for part in ast.iter_child_nodes(outer) if not isinstance(part, ast.stmt)]
            for condition, part in _branches(outer):
                if node in ast.walk(part):
                    context = context.given(condition)
        return context

    def value(self, node: ast.expr, facts: Facts) -> Any:
        """Return the value of an expression of this module, or UNKNOWN."""
        return evaluate(node, lambda name: self._named(name, facts))

    def asks_what_is_installed(self, condition: ast.expr) -> bool:
        """Tell `find_spec("rich")`; and `rich is None` or `HAS_RICH`, by a name that an import's fallback assigns."""
        if any(last_name(node.func) in _FINDERS for node in ast.walk(condition) if isinstance(node, ast.Call)):
            return True
        names = [node.id for node in ast.walk(condition) if isinstance(node, ast.Name)]
        return any(self.of(each.statement).is_fallback for name in names for each in self._bindings.get(name, ()))

    def _named(self, node: ast.expr, facts: Facts) -> Any:
        dotted = self._dotted(node)
        if dotted.rpartition(".")[2] in ("TYPE_CHECKING", "MYPY"):
            return facts.get("TYPE_CHECKING", UNKNOWN)
        if dotted in facts:
            return facts[dotted]
        if not dotted or isinstance(node, ast.Call):
            return UNKNOWN
        if isinstance(node, ast.Name) and node.id not in self._imports:
            return UNKNOWN if self._is_local(node) else self._flag(node.id, facts)
        found = self._resolver(node)
        return found[0]._flag(found[1], facts) if found else UNKNOWN

    def _flag(self, name: str, facts: Facts) -> Any:
        """Return the value that all assignments which can run give to a module's variable."""
        bindings = self._bindings.get(name, [])
        if name in self._evaluating or name in self._globals or all(map(self._is_switch, bindings)):
            return UNKNOWN
        self._evaluating.add(name)
        live = [binding for binding in bindings if not self.of(binding.statement)._excluded(facts)]
        values = [self.value(binding.value, facts) if binding.value else UNKNOWN for binding in live]
        self._evaluating.remove(name)
        return values[0] if values and all(value == values[0] for value in values) else UNKNOWN

    def _is_local(self, name: ast.Name) -> bool:
        return name.id not in self._bindings or name in self._locals

    @cached_property
    def _locals(self) -> set[ast.AST]:
        """The uses of local variables that hide one of the module's."""
        hiding = [scope for scope in self._scope.walk() if scope.parent and scope.bindings.keys() & self._bindings]
        return {node for scope in hiding for node in ast.walk(scope.node) if getattr(node, "id", "") in scope.bindings}

    def _is_switch(self, binding: Binding) -> bool:
        """`DEBUG = False` and `MODE = "fast"` are there to be changed, by a user or a test."""
        return isinstance(binding.value, ast.Constant) and not self.of(binding.statement).conditions

    @cached_property
    def _bindings(self) -> dict[str, list[Binding]]:
        bindings = self._scope.bindings
        return {name: [each for each in found if not each.is_declaration] for name, found in bindings.items()}

    def _dotted(self, node: ast.expr) -> str:
        match node:
            case ast.Name(name):
                return self._imports.get(name, name)
            case ast.Attribute(value, name) if owner := self._dotted(value):
                return f"{owner}.{name}"
            case ast.Call(function, [], []) if called := self._dotted(function):
                return f"{called}()"
        return ""

    def _block(self, body: list[ast.stmt], context: Context) -> ast.expr:
        """Record a block's statements, and return the condition on which control leaves by its end."""
        passed: list[ast.expr] = []
        for statement in body:
            self._record(statement, context)
            onward = self._statement(statement, context)
            if onward is not _ALWAYS:
                passed.append(onward)
                # What follows a bare `return` is a mistake, not code for another platform.
                context = context if onward is _NEVER else context.given(onward)
        return _all(*passed)

    def _record(self, node: ast.stmt | ast.ExceptHandler, context: Context) -> None:
        self._statements[node] = context
        first = first_line(node)
        self._lines.update(dict.fromkeys(range(first, (node.end_lineno or first) + 1), node))

    def _statement(self, node: ast.stmt, context: Context) -> ast.expr:
        match node:
            case ast.If(test, body, orelse):
                taken = self._block(body, context.given(test))
                passed = self._block(orelse, context.given(_not(test)))
                if taken is not _ALWAYS or passed is not _ALWAYS:
                    return _either(_all(test, taken), _all(_not(test), passed))
            case ast.Return() | ast.Raise() | ast.Continue() | ast.Break():
                return _NEVER
            case ast.Expr(ast.Call(function)) if self._dotted(function) in _EXITS:
                return _NEVER
            case ast.Assert(test) if not isinstance(test, ast.Constant):
                return test
            case ast.Import(names):
                self._imports |= {alias.asname: alias.name for alias in names if alias.asname}
            case ast.ImportFrom(module, names, level):
                self._imports |= {each.asname or each.name: f"{'.' * level}{module}.{each.name}" for each in names}
            case ast.Global(declared):
                self._globals.update(declared)
            case _:
                self._compound(node, context)
        return _ALWAYS

    def _compound(self, node: ast.stmt, context: Context) -> None:
        match node:
            case ast.Try() | ast.TryStar():
                self._try(node, context)
            case ast.With(items, body) | ast.AsyncWith(items, body):
                taken = frozenset(error for item in items for error in _taken_by(item.context_expr))
                self._block(body, replace(context, caught=context.caught | taken, recovered=context.recovered | taken))
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                if isinstance(node, FunctionNode):  # The body runs later, outside any `try` that is here.
                    context = Context(self, context.conditions, handled=context.handled, in_function=True)
                self._block(node.body, context.given(_all(*map(_not_skipped, node.decorator_list))))
            case ast.For() | ast.AsyncFor() | ast.While():
                self._block(node.body, context)
                self._block(node.orelse, context)
            case ast.Match(subject, cases):
                for case in cases:
                    self._block(case.body, context.given(_matches(subject, case.pattern)))

    def _try(self, node: ast.Try | ast.TryStar, context: Context) -> None:
        caught, recovered = context.caught, context.recovered
        for handler in node.handlers:
            errors = _errors(handler.type)
            handling = replace(context, handled=context.handled | errors)
            self._record(handler, handling)
            onward = self._block(handler.body, handling)
            caught |= errors
            if onward is not _NEVER or isinstance(handler.body[-1], ast.Return | ast.Continue | ast.Break):
                recovered |= errors
        self._block(node.body, replace(context, caught=caught, recovered=recovered))
        self._block(node.orelse, context)
        self._block(node.finalbody, context)


def _not(condition: ast.expr) -> ast.expr:
    return ast.UnaryOp(ast.Not(), condition)


def _all(*conditions: ast.expr) -> ast.expr:
    left = [condition for condition in conditions if condition is not _ALWAYS]
    return _NEVER if _NEVER in left else ast.BoolOp(ast.And(), left) if left else _ALWAYS


def _either(*conditions: ast.expr) -> ast.expr:
    left = [condition for condition in conditions if condition is not _NEVER]
    return ast.BoolOp(ast.Or(), left) if left else _NEVER


def _branches(node: ast.AST) -> list[tuple[ast.expr, ast.expr]]:
    """Return the parts of an expression that run on a condition, each after its condition."""
    match node:
        case ast.IfExp(test, body, orelse):
            return [(test, body), (_not(test), orelse)]
        case ast.BoolOp(op, values):
            tests = values if isinstance(op, ast.And) else [_not(value) for value in values]
            return [(_all(*tests[:index]), value) for index, value in enumerate(values)]
    return []


def _matches(subject: ast.expr, pattern: ast.pattern) -> ast.expr:
    match pattern:
        case ast.MatchValue(value):
            return ast.Compare(subject, [ast.Eq()], [value])
        case ast.MatchOr(patterns):
            return _either(*(_matches(subject, each) for each in patterns))
    return _ALWAYS


def _not_skipped(decorator: ast.expr) -> ast.expr:
    match decorator:
        case ast.Call(function, [condition, *_]) if not isinstance(condition, ast.Constant):
            skips = {"skipif": _not(condition), "skipIf": _not(condition), "skipUnless": condition}
            return skips.get(last_name(function), _ALWAYS)
    return _ALWAYS


def _taken_by(manager: ast.expr) -> frozenset[type]:
    match manager:
        case ast.Call(function, arguments) if last_name(function) == "suppress":
            return _errors(ast.Tuple(arguments))
        case ast.Call(function, arguments) if last_name(function) in _EXPECTING:
            return _errors(arguments[0] if arguments else None)
    return frozenset()


def _errors(types: ast.expr | None) -> frozenset[type]:
    """Return the built-in exceptions that an `except` clause names. A variable may hold any of them."""
    if isinstance(types, ast.Tuple):
        return frozenset(error for item in types.elts for error in _errors(item))
    name = last_name(types).lstrip("_")
    if name in ("PackageNotFoundError", "DistributionNotFound"):
        return frozenset([NotInstalled])
    if isinstance(error := getattr(builtins, name, None), type):
        return frozenset([error])
    return frozenset() if name[:1].isupper() and not name.isupper() else frozenset([BaseException])
