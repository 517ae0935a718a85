"""A project's class: its ancestors, its attributes and what its constructor accepts."""

import abc
import ast
import builtins
import collections.abc
import enum
import typing
from collections.abc import Callable
from functools import cached_property

from soma_action.analysis.project import External
from soma_action.analysis.scopes import Binding, FunctionNode, Scope, inner_statements
from soma_action.analysis.signatures import Parameter, Signature
from soma_action.analysis.source import last_name

_DATACLASS = External("dataclasses.dataclass")
_PROPERTY = External("builtins.property")
_NAMED_TUPLE = External("typing.NamedTuple")
_PLAIN_DECORATORS = {"dataclasses.dataclass", "functools.total_ordering", "typing.final", "enum.unique"}
_MARKERS = {"builtins.object", "abc.ABC", "typing.Generic"}
# Bases from outside the project whose attributes are all in the class itself, and so can be listed.
_KNOWN_BASES: dict[str, type] = {
    f"{module.__name__}.{name}": value
    for module in (builtins, abc, collections.abc, enum)
    for name, value in vars(module).items()
    if isinstance(value, type) and not issubclass(value, type | super)
} | {"typing.Generic": typing.Generic, "typing.NamedTuple": collections.namedtuple("Empty", [])}
_DYNAMIC = {"setattr", "__setattr__", "__dict__", "vars", "locals", "exec", "update_wrapper"}


