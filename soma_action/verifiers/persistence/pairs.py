"""Find the savers and loaders that belong together, by their names."""

import ast
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from soma_action.analysis.classes import Class
from soma_action.analysis.scopes import FunctionNode, Scope, parameters
from soma_action.verifiers.persistence.state import member, words
from soma_action.verifiers.persistence.world import Side

_SAVES = {"to", "as", "dump", "dumps", "save", "write", "encode", "export", "pack", "marshal", "store", "persist"}
_COPIES_OF_STATE = {"snapshot", "checkpoint"}
_SAVES |= {"serialize", "serialise", *_COPIES_OF_STATE}
_LOADS = {"from", "load", "loads", "restore", "read", "decode", "import", "unpack", "unmarshal", "parse"}
_LOADS |= {"deserialize", "deserialise", "unserialize"}
_FORMATS = {"dict", "json", "yaml", "toml", "bytes", "row", "record", "tuple", "payload", "state", "file"}
_RESPELT = {"getstate": "save state", "get state": "save state", "setstate": "load state", "set state": "load state"}
_RESPELT |= {"state dict": "save state dict", "asdict": "as dict", "todict": "to dict", "fromdict": "from dict"}
_RESPELT |= {"tostring": "to string", "fromstring": "from string", "dict": "to dict", "json": "to json"}
_RESPELT |= {"from mapping": "from dict", "to mapping": "to dict"}
# A getter saves only for a `from_`: `get_config` and `load_config` are seldom two ends of one trip.
_GETTER = re.compile(r"^get(?= (?:json|yaml|toml|dict|config)$)")
_AS_TEXT = re.compile(r"(?:(?<=json)|(?<=yaml)|(?<=toml)) (?:str|string|text)$")
_DOCUMENTS = {"dict", "json", "yaml", "toml", "file"}
_COPIES = re.compile(r"_*(?:(?:deep_?)?copy|clone|duplicate)_*")
_VARIES = re.compile(r"_*(?:replace|evolve|(?:copy_)?with_\w+|copy_with)_*")
_PICKLE = ("__getstate__", "__setstate__", "__reduce__", "__reduce_ex__")
_DEFINED = re.compile(rb"def (\w+)")
_MOST_PARTNERS = 4


@dataclass(frozen=True)
class End:
    """A function, or a method as a class has it, perhaps by inheritance."""

    scope: Scope
    owner: Class | None

    @property
    def name(self) -> str:
        return str(getattr(self.scope.node, "name", ""))

    @property
    def label(self) -> str:
        return f"{self.owner.name}.{self.name}" if self.owner else self.name


@dataclass(frozen=True)
class Pair:
    """One end stands for both in a method that copies, and where Python supplies pickle's other hook."""

    saver: End
    loader: End

    @property
    def key(self) -> tuple[str, str]:
        """It names no file, so a pair that moves is the same pair."""
        owners = [end.owner.scope.qualname if end.owner else "" for end in (self.saver, self.loader)]
        return f"{owners[0]} {self.saver.name}", f"{owners[1]} {self.loader.name}"

    @property
    def is_copy(self) -> bool:
        return _copies(self.saver.name)

    @property
    def is_plain_copy(self) -> bool:
        """Whether it promises the whole object, which a `clone` that takes arguments does not."""
        node, name = self.saver.scope.node, self.saver.name
        is_bare = name.startswith("__") or (isinstance(node, FunctionNode) and len(parameters(node.args)) == 1)
        return is_bare and bool(_COPIES.fullmatch(name))


def _copies(name: str) -> bool:
    return bool(_COPIES.fullmatch(name) or _VARIES.fullmatch(name))


@lru_cache(maxsize=4096)
def role(name: str) -> tuple[bool, frozenset[str]] | None:
    """Return whether a function of this name saves, and the rest of its name. None if it neither saves nor loads."""
    text = _AS_TEXT.sub("", words(name))
    spelt = _RESPELT.get(text, _GETTER.sub("to", text)).split()
    verbs = [word for word in spelt if word in _SAVES or word in _LOADS]
    if not verbs or name.startswith("__"):
        return None
    is_backward = verbs == ["to"] and spelt[0] in _FORMATS and spelt[-1] not in _FORMATS  # dict_to_user
    return verbs[0] in _SAVES and not is_backward, frozenset(spelt) - set(verbs)


def may_hold_an_end(text: bytes) -> bool:
    return any(role(name) or name in _PICKLE or _copies(name) for name in map(bytes.decode, _DEFINED.findall(text)))


def is_code(side: Side, path: str) -> bool:
    return side.snapshot.role(path) == "code" and not side.project.layout.is_data(path)


def classes_in(side: Side, path: str) -> list[Class]:
    scopes = side.project.namespace(path).scope.walk(lambda scope: scope.is_class)
    return [side.class_of(scope) for scope in scopes if scope.is_class]


