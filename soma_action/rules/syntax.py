"""The `pattern` check, by ast-grep."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from soma_action.rules.edits import Edit, Text
from soma_action.rules.functions import owner_of
from soma_action.rules.languages import LANGUAGES

if TYPE_CHECKING:
    from ast_grep_py import SgNode

Nodes = list["SgNode"]
Key = Callable[["SgNode"], object]
_METAVARIABLE = re.compile(r"\$+[A-Z_][A-Z0-9_]*|\$\$\$")
_CALL = re.compile(r"[\w.:$>-]+\(.*\)", re.DOTALL)


def new_matches(pattern: str, edit: Edit, language: str) -> Iterator[int]:
    """Yield the first line of each match that the base lacks. Deleting a line can make one, too."""
    every = _find(edit.after.tree(language), pattern, language)
    has_old = every and words_of(pattern) <= edit.before.words and edit.before.data
    old = _find(edit.before.tree(language), pattern, language) if has_old else []
    every.sort(key=lambda node: _overlaps(node, edit.added))
    # An old match stays old when it is moved or reformatted, or is edited below its first line.
    old, new = _unpaired(old, every, _squeezed, _squeezed)
    if old and new:
        _, new = _unpaired(old, new, partial(_place, edit.before, language), partial(_place, edit.after, language))
    yield from (node.range().start.line + 1 for node in new)


def _unpaired(old: Nodes, new: Nodes, old_key: Key, new_key: Key) -> tuple[Nodes, Nodes]:
    waiting: dict[object, Nodes] = {}
    for node in old:
        waiting.setdefault(old_key(node), []).append(node)
    left = [node for node in new if not (twins := waiting.get(new_key(node))) or not twins.pop()]
    return [node for twins in waiting.values() for node in twins], left


@cache
def words_of(pattern: str) -> frozenset[str]:
    """A file that lacks one of these cannot match, and need not be parsed."""
    return frozenset(re.findall(r"\w+", _METAVARIABLE.sub(" ", pattern)))


@cache
def is_pattern(pattern: str, language: str) -> bool:
    from ast_grep_py import SgRoot

    try:
        _find(SgRoot("", language).root(), pattern, language)
    except ValueError:
        return False
    # ast-grep takes a pattern that does not parse, and then matches nothing.
    unquoted = re.sub(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", "", pattern)
    return language == "bash" or all(unquoted.count(pair[0]) == unquoted.count(pair[1]) for pair in ("()", "[]", "{}"))


def _find(root: SgNode, pattern: str, language: str) -> list[SgNode]:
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


def _overlaps(node: SgNode, added: list[int]) -> bool:
    place = node.range()
    index = bisect_left(added, place.start.line + 1)
    return index < len(added) and added[index] <= place.end.line + 1


def _squeezed(node: SgNode) -> str:
    return re.sub(r"""\s+|,(?=\s*[)\]}])""", "", node.text()).replace("'", '"')


def _place(text: Text, language: str, node: SgNode) -> tuple[str | None, str]:
    line = node.range().start.line
    owner = owner_of(text, language, line + 1)
    return owner.name if owner else None, text.lines[line].strip()
