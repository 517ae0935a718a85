"""Whether a definition may behave differently after a change. This goes by names alone, so it errs towards yes."""

import ast
import re
from collections.abc import Iterator
from functools import cache, cached_property

from soma_action.analysis.change import Change
from soma_action.analysis.declarations import touched_definitions, versions_in
from soma_action.analysis.scopes import FunctionNode
from soma_action.analysis.snapshot import Snapshot
from soma_action.analysis.source import last_name

_DEFINED = re.compile(r"(?m)^[ \t]*(?:(?:async )?def (\w+)|class (\w+)(\([^)]*\))?)|^(\w+) *[:=]")
_STORED = re.compile(r"\bself\.(\w+)(?::[^=\n]+)? = ")
_ALIAS = re.compile(r"(?m)^(?:from .* import .*?|import .*?|\s+)\b(\w+) as (\w+)")
_CALLED_UNSEEN = re.compile(r"\w+\.(?:__(?!init__)\w+__|_?(?:visit|do|handle|on|convert|render|eval)_\w+)")
_MOST_DEFINITIONS = 300


class Uses:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._aliases: dict[str, set[str]] = {}
        self._versions = cache(lambda path: versions_in(change.head, path))
        self._homes: dict[str, set[str]] = {}
        self._bases: dict[str, set[str]] = {}
        for path in (each for each in change.head.python_paths if change.head.role(each) == "code"):
            text = change.head.source(path).text
            for original, alias in _ALIAS.findall(text):
                self._aliases.setdefault(alias, set()).add(original)
            for attribute in _STORED.findall(text):
                self._homes.setdefault(attribute, set()).add(path)
            for function, cls, bases, variable in _DEFINED.findall(text):
                self._homes.setdefault(function or cls or variable, set()).add(path)
                if cls:
                    self._bases.setdefault(cls, set()).update(re.findall(r"\w+", bases))

    def is_unaffected(self, name: str, owner: str) -> bool:
        """Whether the project defines it, and nothing that it uses, however indirectly, has changed."""
        owner = owner if owner in self._bases or owner[:1].isupper() else ""  # or else it is a module
        if not any(self._definitions(name, owner)) or (name.startswith("__") and not owner):
            return False
        if self._has_hidden_callers and not (owner or name in self._bases):
            return False
        pending = [(name, owner)]  # each with the class on which it is looked up, if that is known
        for word, receiver in pending:
            kin = self._kin(receiver) if receiver else {""}
            if any(f"{each}.{word}" in self._changed for each in kin) or len(pending) > _MOST_DEFINITIONS:
                return False
            pending += sorted({(each, "") for each in self._aliases.get(word, ())}.difference(pending))
            for node, home in (found for each in sorted(kin) for found in self._definitions(word, each)):
                pending += sorted(self._used_by(node, receiver or home).difference(pending))
        return True

    def is_affected(self, name: str, owner: str) -> bool:
        return any(self._definitions(name)) and not self.is_unaffected(name, owner)

    def _used_by(self, node: ast.AST, receiver: str) -> set[tuple[str, str]]:
        if isinstance(node, ast.ClassDef):
            family = self._ancestors(node.name)
            members = (each for cls in family for each, _ in self._definitions(cls) if isinstance(each, ast.ClassDef))
            found = {used for each in members for part in each.body for used in self._used_by(part, node.name)}
            return found | {(each, "") for each in family if f".{each}" in self._changed}
        used, parts = set(), list(ast.walk(node))
        local = {each.arg for each in parts if isinstance(each, ast.arg)}
        local |= {each.id for each in parts if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
        for part in parts:
            if isinstance(part, ast.Attribute) or (isinstance(part, ast.Name) and part.id not in local):
                is_own = isinstance(part, ast.Attribute) and last_name(part.value) in ("self", "cls", "super")
                used.add((last_name(part), receiver if is_own else ""))
        return used

    def _ancestors(self, cls: str) -> list[str]:
        found = [cls]
        for each in found:
            found += sorted(self._bases.get(each, set()).intersection(self._bases).difference(found))
        return found

    def _kin(self, cls: str) -> set[str]:
        return {*self._ancestors(cls), *self._heirs.get(cls, ())}

    @cached_property
    def _heirs(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for cls in self._bases:
            for ancestor in self._ancestors(cls):
                found.setdefault(ancestor, []).append(cls)
        return found

    def _definitions(self, name: str, owner: str = "") -> Iterator[tuple[ast.AST, str]]:
        """Yield each with the name of what it lies in."""
        for path in sorted(self._homes.get(name, ())):
            for qualname, version in self._versions(path).items():
                *_, home, last = f".{qualname}".split(".")
                if last == name and owner in ("", home):
                    yield version.node, home
                elif owner in ("", home) and f"self.{name}" in version.text and isinstance(version.node, FunctionNode):
                    yield from ((value, home) for value in _values_of(name, version.node))
            tree = self._change.head.source(path).tree
            for node in tree.body if tree and not owner else ():
                if isinstance(node, ast.Assign | ast.AnnAssign) and name in map(last_name, ast.walk(node)):
                    yield node, ""

    @cached_property
    def _has_hidden_callers(self) -> bool:
        """Whether a method changes that is called by an operator, or by a name that is put together."""
        return any(_CALLED_UNSEEN.fullmatch(each) for each in self._changed)

    @cached_property
    def _changed(self) -> set[str]:
        """Each name is there as `.name`, and a member also as `Class.name`."""
        change, found = self._change, set()
        for file in (each for each in change.python_files if change.head.role(each.path) == "code"):
            before, after = _variables(change.base, file.base), _variables(change.head, file.head)
            found |= {name for owner, word, _ in before ^ after for name in (f"{owner}.{word}", f".{word}")}
        for each in (each for each in touched_definitions(change) if change.head.role(each.path) == "code"):
            *_, home, name = f".{each.name}".split(".")
            nodes = [version.node for version in (each.before, each.after) if version]
            parts = (part for node in nodes if isinstance(node, FunctionNode) for part in ast.walk(node))
            stored = {x.attr for x in parts if isinstance(x, ast.Attribute) and isinstance(x.ctx, ast.Store)}
            found |= {f"{home}.{member}" for member in (name, *stored)}
            found |= {f".{member}" for member in (name, *stored) if not member.startswith("__")}
        return found


def _values_of(attribute: str, method: FunctionNode) -> Iterator[ast.expr]:
    for node in ast.walk(method):
        match node:
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                if isinstance(target, ast.Attribute) and target.attr == attribute:
                    yield value


def _variables(side: Snapshot, path: str | None) -> set[tuple[str, str, str]]:
    """Return each name that a module or a class sets outside its functions, with the class and the statement."""
    tree = side.source(path).tree if path else None
    bodies = [("", tree.body)] if tree else []
    found = set()
    for owner, body in bodies:
        for statement in body:
            if isinstance(statement, ast.ClassDef):
                bodies.append((statement.name, statement.body))
            elif not isinstance(statement, FunctionNode):
                text = ast.dump(statement)
                found |= {(owner, name, text) for part in ast.walk(statement) for name in _set_by(part)}
    return found


def _set_by(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(name, ast.Store()) | ast.Subscript(ast.Name(name), _, ast.Store()):
            return [name]
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name)))):
            return [name]
    return []
