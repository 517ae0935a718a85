"""Follow a round trip: give the saver an object, and the loader what comes of it."""

import ast
import re
from dataclasses import dataclass

from soma_action.analysis.classes import Class
from soma_action.analysis.scopes import FunctionNode, parameters
from soma_action.analysis.source import last_name
from soma_action.verifiers.persistence.calls import Machine
from soma_action.verifiers.persistence.pairs import End, Pair
from soma_action.verifiers.persistence.state import decorators, member, words
from soma_action.verifiers.persistence.things import (
    ANYTHING,
    GIVEN,
    Constant,
    Entry,
    Instance,
    Named,
    Record,
    Routine,
    Row,
    Thing,
    blend,
    parts,
    saved_in,
)
from soma_action.verifiers.persistence.world import Side, TooLong

_PLACES = {"path", "file", "filename", "filepath", "f", "fp", "fh", "stream", "dir", "directory", "folder", "dest"}
_PAYLOADS = {"data", "state", "d", "dct", "dict", "payload", "raw", "json", "obj", "text", "s", "blob", "record", "row"}


@dataclass(frozen=True)
class Trip:
    pair: Pair
    machine: Machine
    subject: Class | None
    payload: Thing
    result: Thing
    refilled: Instance | None
    """The object that the loader fills though its caller made it."""


def follow(side: Side, pair: Pair) -> Trip | None:
    try:
        if pair.is_copy:
            return _copied(side, pair)
        return _pickled(side, pair) if pair.saver.name.startswith("__") else _plain(side, pair)
    except TooLong, RecursionError:
        return None


def _plain(side: Side, pair: Pair) -> Trip | None:
    saver, machine = pair.saver, Machine(side, pair.saver.scope)
    subject, many = _subject(side, pair)
    given = {name: Thing(origins=set() if _is_place(name) else {name}) for name in _inputs(saver)}
    receiver = _receiver(saver, original=True)
    if isinstance(receiver, Instance) and (not subject or subject in receiver.cls.family):
        if subject and subject is not receiver.cls:
            return None  # An inherited loader that makes the base class.
        subject, given = receiver.cls, {name: Thing() for name in given}
    elif subject and (name := _holder(saver, subject)):
        original = Instance(subject, original=True, origins={ANYTHING})
        given[name] = Row([original], exact=False) if many else original
    returned = _call(machine, saver, receiver, given)
    payload = _seal(machine, returned)
    result, refilled = _load(machine, pair.loader, returned if saved_in(returned) else None, subject)
    return Trip(pair, machine, subject, payload, result, refilled)


def _copied(side: Side, pair: Pair) -> Trip | None:
    machine, original = Machine(side, pair.saver.scope), _receiver(pair.saver, original=True)
    machine.loading = True
    result = _call(machine, pair.saver, original, {name: Thing(origins={GIVEN}) for name in _inputs(pair.saver)})
    if not (isinstance(original, Instance) and isinstance(result, Instance) and result.cls is original.cls):
        return None
    return Trip(pair, machine, result.cls, Row([]), result, None)


def _pickled(side: Side, pair: Pair) -> Trip | None:
    cls = pair.saver.owner
    assert cls
    machine, original = Machine(side, pair.saver.scope), Instance(cls, original=True, origins={ANYTHING})
    if pair.saver.name == "__setstate__":
        state = machine.attribute(original, "__dict__")
    else:
        state = _call(machine, pair.saver, original, {name: Thing() for name in _inputs(pair.saver)})
    payload = _seal(machine, state)
    match state:
        case _ if "reduce" not in pair.saver.name:
            if member(cls, "__getnewargs__") or member(cls, "__getnewargs_ex__"):
                return None
            result: Thing = machine.blank(cls)
        case Row([maker, Row() as arguments, *rest], True):
            result, state = machine.apply(maker, arguments, Record()), rest[0] if rest else Constant(None)
        case _:
            return None
    if isinstance(result, Instance) and not isinstance(state, Constant):
        if member(cls, "__setstate__"):
            machine.apply(machine.attribute(result, "__setstate__"), Row([state]), Record())
        else:
            machine.set_attribute(result, "__dict__", state)
    return Trip(pair, machine, cls, payload, result, None)


