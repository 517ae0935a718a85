"""What a followed round trip keeps and loses."""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from soma_action.analysis.classes import Class
from soma_action.analysis.scopes import Scope
from soma_action.analysis.source import last_name
from soma_action.verifiers.persistence.spelling import Spelling
from soma_action.verifiers.persistence.state import State, is_metadata, is_transient, member, words
from soma_action.verifiers.persistence.things import (
    ABSENT,
    ANYTHING,
    GIVEN,
    MADE,
    SPARED,
    Fault,
    Instance,
    Record,
    Row,
    Thing,
    origins_of,
    parts,
    saved_in,
)
from soma_action.verifiers.persistence.trip import Trip

_ABOUT_THE_TEXT = re.compile(
    r"^(is|has) |\b(raw|source|src|original|text|string|line|lineno|pos|position|offset|span)\b"
)


@dataclass(frozen=True)
class Gap:
    kind: str
    """`unread`, `left out`, `unwritten`, `crossed`, or a fault's kind: `absent`, `refused` or `length`."""
    cls: Class | None
    field: str
    """The attribute that is lost, or else the key."""
    key: str
    scope: Scope
    node: ast.AST
    raises: bool = False
    is_spelt: bool = False
    """One end names this key beside others that both name, so it counts in a partial pair too."""


@dataclass
class Account:
    trip: Trip
    gaps: list[Gap] = field(default_factory=list)
    kept: set[str] = field(default_factory=set)
    """The attributes and keys that are seen to come through."""
    unkept: set[str] = field(default_factory=set)
    """The attributes that are not, whether or not they are gaps."""
    keys: set[str] = field(default_factory=set)
    is_clear: bool = True
    """Nothing that was saved or made went to code that was not followed."""

    @property
    def is_pickling(self) -> bool:
        """These make a whole trip by name, even if no attribute is seen to come through."""
        names = self.trip.pair.saver.name, self.trip.pair.loader.name
        return names == ("__getstate__", "__setstate__") or names[0].startswith("__reduce")


def account_of(trip: Trip, is_set_outside: Callable[[str], bool]) -> Account:
    account, machine = Account(trip), trip.machine
    records = [part for part in parts(trip.payload) if isinstance(part, Record)]
    for record in records:
        record.entries |= record.discarded
    account.keys = {key for record in records for key in record.entries}
    account.is_clear = not any(each.open for each in records) and not any(each.escaped for each in machine.built)
    _faults(account)
    classes = dict.fromkeys(each.cls for each in machine.built)
    for cls in classes:
        _attributes(account, cls, records, is_set_outside)
    if trip.subject and not trip.pair.is_copy:
        _unread_state(account, trip.subject, records)
        _unwritten_keys(account)
        if len(classes) == 1 and not account.gaps:  # what it holds has no class that could be followed
            _keys(account, _items(trip), records)
    account.gaps = [gap for gap in account.gaps if gap.kind == "length"] or account.gaps
    if not trip.subject and not account.kept:
        _keys(account, records, records)
    elif not account.kept:
        account.kept |= {key for record in records for key, entry in record.entries.items() if entry.read}
    if not trip.pair.is_copy:
        _by_spelling(account)
    return account


def _by_spelling(account: Account) -> None:
    trip, loader = account.trip, account.trip.pair.loader.scope
    spelling, cls = Spelling(trip), trip.subject
    for kind, key, name, shared in spelling.slips():
        account.kept |= shared
        known = next((gap for gap in account.gaps if gap.key == key and gap.kind == kind), None)
        owner = cls if cls and name in trip.machine.side.state(cls).names else None
        account.gaps.insert(0, replace(known or Gap(kind, owner, name, key, loader, loader.node), is_spelt=True))
    if cls and account.is_pickling and not any(each.cls is cls and not each.escaped for each in trip.machine.built):
        account.unkept |= {*trip.machine.side.state(cls).names} - account.kept
        account.gaps += [Gap("left out", cls, name, name, loader, loader.node) for name in spelling.untouched_state()]


