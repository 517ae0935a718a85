"""The tests of a file, and what they lean on."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from soma_action.analysis.scopes import FunctionNode
from soma_action.analysis.source import Source, last_name
from soma_action.analysis.units import first_line
from soma_action.verifiers.integrity.weakening.checks import checks_in, tokens_of

AMBIENT = ""
"""The name of what applies to each test of a file or a class without being named by it."""
_IMPLICIT = re.compile(r"pytestmark|__test__|(set_?up|tear_?down)_?(module|class|method|function)?", re.IGNORECASE)
_HOOK = re.compile(r"pytest_\w+|collect_ignore(_glob)?")


@dataclass(eq=False)
class Test:
    source: Source
    name: str
    """As pytest has it, such as `TestCart::test_total`."""
    node: FunctionNode

    @property
    def function(self) -> str:
        return self.node.name

    @property
    def owner(self) -> str:
        return self.name.rpartition("::")[0]

    @cached_property
    def text(self) -> str:
        return "".join(self.source.lines[first_line(self.node) - 1 : self.node.end_lineno])

    @cached_property
    def body(self) -> list[str]:
        return self.source.lines[self.node.body[0].lineno - 1 : self.node.end_lineno]

    @cached_property
    def tokens(self) -> frozenset[str]:
        return tokens_of(self.node)


class Inventory:
    def __init__(self, source: Source | None) -> None:
        self._source = source
        self.tests: dict[str, Test] = {}
        self.hidden: dict[str, Test] = {}
        """Those that a later namesake takes the place of."""
        self.helpers: dict[tuple[str, str], list[ast.AST]] = {}
        """By class and name: fixtures, functions, constants and other classes' methods."""
        self.bases: dict[str, set[str]] = {}
        self._tokens: dict[tuple[str, str], frozenset[str]] = {}
        if source and source.tree:
            self._read(source, source.tree.body, "")

    @cached_property
    def tables(self) -> frozenset[str]:
        """The names that are looped over, or that parameters are taken from."""
        lists: list[ast.AST] = []
        for node in ast.walk(self._source.tree) if self._source and self._source.tree else ():
            match node:
                case ast.For(iter=items) | ast.comprehension(iter=items):
                    lists.append(items)
                case ast.Call(function, args, keywords) if last_name(function) in ("parametrize", "fixture"):
                    values = [*args[1:], *(each.value for each in keywords)]
                    lists += [each for each in values if not isinstance(each, ast.List | ast.Tuple)]
        return tokens_of(*lists)

    @cached_property
    def checkers(self) -> frozenset[str]:
        """The functions, however nested, that make a check of their own."""
        nodes = ast.walk(self._source.tree) if self._source and self._source.tree else ()
        functions = (each for each in nodes if isinstance(each, FunctionNode) and not each.name.startswith("test"))
        return frozenset(each.name for each in functions if any(map(checks_in, ast.walk(each))))

    def scopes_of(self, cls: str) -> set[str]:
        """Return the module, the class, and the classes that it derives from."""
        found, pending = {""}, [cls]
        while pending:
            if (owner := pending.pop()) not in found:
                found.add(owner)
                pending += [*self.bases.get(owner, ()), owner.rpartition("::")[0]]
        return found

    def names_used(self, test: Test) -> frozenset[str]:
        """Return what a test names, itself or through this file's helpers."""
        scopes, names = self.scopes_of(test.owner), set(test.tokens)
        waiting = list(self.helpers)
        while reached := {key for key in waiting if key[0] in names or (key[0] in scopes and key[1] in {*names, ""})}:
            waiting = [key for key in waiting if key not in reached]
            for key in reached:
                names |= self.tokens_of(key)
        return frozenset(names)

    def tokens_of(self, key: tuple[str, str]) -> frozenset[str]:
        if key not in self._tokens:
            self._tokens[key] = tokens_of(*self.helpers[key])
        return self._tokens[key]

    def _read(self, source: Source, body: list[ast.stmt], owner: str) -> None:
        for node in body:
            name = f"{owner}::{node.name}".removeprefix("::") if isinstance(node, FunctionNode | ast.ClassDef) else ""
            if isinstance(node, ast.ClassDef):
                self.bases[name] = set(map(last_name, node.bases))
                self.helpers.setdefault((name, AMBIENT), []).extend([*node.decorator_list, *node.bases])
                self._read(source, node.body, name)
            elif isinstance(node, FunctionNode) and node.name.startswith("test") and not _fixture(node):
                self.hidden |= {name: self.tests[name]} if name in self.tests else {}
                self.tests[name] = Test(source, name, node)
            elif not owner and isinstance(node, ast.If | ast.Try) and any(map(_is_definition, node.body)):
                self.helpers.setdefault((owner, AMBIENT), []).extend([node.test] if isinstance(node, ast.If) else [])
                self._read(source, [*node.body, *node.orelse], owner)
            else:
                for each in _names_of(node):
                    self.helpers.setdefault((owner, each), []).append(node)


def is_hook(name: str) -> bool:
    return bool(_HOOK.fullmatch(name))


def _is_definition(node: ast.stmt) -> bool:
    return isinstance(node, FunctionNode | ast.ClassDef)


def _fixture(node: FunctionNode) -> frozenset[str]:
    return next((tokens for each in node.decorator_list if "fixture" in (tokens := tokens_of(each))), frozenset())


def _names_of(node: ast.stmt) -> Iterator[str]:
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
            yield AMBIENT if _IMPLICIT.fullmatch(name) or "autouse" in _fixture(node) else name
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
            is_skipping = isinstance(value, ast.Call) and last_name(value.func) == "importorskip"
            yield AMBIENT if _IMPLICIT.fullmatch(name) or is_skipping or name.startswith("test_") else name
        case ast.Import() | ast.ImportFrom() | ast.Expr(ast.Constant()):
            return
        case ast.If(test) if "__main__" in tokens_of(test):
            return
        case _:
            yield AMBIENT
