"""The stand-ins for values while a save and a load are followed. Each knows where its content came from."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from soma_action.analysis.classes import Class
from soma_action.analysis.layout import Module
from soma_action.analysis.project import External
from soma_action.analysis.scopes import Scope

# An origin is the dotted path of something that the saver read, such as `tracks.title`, or one of these.
ANYTHING = "*"
GIVEN = "!given"
"""From the loader's caller."""
MADE = "!made"
"""Made afresh by the loader."""
ABSENT = "?"
"""Before a key that the loader asked for in vain."""
SPARED = "!spared"
"""Before such an origin, where something that was saved takes the key's place."""


@dataclass(eq=False, kw_only=True)
class Thing:
    """A value of which nothing is known but its origins."""

    origins: set[str] = field(default_factory=set)
    packed: Thing | None = None
    """What it is the JSON, pickle or the like of."""


@dataclass(eq=False)
class Constant(Thing):
    value: object


class Decided(Constant):
    """The outcome of a test of names, such as `key not in SKIPPED`."""


@dataclass(eq=False)
class Entry:
    value: Thing
    sure: bool = True
    read: bool = False


@dataclass(eq=False)
class Record(Thing):
    entries: dict[str, Entry] = field(default_factory=dict)
    open: bool = False
    """It may have more keys."""
    saved: bool = False
    owner: Instance | None = None
    """The object whose `__dict__` it is."""
    discarded: dict[str, Entry] = field(default_factory=dict)
    """What the loader takes out and throws away."""

    def copy(self) -> Record:
        copy = Record(dict(self.entries), self.open, self.saved, origins=set(self.origins))
        copy.owner = None  # a copy of an object's `__dict__` is not that object's
        return copy


@dataclass(eq=False)
class Row(Thing):
    items: list[Thing]
    exact: bool = True
    """Otherwise the items are only samples of what it holds."""
    saved: bool = False


@dataclass(eq=False)
class Instance(Thing):
    cls: Class
    original: bool = False
    """It is being saved, so each attribute is an origin."""
    attributes: dict[str, Thing] = field(default_factory=dict)
    reset: set[str] = field(default_factory=set)
    """The attributes that the loader sets outside the constructor."""
    escaped: bool = False
    """Code that was not followed may have set anything."""


@dataclass(eq=False)
class Named(Thing):
    target: Class | Module | External


@dataclass(eq=False)
class Routine(Thing):
    scope: Scope
    receiver: Thing | None = None


def parts(thing: Thing, *, unpack: bool = True) -> Iterator[Thing]:
    """Yield a thing and all that it holds, once each. What is encoded in it is held only if it is to be unpacked."""
    seen, waiting = {thing}, [thing]
    for each in waiting:
        yield each
        inner = [each.packed] if each.packed and unpack else []
        if isinstance(each, Record):
            inner += [entry.value for entry in each.entries.values()]
        elif isinstance(each, Row):
            inner += each.items
        elif isinstance(each, Instance):
            inner += each.attributes.values()
        waiting += [part for part in inner if part not in seen]
        seen.update(inner)


def origins_of(*things: Thing) -> set[str]:
    return {origin for thing in things for part in parts(thing) for origin in part.origins}


def saved_in(*things: Thing) -> set[str]:
    return {origin for origin in origins_of(*things) if not origin.startswith(("!", ABSENT))}


def blend(*things: Thing) -> Thing:
    """Return something made from these in a way that is not followed, so all their keys count as read."""
    for thing in things:
        for part in parts(thing) if not thing.packed else ():
            for entry in part.entries.values() if isinstance(part, Record) else ():
                entry.read = True
    packed = [thing.packed for thing in things if thing.packed]
    return Thing(origins=origins_of(*things), packed=packed[0] if len(packed) == 1 else None)


def escape(*things: Thing) -> Thing:
    """Hand things to code that is not followed, and that may alter them."""
    for thing in things:
        for part in [thing] if isinstance(thing, Instance) else parts(thing, unpack=False):
            if isinstance(part, Record):
                part.open = True
                if part.owner:
                    part.owner.escaped = True
            elif isinstance(part, Instance):
                part.escaped = True
    return blend(*things)


def join(one: Thing, other: Thing) -> Thing:
    """Return what stands for either of two values."""
    if one is other or (isinstance(one, Constant) and isinstance(other, Constant) and one.value == other.value):
        one.origins |= other.origins
        return one
    for kept, dropped in ((one, other), (other, one)):
        if isinstance(kept, Record | Row | Instance) and _is_blank(dropped):
            kept.origins |= dropped.origins
            return kept
    if isinstance(one, Record) and isinstance(other, Record):
        entries = {key: Entry(each.value, False, each.read) for key, each in (one.entries | other.entries).items()}
        for key in one.entries.keys() & other.entries.keys():
            entries[key] = Entry(blend(one.entries[key].value, other.entries[key].value), read=True)
        blend(one, other)
        return Record(entries, one.open or other.open, one.saved or other.saved, origins=one.origins | other.origins)
    if isinstance(one, Instance) and isinstance(other, Instance) and one.cls is other.cls:
        other.escaped = other.escaped or bool(other.reset)
        return one
    either = escape(one, other)
    for kept in filter(saved_in, (one, other)):
        either.origins |= {SPARED + each for each in either.origins - origins_of(kept) if each.startswith(ABSENT)}
    return either


def text_of(thing: Thing) -> str | None:
    return thing.value if isinstance(thing, Constant) and isinstance(thing.value, str) else None


def samples(thing: Thing) -> list[Thing]:
    """Return what a loop over it meets."""
    if isinstance(thing, Row) and thing.items:
        return list(thing.items)
    if isinstance(thing, Record):
        keys: list[Thing] = [Constant(key) for key in thing.entries]
        return keys if keys and not thing.open else [*keys, Thing(origins=origins_of(thing))]
    return [escape(thing)]


def is_exact(thing: Thing) -> bool:
    if isinstance(thing, Record):
        return bool(thing.entries) and not thing.open
    return isinstance(thing, Row) and thing.exact and bool(thing.items)


@dataclass(frozen=True)
class Fault:
    """A place where the loader and what was saved do not fit."""

    key: str
    kind: str
    scope: Scope
    node: ast.AST
    raises: bool
    holder: Record | None = None


def _is_blank(thing: Thing) -> bool:
    match thing:
        case Record(entries, is_open):
            return not entries and not is_open
        case Row(items):
            return not items
    return isinstance(thing, Constant)