def _faults(account: Account) -> None:
    """A key that is asked for in vain is a gap if that raises, or leaves something with no saved value."""
    trip = account.trip
    sinks: list[tuple[Class | None, str, Thing]] = [
        (each.cls, name, value) for each in trip.machine.built for name, value in each.attributes.items()
    ]
    filled = {(cls, name) for cls, name, value in sinks if saved_in(value)}
    if not trip.machine.built:
        sinks = [(None, "", each) for each in _leaves(trip.result) if not saved_in(each)]
    loaded, items = origins_of(trip.result, *trip.machine.built), _items(trip)
    for fault in trip.machine.faults:
        lost = [
            (cls, name or fault.key)
            for cls, name, value in sinks
            if ABSENT + fault.key in origins_of(value) and (cls, name) not in filled and not is_transient(name)
        ]
        lost += [(None, fault.key)] * (not trip.machine.built and _is_an_argument(fault))
        # A collection is filled whatever one of its items' keys lacks.
        is_missed = ABSENT + fault.key in loaded and SPARED + ABSENT + fault.key not in loaded
        lost = lost or [(None, fault.key)] * (fault.holder in items and is_missed)
        if fault.raises or (lost and not is_metadata(fault.key) and not is_transient(fault.key)):
            lost.sort(key=lambda each: each[1].strip("_") != fault.key)
            cls, name = lost[0] if lost else (trip.subject, "" if fault.kind == "length" else fault.key)
            if fault.raises or not cls or not trip.machine.side.state(cls).is_disposable(name):
                account.gaps.append(Gap(fault.kind, cls, name, fault.key, fault.scope, fault.node, fault.raises))


def _items(trip: Trip) -> list[Record]:
    """Return the records of which one is saved for each member of a collection."""
    rows = (part for part in parts(trip.payload) if isinstance(part, Row) and not part.exact)
    return [each for row in rows for each in row.items if isinstance(each, Record)]


def _is_an_argument(fault: Fault) -> bool:
    """Whether a key is read straight into the parameter of its name, of a class that could not be followed."""
    given = (node for node, _ in fault.scope.nodes if isinstance(node, ast.keyword) and node.arg == fault.key)
    return any(
        last_name(each.value) in ("get", "pop") and repr(fault.key) in ast.unparse(each.value).split(",")[0]
        for each in given
    )


def _leaves(thing: Thing) -> list[Thing]:
    if isinstance(thing, Record):
        return [entry.value for entry in thing.entries.values()]
    return thing.items if isinstance(thing, Row) else [thing]


