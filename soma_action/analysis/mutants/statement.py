"""Mutate one logical line. It is parsed alone, so the cost follows the change and not the size of its file."""

import ast
import io
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import libcst as cst
from libcst.metadata import CodePosition, MetadataWrapper, WhitespaceInclusivePositionProvider

from soma_action.analysis.mutants.arid import is_arid
from soma_action.analysis.mutants.operators import mutmut_replacements, plain_replacement

# What must stand before a clause for it to parse, by its first word.
_BEFORE = {"elif": "if _: pass\n", "else": "if _: pass\n", "except": "try: pass\n", "finally": "try: pass\n"}
_AFTER_HEADER = {"try": " pass\nfinally: pass\n", "match": " case _: pass\n"}
_LAYOUT = cst.BaseParenthesizableWhitespace | cst.TrailingWhitespace | cst.EmptyLine | cst.Comma | cst.Dot


class Variant(NamedTuple):
    operator: str
    lines: tuple[str, ...]
    offset: int
    """How many lines into the statement the mutated node starts."""
    arid: bool


def variants_of(lines: list[str], *, complains: bool) -> list[Variant]:
    """Return mutmut's variants of a statement or a header, and one of ours if none of those is worth running."""
    snippet = _Snippet(lines)
    chains = [chain for chain in _chains([snippet.module]) if snippet.holds(chain[-1])]
    variants = [
        variant
        for chain in chains
        for name, replacement in mutmut_replacements(chain[-1])
        if (variant := snippet.variant(name, chain[-1], replacement, is_arid(chain, replacement, complains=complains)))
    ]
    if all(variant.arid for variant in variants):
        for chain in chains:
            if plain := plain_replacement(chain[-1]):
                part, (name, replacement) = plain
                variants += filter(
                    None, [snippet.variant(name, part, replacement, is_arid(chain, replacement, complains=complains))]
                )
                break
    return list({variant.lines: variant for variant in reversed(variants)}.values())[::-1]


def _chains(chain: list[cst.CSTNode]) -> Iterator[list[cst.CSTNode]]:
    """Yield each node with its ancestors, outermost first."""
    pending = [chain]
    while pending:
        chain = pending.pop()
        yield chain
        pending += [[*chain, child] for child in reversed(chain[-1].children) if not isinstance(child, _LAYOUT)]


class _Snippet:
    """A logical line, with the least round it that makes it a module."""

    def __init__(self, lines: list[str]) -> None:
        text = "".join(lines)
        own = text.lstrip(" \t\f")
        self._indent = text[: len(text) - len(own)]
        self._newline = text[len(text.rstrip("\r\n")) :]
        own = re.sub(r"\r\n?", "\n", own).rstrip("\n") + "\n"
        self._inner_newline = "\r\n" if "\r\n" in text else "\n"
        self._before, self._after, self.module = _parse(own)
        self._text = self._before + own + self._after
        self._starts = [0, *(match.end() for match in re.finditer("\n", self._text))]
        self._ranges = MetadataWrapper(self.module, unsafe_skip_copy=True).resolve(WhitespaceInclusivePositionProvider)
        self._can_verify = _is_valid(self._text)

    def holds(self, node: cst.CSTNode) -> bool:
        if node not in self._ranges or isinstance(node, cst.Module):
            return False
        is_elif = isinstance(node, cst.If) and node is not self.module.body[0]
        return is_elif or len(self._before) <= self._offset(self._ranges[node].start) < len(self._text) - len(
            self._after
        )

    def variant(self, operator: str, node: cst.CSTNode, replacement: cst.CSTNode, arid: bool) -> Variant | None:
        span = self._ranges[node]
        start, end = self._offset(span.start), self._offset(span.end)
        code = self.module.code_for_node(replacement)
        space = " " if code[:1].isalnum() and self._text[start - 1 : start].isalnum() else ""
        text = self._text[:start] + space + code + self._text[end:]
        may_break = isinstance(node, cst.UnaryOperation | cst.Call | cst.Name | cst.IfExp)
        if text == self._text or (may_break and self._can_verify and not _is_valid(text)):
            return None
        own = text[len(self._before) : len(text) - len(self._after)].rstrip("\n")
        lines = io.StringIO(
            self._indent + own.replace("\n", self._inner_newline) + self._newline, newline=""
        ).readlines()
        return Variant(operator, tuple(lines), span.start.line - 1 - self._before.count("\n"), arid)

    def _offset(self, position: CodePosition) -> int:
        return self._starts[position.line - 1] + position.column


def _parse(own: str) -> tuple[str, str, cst.Module]:
    word = re.split(r"\W", own, maxsplit=1)[0]
    before = _BEFORE.get(word, "")
    wrappings = [(before, ""), (before, _AFTER_HEADER.get(word, " pass\n"))]
    if own.startswith("@"):
        wrappings = [("", "def _(): pass\n")]
    elif word == "try":
        wrappings.append(("", "finally: pass\n"))
    elif word == "case":
        wrappings += [("match _:\n ", ""), ("match _:\n ", "  pass\n")]
    for before, after in wrappings[:-1]:
        try:
            return before, after, cst.parse_module(before + own + after)
        except cst.ParserSyntaxError:
            continue
    before, after = wrappings[-1]
    return before, after, cst.parse_module(before + own + after)


def _is_valid(text: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
    except SyntaxError:
        return False
    return True