def pairs_of(cls: Class) -> list[Pair]:
    ends = _methods(cls, role)
    pairs = _matched(ends) or _sole_pair(ends)
    for loader in (each for each in ends if re.fullmatch(r"from_\w+_(dict|json|state|data)", each.name)):
        saver = _method(cls, loader.name.removeprefix("from_"))  # `header_dict` for `from_header_dict`
        pairs += [Pair(saver, loader)] if saver and not role(saver.name) else []
    pairs += [Pair(end, end) for end in _methods(cls, _copies)]
    get, put, reduce, reduce_ex = (_method(cls, name) for name in _PICKLE)
    if saver := reduce_ex or reduce:
        pairs.append(Pair(saver, saver))
    elif either := get or put:
        pairs.append(Pair(get or either, put or either))
    return pairs


def pairs_in(side: Side, path: str, is_wanted: Callable[[End], bool]) -> list[Pair]:
    """Return the pairs in a file. Other files are searched only for the partners of the ends that are wanted."""
    pairs = [pair for cls in classes_in(side, path) for pair in pairs_of(cls)]
    spare = _spare(side, path)
    pairs += (near := _matched(spare))
    for end in spare:
        if is_wanted(end) and not any(end in (pair.saver, pair.loader) for pair in near):
            far = [pair for other in _elsewhere(side, end) for pair in _matched([end, other])]
            pairs += far if len(far) <= _MOST_PARTNERS else []
    return pairs


def _spare(side: Side, path: str) -> list[End]:
    """Return a file's functions, and its methods that have no partner in their class."""
    top = side.project.namespace(path).scope
    nodes = [node for node, _ in top.nodes if isinstance(node, FunctionNode) and role(node.name)]
    ends = [End(top.child(node), None) for node in nodes]
    for cls in classes_in(side, path):
        # A public saver is seldom meant for a private loader, nor the other way round.
        alike = (pair for pair in pairs_of(cls) if pair.saver.name.startswith("_") == pair.loader.name.startswith("_"))
        taken = {end for pair in alike for end in (pair.saver, pair.loader)}
        ends += [end for end in _methods(cls, role) if end not in taken and end.scope.parent is cls.scope]
    return ends


def _elsewhere(side: Side, end: End) -> Iterator[End]:
    """A partner in another file lies in the same folder, or else names the class or the thing that is saved."""
    path, snapshot = end.scope.path, side.snapshot
    saves, topic = role(end.name) or (False, frozenset())
    own = set(words(end.owner.name).split()) if end.owner else set()
    folder = posixpath.dirname(path)
    files = [each for each in snapshot.python_paths if posixpath.dirname(each) == folder]
    ties = [end.owner.name] if end.owner else sorted(topic - _FORMATS, key=lambda word: (len(word), word))[-1:]
    for each in dict.fromkeys([*files, *(snapshot.mentioning(ties) if ties else [])]):
        for other, rest in _roles_in(snapshot.read(each)) if each != path else ():
            if other != saves and rest - own == topic - own and is_code(side, each):
                yield from (found for found in _spare(side, each) if rest or _may_pair_by_verbs(end, found))
                break


def _may_pair_by_verbs(one: End, other: End) -> bool:
    """In two files, bare verbs tie two functions, or a method and a function that speaks of the method's class.

    Two methods need an object, as `dump_snapshot` and `load_snapshot` have.
    """
    if one.owner and other.owner:
        return bool(set(words(one.name).split()[1:]) & set(words(other.name).split()[1:]) & _COPIES_OF_STATE)
    cls, function = (one.owner, other) if one.owner else (other.owner, one)
    return not cls or cls.name.strip("_").lower() in ast.unparse(function.scope.node).lower().replace("_", "")


@lru_cache(maxsize=4096)
def _roles_in(text: bytes) -> list[tuple[bool, frozenset[str]]]:
    return [found for name in _DEFINED.findall(text) if (found := role(name.decode()))]


def _matched(ends: list[End]) -> list[Pair]:
    savers = [end for end in ends if (role(end.name) or [False])[0]]
    return [
        Pair(saver, loader)
        for saver in savers
        for loader in ends
        if loader not in savers and _topic(saver, loader) == _topic(loader, saver)
        if not saver.name.startswith("get") or "from" in loader.name or "state" in saver.name.lower()
    ]


def _sole_pair(ends: list[End]) -> list[Pair]:
    """A class's only saver and loader may be `save` and `from_file`. A lone `to_dict` is as often for display."""
    savers = [end for end in ends if (role(end.name) or [False])[0]]
    loaders = [end for end in ends if end not in savers]
    if len(savers) != 1 or len(loaders) != 1:
        return []
    saved, loaded = _topic(savers[0], loaders[0]), _topic(loaders[0], savers[0])
    return [Pair(savers[0], loaders[0])] if saved <= _DOCUMENTS - {"dict"} and loaded <= _DOCUMENTS else []


def _topic(end: End, partner: End) -> frozenset[str]:
    """Return what it saves or loads. `user_from_dict` and `User.to_dict` have one topic."""
    _, topic = role(end.name) or (False, frozenset())
    return topic.difference(*(words(each.owner.name).split() for each in (end, partner) if each.owner))


def _methods(cls: Class, is_wanted: Callable[[str], object]) -> list[End]:
    names = dict.fromkeys(name for each in cls.family for name in each.scope.bindings if is_wanted(name))
    return [end for name in names if (end := _method(cls, name))]


def _method(cls: Class, name: str) -> End | None:
    found = member(cls, name)
    return End(found[-1].scope.child(node), cls) if found and isinstance(node := found[-1].node, FunctionNode) else None
