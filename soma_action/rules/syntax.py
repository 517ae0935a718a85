"""The checks that need a syntax tree: `pattern` and `max_function_lines`."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from soma_action.rules.edits import Edit, Text
from soma_action.rules.languages import LANGUAGES

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_METAVARIABLE = re.compile(r"\$+[A-Z_][A-Z0-9_]*|\$\$\$")
_CALL = re.compile(r"[\w.:$>-]+\(.*\)", re.DOTALL)


def new_matches(pattern: str, edit: Edit, language: str) -> Iterator[int]:
    """Yield the first line of each match that the edit has added."""
    every = _find(edit.after.tree(language), pattern, language)
    touched = [node for node in every if _overlaps(node, edit.added)]
    old = _find(edit.before.tree(language), pattern, language) if touched and edit.before.data else []
    # An old match stays old when it is reformatted, or edited below its first line.
    gone = Counter(map(_squeezed, old)) - Counter(_squeezed(node) for node in every if not _overlaps(node, edit.added))
    starts = {_start(node, edit.before) for node in old} if len(every) <= len(old) else set()
    for node in touched:
        if gone[_squeezed(node)] > 0:
            gone[_squeezed(node)] -= 1
        elif _start(node, edit.after) not in starts:
            yield node.range().start.line + 1


@cache
def words_of(pattern: str) -> frozenset[str]:
    """A file that lacks one of these cannot match, and need not be parsed."""
    return frozenset(re.findall(r"\w+", _METAVARIABLE.sub(" ", pattern)))


def is_pattern(pattern: str, language: str) -> bool:
    from ast_grep_py import SgRoot

    try:
        _find(SgRoot("", language).root(), pattern, language)
    except ValueError:
        return False
    # ast-grep takes a pattern that does not parse, and then matches nothing.
    unquoted = re.sub(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", "", pattern)
    return language == "bash" or all(unquoted.count(pair[0]) == unquoted.count(pair[1]) for pair in ("()", "[]", "{}"))


def grown_functions(limit: int, edit: Edit, language: str) -> Iterator[tuple[int, str, int]]:
    """Yield the line, name and length of each function that is over the limit, and longer than it was."""
    if len(edit.after.lines) <= limit:
        return
    after = _functions(edit.after, language)
    if not (long := [each for each in after if each[2] > limit]):
        return
    before, names = _functions(edit.before, language), {name for _, name, _ in after}
    for line, name, length in long:
        earlier = [size for _, was, size in before if was == name] or [
            size for _, was, size in before if was not in names
        ]
        namesakes = sum(other == name and size >= length for _, other, size in after)
        if sum(size >= length for size in earlier) < namesakes and _has_added(edit.added, line, line + length - 1):
            yield line, name, length


def nodes_of(text: Text, language: str, kinds: str) -> list["SgNode"]:
    rules: Any = [{"kind": kind} for kind in kinds.split()]
    return text.tree(language).find_all(any=rules) if rules and text.data else []


@lru_cache(maxsize=1024)
def _functions(text: Text, language: str) -> list[tuple[int, str, int]]:
    found = []
    for node in nodes_of(text, language, LANGUAGES[language].functions):
        if language != "elixir" or re.match(r"defp?\s", node.text()):
            place = node.range()
            found.append((place.start.line + 1, _name(node), place.end.line - place.start.line + 1))
    return found


def _name(node: "SgNode") -> str:
    """A function that has no name of its own goes by the variable or key that it is given to."""
    parent = node.parent() if node.kind() in ("arrow_function", "function_expression") else None
    named = node.field("name") or (parent and (parent.field("name") or parent.field("key")))
    first = re.search(r"([\w:.]+)\s*\(", node.text()[:300].partition("\n")[0])
    return named.text() if named else first[1] if first else "(anonymous)"


def _find(root: "SgNode", pattern: str, language: str) -> list["SgNode"]:
    body, pattern = LANGUAGES[language].body, pattern.strip()
    # Alone, `free($A)` reads as a declaration in C, and `fmt.Println($A)` as a conversion in Go.
    wanted: Any = (
        {"context": body.format(pattern), "selector": "call_expression"}
        if body and _CALL.fullmatch(pattern)
        else pattern
    )
    try:
        return root.find_all(pattern=wanted)
    except RuntimeError as error:
        raise ValueError(str(error).partition("\n")[0]) from None


def _overlaps(node: "SgNode", added: list[int]) -> bool:
    place = node.range()
    return _has_added(added, place.start.line + 1, place.end.line + 1)


def _has_added(added: list[int], first: int, last: int) -> bool:
    index = bisect_left(added, first)
    return index < len(added) and added[index] <= last


def _squeezed(node: "SgNode") -> str:
    return re.sub(r"""\s+|,(?=\s*[)\]}])""", "", node.text()).replace("'", '"')


def _start(node: "SgNode", text: Text) -> str:
    return text.lines[node.range().start.line].strip()
