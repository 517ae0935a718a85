"""Respell the syntax of Python 3.15 so that 3.14 parses it, keeping every name in its place.

The result is only read, never run. It mentions the same names and makes the same calls as the original.
"""

import io
import tokenize
from collections.abc import Iterator
from itertools import pairwise
from tokenize import TokenInfo

_LAYOUT = {tokenize.COMMENT, tokenize.NL, tokenize.INDENT, tokenize.DEDENT}
# `[~a for …]` and `{0:a for …}` still differ from the comprehensions that unpack nothing.
_UNPACKING = {"*": "~", "**": "0:"}
_NEEDS_BRACKETS = {"if", "or", "and", "not", "is", "in", "lambda", ",", "==", "!=", "<", ">", "<=", ">="}


def downlevel(text: str) -> str:
    """Return the text in older syntax, or unchanged if it is no Python at all."""
    lines = io.StringIO(text).readlines()
    try:
        tokens = [each for each in tokenize.generate_tokens(iter(lines).__next__) if each.type not in _LAYOUT]
    except tokenize.TokenError, SyntaxError, UnicodeError, SystemError:
        return text
    rows = [list(line) for line in lines]
    for (line, column), new in (*_lazy_imports(tokens), *_unpackings(tokens), *_signed_patterns(tokens)):
        rows[line - 1][column : column + len(new)] = new
    return "".join(map("".join, rows))


def _lazy_imports(tokens: list[TokenInfo]) -> Iterator[tuple[tuple[int, int], str]]:
    for before, (first, second) in zip([None, *tokens], pairwise(tokens), strict=False):
        starts = not before or before.type == tokenize.NEWLINE or before.string in (";", ":")
        if starts and first.string == "lazy" and second.string in ("import", "from") and first.end[0] == second.end[0]:
            yield first.start, second.string.ljust(second.end[1] - first.start[1])


def _unpackings(tokens: list[TokenInfo]) -> Iterator[tuple[tuple[int, int], str]]:
    firsts: list[TokenInfo] = []  # of each open bracket
    for token, following in pairwise(tokens):
        if token.type == tokenize.OP and token.string in "([{":
            firsts.append(following)
        elif token.type == tokenize.OP and token.string in ")]}":
            del firsts[-1:]
        elif token.string in _NEEDS_BRACKETS and token.type in (tokenize.NAME, tokenize.OP):
            firsts[-1:] = [token] * bool(firsts)
        elif token.type == tokenize.NAME and token.string == "for" and firsts and firsts[-1].string in _UNPACKING:
            yield firsts[-1].start, _UNPACKING[firsts[-1].string]


def _signed_patterns(tokens: list[TokenInfo]) -> Iterator[tuple[tuple[int, int], str]]:
    is_case = False
    for before, (token, following) in zip(tokens, pairwise(tokens[1:]), strict=False):
        if before.type == tokenize.NEWLINE:
            is_case = token.string == "case"
        is_sign = token.string == "+" and before.string in ("case", "(", "[", "{", ",", "|", "=", ":")
        if is_case and is_sign and following.type == tokenize.NUMBER:
            yield token.start, " "
