"""What the two ends spell out, for a trip whose values are lost from sight in code that is not followed."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from soma_action.analysis.classes import Class
from soma_action.analysis.scopes import Scope
from soma_action.analysis.source import last_name
from soma_action.verifiers.persistence.state import is_metadata, is_transient, member, words
from soma_action.verifiers.persistence.trip import Trip

_WHOLESALE = re.compile(
    r"__dict__|__slots__|\b(?:vars|getattr|asdict|copy|deepcopy)\(|(?:super\(.*\)|object)\.__(?:getstate|reduce)"
)
_MOMENT = re.compile(r" at$|\b(timestamp|expires|expiry|deadline)$")
_CLOCK = re.compile(r"^(time|dt|datetime|timezone)\b")
_GETTERS = {"get", "getint", "getfloat", "getboolean"}
_ONLOOKERS = {"isinstance", "len", "bool"}


class Slip(NamedTuple):
    kind: str
    key: str
    field: str
    shared: set[str]
    """The keys beside it that come through."""


@dataclass
class Spelling:
    trip: Trip

    def slips(self) -> Iterator[Slip]:
        """Yield the keys that one end names, beside others that both do, and that the other end never names."""
        saver = self.trip.pair.saver.scope
        saving, loading = _text({saver, *self.trip.machine.saving}), _text({self._loader})
        for entries, is_whole in _tables(saver):
            picked = self._picked(set(entries))
            shared = picked & entries.keys()
            for key, value in entries.items() if shared else ():
                if (name := _held(key, value)) and not _spells(loading, key) and self._is_state(name):
                    yield Slip("unread", key, name, shared)
            is_closed = is_whole and not re.search(r"\.update\(|\[\w+\] = | \| ", saving)
            for key in sorted(picked - shared) if is_closed else ():
                name = self._holder(key)
                if name and name not in self.trip.machine.touched and not _spells(saving, key) and self._is_state(name):
                    yield Slip("absent", key, name, shared)

    def untouched_state(self) -> list[str]:
        """Return the attributes that callers alter, and that neither hook of a pickle comes near."""
        trip = self.trip
        assert trip.subject
        text = _text({trip.pair.saver.scope, self._loader, *trip.machine.saving})
        state = trip.machine.side.state(trip.subject)
        rebuilding = _reached(trip.subject, "__setstate__", "__init__") - {"__init__"}
        rebuilt = {
            name for name, writes in state.writes.items() if any(_name(each) in rebuilding for each, _ in writes)
        }
        names = () if _WHOLESALE.search(text) else [name for name in state.names if name not in rebuilt]
        return [
            name
            for name in names
            if state.is_altered(name) and self._is_state(name) and name not in trip.machine.touched and name not in text
        ]

    def _is_state(self, name: str) -> bool:
        state = self.trip.machine.side.state(self.trip.subject) if self.trip.subject else None
        if state and state.is_stepped(name) and not state.is_disposable(name):
            return not is_metadata(name)
        is_fixed = state and name in state.names and not (state.is_parameter(name) or state.is_altered(name))
        is_idle = is_fixed or (state and (state.is_disposable(name) or state.is_derived(name)))
        return not (is_metadata(name) or is_transient(name) or is_idle)

    def _holder(self, key: str) -> str | None:
        """Return the attribute or the constructor's parameter of this name. A key of an older format has none."""
        if self.trip.subject:
            state = self.trip.machine.side.state(self.trip.subject)
            names = [*state.names, *state.arguments]
        else:
            names = [last_name(node) for node, _ in self._loader.nodes if isinstance(node, ast.Attribute)]
        return next((each for each in names if each.strip("_") == key), None)

    @cached_property
    def _loader(self) -> Scope:
        return self.trip.pair.loader.scope

    def _picked(self, keys: set[str]) -> set[str]:
        """Return all that the loader takes from the variable with these keys, if it does nothing else with that."""
        reads = [(holder, key) for node, _ in self._loader.nodes for holder, key in _read(node) if key in keys]
        if len({holder.id for holder, _ in reads}) != 1:
            return set()
        name, holders = reads[0][0].id, {holder for holder, _ in reads}
        # Another arm of an `if` may take the variable for an older format.
        arms = (node.body for node, _ in self._loader.nodes if isinstance(node, ast.If))
        blocks = [*(_nodes(arm) for arm in arms), _nodes([self._loader.node])]
        block = min((each for each in blocks if holders <= each), key=len)
        seen = {holder for node in block for holder, _ in _read(node)} | {
            each for node in block for each in _looked_at(node)
        }
        uses = (
            each for each in block if isinstance(each, ast.Name) and each.id == name and isinstance(each.ctx, ast.Load)
        )
        taken = {key for node in block for holder, key in _read(node) if holder.id == name}
        return taken if seen.issuperset(uses) else set()


def _reached(cls: Class, *starts: str) -> set[str]:
    """Return these methods and all that they may lead to."""
    names = [*starts, "__setitem__"]
    for name in names:
        used = (
            each.attr for found in member(cls, name) for each in ast.walk(found.node) if isinstance(each, ast.Attribute)
        )
        names += sorted(set(used).difference(names))
    return set(names)


def _name(method: Scope) -> str:
    return method.qualname.rpartition(".")[2]


def _tables(saver: Scope) -> Iterator[tuple[dict[str, ast.expr], bool]]:
    """Yield the entries of each dictionary that is written out, with those added later, and whether they are all."""
    for node, _ in saver.nodes:
        if isinstance(node, ast.Dict):
            pairs = zip(node.keys, node.values, strict=True)
            entries = {str(key.value): value for key, value in pairs if isinstance(key, ast.Constant)}
            is_whole = len(entries) == len(node.keys)
            names = {name for name, found in saver.bindings.items() if any(each.value is node for each in found)}
            for other, _ in saver.nodes if names else ():
                match other:
                    case ast.Assign([ast.Subscript(ast.Name(name), ast.Constant(str(key)))], value) if name in names:
                        entries[key] = value
            yield entries, is_whole


def _held(key: str, value: ast.expr) -> str | None:
    """Return the attribute that a key is named after. A moment in an object's life counts as one, however it is got."""
    parts = [each for each in ast.walk(value) if isinstance(each, ast.Attribute)]
    is_its_own = any(not _CLOCK.search(ast.unparse(each.value)) for each in parts)
    moment = key if _MOMENT.search(words(key)) and is_its_own else None
    is_an_entry = isinstance(value, ast.Subscript) and parts and ast.unparse(value.slice) == repr(key)
    return next((each.attr for each in parts if each.attr.strip("_") == key), key if is_an_entry else moment)


def _spells(text: str, key: str) -> bool:
    return bool(re.search(rf"""["']{re.escape(key)}["']|[(,] ?{re.escape(key)}=""", text))


def _read(node: ast.AST) -> Iterator[tuple[ast.Name, str]]:
    match node:
        case ast.Subscript(ast.Name() as holder, ast.Constant(str(key)), ast.Load()):
            yield holder, key
        case ast.Call(ast.Attribute(ast.Name() as holder, how), [ast.Constant(str(key)), *_]) if how in _GETTERS:
            yield holder, key


def _looked_at(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Compare(left, _, others):
            return [left, *others]
        case ast.Call(_, arguments) if last_name(node) in _ONLOOKERS:
            return arguments
    return []


def _nodes(roots: Iterable[ast.AST]) -> set[ast.AST]:
    return {each for root in roots for each in ast.walk(root)}


def _text(scopes: set[Scope]) -> str:
    return "\n".join(ast.unparse(each.node) for each in scopes)
