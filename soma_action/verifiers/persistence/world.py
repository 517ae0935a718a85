"""What one followed round trip has seen so far, and how it reads and writes keys."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache

from soma_action.analysis.classes import Class
from soma_action.analysis.project import Project
from soma_action.analysis.scopes import Scope
from soma_action.analysis.snapshot import Snapshot
from soma_action.analysis.values import Resolver
from soma_action.verifiers.persistence.state import State
from soma_action.verifiers.persistence.things import (
    ABSENT,
    ANYTHING,
    Constant,
    Entry,
    Fault,
    Instance,
    Record,
    Row,
    Thing,
    blend,
    escape,
    join,
    origins_of,
    text_of,
)

_FEW_ORIGINS = 4


class Side:
    """One side of the change."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.project = Project.of(snapshot)
        self.class_of = Resolver(self.project).class_of
        self.state = cache(State)

    def symbol(self, scope: Scope) -> str:
        return f"{self.snapshot.module_name(scope.path)}.{scope.qualname}"


class TooLong(Exception):
    """The code is too involved to follow."""


@dataclass
class Frame:
    scope: Scope
    variables: dict[str, Thing] = field(default_factory=dict)
    results: list[Thing] = field(default_factory=list)
    branches: int = 0
    """How many conditions of this function the present statement depends on."""
    may_have_left: bool = False


class World:
    def __init__(self, side: Side, start: Scope) -> None:
        self.side = side
        self.frames = [Frame(start)]
        self.node: ast.AST = start.node
        self.loading = False
        self.constructing = 0
        self.conditions: set[str] = set()
        """The origins of the tests that the present statement depends on."""
        self.touched: set[str] = set()
        """The attributes that the saver read."""
        self.encoded: list[Thing] = []
        self.built: list[Instance] = []
        self.entered: set[Scope] = set()
        self.saving: set[Scope] = set()
        """The functions that were entered before the loading began."""
        self.faults: list[Fault] = []

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    @property
    def is_sure(self) -> bool:
        return not any(frame.branches or frame.may_have_left for frame in self.frames)

    @contextmanager
    def branch(self, *tests: Thing) -> Iterator[None]:
        before, frame = self.conditions, self.frame
        # That a whole payload is there, or of the right type, says nothing of any one field.
        self.conditions = before | origins_of(*(each for each in tests if not isinstance(each, Record | Instance)))
        frame.branches += 1
        try:
            yield
        finally:
            frame.branches -= 1
            self.conditions = before

    def fault(self, key: str, kind: str, *, raises: bool, holder: Record | None = None) -> None:
        self.faults.append(Fault(key, kind, self.frame.scope, self.node, raises and self.is_sure, holder))

    def conditioned(self, value: Thing) -> Thing:
        if isinstance(value, Constant):
            return Constant(value.value, origins=value.origins | self.conditions)
        if type(value) is Thing and self.conditions:
            return Thing(origins=value.origins | self.conditions, packed=value.packed)
        return value

    def inside(self, holder: Thing, name: str) -> Thing:
        """Return an attribute or an item of something unknown."""
        if self.loading:
            return Thing(origins=origins_of(holder))
        self.touched.add(name)
        origins = origins_of(holder)
        if len(origins) > _FEW_ORIGINS:  # In a loop, their paths would multiply.
            return Thing(origins=origins)
        return Thing(origins={each if each == ANYTHING else f"{each}.{name}" for each in origins})

    def item(self, holder: Thing, index: Thing, *, required: bool = True) -> Thing:
        key = text_of(index)
        if isinstance(holder, Record) and key is not None:
            if entry := holder.entries.get(key):
                entry.read = True
                return entry.value
            if holder.saved and not holder.open:
                self.fault(key, "absent", raises=required, holder=holder)
                return Thing(origins={ABSENT + key})
            return Thing(origins=holder.origins | ({ANYTHING} if holder.saved else set()))
        if isinstance(holder, Row) and isinstance(index, Constant) and isinstance(at := index.value, int):
            if holder.exact and -len(holder.items) <= at < len(holder.items):
                return holder.items[at]
            if holder.exact and holder.saved:
                self.fault(f"item {at}", "absent", raises=True)
                return Thing(origins={f"{ABSENT}item {at}"})
        if isinstance(holder, Instance):
            return escape(holder, index)
        return self.inside(holder, key) if key is not None and type(holder) is Thing else blend(holder, index)

    def put(self, holder: Thing, index: Thing, value: Thing) -> None:
        key, value = text_of(index), self.conditioned(value)
        if isinstance(holder, Record) and key is not None:
            if holder.owner:
                self.keep(holder.owner, key, value)
            if old := holder.entries.get(key):
                value = value if self.is_sure else join(old.value, value)
            holder.entries[key] = Entry(value, self.is_sure, read=self.loading)
            return
        holder.origins |= blend(index, value).origins
        if isinstance(holder, Record):
            holder.open = True
            holder = holder.owner or holder
        if isinstance(holder, Instance):
            holder.escaped = True

    def merge(self, target: Record, source: Thing) -> None:
        if not isinstance(source, Record):
            self.put(target, Thing(), source)
            return
        for key, entry in list(source.entries.items()):
            if target.owner or key in target.entries:
                entry.read = entry.read or self.loading
                self.put(target, Constant(key), entry.value)
            else:
                target.entries[key] = entry if self.is_sure or self.loading else Entry(entry.value, sure=False)
        target.saved = target.saved or source.saved
        if source.open:
            self.put(target, Thing(), Thing(origins=source.origins | ({ANYTHING} if source.saved else set())))

    def blank(self, cls: Class) -> Instance:
        instance = Instance(cls)
        if self.loading and not self.constructing:
            self.built.append(instance)
        return instance

    def keep(self, instance: Instance, name: str, value: Thing) -> None:
        """Set an attribute. It keeps its earlier origins, since a doubt must count as restored."""
        if instance.original:
            return
        value = self.conditioned(value)
        if old := instance.attributes.get(name):
            value.origins |= origins_of(old) if isinstance(value, Record | Row | Instance) else set()
            value = value if isinstance(value, Record | Row | Instance) else Thing(origins=origins_of(old, value))
        instance.attributes[name] = value
        if not self.constructing:
            instance.reset.add(name)

    def contents(self, instance: Instance, names: list[str]) -> Record:
        """Return attributes as a dictionary."""
        if not instance.original:
            return Record({name: Entry(value) for name, value in instance.attributes.items()}, open=True)
        self.touched.update(names)
        state = self.side.state(instance.cls)
        entries = {
            name: Entry(Thing(origins={name}), name in state.fields or _is_set_at_once(state, name)) for name in names
        }
        is_open = not names or bool(instance.cls.unknown_bases and not state.fields)
        return Record(entries, is_open, origins={ANYTHING} if is_open else set())


def _is_set_at_once(state: State, name: str) -> bool:
    return any(method.qualname.endswith(".__init__") for method, _ in state.writes.get(name, []))
