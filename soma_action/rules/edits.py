"""One changed file as the checks read it, in any language."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, cast

from soma_action.rules.languages import language_named, language_of

if TYPE_CHECKING:
    from ast_grep_py import SgNode

    from soma_action.analysis.snapshot import Snapshot

MAX_FILE_BYTES = 8 * 2**20


class Text:
    def __init__(self, side: Snapshot, path: str | None) -> None:
        self.side, self.path = side, path or ""
        self.tree: Callable[[str], SgNode] = cache(self._tree)

    @classmethod
    def alone(cls, path: str, data: bytes) -> Text:
        """Return one with no side, which serves every check but that of imports."""
        text = cls(cast("Snapshot", None), path)
        text.data = data
        return text

    @cached_property
    def data(self) -> bytes:
        return self.side.read(self.path) if self.path in self.side.paths else b""

    @cached_property
    def text(self) -> str:
        return self.data.decode("utf-8-sig", "replace").replace("\r\n", "\n")

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", self._code))

    @cached_property
    def language(self) -> str | None:
        program = re.match(rb"#!.*?\b(python|bash|sh|node|ruby|php|lua)[\d.]*\b", self.data[:200])
        return language_of(self.path) or (
            language_named(program[1].decode().replace("node", "js")) if program else None
        )

    def nodes(self, language: str, kinds: str) -> list[SgNode]:
        rules: Any = [{"kind": kind} for kind in kinds.split()]
        return self.tree(language).find_all(any=rules) if rules and self.data else []

    @cached_property
    def _code(self) -> str:
        """Python reads a name in full-width letters as the plain one."""
        if self.text.isascii() or self.language != "python":
            return self.text
        return re.sub(r"\w+", lambda word: unicodedata.normalize("NFKC", word[0]), self.text)

    def _tree(self, language: str) -> SgNode:
        from ast_grep_py import SgRoot

        return SgRoot(self._code, language).root()


class Edit:
    def __init__(self, before: Text, after: Text) -> None:
        self.before, self.after, self.path = before, after, after.path

    @cached_property
    def respaced(self) -> list[tuple[int, str]]:
        """The lines that are new only in the space round them, each with what it was."""
        had, new = set(self.before.lines), set(self.added)
        was = {line.strip(): line for line in (*self.before.lines, *sorted(had.difference(self.after.lines)))}
        lines = ((number, line) for number, line in enumerate(self.after.lines, 1) if line not in had)
        return [(number, was.get(line.strip(), "")) for number, line in lines if number not in new]

    @cached_property
    def added(self) -> list[int]:
        """The new lines, counted from 1. A line that has only moved, or been indented, is not new."""
        old, new = ([line.strip() for line in each.lines] for each in (self.before, self.after))
        had = Counter(old)
        gained = {
            line: more for line, number in Counter(new).items() if line and (more := number - had.get(line, 0)) > 0
        }
        if had.keys().isdisjoint(gained):
            return [number for number, line in enumerate(new, 1) if line in gained]
        # Of equal lines, the new ones are those with new neighbours.
        above, below = set(zip(["", *old], old, strict=False)), set(zip(old, [*old[1:], ""], strict=True))
        padded = ["", *new, ""]

        def familiarity(number: int) -> int:
            return ((padded[number - 1], padded[number]) in above) + ((padded[number], padded[number + 1]) in below)

        found = []
        for number in sorted((n for n, line in enumerate(new, 1) if line in gained), key=familiarity):
            if gained[padded[number]] > 0:
                gained[padded[number]] -= 1
                found.append(number)
        return sorted(found)