def _attributes(account: Account, cls: Class, records: list[Record], is_set_outside: Callable[[str], bool]) -> None:
    trip = account.trip
    machine, state = trip.machine, trip.machine.side.state(cls)
    copies = [each for each in machine.built if each.cls is cls]
    values = {name: [each.attributes[name] for each in copies if name in each.attributes] for name in state.names}
    restored = {name for name in state.names if saved_in(*values[name])}
    # Of a class that is merely held, only attributes that the saver itself reads show that it is saved here.
    kept = {
        name
        for name in restored
        if (name in machine.touched if cls is trip.subject else _names(name, saved_in(*values[name]), nested=True))
    }
    account.kept |= kept
    account.unkept |= set(state.names) - restored
    # Methods such as a stream's `read` and `write` share attributes too, and save nothing.
    is_shaped = bool(records or machine.encoded) or trip.pair.saver.name.startswith("__")
    if (
        not (kept or (account.is_pickling and cls is trip.subject))
        or any(each.escaped for each in copies)
        or (trip.refilled and not is_shaped)
    ):
        return
    for name in state.names:
        origins = origins_of(*values[name])
        loader, is_unread = trip.pair.loader.scope, cls is trip.subject and name not in machine.touched
        if is_unread and state.is_argument(name) and (key := _taken_from_extras(account, name, values[name], records)):
            account.gaps.append(Gap("absent", cls, name, key, loader, loader.node))
        if name in restored and cls is trip.subject and (gap := _misfilled(account, cls, name, values)):
            account.gaps.append(gap)
        if name in restored or any(each.startswith(ABSENT) for each in origins):
            continue
        # Even a callback must be given some value, or the copy has no such attribute.
        is_void = (
            account.is_pickling and is_unread and state.is_argument(name) and not (values[name] or member(cls, name))
        )
        is_void |= account.is_pickling and is_unread and _is_the_odd_one_out(state, name, restored)
        is_wanted = is_void or (state.is_parameter(name) and name.strip("_") in _spelt_keys(trip) & account.keys)
        if (
            (state.is_disposable(name) and not is_wanted)
            or state.is_derived(name)
            or (GIVEN in origins and not trip.refilled)
        ):
            continue
        nested = cls is not trip.subject
        keys = [
            key
            for record in records
            for key, entry in record.entries.items()
            if not isinstance(entry.value, Record) and _names(name, saved_in(entry.value), nested=nested)
        ]
        is_chosen = state.is_parameter(name) if trip.pair.is_copy else state.is_argument(name) and not trip.refilled
        is_altered = state.is_altered(name) or (not name.startswith("_") and is_set_outside(name))
        is_state = is_chosen or (is_altered and is_shaped)
        if keys or _names(name, saved_in(trip.payload), nested=nested):
            key = name if name in keys or not keys else keys[0]
            is_plain = name.strip("_") == key.strip("_") and not (trip.refilled and name in _given(copies))
            if not keys and not (state.is_parameter(name) or is_altered):
                continue  # in text, an attribute may only have steered what was written
            if is_chosen or ((is_state or is_plain) and not is_metadata(name)):
                account.gaps.append(Gap("unread", cls, name, key, loader, loader.node))
        elif is_state and MADE not in origins and not _is_settled(trip, copies, name):
            account.gaps.append(Gap("left out", cls, name, name, loader, loader.node))


def _is_the_odd_one_out(state: State, name: str, restored: set[str]) -> bool:
    """Whether it is the only argument that is lost, though others of its sort, such as callbacks, are kept."""
    given = set(filter(state.is_parameter, state.names))
    return given - restored == {name} and any(map(state.is_disposable, given - {name}))


def _spelt_keys(trip: Trip) -> set[str]:
    """Return the keys that the saver picks out itself, as `vars(self)` does not."""
    nodes = [node for node, _ in trip.pair.saver.scope.nodes]
    keys = [
        key
        for node in nodes
        if isinstance(node, ast.Dict)
        for key, value in zip(node.keys, node.values, strict=True)
        if isinstance(value, ast.Attribute)
    ]
    return {key.value for key in keys if isinstance(key, ast.Constant) and isinstance(key.value, str)}


def _unread_state(account: Account, cls: Class, records: list[Record]) -> None:
    """A key that nothing reads is lost if it holds an argument, or what a method has counted or gathered."""
    trip, state = account.trip, account.trip.machine.side.state(cls)
    loader, known = trip.pair.loader.scope, {gap.key for gap in account.gaps}
    for entries in (each.entries for each in records if any(entry.read for entry in each.entries.values())):
        carried = saved_in(*(entry.value for entry in entries.values() if entry.read))
        for key, entry in entries.items():
            lost = sorted((saved_in(entry.value) - carried - account.kept) & {*state.names})
            if len(lost) != 1 or entry.read or key in known or is_metadata(key) or state.is_disposable(lost[0]):
                continue
            is_own = key == lost[0].strip("_") and state.is_stepped(lost[0])
            if (is_own or key in state.arguments) and lost[0] not in _given(trip.machine.built):
                account.gaps.append(Gap("unread", cls, lost[0], key, loader, loader.node))


