"""Follow names, attributes and calls into the project's own functions and constructors."""

import ast
import builtins
from functools import reduce

from soma_action.analysis.classes import Class, is_placeholder
from soma_action.analysis.layout import Module
from soma_action.analysis.project import Definition, External
from soma_action.analysis.scopes import Binding, FunctionNode, Scope
from soma_action.analysis.source import last_name
from soma_action.verifiers.persistence import library
from soma_action.verifiers.persistence.state import decorators, member, takes_argument
from soma_action.verifiers.persistence.things import (
    ANYTHING,
    GIVEN,
    MADE,
    Constant,
    Instance,
    Named,
    Record,
    Routine,
    Row,
    Thing,
    blend,
    escape,
    join,
    origins_of,
)
from soma_action.verifiers.persistence.walk import Walk
from soma_action.verifiers.persistence.world import Frame

_MAX_DEPTH = 8
_PROPERTIES = {"property", "cached_property"}


class Machine(Walk):
    def name(self, name: str) -> Thing:
        scope = self.frame.scope
        if found := self.side.project.lookup(scope, name):
            # A variable of a function has a value only where the walk gave it one.
            is_variable = isinstance(found, Binding) and isinstance(found.scope.node, FunctionNode)
            return self._unknown() if is_variable else self._defined(found)
        return Named(External(name)) if hasattr(builtins, name) else self._unknown()

    def _unknown(self) -> Thing:
        return Thing(origins=self.conditions | ({MADE} if self.loading and not self.constructing else set()))

    def _defined(self, found: Definition | None) -> Thing:
        if not isinstance(found, Binding):
            return Named(found) if found else Thing()
        if isinstance(found.node, FunctionNode):
            return Routine(found.scope.child(found.node))
        if isinstance(found.node, ast.ClassDef):
            return Named(self.side.class_of(found.scope.child(found.node)))
        is_made = isinstance(found.value, ast.Call) and last_name(found.value) not in library.COPIERS
        if not found.value or is_made or len(self.frames) > _MAX_DEPTH:
            return self._unknown()
        self.frames.append(Frame(found.scope))
        value = self.value(found.value)
        self.frames.pop()
        # An empty table is there to be filled from elsewhere.
        return Thing() if isinstance(value, Record) and not value.entries else value

    def attribute(self, owner: Thing, name: str, after: Class | None = None) -> Thing:
        match owner:
            case Named(Module() as module):
                return self._defined(self.side.project.member(module, name))
            case Named(External(dotted)):
                return Named(External(f"{dotted}.{name}"))
            case Named(Class() as cls) | Instance(cls):
                return self._member(owner, cls, name, after)
            case Constant(str()) if name in ("name", "value"):  # Of a field, or of an enumeration's member.
                return owner
        return self.inside(owner, name)

    def _member(self, owner: Thing, cls: Class, name: str, after: Class | None) -> Thing:
        state, found = self.side.state(cls), member(cls, name, after)
        if name in ("_fields", "__dataclass_fields__") and state.fields:
            return Row([Constant(each) for each in state.fields])
        if isinstance(owner, Instance):
            if name == "__class__":
                return Named(cls)
            if name == "__dict__":
                record = self.contents(owner, state.names)
                record.owner = owner
                return record
            if name in owner.attributes:
                return owner.attributes[name]
            if name in state.names or not found:
                if not owner.original:
                    return owner.attributes.setdefault(name, Thing(origins={GIVEN}))
                self.touched.add(name)
                return Thing(origins={name})
        if not found:
            return Thing()
        if not isinstance(node := found[0].node, FunctionNode):
            return self._defined(found[-1]) if len(found) == 1 else Thing()
        kinds, scope = decorators(node), found[0].scope.child(node)
        if "classmethod" in kinds:
            return Routine(scope, Named(cls))
        if "staticmethod" in kinds or name == "__new__" or not isinstance(owner, Instance):
            return Routine(scope)
        return self.apply(Routine(scope, owner), Row([]), Record()) if kinds & _PROPERTIES else Routine(scope, owner)

    def set_attribute(self, owner: Thing, name: str, value: Thing) -> None:
        if not isinstance(owner, Instance):
            owner.origins |= blend(value).origins
        elif name == "__dict__":
            self.merge(Record(owner=owner), value)
        elif setters := [each for each in member(owner.cls, name) if "setter" in decorators(each.node)]:
            node = setters[0].node
            assert isinstance(node, FunctionNode)
            self.apply(Routine(setters[0].scope.child(node), owner), Row([value]), Record())
        else:
            self.keep(owner, name, value)

    def call(self, node: ast.Call) -> Thing:
        owner, after, name = None, None, last_name(node.func)
        match node.func:
            case ast.Attribute(ast.Call(ast.Name("super"))) if self.frame.variables and self.frame.scope.parent:
                owner, outer = next(iter(self.frame.variables.values())), self.frame.scope.parent
                after = self.side.class_of(outer) if outer.is_class else None
            case ast.Attribute(inner):
                owner = self.value(inner)
        arguments, keywords = self.row(node.args), Record()
        for each in node.keywords:
            if each.arg:
                self.put(keywords, Constant(each.arg), self.value(each.value))
            else:
                self.merge(keywords, self.value(each.value))
        self.node = node
        if owner is None:
            return self.apply(self.value(node.func), arguments, keywords)
        match owner:
            case Named(target) if name == "__init__" and not self._has_own_initialiser(target):
                return self._opaque(Row(arguments.items[1:]), keywords)  # as `super().__init__` of a library's class
            case Named(Class() as cls) | Instance(cls) if name != "__class__" and not member(cls, name, after):
                return self._inherited(owner, cls, name, arguments, keywords)
            case Named() | Instance() if name == "__init__" and (
                keywords.entries or arguments.items[isinstance(owner, Named) :]
            ):
                self.constructing += 1  # Its defaults are not the loader's choice.
                result = self.apply(self.attribute(owner, name, after), arguments, keywords)
                self.constructing -= 1
                return result
            case Named() | Instance():
                return self.apply(self.attribute(owner, name, after), arguments, keywords)
        return library.method(self, owner, name, arguments, keywords) or self._opaque(owner, arguments, keywords)

    def _has_own_initialiser(self, cls: object) -> bool:
        return isinstance(cls, Class) and bool(member(cls, "__init__") or self.side.state(cls).fields)

    def _inherited(self, owner: Thing, cls: Class, name: str, arguments: Row, keywords: Record) -> Thing:
        """Call what no class of the project defines."""
        if name == "__new__":
            return self.blank(cls)
        if isinstance(owner, Instance) and name == "_asdict":
            return self.contents(owner, list(self.side.state(cls).fields))
        if isinstance(owner, Instance) and name == "__setattr__":
            return self.apply(Named(External("setattr")), Row([owner, *arguments.items]), keywords)
        if name == "__init__" and not self.side.state(cls).fields:
            return self._opaque(arguments, keywords)
        return self._opaque(owner, arguments, keywords)

    def _opaque(self, *things: Thing) -> Thing:
        result = escape(*things)
        result.origins |= self._unknown().origins
        return result

    def apply(self, callee: Thing, arguments: Row, keywords: Record) -> Thing:
        match callee:
            case Named(Class() as cls):
                return self._construct(cls, arguments, keywords)
            case Named(External(dotted)):
                return library.function(self, dotted, arguments, keywords) or self._opaque(arguments, keywords)
            case Routine(scope, receiver):
                arguments = Row([receiver, *arguments.items], arguments.exact) if receiver else arguments
                is_running = any(frame.scope is scope for frame in self.frames[1:])
                if not (is_running or len(self.frames) > _MAX_DEPTH or is_placeholder(scope.node)):
                    return self._enter(scope, arguments, keywords)
        return self._opaque(callee, arguments, keywords)

    def _enter(self, scope: Scope, arguments: Row, keywords: Record) -> Thing:
        assert isinstance(scope.node, FunctionNode)
        takes = scope.node.args
        ordered = [each.arg for each in (*takes.posonlyargs, *takes.args)]
        names = [*ordered, *(each.arg for each in takes.kwonlyargs)]
        given = self._bind(ordered, names, arguments, keywords, takes_more=bool(takes.kwarg))
        defaults = dict(zip(reversed(names), reversed([*takes.defaults, *takes.kw_defaults]), strict=False))
        self.frames.append(frame := Frame(scope))
        self.entered.add(scope)
        for name in names:
            default = defaults.get(name)
            frame.variables[name] = given.get(name) or (self.value(default) if default else Thing())
        if takes.vararg:
            rest = arguments.items[len(ordered) :] if arguments.exact else arguments.items
            frame.variables[takes.vararg.arg] = Row(rest, arguments.exact)
        if takes.kwarg:
            frame.variables[takes.kwarg.arg] = others = keywords.copy()
            others.entries = {key: entry for key, entry in others.entries.items() if key not in names}
        self.block(scope.node.body)
        self.frames.pop()
        return reduce(join, frame.results) if frame.results else Constant(None)

    def _bind(
        self, ordered: list[str], names: list[str], arguments: Row, keywords: Record, *, takes_more: bool
    ) -> dict[str, Thing]:
        given = dict(zip(ordered, arguments.items, strict=False))
        if not arguments.exact:
            rest = [each for each in arguments.items if not isinstance(each, Instance | Named)]
            given = {name: each for name, each in given.items() if each not in rest}
            given |= {name: blend(*rest) for name in ordered if name not in given}
        for key, entry in keywords.entries.items():
            if key in names:
                entry.read, given[key] = True, entry.value
            elif keywords.saved and entry.sure and not takes_more:
                self.fault(key, "refused", raises=True)
        if keywords.open:
            origins = keywords.origins | ({ANYTHING} if keywords.saved else set())
            given |= {name: Thing(origins=set(origins)) for name in names if name not in given}
        return given

    def _construct(self, cls: Class, arguments: Row, keywords: Record) -> Thing:
        fields, initialiser = self.side.state(cls).fields, member(cls, "__init__")
        is_inherited = not (fields or initialiser) and bool(arguments.items or keywords.entries or cls.unknown_bases)
        if not self.loading or member(cls, "__new__") or is_inherited:
            return self._opaque(arguments, keywords)
        instance = self.blank(cls)
        # A base class from a library may hold what it is given.
        instance.origins |= origins_of(arguments, keywords)
        self.constructing += 1
        # What decides whether an object is made says nothing of its attributes.
        conditions, self.conditions = self.conditions, set()
        order = [each.scope for each in cls.family]
        if initialiser and all(order.index(initialiser[0].scope) <= order.index(f.scope) for f in fields.values()):
            self.apply(self.attribute(instance, "__init__"), arguments, keywords)
        else:
            self._fill(instance, fields, arguments, keywords)
        self.conditions = conditions
        self.constructing -= 1
        return instance

    def _fill(self, instance: Instance, fields: dict[str, Binding], arguments: Row, keywords: Record) -> None:
        """Do what a generated `__init__` does."""
        names = [name for name, field in fields.items() if takes_argument(field)]
        is_plain = all("dataclass" in decorators(each.scope.node) for each in fields.values())
        spelt = names if is_plain else [name.lstrip("_") for name in names]
        text = " ".join(ast.unparse(each.statement) for each in fields.values())
        if "alias" in text or "InitVar" in text or ("kw_only" in text and arguments.items):
            instance.escaped = True
        given = self._bind(spelt, spelt, arguments, keywords, takes_more=instance.escaped or not is_plain)
        for name in fields:
            self.keep(instance, name, given.get(name) or given.get(name.lstrip("_")) or Thing())
        for hook in ("__post_init__", "__attrs_post_init__"):
            if member(instance.cls, hook):
                self.apply(self.attribute(instance, hook), Row([]), Record())