def _seal(machine: Machine, returned: Thing) -> Thing:
    """End the saving, and return all that it wrote."""
    payload = Row([returned, *machine.encoded])
    for part in parts(payload):
        if isinstance(part, Record | Row):
            part.saved = True
        if isinstance(part, Record):
            part.owner = None
            part.entries = {key: Entry(entry.value, entry.sure) for key, entry in part.entries.items()}
    machine.loading = True
    machine.saving, machine.entered = machine.entered, set()
    return payload


def _load(machine: Machine, loader: End, payload: Thing | None, subject: Class | None) -> tuple[Thing, Instance | None]:
    names, receiver = _inputs(loader), _receiver(loader, original=False)
    given = {name: Thing(origins={GIVEN if payload else ANYTHING}) for name in names}
    refilled = receiver if isinstance(receiver, Instance) and receiver.cls is subject else None
    if subject and not refilled and (target := _annotated(loader, subject)):
        given[target] = refilled = Instance(subject)
        names.remove(target)
    if payload and names:
        given[_payload_parameter(loader, names)] = payload
    machine.built += [refilled] if refilled else []
    result = _call(machine, loader, receiver, given)
    blend(result, *machine.built)  # Whatever is handed on whole is loaded.
    return result, refilled


def _subject(side: Side, pair: Pair) -> tuple[Class | None, bool]:
    """Return the class that the loader makes of an unknown payload, and whether it makes a list of them."""
    machine = Machine(side, pair.loader.scope)
    machine.loading = True
    result, _ = _load(machine, pair.loader, None, None)
    for each in result.items if isinstance(result, Row) else [result]:
        if isinstance(each, Instance):
            return each.cls, each is not result
    for name in _inputs(pair.saver):
        annotation = next(each.annotation for each in _parameters(pair.saver) if each.arg == name)
        found = Machine(side, pair.saver.scope).value(annotation) if isinstance(annotation, ast.Name) else None
        if isinstance(found, Named) and isinstance(found.target, Class) and _annotated(pair.loader, found.target):
            return found.target, False
    return None, False


def _call(machine: Machine, end: End, receiver: Thing | None, given: dict[str, Thing]) -> Thing:
    keywords = Record({name: Entry(value) for name, value in given.items()})
    return machine.apply(Routine(end.scope, receiver), Row([]), keywords)


def _receiver(end: End, *, original: bool) -> Thing | None:
    kinds = decorators(end.scope.node)
    if not end.owner or "staticmethod" in kinds:
        return None
    if "classmethod" in kinds:
        return Named(end.owner)
    return Instance(end.owner, original, origins={ANYTHING} if original else set())


def _parameters(end: End) -> list[ast.arg]:
    assert isinstance(end.scope.node, FunctionNode)
    takes = end.scope.node.args
    return [each for each in parameters(takes) if each not in (takes.vararg, takes.kwarg)]


def _inputs(end: End) -> list[str]:
    is_bound = bool(end.owner) and "staticmethod" not in decorators(end.scope.node)
    return [each.arg for each in _parameters(end)[is_bound:]]


def _is_place(name: str) -> bool:
    return words(name).rpartition(" ")[2] in _PLACES


def _annotated(end: End, cls: Class) -> str | None:
    names = _inputs(end)
    typed = [each for each in _parameters(end) if each.annotation and each.arg in names]
    return next(
        (e.arg for e in typed if e.annotation and cls.name in re.findall(r"\w+", ast.unparse(e.annotation))), None
    )


def _holder(saver: End, cls: Class) -> str | None:
    """Return the parameter by which a saver gets the object."""
    names = [name for name in _inputs(saver) if not _is_place(name)]
    used = [
        last_name(node.value)
        for node, _ in saver.scope.nodes
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and cls.has(node.attr)
    ]
    by_use = next((name for name in names if name in used), None)
    return _annotated(saver, cls) or by_use or (names[0] if len(names) == 1 else None)


def _payload_parameter(loader: End, names: list[str]) -> str:
    indexed = {
        last_name(node.value)
        for node, _ in loader.scope.nodes
        if isinstance(node, ast.Subscript) or (isinstance(node, ast.Attribute) and node.attr in ("get", "pop"))
    }
    return max(names, key=lambda name: (name in indexed, name in _PAYLOADS))
