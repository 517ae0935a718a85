"""The fast lane: give functions that are already loaded a mutant's code."""

from __future__ import annotations

import ast
import gc
import warnings
from collections.abc import Iterator
from types import CodeType, FunctionType

from .loading import FUTURE_FLAGS
from .request import Request
from .targets import Targets


class Unswappable(Exception):
    """Swapping would not equal an edit of the file, so the mutant needs the exact lane."""


class LiveFunctions:
    """The loaded functions of the target files. Built once in the warm server, and used by each of its forks."""

    def __init__(self, request: Request, targets: Targets) -> None:
        self._functions: dict[str, list[FunctionType]] = {}
        for item in gc.get_objects():
            if type(item) is FunctionType and (path := targets.locate(item.__code__.co_filename)):
                self._functions.setdefault(path, []).append(item)
        self._modules = {path: _compile(request.targets[path][2], path, 0) for path in self._functions}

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
        new = _find(_compile(tree, live[0].__code__.co_filename, old.co_flags & FUTURE_FLAGS), name, line)
        pairs = dict(_pairs(old, new))
        for function in live:
            # Code that differs from the file's was rewritten, by a type checker's decorator for instance.
            code = pairs.get(function.__code__)
            if code is None or code.co_freevars not in ((), function.__code__.co_freevars):
                raise Unswappable
            function.__code__ = code if code.co_freevars or not function.__closure__ else _with_cells(code, function)
        return True


def _with_cells(code: CodeType, function: FunctionType) -> CodeType:
    """An emptied body needs none of its closure, but must still declare it."""
    return code.replace(co_freevars=function.__code__.co_freevars)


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
