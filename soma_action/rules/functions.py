"""A file's functions in any language: those that have grown too long, and those that have only moved."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from soma_action.rules.edits import Edit, Text
from soma_action.rules.languages import LANGUAGES

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_COMMENT = re.compile(r"\s*(?:#|//|/\*|\*[ /]|\*$|--\s)")
_RENAMED_SHARE = 0.6


class Function(NamedTuple):
    node: SgNode
    lines: range

    @property
    def name(self) -> str:
        """Qualified by whatever has a name round it."""
        owners = (named.text() for each in self.node.ancestors() if (named := each.field("name")))
        first = re.search(r"([\w:.]+)\s*\(", self.node.text()[:300].partition("\n")[0])
        own = self.node.field("name")
        is_bare = self.node.kind() in ("arrow_function", "function_expression")
        parts = [*([own.text()] if own else [first[1]] if first and not is_bare else []), *owners]
        return ".".join(reversed(parts)) or "(anonymous)"

    @property
    def body(self) -> tuple[str, ...]:
        return tuple(line.strip() for line in self.node.text().split("\n"))


@lru_cache(maxsize=1024)
def functions_of(text: Text, language: str) -> list[Function]:
    nodes = text.nodes(language, LANGUAGES[language].functions)
    places = ((node, node.range()) for node in nodes if language != "elixir" or re.match(r"defp?\s", node.text()))
    return [Function(node, range(place.start.line + 1, place.end.line + 2)) for node, place in places]


def owner_of(text: Text, language: str, line: int) -> Function | None:
    """Return the outermost function that holds a line."""
    return next((each for each in functions_of(text, language) if line in each.lines), None)


def grown(limit: int, edit: Edit, language: str) -> Iterator[Function]:
    """Yield each function that is over the limit, has gained code, and is longer than it was."""
    after = functions_of(edit.after, language) if len(edit.after.lines) > limit else []
    added = set(edit.added)
    long = [each for each in after if len(each.lines) > limit and not added.isdisjoint(each.lines)]
    if not long:
        return
    before = [(each.name, each) for each in functions_of(edit.before, language)]
    names, idle = {each.name for each in after}, _docstring_lines(edit.after, language)
    for each in long:
        name, body = each.name, set(each.body)
        earlier = [old for was, old in before if was == name] or [
            old for was, old in before if was not in names and len(body & {*old.body}) >= _RENAMED_SHARE * len(body)
        ]
        new = (edit.after.lines[line - 1] for line in added.intersection(each.lines) - idle)
        if all(len(old.lines) < len(each.lines) for old in earlier) and not all(map(_COMMENT.match, new)):
            yield each


def _docstring_lines(text: Text, language: str) -> set[int]:
    statements = text.nodes(language, "expression_statement") if language == "python" else []
    places = (each.range() for each in statements if [part.kind() for part in each.children()] == ["string"])
    return {line for place in places for line in range(place.start.line + 1, place.end.line + 2)}
