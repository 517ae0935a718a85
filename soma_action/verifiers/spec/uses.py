"""Whether a definition may behave differently after a change. This goes by names alone, so it errs towards yes."""

import ast
import re
from collections.abc import Iterator
from functools import cache, cached_property

from soma_action.analysis.change import Change
from soma_action.analysis.declarations import touched_definitions, versions_in
from soma_action.analysis.scopes import FunctionNode
from soma_action.analysis.source import last_name

_DEFINED = re.compile(r"(?m)^[ \t]*(?:(?:async )?def (\w+)|class (\w+)(\([^)]*\))?)|^(\w+) *[:=]")
_ASSIGNED = re.compile(r"(?m)^[ \t]{0,4}(\w+)(?: =|:) ")
_MOST_DEFINITIONS = 300


class Uses:
    def __init__(self, change: Change, edited_code: str) -> None:
        """`edited_code` holds the lines that the project's code has gained and lost."""
        self._change, self._edited_code = change, edited_code
        self._versions = cache(lambda path: versions_in(change.head, path))
        self._homes: dict[str, set[str]] = {}
        self._bases: dict[str, set[str]] = {}
        for path in (each for each in change.head.python_paths if change.head.role(each) == "code"):
            for function, cls, bases, variable in _DEFINED.findall(change.head.source(path).text):
                self._homes.setdefault(function or cls or variable, set()).add(path)
                if cls:
                    self._bases.setdefault(cls, set()).update(re.findall(r"\w+", bases))

    def is_unaffected(self, name: str, owner: str) -> bool:
        """Whether the project defines it, and nothing that it uses, however indirectly, has changed."""
        owner = owner if owner in self._bases or owner[:1].isupper() else ""  # or else it is a module
        if not any(self._definitions(name, owner)) or (name.startswith("__") and not owner):
            return False
        pending = [(name, owner)]  # each with the class on which it is looked up, if that is known
        for word, receiver in pending:
            kin = self._kin(receiver) if receiver else {""}
            if any(f"{each}.{word}" in self._changed for each in kin) or len(pending) > _MOST_DEFINITIONS:
                return False
            for node, home in (found for each in sorted(kin) for found in self._definitions(word, each)):
                pending += sorted(self._used_by(node, receiver or home).difference(pending))
        return True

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
            tree = self._change.head.source(path).tree
            for node in tree.body if tree and not owner else ():
                if isinstance(node, ast.Assign | ast.AnnAssign) and name in map(last_name, ast.walk(node)):
                    yield node, ""

    @cached_property
    def _changed(self) -> set[str]:
        """Each name is there as `.name`, and a member also as `Class.name`."""
        assigned = _ASSIGNED.findall(self._edited_code)
        found = {f".{name}" for name in assigned}
        for each in touched_definitions(self._change):
            if self._change.head.role(each.path) != "code":
                continue
            *_, home, name = f".{each.name}".split(".")
            nodes = [version.node for version in (each.before, each.after) if version]
            parts = (part for node in nodes if isinstance(node, FunctionNode) for part in ast.walk(node))
            stored = {x.attr for x in parts if isinstance(x, ast.Attribute) and isinstance(x.ctx, ast.Store)}
            found |= {f"{home}.{member}" for member in (name, *stored, *assigned)}
            found |= {f".{member}" for member in (name, *stored) if not member.startswith("__")}
            found |= {f"{name}.{member}" for member in assigned}
        return found
