"""What the built-ins, containers' methods and encoders do to a payload. None means that it is not known."""

from contextlib import nullcontext

from soma_action.analysis.classes import Class
from soma_action.verifiers.persistence.state import MUTATORS
from soma_action.verifiers.persistence.things import (
    ANYTHING,
    Constant,
    Decided,
    Instance,
    Named,
    Record,
    Row,
    Thing,
    blend,
    escape,
    is_exact,
    join,
    origins_of,
    parts,
    samples,
    saved_in,
    text_of,
)
from soma_action.verifiers.persistence.walk import Walk

COPIERS = {"dict", "OrderedDict", "list", "tuple", "set", "frozenset", "sorted", "copy", "deepcopy", "MappingProxyType"}
_ENCODERS = {"dump", "dumps", "safe_dump", "packb", "save"}
_DECODERS = {"load", "loads", "safe_load", "full_load", "unpackb"}
_ONLOOKERS = {"isinstance", "issubclass", "callable", "print", "hasattr", "id"}
_LOGGING = {"debug", "info", "warning", "warn", "error", "exception"}


def function(walk: Walk, dotted: str, arguments: Row, keywords: Record) -> Thing | None:
    name = dotted.rpartition(".")[2]
    if name in _ONLOOKERS | _LOGGING:
        return Thing()
    if name in ("dict", "OrderedDict", "SimpleNamespace"):
        return _update(walk, Record(), arguments, keywords)
    match name, arguments.items:
        case "cast", [_, value]:
            return value
        case "type", [Instance(cls)]:
            return Named(cls)
        case "__new__", [Named(Class() as cls), *_]:
            return walk.blank(cls)
        case "vars", [Instance() as instance]:
            return walk.attribute(instance, "__dict__")
        case "asdict" | "astuple", [Instance(cls) as instance] if not keywords.entries:
            record = walk.contents(instance, list(walk.side.state(cls).fields))
            return record if name == "asdict" else Row([each.value for each in record.entries.values()])
        case "fields", [Instance(cls) | Named(Class() as cls)] if fields := walk.side.state(cls).fields:
            return Row([Constant(each) for each in fields])
        case "getattr", [owner, Constant(str(attribute)), *_]:
            return walk.attribute(owner, attribute)
        case "setattr" | "__setattr__", [owner, Constant(str(attribute)), value]:
            walk.set_attribute(owner, attribute, value)
            return Constant(None)
        case "zip", [Row() as one, Row() as other] if is_exact(one) and is_exact(other):
            return Row([Row(list(pair)) for pair in zip(one.items, other.items, strict=False)])
        case "len", [Record() | Row()]:
            return Thing()
        case "copy" | "deepcopy" | "MappingProxyType", [Record() as record]:
            return record.copy()
        case _, [Row() as row] if name in COPIERS:
            return Row(list(row.items), row.exact and name != "sorted", row.saved, origins=set(row.origins))
        case _, [Record() as record] if name in COPIERS:
            return Row(samples(record), is_exact(record))
        case _, [value, *_] if name in _ENCODERS and not walk.loading:
            walk.encoded.append(value)
            return Thing(origins=origins_of(value), packed=value)
        case _, [source, *_] if name in _DECODERS and walk.loading:
            return _decoded(walk, source)
        case "DictReader", [source, *_] if walk.loading:
            return Row([_decoded(walk, source)], exact=False)
    return None


def _decoded(walk: Walk, source: Thing) -> Thing:
    if source.packed or isinstance(source, Record):
        return source.packed or source
    if saved_in(source) - {ANYTHING}:
        return blend(source)
    # It comes from a file or a store, where the last thing that the saver encoded must have gone.
    inner = {part for each in walk.encoded for part in _packed_in(each)}
    outer = [each for each in walk.encoded if each not in inner]
    return outer[0] if len(outer) == 1 else blend(Thing(origins={ANYTHING}), *outer)


def _packed_in(thing: Thing) -> list[Thing]:
    return [part.packed for part in parts(thing) if part.packed]


def method(walk: Walk, owner: Thing, name: str, arguments: Row, keywords: Record) -> Thing | None:
    match owner, name, arguments.items:
        case Record(), "get" | "pop" | "setdefault", [key, *defaults]:
            defaults += [entry.value for entry in keywords.entries.values()]
            is_there = text_of(key) in owner.entries
            value = walk.item(owner, key, required=name == "pop" and not defaults)
            if defaults and not (is_there and isinstance(value, Record | Row)):
                is_shaped = not is_there and not walk.loading and name == "setdefault"
                value = defaults[0] if is_shaped else join(value, defaults[0])
            if name == "pop":
                walk.remove(owner, key)
            elif name == "setdefault" and not is_there:
                walk.put(owner, key, value)
            return value
        case Record(), "update", _:
            _update(walk, owner, arguments, keywords)
            return Constant(None)
        case Record(), "copy", []:
            return owner.copy()
        case Record(), "keys", []:
            return Row(samples(owner), is_exact(owner))
        case Record(), "items", []:
            return Row([Row([key, walk.item(owner, key)]) for key in samples(owner)], is_exact(owner))
        case Row(), "append" | "add", [item]:
            owner.items.append(walk.conditioned(item))
            owner.exact = owner.exact and walk.is_sure
            return Constant(None)
        case Row(), _, _:
            owner.exact = False
            owner.items.append(escape(arguments, keywords))
        case Constant(str(text)), "startswith" | "endswith", [Constant(str(part))]:
            return Decided(getattr(text, name)(part))
        case Constant(str(text)), "lstrip" | "removeprefix", [Constant(str(part))]:
            return Constant(getattr(text, name)(part))
        case _, "writerow" | "writerows", [Record() as row] | [Row([Record() as row], False)] if not walk.loading:
            walk.encoded.append(row)
            return Constant(None)
        case _, _, _ if name in _LOGGING:
            return Thing()
        case _, "get", [Constant(str(text)), *_] if not walk.loading:
            return walk.inside(owner, text)
        case _, "append", [Instance() as item] if type(owner) is Thing:  # a list of others', which leaves it as it is
            owner.origins |= origins_of(item)
            return Constant(None)
        case _ if name in MUTATORS or name.startswith(("write", "set", "load", "restore", "read", "from")):
            owner.origins |= origins_of(arguments, keywords) | walk.conditions
    return None


def _update(walk: Walk, record: Record, arguments: Row, keywords: Record) -> Record:
    for source in arguments.items:
        for pair in source.items if isinstance(source, Row) else [source]:
            if isinstance(source, Row) and isinstance(pair, Row) and len(pair.items) == 2:
                with nullcontext() if source.exact else walk.branch():
                    walk.put(record, *pair.items)
            else:
                walk.merge(record, pair)
    walk.merge(record, keywords)
    return record