class Class:
    """`evaluate` gives the value of an expression in a scope: a Class, an External, or anything else if unknown."""

    def __init__(self, scope: Scope, evaluate: Callable[[Scope, ast.expr], object]) -> None:
        assert isinstance(scope.node, ast.ClassDef) and scope.parent
        self.scope, self.node, self.name = scope, scope.node, scope.node.name
        self._outer, self._evaluate = scope.parent, evaluate
        self._lineage: list[Class | External] | None = None

    @property
    def lineage(self) -> list[Class | External]:
        """The method resolution order. A base from outside the project stands for its own ancestors too."""
        if self._lineage is None:
            self._lineage = [self, External("a cycle")]
            bases = [base for base in map(self._base, self.node.bases) if base != External("builtins.object")]
            orders: list[list[Class | External]] = [b.lineage if isinstance(b, Class) else [b] for b in bases]
            self._lineage = [self, *_merge([*orders, bases])]
        return self._lineage

    @property
    def family(self) -> list[Class]:
        """This class and its ancestors in the project."""
        return [each for each in self.lineage if isinstance(each, Class)]

    @property
    def unknown_bases(self) -> list[External]:
        return [each for each in self.lineage if isinstance(each, External) and each.dotted not in _KNOWN_BASES]

    @property
    def is_rewritten(self) -> bool:
        """Whether a decorator, metaclass or hook may make it something other than what its source says."""
        return any(each._rewrites(self) for each in self.family)

    @property
    def is_dynamic(self) -> bool:
        """Whether it may have attributes that no statement of its ancestors in the project names."""
        return self.is_rewritten or any(each._makes_attributes for each in self.family)

    def find(self, name: str, after: Class | None = None) -> Binding | None:
        """Return the one definition that looking up an attribute must reach, starting after a class for `super()`."""
        if self.is_rewritten or any(name in each.stores for each in self.family):
            return None
        for each in self.lineage[self.lineage.index(after) + 1 if after else 0 :]:
            if isinstance(each, External):
                if each.dotted not in _KNOWN_BASES or _supplies(each, name):
                    return None
            elif bindings := [b for b in each.scope.bindings.get(name, []) if not b.is_declaration]:
                return bindings[0] if len(bindings) == 1 and bindings[0].statement in each.node.body else None
        return None

    def has(self, name: str, after: Class | None = None) -> bool:
        """Whether it or an instance is known to have the attribute."""
        rest = self.lineage[self.lineage.index(after) + 1 if after else 0 :]
        return hasattr(type, name) or any(
            each.declares(name) if isinstance(each, Class) else _supplies(each, name) for each in rest
        )

    def is_managed(self, name: str) -> bool:
        """Whether a property or a descriptor of the project's takes what is assigned to this attribute."""
        for each in self.family:
            for call in (one.value for one in each.scope.bindings.get(name, []) if isinstance(one.value, ast.Call)):
                maker = self._evaluate(each.scope, call.func)
                return maker.has("__set__") if isinstance(maker, Class) else maker == _PROPERTY
        return False

    def declares(self, name: str) -> bool:
        return name in self.scope.bindings or name in self.stores or name in self._slots

    @cached_property
    def stores(self) -> dict[str, list[ast.Attribute]]:
        """The assignments to an attribute of `self` or `cls` in its methods."""
        found: dict[str, list[ast.Attribute]] = {}
        statements = list(self.node.body)
        for statement in statements:
            statements += inner_statements(statement)
            for node in _targets(statement):
                if (
                    isinstance(node, ast.Attribute)
                    and isinstance(node.ctx, ast.Store)
                    and isinstance(node.value, ast.Name)
                ):
                    found.setdefault(node.attr, []).append(node)
        return found

    @cached_property
    def initial_values(self) -> dict[ast.AST, Binding]:
        """The assignments to attributes in `__init__`, by target."""
        methods = [each.node for each in self.scope.bindings.get("__init__", [])]
        scopes = [self.scope.child(method) for method in methods if isinstance(method, FunctionNode)]
        return {
            node: Binding(node.attr, scope, node, statement)
            for scope in scopes
            for node, statement in scope.nodes
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        }

    def initialiser(self, after: Class | None = None) -> Binding | Signature | None:
        """Return the `__init__` that runs, or the signature of a generated one. None if that cannot be told."""
        if self.is_rewritten or any(each.declares("__new__") or "__init__" in each.stores for each in self.family):
            return None
        for each in self.lineage[self.lineage.index(after) + 1 if after else 0 :]:
            if isinstance(each, External):
                if each.dotted not in _MARKERS:
                    return None
            elif any(not binding.is_declaration for binding in each.scope.bindings.get("__init__", [])):
                return each.find("__init__")
            elif _NAMED_TUPLE in each.lineage[1:2] or each._option("init", default=True):
                return each._generated()
            elif each._dataclass and each._option("init", default=True) is None:
                return None
        return None if after else Signature()

    def _base(self, node: ast.expr) -> Class | External:
        value = self._evaluate(self._outer, node.value if isinstance(node, ast.Subscript) else node)
        return value if isinstance(value, Class | External) else External(ast.unparse(node) + "?")

    def _rewrites(self, descendant: Class) -> bool:
        hooks = {"__getattribute__", *(["__init_subclass__"] if descendant is not self else [])}
        return self._is_decorated or not hooks.isdisjoint(self.scope.bindings)

    @cached_property
    def _is_decorated(self) -> bool:
        metaclasses = [keyword.value for keyword in self.node.keywords if keyword.arg in ("metaclass", None)]
        return any(self._external(node) != "abc.ABCMeta" for node in metaclasses) or any(
            self._external(node) not in _PLAIN_DECORATORS for node in self.node.decorator_list
        )

    def _external(self, node: ast.expr) -> str:
        value = self._evaluate(self._outer, node.func if isinstance(node, ast.Call) else node)
        return value.dotted if isinstance(value, External) else ""

    @cached_property
    def _makes_attributes(self) -> bool:
        used = {last_name(node) for node in ast.walk(self.node) if isinstance(node, ast.Name | ast.Attribute)}
        return self.declares("__getattr__") or self.declares("__class__") or bool(used & _DYNAMIC)

    @cached_property
    def _slots(self) -> set[object]:
        statements = [binding.statement for binding in self.scope.bindings.get("__slots__", [])]
        return {node.value for each in statements for node in ast.walk(each) if isinstance(node, ast.Constant)}

    @cached_property
    def _dataclass(self) -> ast.expr | None:
        return next((node for node in self.node.decorator_list if self._external(node) == _DATACLASS.dotted), None)

    def _option(self, name: str, *, default: bool) -> bool | None:
        """Return an argument of its `@dataclass`; None if it is computed, or this is no dataclass."""
        return _flag(self._dataclass, name, default) if self._dataclass else None

    def _generated(self) -> Signature | None:
        if self.unknown_bases:
            return None
        fields: dict[str, Parameter | None] = {}
        for each in reversed([each for each in self.family if each._dataclass or each is self]):
            if (own := each._fields()) is None:
                return None
            fields |= own
        return Signature(tuple(sorted(filter(None, fields.values()), key=lambda field: not field.by_position)))

    def _fields(self) -> dict[str, Parameter | None] | None:
        """Return its own fields, with None for those that `__init__` leaves out."""
        fields: dict[str, Parameter | None] = {}
        keyword_only = self._option("kw_only", default=False) if self._dataclass else False
        for node, _ in self.scope.nodes:
            if not isinstance(node, ast.AnnAssign) or not isinstance(node.target, ast.Name):
                continue
            name, annotation = node.target.id, ast.unparse(node.annotation) + self._annotation(node.annotation)
            field = node.value if node.value and self._external(node.value) == "dataclasses.field" else None
            included, by_name = _flag(field, "init", True), _flag(field, "kw_only", keyword_only)
            if node not in self.node.body or None in (included, by_name) or (not field and self._may_be_field(node)):
                return None
            if "KW_ONLY" in annotation:
                keyword_only = True
            elif "ClassVar" in annotation or not included:
                fields[name] = None
            else:
                fields[name] = Parameter(name, not self._has_default(name, field), by_position=not by_name)
        return fields

    def _annotation(self, node: ast.expr) -> str:
        return self._external(node.value if isinstance(node, ast.Subscript) else node)

    def _may_be_field(self, node: ast.AnnAssign) -> bool:
        """A function may return a `field()` with options of its own, and so may a variable."""
        if not isinstance(node.value, ast.Call):
            return False
        callee = self._evaluate(self._outer, node.value.func)
        return not isinstance(callee, Class | External) or "field" in last_name(node.value).lower()

    def _has_default(self, name: str, field: ast.expr | None) -> bool:
        if isinstance(field, ast.Call):
            return any(keyword.arg in ("default", "default_factory") for keyword in field.keywords)
        return any(not each.is_declaration for cls in self.family for each in cls.scope.bindings.get(name, []))


