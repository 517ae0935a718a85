"""A Python file, decoded and parsed as Python does it."""

import ast
import io
import tokenize
import warnings
from functools import cached_property

from soma_action.analysis.downlevel import downlevel


class Source:
    """One version of one file. Everything is worked out on first use."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.data = data

    @cached_property
    def encoding(self) -> str:
        return tokenize.detect_encoding(io.BytesIO(self.data).readline)[0]

    @cached_property
    def lines(self) -> list[str]:
        """The lines with their own endings. Unlike `str.splitlines`, a form feed does not end one."""
        return io.StringIO(self.data.decode(self.encoding), newline="").readlines()

    @property
    def tree(self) -> ast.Module | None:
        """The syntax tree, or None if the file does not parse. Shared, so leave it as it is."""
        return self._parsed[1]

    @property
    def text(self) -> str:
        """The text that `tree` was parsed from: the file's own, unless it has syntax newer than our interpreter."""
        return self._parsed[0]

    @property
    def is_respelt(self) -> bool:
        return self.text != self._own_text

    @cached_property
    def _own_text(self) -> str:
        try:
            return io.StringIO(self.data.decode(self.encoding), newline=None).read()
        except SyntaxError, UnicodeError, LookupError:
            return "\0"  # which no parser accepts

    @cached_property
    def _parsed(self) -> tuple[str, ast.Module | None]:
        text = self._own_text
        if tree := _parse(text):
            return text, tree
        text = downlevel(text)
        return text, _parse(text)


def last_name(node: ast.AST | None) -> str:
    """Return `c` for `c`, `a.b.c`, `a.b.c(...)` and `a.b.c[...]`, and nothing for other expressions."""
    match node:
        case ast.Name(name) | ast.Attribute(_, name):
            return name
        case ast.Call(inner) | ast.Subscript(inner):
            return last_name(inner)
    return ""


def _parse(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return None