def _unwritten_keys(account: Account) -> None:
    """A loader of text may fill dictionaries, which the saver then writes out key by key."""
    saver, loader = account.trip.pair.saver.scope, account.trip.pair.loader.scope
    named = {node.value for node in ast.walk(saver.node) if isinstance(node, ast.Constant)}
    filled: dict[str, dict[str, ast.AST]] = {}
    for node, _ in loader.nodes if not account.keys else ():
        match node:
            case ast.Subscript(ast.Name(holder), ast.Constant(str(key)), ast.Store()):
                filled.setdefault(holder, {})[key] = node
    for keys in (each for each in filled.values() if 2 * len(each.keys() & named) >= len(each)):
        account.gaps += [Gap("unwritten", None, key, key, loader, keys[key]) for key in keys if key not in named]


def _misfilled(account: Account, cls: Class, name: str, values: dict[str, list[Thing]]) -> Gap | None:
    """Return a gap if the loader gives an attribute something saved, but not what the attribute held."""
    trip, state = account.trip, account.trip.machine.side.state(cls)
    sources = {each: {origin.partition(".")[0] for origin in saved_in(*things)} for each, things in values.items()}
    if sources[name] & {name, ANYTHING} or not state.is_parameter(name) or state.is_disposable(name):
        return None
    loader, (other, *more) = trip.pair.loader.scope, sorted(sources[name])
    if not more and state.is_parameter(other) and (name.strip("_") in account.keys or sources[other] == {name}):
        return Gap("crossed", cls, name, other, loader, loader.node)
    # Text has no keys to compare. A saver that reads every other argument was meant to read this one.
    unread = [each for each in state.names if state.is_parameter(each) and each not in trip.machine.touched]
    is_text = not (account.keys or trip.refilled or trip.pair.is_copy or trip.pair.saver.name.startswith("__"))
    is_parsed = is_text and not _ABOUT_THE_TEXT.search(words(name))
    return Gap("unwritten", cls, name, name, loader, loader.node) if is_parsed and unread == [name] else None


def _taken_from_extras(account: Account, name: str, values: list[Thing], records: list[Record]) -> str | None:
    """Return the key that the loader pops, if that keeps it out of the leftovers, which are all that could save it."""
    key, extras = name.strip("_"), origins_of(*(Thing(origins=each.origins) for each in records if each.open))
    pops = (node for node, _ in account.trip.pair.loader.scope.nodes if isinstance(node, ast.Call))
    is_popped = any(last_name(each) == "pop" and each.args and ast.unparse(each.args[0]) == repr(key) for each in pops)
    is_extra = saved_in(*values) and extras - {ANYTHING} and saved_in(*values) - {ANYTHING} <= extras
    return key if is_popped and is_extra and key not in account.keys and not is_transient(name) else None


def _given(copies: list[Instance]) -> set[str]:
    """Return the attributes that a loader relies on, such as the path of its file."""
    return {name for each in copies for name, value in each.attributes.items() if GIVEN in value.origins}


def _is_settled(trip: Trip, copies: list[Instance], name: str) -> bool:
    """Whether the pair shows that leaving an attribute out is meant."""
    is_dropped = name in trip.machine.touched
    has_default = bool(member(copies[0].cls, name)) or any(name in each.attributes for each in copies)
    return any(name in each.reset for each in copies) or (is_dropped and has_default) or name in _given(copies)


def _names(name: str, origins: set[str], *, nested: bool) -> bool:
    return any(name in (each.split(".")[1:] if nested else each.split(".")[:1]) for each in origins)


def _keys(account: Account, judged: list[Record], records: list[Record]) -> None:
    """With no class, a key is lost if nothing reads it, nor another key that holds the same data."""
    entries = [(key, entry) for record in records for key, entry in record.entries.items()]
    account.kept |= {key for record in judged for key, entry in record.entries.items() if entry.read}
    carried = saved_in(*(entry.value for _, entry in entries if entry.read and not _holds_keys(entry.value)))
    loader = account.trip.pair.loader.scope
    for record in judged:
        if any(entry.read for entry in record.entries.values()):
            for key, entry in record.entries.items():
                if not (entry.read or is_metadata(key) or is_transient(key)) and saved_in(entry.value) - carried:
                    account.gaps.append(Gap("unread", None, key, key, loader, loader.node))


def _holds_keys(thing: Thing) -> bool:
    return any(isinstance(part, Record) for part in parts(thing))