def is_placeholder(node: ast.AST) -> bool:
    """Whether a function only holds a place for overrides: it is abstract, empty or raises NotImplementedError."""
    if not isinstance(node, FunctionNode):
        return False
    match node.body[-1]:
        case ast.Raise(error):
            return last_name(error) == "NotImplementedError"
        case ast.Expr(ast.Constant()):
            return True
    return any(last_name(decorator) == "abstractmethod" for decorator in node.decorator_list)


def _targets(statement: ast.stmt) -> list[ast.AST]:
    match statement:
        case ast.Assign(targets):
            pass
        case ast.AugAssign(target) | ast.AnnAssign(target) | ast.For(target) | ast.AsyncFor(target):
            targets = [target]
        case ast.With(items) | ast.AsyncWith(items):
            targets = [item.optional_vars for item in items if item.optional_vars]
        case _:
            return []
    return [node for target in targets if not isinstance(target, ast.Name) for node in ast.walk(target)]


def _supplies(base: External, name: str) -> bool:
    known = _KNOWN_BASES.get(base.dotted, object)
    reserved = issubclass(known, enum.Enum) and name.startswith("_") and name.endswith("_")
    return reserved or hasattr(known, name) or any(name in vars(each) for each in known.__mro__)


def _flag(call: ast.expr | None, name: str, default: bool | None) -> bool | None:
    for keyword in call.keywords if isinstance(call, ast.Call) else []:
        if keyword.arg in (name, None):
            return bool(keyword.value.value) if isinstance(keyword.value, ast.Constant) else None
    return default


def _merge(orders: list[list[Class | External]]) -> list[Class | External]:
    """C3 linearisation."""
    merged: list[Class | External] = []
    while orders := [order for order in orders if order]:
        free = [order[0] for order in orders if not any(order[0] in other[1:] for other in orders)]
        if not free:
            return [*merged, External("an inconsistent order"), *(each for order in orders for each in order)]
        merged.append(free[0])
        orders = [[each for each in order if each != free[0]] for order in orders]
    return merged
