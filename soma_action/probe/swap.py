"""The fast lane: give functions that are already loaded a mutant's code."""

from __future__ import annotations

import ast
import gc
import warnings
from collections.abc import Iterator
from types import CodeType, FunctionType

from .loading import FUTURE_FLAGS
from .targets import Targets


class Unswappable(Exception):
    """Swapping would not equal an edit of the file, so the mutant needs the exact lane."""


class LiveFunctions:
    """The loaded functions of the target files. Built once in the warm server, and used by each of its forks."""

    def __init__(self, targets: Targets) -> None:
        self.targets = targets
        self._functions: dict[str, list[FunctionType]] = {}
        gc.unfreeze()  # or what an earlier server froze would not be listed
        for item in gc.get_objects():
            if type(item) is FunctionType and (path := targets.locate(item.__code__.co_filename)):
                self._functions.setdefault(path, []).append(item)
        self._modules = {path: _compile(targets.contents[path], path, 0) for path in self._functions}

    def swap(self, path: str, line: int, name: str, classes: list[str], text: str) -> bool:
        """Return whether anything was swapped. If not, the import hook serves the mutant when it is loaded."""
        if path not in self._modules:
            return False
        old = _find(self._modules[path], name, line)
        family = list(_walk(old))
        places = {(code.co_name, code.co_firstlineno) for code in family}
        live = [f for f in self._functions[path] if (f.__code__.co_name, f.__code__.co_firstlineno) in places]
        if not live:
            return False
        tree = _function_alone(text, line, classes)
        _keep_closures(tree, family)
        new = _find(_compile(tree, live[0].__code__.co_filename, old.co_flags & FUTURE_FLAGS), name, line)
        pairs = dict(_pairs(old, new))
        for function in live:
            # Code that differs from the file's was rewritten, by a type checker's decorator for instance.
            code = pairs.get(function.__code__)
            if code is None or code.co_freevars != function.__code__.co_freevars:
                raise Unswappable
            function.__code__ = code
        return True


def _keep_closures(tree: ast.Module, family: list[CodeType]) -> None:
    """A function must declare all of its closure, even a variable whose only use the mutant has removed."""
    free = {(code.co_name, code.co_firstlineno): code.co_freevars for code in family if code.co_freevars}
    for node in ast.walk(tree) if free else ():
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            line = min(part.lineno for part in (node, *node.decorator_list))
            if names := free.get((node.name, line)):
                after_docstring = int(ast.get_docstring(node, clean=False) is not None)
                node.body.insert(after_docstring, ast.copy_location(ast.Nonlocal(list(names)), node.body[0]))


def _compile(source: bytes | ast.Module, filename: str, flags: int) -> CodeType:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        code: CodeType = compile(source, filename, "exec", flags, dont_inherit=True)
    return code


def _function_alone(text: str, line: int, classes: list[str]) -> ast.Module:
    """Parse one function at its own lines. Its classes are kept for `super()` and for name mangling."""
    indented = text[0].isspace()
    module = ast.parse("\n" * (line - 1 - indented) + "if 1:\n" * indented + text)
    for name in reversed(classes):
        wrapper = ast.parse(f"class {name}: pass").body
        wrapper[0].body, module.body = module.body, wrapper  # type: ignore[attr-defined]
    return module


def _children(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def _walk(code: CodeType) -> Iterator[CodeType]:
    yield code
    for child in _children(code):
        yield from _walk(child)


def _find(module: CodeType, name: str, line: int) -> CodeType:
    for code in _walk(module):
        if (code.co_name, code.co_firstlineno) == (name, line):
            return code
    raise Unswappable


def _pairs(old: CodeType, new: CodeType) -> Iterator[tuple[CodeType, CodeType]]:
    """Pair nested code too: closures made at import, such as a decorator's wrappers, are live functions."""
    yield old, new
    before, after = _children(old), _children(new)
    if [code.co_name for code in before] == [code.co_name for code in after]:
        for old_child, new_child in zip(before, after):
            yield from _pairs(old_child, new_child)
